package html

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector/report"
)

func TestBlameLeadsWithAdviceAndEvidence(t *testing.T) {
	c, r := collect(t, recordings+"postal/stall3.pcap")
	p := newPage(r, c.groups(r), false)
	lead, pins := p.Faults[0], p.Sections[0].Timeline.Lanes[3].Pins
	if !strings.HasPrefix(lead.Claim, "Hob's uplink") || !strings.HasPrefix(lead.Advice, "Hob: ") || !strings.Contains(lead.Evidence, "62") {
		t.Errorf("the page leads with %+v", lead)
	}
	if !slices.ContainsFunc(pins, func(p pin) bool {
		return fmt.Sprint("mark-", p.Number) == lead.Target && strings.HasPrefix(p.Sentence, lead.Claim)
	}) {
		t.Errorf("it links to %s, and Hob's pins are %+v", lead.Target, pins)
	}
}

func TestAStallShowsInThePaceAndTheWaits(t *testing.T) {
	s := sectionOf(t, "postal/stall3.pcap")
	lowest := 100.0
	for _, point := range s.Pace.Series[0].Points {
		lowest = min(lowest, valueAt(t, s.Pace.Y, point.Y))
	}
	near(t, "the pace in the stall", lowest, 0, 5)
	near(t, "the pace before it", valueAt(t, s.Pace.Y, s.Pace.Series[0].Points[1].Y), 30, 2)
	most := slices.MaxFunc(s.Waits.Rows, func(a, b waitRow) int {
		return strings.Compare(fmt.Sprintf("%4s", a.Share), fmt.Sprintf("%4s", b.Share))
	})
	if most.Label != "Hob" {
		t.Errorf("the waits are %+v", s.Waits.Rows)
	}
	if tip := s.Timeline.Lanes[3].Spans[0].Tip; !strings.HasSuffix(tip, "first request in packet 569") {
		t.Errorf("the stall's start is given as its packet's time: %q", tip)
	}
}

func TestALongLobbyLeavesThePlayItsRoom(t *testing.T) {
	c, r := collect(t, "testdata/long-lobby.pcap.gz")
	groups := c.groups(r)
	s := newPage(r, groups, false).Sections[0]
	band := s.Pace.Bands[0]
	near(t, "the stall's length", valueAt(t, s.Pace.X, band.X+band.Width)-valueAt(t, s.Pace.X, band.X), 1.5, 0.1)
	if width := groups[0][0].line.Width; band.Width < 15 || width > 50*time.Millisecond {
		t.Errorf("the stall takes %v of the chart, in buckets of %v", band.Width, width)
	}
	if first := s.Timeline.Lanes[1].Columns[0]; first.X > 1 || s.Pace.X.Lobby == 0 {
		t.Errorf("the lobby's traffic starts at %v", first.X)
	}
}

func TestThinningAViewKeepsItsMeans(t *testing.T) {
	var v view
	for second := range 5000 {
		pace := float64(30 - second/2500*20)
		v.add(&report.Pulse{Time: float64(second), Length: 1, FrameRate: pace, Players: []report.PlayerPulse{{ID: 1, FrameRate: &pace, Awaited: float64(second % 2)}}})
	}
	sum := total(gridOf([]*view{&v}, 77).resample(&v))
	near(t, "the pace", sum.pace.value(), 20, 1e-6)
	near(t, "the wait", sum.players[1].awaited.value(), 0.5, 1e-6)
	if len(v.readings) > maxReadings || sum.players[0].awaited.known() || sum.players[1].rttMS.known() {
		t.Errorf("%d readings, which sum to %+v", len(v.readings), sum)
	}
}

func TestTheCostliestSessionIsChartedFirstWhateverErrorsOthersHave(t *testing.T) {
	c, r := NewCollector(), &report.Report{}
	for id := 1; id <= 41; id++ {
		s := &report.Session{Number: id, ID: id, FirstPacket: int64(id), Protocol: report.ProtocolPostal, Postal: &report.Postal{}}
		finding := report.Finding{Code: report.InputCheat, Severity: report.Error, Packet: int64(id), Time: new(1.0), Text: "Something"}
		if id > maxStandalone {
			finding.Code, finding.Severity = report.LockstepStall, report.Warning
			s.Blame = []report.Blame{{Packet: finding.Packet, LostMS: id}}
		}
		s.Findings = []report.Finding{finding}
		if id == 41 {
			s = &report.Session{Number: id, ID: id, Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{}}
		}
		c.finish(s)
		r.Sessions = append(r.Sessions, s)
	}
	p := newPage(r, c.groups(r), false)
	if p.Sections[0].ID != "session-40" || p.Faults[0].Target != "mark-40" {
		t.Errorf("the first section is %s, and the verdict links to %s", p.Sections[0].ID, p.Faults[0].Target)
	}
	if slices.ContainsFunc(p.Sections, func(s section) bool { return s.ID == "session-41" }) {
		t.Error("a healthy session has charts while stalled ones have none")
	}
	if cells := p.Others.Rows[0].Cells; cells[0].Text != "37" || cells[len(cells)-1].Text != "lockstep.stall: Something" {
		t.Errorf("the worst without charts is %+v", cells)
	}
}

func TestALateKeepaliveStandsOut(t *testing.T) {
	late := 0
	for _, l := range sectionOf(t, "opencity/faults-udp.pcap").Timeline.Lanes {
		for _, e := range l.Events {
			if e.Shape == lateKey.Shape {
				late++
			}
		}
	}
	if late != 1 {
		t.Errorf("%d keepalives are drawn as late", late)
	}
}
