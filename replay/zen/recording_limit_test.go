package zen

import (
	"errors"
	"testing"

	"playtap/dissector"
	"playtap/dissector/report"
)

func TestTooManyMapsAreRefusedUnread(t *testing.T) {
	session := &report.Session{OpenCity: new(report.OpenCity)}
	for range maxRecording/MaxMap + 1 {
		session.Transfers = append(session.Transfers, report.Transfer{Status: report.Complete, Received: MaxMap})
	}
	_, err := NewRecording(session, func(dissector.Options) error { return errors.New("the capture was read") })
	if !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}
