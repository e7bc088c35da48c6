package capture_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
)

func TestWhatATerminalDidIsNamed(t *testing.T) {
	whole := must(os.ReadFile("../pcaps/postal/cheat2.pcap"))
	mangled := bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n"))
	const banner = "tcpdump: listening on eth0\r\n"
	for _, test := range []struct {
		file []byte
		want string
	}{
		{slices.Concat([]byte(banner), mangled), "CR LF shows a terminal"},
		{[]byte(banner), "CR LF shows a terminal"},
		{slices.Concat([]byte("Welcome!\n"), whole), "without 2>&1"},
		{[]byte(banner + "12:00:00 IP a > b: UDP\r\n"), "it is text"},
	} {
		if _, err := capture.NewReader(bytes.NewReader(test.file)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %q", test.file, err, test.want)
		}
	}
	if _, damage := read(t, mangled); damage == nil || !strings.Contains(damage.Reason, "terminal") {
		t.Errorf("without a banner: got %v", damage)
	}
	if _, damage := read(t, whole[:len(whole)-1]); damage == nil || strings.Contains(damage.Reason, "terminal") {
		t.Errorf("merely cut short: got %v", damage)
	}
}
