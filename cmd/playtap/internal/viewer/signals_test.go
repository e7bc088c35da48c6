package viewer

import (
	"path/filepath"
	"testing"
)

func TestEveryFindingOpensAtItsOwnPacket(t *testing.T) {
	paths, _ := filepath.Glob("../../../../pcaps/*/*.pcap")
	others, _ := filepath.Glob("../../testdata/*.pcap*")
	for _, path := range append(paths, others...) {
		d := view(t, path)
		for _, session := range d.state.Sessions {
			for _, finding := range session.Findings {
				if finding.Packet == 0 {
					continue
				}
				d.messages.openPacket(session.ID, finding.Packet)
				d.advanceSelection()
				d.until(func() bool { return !d.selection.job.running() })
				if m := d.messages.selected(); m == nil || m.At.Packet != finding.Packet {
					t.Errorf("%s: %s of packet %d opens at %+v", path, finding.Code, finding.Packet, m)
				}
			}
		}
	}
}

func TestSignalsAreListedOnRequest(t *testing.T) {
	d := view(t, stall3).filter("frame.number > 1200").lacks(`FIN`)
	d.keys("s").shows(`1212 .*Hob +server +FIN`).keys("s").lacks(`FIN`)
	d.keys("c g").lacks(`SYN`).keys("s").shows(`SYN`)
}

func TestFilterByName(t *testing.T) {
	d := view(t, stall3).keys("/").types("postal.from == Ho").keys("Tab Enter").shows(`filter: postal.from == Hob`, `Hob +server +JOIN_REQ`)
	d.filter("postal.from == Gilad").shows(`did you mean "Gilda"`)
}
