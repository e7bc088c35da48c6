package viewer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"playtap/capture"
)

func TestSavingAMap(t *testing.T) {
	d := view(t, faultsUDP)
	t.Chdir(t.TempDir())
	d.keys("4 s").shows(`did not arrive whole`).keys("Ctrl-U").types("part").keys("Enter").shows(`Saved part.damaged: 6,924 bytes, short`)
	d.keys("] ] s").shows(`Save as: map-6-1`)
	if err := os.WriteFile("map-6-1", []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	d.keys("Enter").shows(`map-6-1 exists`).keys("Enter").shows(`nothing was saved`)
	if got := string(contents(t, "map-6-1")); got != "mine" {
		t.Errorf("the file was overwritten unasked")
	}
	d.keys("s Enter y").shows(`Saved map-6-1: 7,948 bytes, complete`)
	if hash := fmt.Sprintf("%x", sha256.Sum256(contents(t, "map-6-1"))); !strings.HasPrefix(hash, "1f3f5ac24379") {
		t.Errorf("the map's hash is %s", hash)
	}
	d.keys("s Home").types("missing/").keys("Enter").shows(`not saved: cannot write missing/map-6-1`)
	d.CheckOutput = func(string) error { return errors.New("that is the input") }
	d.keys("s Enter").shows(`that is the input`).keys("Esc ] ] s").shows(`No bytes of this map arrived`)
	if files, _ := filepath.Glob("*"); len(files) != 2 {
		t.Errorf("the folder holds %q", files)
	}
}

// tap is a live source that the test feeds.
type tap struct {
	*driver
	pipe    *io.PipeWriter
	rest    []byte
	dropped chan int64
}

func listen(t *testing.T, path string, history int64) *tap {
	reader, writer := io.Pipe()
	t.Cleanup(func() { writer.Close() })
	live := &tap{pipe: writer, rest: contents(t, path), dropped: make(chan int64, 1)}
	options := optionsFor(nil)
	options.Name, options.File, options.History = "eth0", nil, history
	options.Each = func(ctx context.Context, visit func(*capture.Batch) error) error {
		context.AfterFunc(ctx, func() { reader.Close() })
		source, err := capture.NewReader(reader)
		if err != nil {
			return err
		}
		return capture.Each(ctx, source, func(batch *capture.Batch) error {
			if len(live.dropped) > 0 {
				batch.Dropped = <-live.dropped
			}
			return visit(batch)
		})
	}
	live.driver = begin(t, options)
	return live
}

// upTo lets packets through until that many have come.
func (l *tap) upTo(path string, packets int64) *driver {
	whole := contents(l.t, path)
	reader, _ := capture.NewReader(bytes.NewReader(whole))
	var stop int64
	capture.Each(l.ctx, reader, func(batch *capture.Batch) error {
		for _, p := range batch.Packets {
			if p.Number == packets {
				stop = p.Offset + int64(len(p.Data))
			}
		}
		return nil
	})
	go l.pipe.Write(whole[len(whole)-len(l.rest) : stop])
	l.rest = whole[stop:]
	l.until(func() bool { return l.latest.Report.Packets == packets })
	return l.driver
}

func TestLiveFollowsPausesAndForgets(t *testing.T) {
	live := listen(t, stall3, 100_000)
	live.keys("2").shows(`LIVE`, `Listening on eth0`, `0 dropped`, `Space pause`)
	live.upTo(stall3, 200).highlights(`200 `).shows(`tail`).keys("p")
	live.dropped <- 7
	live.upTo(stall3, 300).highlights(`200 `).shows(`PAUSED`, `100 new`, `7 dropped`)
	live.keys("p").highlights(`300 `).keys("k")
	live.upTo(stall3, 400).highlights(`299 `).shows(`G tail`).keys("G").highlights(`400 `)

	// The stall's finding comes long after the message that it is about.
	live.filter(`finding == lockstep.stall`).shows(`No message matches`)
	live.upTo(stall3, 700).highlights(`569 `).keys("c 3").shows(`stall 1.5 s`, `tail`)
	live.upTo(stall3, 1213).shows(`at 8.\d+ s`).keys("2 g").shows(`\d+ forgotten`).lacks(`LOGIN`)
	live.keys("1 g").shows(`Hob's uplink`, `So far: 1 warning`)
	for !strings.Contains(live.cells(func(s tcell.Style) bool { return s == live.chosen }), "bandwidth") {
		live.keys("j")
	}
	live.keys("Enter").shows(`Packet 61 has left the history`)
}

func TestCapturedTextStaysText(t *testing.T) {
	data := bytes.ReplaceAll(contents(t, stall3), []byte("Fenwick\x00"), []byte("[red]\x1b\x9b\x00"))
	options := optionsFor(data)
	options.Name = "\x1b[2J\u202e.pcap"
	d := loaded(t, options).resize(120, 40)
	for _, keys := range []string{"1", "Enter", "3", "4"} {
		d.keys(keys).shows(`\[red\]\\x1b`, `\\x1b\[2J\\u202e`)
		if strings.ContainsFunc(d.text(), func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Errorf("a control character reached the screen: %q", d.text())
		}
	}
}

func TestColourAddsNothingEssential(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	coloured := view(t, stall3)
	t.Setenv("NO_COLOR", "1")
	plain := view(t, stall3)
	for _, keys := range []string{"1", "Enter Enter j j", "3", "4", "?"} {
		if coloured.keys(keys).text() != plain.keys(keys).text() {
			t.Errorf("after %s, NO_COLOR changes the text", keys)
		}
		foreground := func(s tcell.Style) bool { colour, _, _ := s.Decompose(); return colour != tcell.ColorDefault }
		background := func(s tcell.Style) bool { _, colour, _ := s.Decompose(); return colour != tcell.ColorDefault }
		if strings.TrimSpace(plain.cells(foreground)+coloured.cells(background)) != "" || strings.TrimSpace(coloured.cells(foreground)) == "" {
			t.Errorf("after %s, colours are not as they should be", keys)
		}
	}
}

func TestSmallWindowSaysSo(t *testing.T) {
	view(t, stall3).keys("Enter").resize(40, 10).shows(`needs 50x14`, `playtap\s+analyze`).keys("j").resize(132, 43).highlights(`570 +3.39\d{4} `)
}

func TestFailuresAreShown(t *testing.T) {
	options := optionsFor(contents(t, stall3))
	options.File = strings.NewReader("")
	loaded(t, options).keys("Enter").shows(`the capture file has changed`).filter("postal.kind").shows(`could not be filtered`)
	loaded(t, optionsFor([]byte("no capture at all, this text"))).shows(`STOPPED`, `Reading stopped`)
	empty := loaded(t, optionsFor(contents(t, stall3)[:24])).shows(`holds no packets`)
	empty.keys("2").shows(`no OpenCity or POSTAL messages`).keys("3").shows(`no sessions`).keys("4").shows(`no sessions`)
}

// TestAnyKeysAtAnySize checks that no sequence of events panics or loses the way out.
func TestAnyKeysAtAnySize(t *testing.T) {
	names := strings.Fields("Up Down Left Right PgUp PgDn g G Enter Enter Esc Tab Backtab 2 3 3 ? / f c r t n N + + + - 0 [ ] = J K H L p é 界 Backspace Delete")
	odd, _ := filepath.Glob("../../../../capture/testdata/odd/*")
	random := rand.New(rand.NewPCG(7, 8))
	for i, path := range append([]string{stall3, faultsUDP, cleanTCP, "../../../../pcaps/postal/version.pcap"}, odd...) {
		d, events := view(t, path), 25
		if i < 4 {
			events = 400
		}
		for range events {
			width, height := d.sim.Size()
			switch random.IntN(20) {
			case 0:
				d.resize(45+random.IntN(70), 12+random.IntN(20))
			case 1, 2, 3:
				buttons := []tcell.ButtonMask{tcell.ButtonPrimary, tcell.ButtonNone, tcell.WheelUp, tcell.WheelDown}
				d.send(tcell.NewEventMouse(random.IntN(width), random.IntN(height), buttons[random.IntN(4)], 0))
			default:
				d.keys(names[random.IntN(len(names))])
			}
		}
		d.keys("Esc").resize(80, 24).shows(`q quit`)
	}
}

// watched is a screen that notes its release.
type watched struct {
	tcell.SimulationScreen
	released bool
}

func (w *watched) Fini() {
	w.released = true
	w.SimulationScreen.Fini()
}

type brokenFile struct{}

func (brokenFile) ReadAt([]byte, int64) (int, error) { panic("broken file") }

func TestRunAlwaysReleasesTheScreen(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*Options, *watched, context.CancelFunc)
		want    string
	}{
		"q":        {func(_ *Options, w *watched, _ context.CancelFunc) { w.InjectKey(tcell.KeyRune, 'q', 0) }, "<nil>"},
		"Ctrl-C":   {func(_ *Options, w *watched, _ context.CancelFunc) { w.InjectKey(tcell.KeyCtrlC, 0, 0) }, "<nil>"},
		"a signal": {func(_ *Options, _ *watched, cancel context.CancelFunc) { cancel() }, "<nil>"},
		"a hang-up": {func(_ *Options, w *watched, _ context.CancelFunc) {
			w.PostEvent(tcell.NewEventError(io.EOF))
		}, "gone away"},
		"a panic while drawing": {func(o *Options, w *watched, _ context.CancelFunc) {
			o.File = brokenFile{}
			w.InjectKey(tcell.KeyRune, '2', 0)
		}, "broken file"},
		"a panic in a job": {func(o *Options, _ *watched, _ context.CancelFunc) { o.File, o.Filter = brokenFile{}, "postal.kind" }, "broken file"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		screen, options := &watched{SimulationScreen: simulation(t)}, optionsFor(contents(t, stall3))
		test.arrange(&options, screen, cancel)
		outcome := func() (outcome string) {
			defer func() {
				if cause := recover(); cause != nil {
					outcome = fmt.Sprint(cause)
				}
			}()
			return fmt.Sprint(Run(ctx, screen, options))
		}()
		if !screen.released || !strings.Contains(outcome, test.want) || ctx.Err() == context.DeadlineExceeded {
			t.Errorf("%s: released %v, ended with %s", name, screen.released, outcome)
		}
		cancel()
	}
}
