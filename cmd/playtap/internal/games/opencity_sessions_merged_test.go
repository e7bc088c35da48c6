package games

import (
	"fmt"
	"testing"

	"playtap/dissector/report"
)

func TestMergedOpenCityTablesLeaveTheUnknownOpen(t *testing.T) {
	session := &report.Session{Number: 1, Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{
		Client:     "10.0.0.2:40001",
		Line:       &report.Line{RTTMS: new(40.0), Unit: report.LossInBytes, ToClient: &report.Loss{Sent: 5000, Lost: 564}},
		MissedPONs: []report.MissedPON{{Time: new(15.0), Cause: report.LateLine, Lost: "PIN"}},
		Transfers: []report.Transfer{
			{Time: new(1.0), Status: report.Short, Declared: new(int64(2000)), Received: 1500, Delivery: &report.Delivery{Unsent: new(int64(500))}},
		},
	}}
	want := map[string]string{
		"Lines":                   "[[1 10.0.0.2:40001 40 ms - 564 of 5,000 B]]",
		"Late and missing PONs":   "[[1 15.000 line PIN - -]]",
		"Bytes missing from maps": "[[1 1.000 500 - 0 500]]",
	}
	got := map[string]string{}
	for _, table := range Describe(session).Tables() {
		got[table.Title] = fmt.Sprint(table.Rows)
	}
	for title, rows := range want {
		if got[title] != rows {
			t.Errorf("%s: got %s, want %s", title, got[title], rows)
		}
	}
}
