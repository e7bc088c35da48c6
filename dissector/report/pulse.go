package report

import "slices"

// Pulse is about one second of a match's play, stalls included.
type Pulse struct {
	// Time is the start of the interval that it covers.
	Time   Seconds `json:"time"`
	Length Seconds `json:"length"`
	// Packet is the match's latest by the end of the interval.
	Packet int64 `json:"packet"`
	// Capture is an index of [Report.Captures]. In a merge, each gives its own pulses.
	Capture *int `json:"capture,omitempty"`
	// Frame is the furthest that anyone has sent input for.
	Frame     int64   `json:"frame"`
	FrameRate float64 `json:"frame_rate"`
	// Players are those in the match, in order of id.
	Players []PlayerPulse `json:"players"`
}

// PlayerPulse is one player's part of a [Pulse]. What the capture does not show is nil.
type PlayerPulse struct {
	ID int `json:"id"`
	// Name is "player N" if the capture lacks it.
	Name      string   `json:"name"`
	FrameRate *float64 `json:"frame_rate,omitempty"`
	// RTTMS is the player's shortest round trip to another, as last measured. Only
	// the lobby and requests for late input measure it.
	RTTMS *float64 `json:"rtt_ms,omitempty"`
	// Loss is the share of the player's datagrams that did not reach the capture point.
	Loss *float64 `json:"loss,omitempty"`
	// Awaited is the share of the interval for which another player was ready to run
	// a frame and lacked this one's input. It is a measure, and no blame.
	Awaited float64 `json:"awaited"`
	// Cause is set while the player is a suspect of trouble that goes on. It and
	// Certain are as in [Blame], but provisional.
	Cause   Cause `json:"cause,omitempty"`
	Certain bool  `json:"certain,omitempty"`
	// LostMS is the play time so far that is certainly this player's fault alone.
	LostMS int `json:"lost_ms"`
	// Costliest is the cause of most of that, among the trouble that is over.
	Costliest Cause `json:"costliest,omitempty"`
}

// Clone returns a copy that shares nothing with p, for keeping a pulse that was lent.
func (p *Pulse) Clone() *Pulse {
	kept := *p
	kept.Capture, kept.Players = clone(p.Capture), slices.Clone(p.Players)
	for i := range kept.Players {
		player := &kept.Players[i]
		player.FrameRate, player.RTTMS, player.Loss = clone(player.FrameRate), clone(player.RTTMS), clone(player.Loss)
	}
	return &kept
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}
