package replaytest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"playtap/replay"
	"playtap/replay/replaytest"
	"playtap/replay/zen"
)

// printer stands in for a *testing.T.
type printer struct {
	testing.TB
	out io.Writer
}

func (p printer) Helper()                           {}
func (p printer) Context() context.Context          { return context.Background() }
func (p printer) Logf(format string, args ...any)   { fmt.Fprintf(p.out, format+"\n", args...) }
func (p printer) Errorf(format string, args ...any) { p.Logf("FAIL: "+format, args...) }
func (p printer) Fatalf(format string, args ...any) { p.Errorf(format, args...) }

func ExampleCheck() {
	t := printer{out: os.Stdout} // a test has its own t

	server, err := zen.Listen(zen.Config{Legacy: true}) // or start your own
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	result := replaytest.Check(t, "../../pcaps/opencity/real-refused.pcap", replay.Options{Target: server.Address(), Speed: replay.MaxSpeed})
	fmt.Println(result.Count(replay.Match), "sessions match")
	// Output: 2 sessions match
}

func TestCheck(t *testing.T) {
	for name, want := range map[string]string{
		"opencity/clean-udp":     `^$`,
		"opencity/udp-midstream": `^[^\n]*session 1 skipped: it starts midway[^\n]*\n$`,
		"opencity/faults-udp":    `(?s)FAIL: .*session 11 diverged: after packet 111: extra ACK.*\tsent DNT`,
		"opencity/tcp-hole":      `FAIL: .*nothing to replay`,
		"absent":                 `FAIL: replaying: .*absent`,
	} {
		var out strings.Builder
		replaytest.Check(printer{out: &out}, "../../pcaps/"+name+".pcap", replay.Options{})
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("%s: got %q, want %s", name, out.String(), want)
		}
	}
}

func TestCheckEscapesCapturedText(t *testing.T) {
	data, err := os.ReadFile("../../pcaps/postal/lobby.pcap")
	path := filepath.Join(t.TempDir(), "hostile.pcap")
	if err = errors.Join(err, os.WriteFile(path, bytes.Replace(data, []byte("Marlow"), []byte("\x1b[2J\a!"), 1), 0o666)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if replaytest.Check(printer{out: &out}, path, replay.Options{}); !strings.Contains(out.String(), `to \x1b[2J`) {
		t.Errorf("got %q", out.String())
	}
}
