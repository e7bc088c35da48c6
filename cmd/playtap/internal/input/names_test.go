package input

import (
	"slices"
	"testing"
)

func TestShortNamesTellFilesApart(t *testing.T) {
	got := ShortNames([]string{"in/gus.pcap.gz", "hana/match.pcap", "ivo/match.pcapng", ".pcap", "in/gus.pcap.gz"})
	want := []string{"gus", "hana/match.pcap", "ivo/match.pcapng", ".pcap", "gus"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
