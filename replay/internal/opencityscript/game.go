// Package opencityscript turns the sessions of an OpenCity server into a script,
// and sets up the built-in server as the recorded one was.
package opencityscript

import (
	"slices"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
	"playtap/replay/zen"
)

// Game implements script.Game.
type Game struct{ Settings Settings }

// Settings override the built-in server's. Zero values leave them as the recording suggests.
type Settings struct {
	Capacity    int
	MinVersion  opencity.Version
	Mode        *zen.Mode
	Map         []byte
	Description string
}

// Traits implements script.Game.
func (Game) Traits() script.Traits {
	return script.Traits{
		Protocols:     []report.Protocol{report.ProtocolOpenCity, report.ProtocolLegacy},
		Layouts:       opencity.Layouts(),
		DerivedFields: []string{"opencity.map", "opencity.byte_order", "opencity.framing"},
		LeftOpen: map[string]string{
			"opencity.map": "map", "opencity.size": "map", "opencity.byte_order": "byte_order", "opencity.framing": "framing",
		},
		Faults: []script.Fault{
			{Code: report.ProtocolOversize},
			{Code: report.ChatTooLong},
			{Code: report.ProtocolWrongSender, Overlaps: true},
			{Code: report.ProtocolMalformed, Overlaps: true},
			{Code: report.ProtocolUnknownCommand, Overlaps: true},
			{Code: report.TransferShort, Lapse: true, Overlaps: true},
			{Code: report.TransferOverrun, Lapse: true, Overlaps: true},
			{Code: report.DropNotEnforced, Lapse: true, Overlaps: true},
			{Code: report.KeepaliveNotSent, Lapse: true, Overlaps: true},
		},
		Label: func(recorded *report.Session, outcome *script.Outcome) { outcome.Client = recorded.Client },
		Load:  dropMapData,
	}
}

// dropMapData keeps only the place and size of a map's piece, since the map is kept whole.
func dropMapData(e *script.Event) {
	if e.FromServer && e.Name() == "DAT" {
		e.Size = int64(len(frameOf(e).Data))
		e.Data = nil
	}
}

// Obstacle implements script.Game.
func (Game) Obstacle(m *script.Member, _ *script.Options) string {
	fromClient := func(bad script.Garbage) bool { return bad.From.String() != m.Server }
	switch {
	case slices.ContainsFunc(m.Garbage, fromClient):
		return "the client sent bytes that are no valid message"
	case slices.ContainsFunc(m.Transfers, func(t report.Transfer) bool { return t.Upload }):
		return "the server fetches a map from the client, which replay cannot make it do"
	case slices.ContainsFunc(m.Payloads, func(t script.Transfer) bool { return int64(len(t.Data)) < t.Received }):
		return "its map is larger than playtap keeps"
	case spoiledByLine(m):
		return "its two ends saw different messages, because of the line; replay the server's own capture"
	}
	return ""
}

// spoiledByLine reports whether merged captures show that not all arrived as it was sent.
func spoiledByLine(m *script.Member) bool {
	lost := func(f report.Finding) bool { return f.Code == report.SequenceLoss }
	damaged := func(t report.Transfer) bool {
		return t.Delivery != nil && (t.Delivery.Reordered || t.Delivery.InTransit > 0)
	}
	return slices.ContainsFunc(m.Findings, lost) || slices.ContainsFunc(m.Transfers, damaged)
}
