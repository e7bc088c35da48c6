package opencitytrack

import (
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
		OnMap: func(_ int, _ report.Transfer, data []byte) { kept = string(data) },
	})
	s.beginTransfer(0, capture.Moment{})
	s.transfers.open[0].got.size = maxKeptMap - 4
	if s.piece(1, []byte("last"), capture.Moment{}); s.Has(report.CaptureLimit) {
		t.Error("capture.limit came early")
	}
	s.piece(1, []byte("!"), capture.Moment{})
	if s.Finish(); kept != "last" || !s.Has(report.CaptureLimit) {
		t.Errorf("kept %q, with findings %v", kept, s.List())
	}
}

type deafSink struct{ track.Timers }

func (*deafSink) Change(int)                   {}
func (*deafSink) Announce(int, report.Finding) {}
func (*deafSink) Listening() bool              { return false }
