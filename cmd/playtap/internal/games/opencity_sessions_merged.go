package games

import (
	"fmt"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// The tables here have rows only where captures of both ends were merged.

func (openCityRoster) lines(sessions []*report.Session) describe.Table {
	t := describe.NewTable("Lines", describe.Numbers("#"), describe.Names("Client"), describe.Numbers("RTT", "Lost to server", "Lost to client"))
	for _, s := range sessions {
		if s.Line == nil {
			continue
		}
		lost := func(loss report.Loss) string {
			text := prose.Number(loss.Lost) + " of " + prose.Number(loss.Sent)
			if s.Line.Unit == report.LossInBytes {
				text += " B"
			}
			return text
		}
		t.Add(fmt.Sprint(s.Number), s.Client, describe.Milliseconds(s.Line.RTTMS),
			describe.Optional(s.Line.ToServer, lost), describe.Optional(s.Line.ToClient, lost))
		t.Note = "Loss is exact: datagrams on UDP, and bytes (B) on TCP, which resends them."
	}
	return t
}

func (openCityRoster) shortMaps(sessions []*report.Session) describe.Table {
	t := describe.NewTable("Bytes missing from maps", describe.Numbers("#", "Time", "Missing", "Lost on the way", "Still under way", "Not sent"))
	for _, s := range sessions {
		for _, transfer := range s.Transfers {
			if d := transfer.Delivery; d != nil && transfer.Status == report.Short && !transfer.Unfinished {
				t.Add(fmt.Sprint(s.Number), describe.Time(transfer.Time), prose.Number(*transfer.Declared-transfer.Received),
					describe.Optional(d.Lost, prose.Number), prose.Number(d.InTransit), describe.Optional(d.Unsent, prose.Number))
			}
		}
	}
	return t
}

func (openCityRoster) missedPONs(sessions []*report.Session) describe.Table {
	t := describe.NewTable("Late and missing PONs", describe.Numbers("#", "Time"), describe.Words("Fault", "Lost"), describe.Numbers("Client took", "Line took"))
	for _, s := range sessions {
		for _, missed := range s.MissedPONs {
			t.Add(fmt.Sprint(s.Number), describe.Time(missed.Time), string(missed.Cause), missed.Lost,
				describe.Milliseconds(missed.ClientMS), describe.Milliseconds(missed.LineMS))
			t.Note = "The line's time is both ways together."
		}
	}
	return t
}

// openCityDeliveryText ends the sentence about a transfer.
func openCityDeliveryText(d *report.Delivery) (text string) {
	if d == nil {
		return ""
	}
	if d.RequestLost {
		text += "; the request was lost"
	}
	if d.Lost != nil && *d.Lost > 0 {
		text += "; " + prose.Number(*d.Lost) + " lost on the way"
	}
	if d.Unsent != nil && *d.Unsent > 0 {
		text += "; " + prose.Number(*d.Unsent) + " not sent"
	}
	return text
}
