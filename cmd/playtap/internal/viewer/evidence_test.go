package viewer

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAFindingMayPointIntoAnotherSession(t *testing.T) {
	d := view(t, faultsUDP)
	d.messages.openPacket(4, 47)
	d.keys("2").highlights(`47 .*DAT`).lacks(`following|holds no message`)
}

func TestEveryFindingLandsOnItsOwnPacket(t *testing.T) {
	paths, _ := filepath.Glob("../../../../pcaps/*/*.pcap*")
	played, _ := filepath.Glob(matches + "*/*.pcap.gz")
	if len(paths) == 0 || len(played) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range append(paths, played...) {
		options := optionsFor(contents(t, path))
		if !strings.HasSuffix(path, ".pcap") {
			options.File = nil // offsets in a compressed file lead nowhere
		}
		d := loaded(t, options)
		for i, f := range d.state.Findings {
			if f.Packet == 0 {
				continue
			}
			d.keys("1").overview.moveIn(findingsPane, i-d.overview.lists[findingsPane].cursor)
			m := d.keys("Enter").messages.selected()
			if m == nil || d.current != messagesID || m.At.Packet != f.Packet {
				t.Errorf("%s: %s at packet %d: %s", path, f.Code, f.Packet, d.notice.text)
			}
		}
	}
}
