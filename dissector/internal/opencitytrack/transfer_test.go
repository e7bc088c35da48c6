package opencitytrack

import (
	"slices"
	"testing"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Package dissector tests the trackers through captures. This limit is too large
// for that.
func TestMapsAreKeptUpToALimit(t *testing.T) {
	var kept string
	s := New(track.NewSession(track.Env{Sink: new(deafSink)}, 1, report.ProtocolOpenCity, capture.Moment{}), Start{
		Maps: &Maps{OnMap: func(_ int, _ report.Transfer, data []byte) { kept = string(data) }},
	})
	s.beginTransfer(0, capture.Moment{})
	s.transfers.open[0].got.size = maxKept - 4
	if s.piece(1, []byte("last"), capture.Moment{}); s.Has(report.CaptureLimit) {
		t.Error("capture.limit came early")
	}
	s.piece(1, []byte("!"), capture.Moment{})
	if s.Finish(); kept != "last" || !s.Has(report.CaptureLimit) {
		t.Errorf("kept %q, with findings %v", kept, s.List())
	}
}

func TestMapsUnderWayShareOneLimit(t *testing.T) {
	const others = maxKept - 8
	kept, refused := map[int]string{}, []int{}
	maps := &Maps{
		OnMap:     func(session int, _ report.Transfer, data []byte) { kept[session] = string(data) },
		OnRefused: func(session int, _ error) { refused = append(refused, session) },
		received:  others,
	}
	var sessions []*Session
	for id := range 2 {
		s := New(track.NewSession(track.Env{Sink: new(deafSink)}, id, report.ProtocolOpenCity, capture.Moment{}), Start{Maps: maps})
		s.beginTransfer(0, capture.Moment{})
		s.piece(1, []byte("half"), capture.Moment{})
		sessions = append(sessions, s)
	}
	for _, s := range sessions {
		s.piece(1, []byte("more"), capture.Moment{})
	}
	if !slices.Equal(refused, []int{0}) || !sessions[0].Has(report.CaptureLimit) || sessions[1].Has(report.CaptureLimit) {
		t.Errorf("refused %v, with findings %v and %v", refused, sessions[0].List(), sessions[1].List())
	}
	for _, s := range sessions {
		s.Finish()
	}
	if kept[0] != "" || kept[1] != "halfmore" || maps.received != others || len(refused) != 1 {
		t.Errorf("kept %v, refused %v, and %d bytes are still held", kept, refused, maps.received-others)
	}
}

type deafSink struct{ track.Timers }

func (*deafSink) Change(int)                   {}
func (*deafSink) Announce(int, report.Finding) {}
func (*deafSink) Listening() bool              { return false }
