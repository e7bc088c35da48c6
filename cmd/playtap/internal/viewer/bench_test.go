package viewer

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	"playtap/capture"
)

// frame is what a screen showed, and when.
type frame struct {
	text string
	at   time.Time
	keys int // handled so far
}

// filmed reports each frame. A resize follows each key, so Sync says that the key is done.
type filmed struct {
	tcell.SimulationScreen
	frames chan frame
	keys   int
}

func (f *filmed) Sync() { f.keys++ }

func (f *filmed) Show() {
	f.SimulationScreen.Show()
	f.frames <- frame{(&driver{sim: f.SimulationScreen}).text(), time.Now(), f.keys}
}

// BenchmarkBigCapture runs the real loop on the file that PLAYTAP_BIG_CAPTURE names,
// with a user who never stops pressing keys.
func BenchmarkBigCapture(b *testing.B) {
	path := os.Getenv("PLAYTAP_BIG_CAPTURE")
	if path == "" {
		b.Skip("PLAYTAP_BIG_CAPTURE does not name a capture")
	}
	for b.Loop() {
		began := time.Now()
		u := startUser(b, path)
		u.await(func(text string) bool { return strings.Contains(text, "Messages  Who") })
		b.ReportMetric(u.last.at.Sub(began).Seconds()*1e3, "first-sessions-ms")

		u.pressWhile("loading ", "j Enter j PgDn 3 + 4 2 c G 1 PgDn")
		b.ReportMetric(time.Since(began).Seconds(), "loaded-s")
		u.report("loading")

		u.press("2")
		u.press("c")
		u.press("/")
		for _, r := range "postal.frame_ms > 45 || postal.wanted_frame == 81" {
			u.press(string(r))
		}
		began, u.waits = time.Now(), nil
		u.press("Enter")
		u.pressWhile("searching", "j PgDn G k g")
		b.ReportMetric(time.Since(began).Seconds(), "filtered-s")
		u.report("filtering")

		for name := range strings.FieldsSeq("c G r 1 G Enter 3 + n Enter 4 ] q") {
			u.press(name)
		}
		u.report("idle")
	}
	status, _ := os.ReadFile("/proc/self/status")
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		kibibytes, _ := strconv.ParseFloat(string(peak[1]), 64)
		b.ReportMetric(kibibytes/1024, "peak-MiB")
	}
}

type user struct {
	b       *testing.B
	screen  *filmed
	last    frame
	pressed int
	waits   []time.Duration
}

func startUser(b *testing.B, path string) *user {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	info, _ := file.Stat()
	options := optionsFor(nil)
	options.File, options.Size = file, info.Size()
	options.Each = func(ctx context.Context, visit func(*capture.Batch) error) error {
		reader, err := capture.NewReader(file)
		if err != nil {
			return err
		}
		return capture.Each(ctx, reader, visit)
	}
	screen := &filmed{SimulationScreen: simulation(b), frames: make(chan frame, 256)}
	screen.SetSize(132, 43)
	go func() {
		defer close(screen.frames)
		defer file.Close()
		if err := Run(b.Context(), screen, options); err != nil {
			b.Error(err)
		}
	}()
	return &user{b: b, screen: screen}
}

func (u *user) await(wanted func(text string) bool) {
	for u.last = range u.screen.frames {
		if wanted(u.last.text) {
			return
		}
	}
}

func (u *user) press(name string) {
	began := time.Now()
	if err := errors.Join(u.screen.PostEvent(keyEvent(name)), u.screen.PostEvent(tcell.NewEventResize(132, 43))); err != nil {
		u.b.Fatal(err)
	}
	u.pressed++
	if u.await(func(string) bool { return u.last.keys == u.pressed }); name != "q" {
		u.waits = append(u.waits, u.last.at.Sub(began))
	}
}

// pressWhile goes round the keys, at the pace of a key that is held down.
func (u *user) pressWhile(shown, names string) {
	keys := strings.Fields(names)
	for i := 0; strings.Contains(u.last.text, shown); i++ {
		time.Sleep(25 * time.Millisecond)
		u.press(keys[i%len(keys)])
	}
}

func (u *user) report(phase string) {
	if slices.Sort(u.waits); len(u.waits) > 0 {
		u.b.ReportMetric(u.waits[len(u.waits)/2].Seconds()*1e3, phase+"-key-median-ms")
		u.b.ReportMetric(u.waits[len(u.waits)-1].Seconds()*1e3, phase+"-key-max-ms")
	}
	u.waits = nil
}
