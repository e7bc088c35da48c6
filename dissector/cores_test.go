package dissector_test

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

// simultaneous plays copies of some recordings at once, each copy on its own addresses.
func simultaneous(t *testing.T, copies byte) []byte {
	const source, destination = 26, 30 // in IPv4 on Ethernet
	var all []capture.Packet
	for i, name := range []string{"postal/lossy4", "postal/stall3", "opencity/clean-tcp", "opencity/faults-udp"} {
		packets := capturetest.Load(t, "../pcaps/"+name+".pcap")
		for network := range copies {
			for _, p := range packets {
				p.Time -= packets[0].Time
				p.Data = bytes.Clone(p.Data)
				copy(p.Data[source+1:], []byte{byte(i), network})
				copy(p.Data[destination+1:], []byte{byte(i), network})
				all = append(all, p)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) })
	return capturetest.PcapFile(capture.LinkEthernet, all)
}

// The callbacks share a list without a lock, so the race detector also shows that they
// come one at a time.
func TestAnyNumberOfCoresGivesTheSameEvents(t *testing.T) {
	file := simultaneous(t, 8)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var want []string
	for _, cores := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(cores)
		var got []string
		result, err := dissector.Analyze(t.Context(), must(capture.NewReader(bytes.NewReader(file))), dissector.Options{
			OnMessage: func(m *dissector.Message) { got = append(got, fmt.Sprint(m.Session, m.At.Packet, m.Layout.Name)) },
			OnFinding: func(session int, f report.Finding) { got = append(got, fmt.Sprint(session, f.Packet, f.Text)) },
			OnChange:  func(s *report.Session) { got = append(got, fmt.Sprint("change ", s.ID, s.LastPacket)) },
			OnSession: func(s *report.Session) { got = append(got, fmt.Sprint("end ", s.ID, s.LastPacket)) },
		})
		if err != nil || len(result.Sessions) < 100 {
			t.Fatalf("%d cores: %d sessions, %v", cores, len(result.Sessions), err)
		}
		if got = append(got, jsonOf(t, result)); want == nil {
			want = got
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d cores give other events or another report than one", cores)
		}
	}
}
