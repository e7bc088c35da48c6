package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWildcardsMatchAsOnWindows(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"ring1.pcap", "RING2.PCAP", "ring10.pcap", "[a]/x.pcap", "b/x.pcap", "b/[1].cap"} {
		if err := os.MkdirAll(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"ring?.pcap": "RING2.PCAP ring1.pcap",
		"*0.pcap":    "ring10.pcap",
		"*/x.pcap":   "[a]/x.pcap b/x.pcap",
		"[a]/*":      "[a]/x.pcap",
		"b/[1]*":     "b/[1].cap",
		"?/":         "b",
		"*.etl":      "",
		"-":          "-",
		"absent":     "absent",
	} {
		if got := filepath.ToSlash(strings.Join(matches(pattern), " ")); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
