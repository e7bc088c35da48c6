package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity ranks findings. The zero value is below all of them.
type Severity uint8

// The severities, mildest first.
const (
	Note Severity = iota + 1
	Warning
	Error
)

var severityNames = []string{"none", "note", "warning", "error"}

func (s Severity) String() string { return severityNames[min(s, Error)] }

// MarshalText gives the name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads "note", "warning" or "error".
func (s *Severity) UnmarshalText(text []byte) error {
	index := slices.Index(severityNames, string(text))
	if index < int(Note) {
		return fmt.Errorf("%q is not note, warning or error", text)
	}
	*s = Severity(index)
	return nil
}

// Finding is something that went wrong or is worth knowing.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Packet   int64    `json:"packet,omitempty"` // absent when no packet shows it
	Time     *Seconds `json:"time"`
	Text     string   `json:"text"`
	Count    int      `json:"count"` // of repeats folded into it
	// Players are the POSTAL players that it is about: for a stall or slow play,
	// those at fault or else the suspects.
	Players PlayerSet `json:"players"`
	// Sender is the one among them whose datagrams a sequence.loss counts.
	Sender *int   `json:"sender,omitempty"`
	Advice string `json:"advice,omitempty"`

	// Only a listener gets the rest, for stalls, slow play and loss. Cause and Certain
	// are as in [Blame].
	State   State `json:"state,omitempty"`
	Cause   Cause `json:"cause,omitempty"`
	Certain bool  `json:"certain,omitempty"`
}

// State says whether the trouble that a listener hears of still lasts.
type State string

// The states.
const (
	Ongoing State = "ongoing"
	Over    State = "over"
)

// Code names a kind of finding. Codes are stable.
type Code string

// The codes. docs/findings.md says when each applies.
const (
	BandwidthExceeded      Code = "bandwidth.exceeded"
	CaptureCopies          Code = "capture.copies"
	CaptureClockStep       Code = "capture.clock-step"
	CaptureDamaged         Code = "capture.damaged"
	CaptureDropped         Code = "capture.dropped"
	CaptureFragments       Code = "capture.fragments"
	CaptureGap             Code = "capture.gap"
	CaptureInconclusive    Code = "capture.inconclusive"
	CaptureLimit           Code = "capture.limit"
	CaptureMidstream       Code = "capture.midstream"
	CaptureNoPlay          Code = "capture.no-play"
	CaptureOneWay          Code = "capture.one-way"
	CaptureSliced          Code = "capture.sliced"
	CaptureUnmerged        Code = "capture.unmerged"
	CaptureUnsupportedLink Code = "capture.unsupported-link"
	ChatFlood              Code = "chat.flood"
	ChatNotRelayed         Code = "chat.not-relayed"
	ChatTooLong            Code = "chat.too-long"
	ConnectRefused         Code = "connect.refused"
	ConnectTimeout         Code = "connect.timeout"
	ConnectVersionMismatch Code = "connect.version-mismatch"
	DisconnectAbrupt       Code = "disconnect.abrupt"
	DisconnectEarly        Code = "disconnect.early"
	DisconnectUnanswered   Code = "disconnect.unanswered"
	DiscoveryHostLost      Code = "discovery.host-lost"
	DropNotEnforced        Code = "drop.not-enforced"
	DropUnfinished         Code = "drop.unfinished"
	InputCheat             Code = "input.cheat"
	InputConflict          Code = "input.conflict"
	InputWidthMismatch     Code = "input.width-mismatch"
	KeepaliveLateReply     Code = "keepalive.late-reply"
	KeepaliveNoReply       Code = "keepalive.no-reply"
	KeepaliveNotSent       Code = "keepalive.not-sent"
	LevelUnfinished        Code = "level.unfinished"
	LockstepAhead          Code = "lockstep.ahead"
	LockstepSlow           Code = "lockstep.slow"
	LockstepStall          Code = "lockstep.stall"
	ProtocolBeforeConnect  Code = "protocol.before-connect"
	ProtocolMalformed      Code = "protocol.malformed"
	ProtocolOversize       Code = "protocol.oversize"
	ProtocolUnknownCommand Code = "protocol.unknown-command"
	ProtocolWrongSender    Code = "protocol.wrong-sender"
	ProtocolVariant        Code = "protocol.variant"
	RequestUnanswered      Code = "request.unanswered"
	SequenceLoss           Code = "sequence.loss"
	SequenceStray          Code = "sequence.stray"
	TransferAckMismatch    Code = "transfer.ack-mismatch"
	TransferOverrun        Code = "transfer.overrun"
	TransferReordered      Code = "transfer.reordered"
	TransferShort          Code = "transfer.short"
	TransferUnconfirmed    Code = "transfer.unconfirmed"
)

// Severity is the code's severity in a session of that protocol.
func (c Code) Severity(protocol Protocol) Severity {
	switch c {
	case BandwidthExceeded, CaptureClockStep, CaptureCopies, CaptureInconclusive, CaptureMidstream, DisconnectEarly, DiscoveryHostLost, SequenceLoss,
		SequenceStray:
		return Note
	case ChatFlood, ChatTooLong, DropUnfinished, InputCheat, InputConflict, InputWidthMismatch, LevelUnfinished,
		KeepaliveLateReply, KeepaliveNoReply, ProtocolUnknownCommand, TransferOverrun, TransferReordered, TransferShort:
		return Error
	case ProtocolOversize:
		if protocol == ProtocolPostal {
			return Note
		}
	}
	return Warning
}

// Ranked is a finding with its place among all the findings of a report.
type Ranked struct {
	*Finding
	Number  int      // from 1
	Session *Session // nil for a finding about the capture itself
}

// Ranked lists every finding, worst first and then by packet.
func (r *Report) Ranked() []Ranked {
	var all []Ranked
	for i := range r.Findings {
		all = append(all, Ranked{Finding: &r.Findings[i]})
	}
	for _, session := range r.Sessions {
		for i := range session.Findings {
			all = append(all, Ranked{Finding: &session.Findings[i], Session: session})
		}
	}
	slices.SortStableFunc(all, func(a, b Ranked) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Packet, b.Packet))
	})
	for i := range all {
		all[i].Number = i + 1
	}
	return all
}
