package viewer

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"go.uber.org/goleak"

	"playtap/capture"
	"playtap/cmd/playtap/internal/index"
	"playtap/dissector/report"
)

const (
	stall3    = "../../../../pcaps/postal/stall3.pcap"
	lossy4    = "../../../../pcaps/postal/lossy4.pcap"
	faultsUDP = "../../../../pcaps/opencity/faults-udp.pcap"
	cleanTCP  = "../../../../pcaps/opencity/clean-tcp.pcap"

	// patience only ends a test that hangs.
	patience = 30 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// driver plays the part of Run's loop, so that it knows when the viewer is at rest.
type driver struct {
	*viewer
	t   testing.TB
	sim tcell.SimulationScreen
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func optionsFor(data []byte) Options {
	return Options{
		Name: "test.pcap", Size: int64(len(data)), CheckOutput: func(string) error { return nil },
		MapName: func(session, ordinal int, _ report.Transfer) string {
			return fmt.Sprintf("map-%d-%d", session, ordinal)
		},
		Input: index.Input{File: bytes.NewReader(data), Each: func(ctx context.Context, visit func(*capture.Batch) error) error {
			reader, err := capture.NewReader(bytes.NewReader(data))
			if err != nil {
				return err
			}
			return capture.Each(ctx, reader, visit)
		}},
	}
}

func simulation(t testing.TB) tcell.SimulationScreen {
	sim := tcell.NewSimulationScreen("UTF-8")
	if err := sim.Init(); err != nil {
		t.Fatal(err)
	}
	sim.SetSize(80, 24)
	return sim
}

func begin(t testing.TB, options Options) *driver {
	t.Helper()
	sim := simulation(t)
	d := &driver{newViewer(t.Context(), sim, options), t, sim}
	t.Cleanup(d.close)
	if err := d.open(); err != nil {
		t.Fatal(err)
	}
	return d
}

func loaded(t testing.TB, options Options) *driver {
	t.Helper()
	d := begin(t, options)
	d.until(func() bool { return d.latest.Done })
	return d
}

func view(t testing.TB, path string) *driver { return loaded(t, optionsFor(contents(t, path))) }

// until applies what jobs post until the condition holds and only loading is left.
func (d *driver) until(condition func() bool) {
	d.t.Helper()
	for d.draw(); !condition() || d.selection.job.running() || d.timeline.job.running() || d.saving.running(); d.draw() {
		select {
		case apply := <-d.posts:
			apply()
		case <-time.After(patience):
			d.t.Fatalf("nothing more happens on\n%s", d.text())
		}
	}
}

func (d *driver) send(event tcell.Event) *driver {
	d.t.Helper()
	d.handle(event)
	d.until(func() bool { return true })
	return d
}

// keyEvent takes a character, or tcell's name for a key.
func keyEvent(name string) *tcell.EventKey {
	for code, known := range tcell.KeyNames {
		if known == name {
			return tcell.NewEventKey(code, 0, tcell.ModNone)
		}
	}
	return tcell.NewEventKey(tcell.KeyRune, []rune(name)[0], tcell.ModNone)
}

// keys presses keys whose names are set apart by spaces.
func (d *driver) keys(names string) *driver {
	d.t.Helper()
	for name := range strings.FieldsSeq(names) {
		d.send(keyEvent(name))
	}
	return d
}

func (d *driver) types(text string) *driver {
	for _, r := range text {
		d.handle(tcell.NewEventKey(tcell.KeyRune, r, tcell.ModNone))
	}
	d.draw()
	return d
}

func (d *driver) filter(text string) *driver { return d.keys("/ Ctrl-U").types(text).keys("Enter") }

func (d *driver) resize(width, height int) *driver {
	d.sim.SetSize(width, height)
	return d.send(tcell.NewEventResize(width, height))
}

// find is the cell where text first shows.
func (d *driver) find(text string) (x, y int) {
	d.t.Helper()
	for y, line := range strings.Split(d.text(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			return len([]rune(before)), y
		}
	}
	d.t.Fatalf("%q is not on\n%s", text, d.text())
	return 0, 0
}

func (d *driver) mouseOn(text string, button tcell.ButtonMask) *driver {
	d.t.Helper()
	x, y := d.find(text)
	return d.send(tcell.NewEventMouse(x, y, button, 0)).send(tcell.NewEventMouse(x, y, tcell.ButtonNone, 0))
}

func (d *driver) click(text string) *driver { return d.mouseOn(text, tcell.ButtonPrimary) }

// cells is what the screen shows in the styles that are wanted.
func (d *driver) cells(wanted func(tcell.Style) bool) string {
	cells, width, _ := d.sim.GetContents()
	var out strings.Builder
	for i, cell := range cells {
		if wanted(cell.Style) {
			out.WriteString(string(cell.Runes))
		}
		if (i+1)%width == 0 {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func (d *driver) text() string { return d.cells(func(tcell.Style) bool { return true }) }

// shows takes regular expressions.
func (d *driver) shows(patterns ...string) *driver {
	d.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(d.text()) {
			d.t.Fatalf("%#q is not on\n%s", pattern, d.text())
		}
	}
	return d
}

func (d *driver) lacks(pattern string) *driver {
	d.t.Helper()
	if regexp.MustCompile(pattern).MatchString(d.text()) {
		d.t.Fatalf("%#q is on\n%s", pattern, d.text())
	}
	return d
}

func (d *driver) highlights(pattern string) *driver {
	d.t.Helper()
	if reversed := d.cells(func(s tcell.Style) bool { return s == d.chosen }); !regexp.MustCompile(pattern).MatchString(reversed) {
		d.t.Fatalf("%#q is not among the highlights\n%s\nof\n%s", pattern, reversed, d.text())
	}
	return d
}
