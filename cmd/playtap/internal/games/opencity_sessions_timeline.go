package games

import (
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

func (openCity) Sample(m *dissector.Message) describe.Sample {
	// A PON that never arrived answers nothing, and such a DAT adds nothing to the map.
	lost := m.Journey != nil && m.Journey.Lost
	switch name := m.Layout.Name; {
	case name == "PIN":
		return describe.Sample{Role: describe.Probe}
	case name == "PON" && !lost:
		return describe.Sample{Role: describe.Answer}
	case name == "MAP":
		return describe.Sample{Role: describe.TransferStart}
	case name == "DAT" && !lost:
		data, _ := m.Layout.Find(m.Data, "data")
		return describe.Sample{Role: describe.TransferPiece, Bytes: len(data.Raw)}
	}
	return describe.Sample{}
}

func (d openCitySession) Marks() []describe.Mark {
	s := d.Session
	var marks describe.Marks
	for i := range s.Transfers {
		t := &s.Transfers[i]
		var length time.Duration
		if t.Duration != nil {
			length = describe.Duration(*t.Duration)
		}
		mark := describe.Mark{Kind: describe.Transfer, Packet: t.Packet, Text: openCityTransferText(t), Open: t.Unfinished, Transfer: t}
		marks.Add(dissector.NoPlayer, t.Time, length, mark)
	}
	if s.Ended == report.EndDropped && s.Time != nil && s.Duration != nil {
		end := *s.Time + *s.Duration
		mark := describe.Mark{Kind: describe.Drop, Packet: s.LastPacket, Text: "The last packet before the client was dropped"}
		marks.Add(dissector.NoPlayer, &end, 0, mark)
	}
	return marks
}

func openCityTransferText(t *report.Transfer) string {
	if t.Status == report.Refused {
		return "Map refused"
	}
	amount := prose.Count(t.Received, "byte")
	if t.Declared != nil && *t.Declared != t.Received {
		amount = prose.Number(t.Received) + " of " + prose.Count(*t.Declared, "byte")
	}
	if t.Duration != nil {
		amount += " in " + prose.Seconds(*t.Duration)
	}
	if t.Declared != nil && t.Received < *t.Declared && !t.Unfinished {
		amount += ", " + prose.Number(*t.Declared-t.Received) + " missing"
	}
	return "Map " + describe.Status(t) + ": " + amount + openCityDeliveryText(t.Delivery)
}
