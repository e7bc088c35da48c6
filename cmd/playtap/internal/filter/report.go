package filter

import (
	"playtap/dissector/report"
)

// reportFields are those that only the finished report can fill in.
func reportFields() []*Field {
	finding := func(name, description string, k kind, read func(*report.Finding) Value) *Field {
		return &Field{Name: name, Description: description, kinds: k, needs: needsFindings, computed: func(s Subject, i int) (Value, bool) {
			if i >= len(s.Findings) {
				return Value{}, false
			}
			return read(s.Findings[i]), true
		}}
	}
	code := finding("finding", "The code of each finding at the message", named, func(f *report.Finding) Value { return labelled(string(f.Code)) })
	for _, c := range findingCodes {
		code.labels = append(code.labels, label{name: string(c)})
	}
	severity := finding("finding.severity", "note, warning or error, in that order", 0, func(f *report.Finding) Value { return severityValue(f.Severity) })
	severity.admit(2, false)
	for s := report.Note; s <= report.Error; s++ {
		severity.labels = append(severity.labels, label{name: s.String(), value: severityValue(s)})
	}
	return []*Field{
		code, severity,
		finding("finding.text", "The finding's sentence", text, func(f *report.Finding) Value { return Value{kind: text, label: f.Text} }),
		numeric("session", "The session's number in the report", 32, func(s Subject, i int) (Value, bool) {
			return signed(integer, int64(s.Number)), i == 0 && s.Number != 0
		}).needing(needsNumber),
	}
}

func severityValue(s report.Severity) Value {
	v := unsigned(integer, uint64(s))
	v.label, v.showLabel = s.String(), true
	return v
}

var findingCodes = []report.Code{
	report.BandwidthExceeded, report.CaptureClockStep, report.CaptureCopies, report.CaptureDamaged, report.CaptureDropped,
	report.CaptureFragments, report.CaptureInconclusive,
	report.CaptureGap, report.CaptureLimit, report.CaptureMidstream, report.CaptureOneWay, report.CaptureSliced,
	report.CaptureUnmerged, report.CaptureUnsupportedLink, report.ChatFlood, report.ChatTooLong, report.ConnectRefused,
	report.ConnectTimeout, report.ConnectVersionMismatch, report.DisconnectAbrupt, report.DisconnectUnanswered,
	report.DiscoveryHostLost, report.DropUnfinished, report.InputCheat, report.InputConflict,
	report.InputWidthMismatch, report.KeepaliveLateReply, report.KeepaliveNoReply, report.KeepaliveNotSent,
	report.CaptureNoPlay, report.LevelUnfinished, report.LockstepAhead, report.ProtocolVariant, report.SequenceStray,
	report.LockstepSlow, report.LockstepStall, report.ProtocolBeforeConnect, report.ProtocolMalformed, report.ProtocolOversize,
	report.ProtocolUnknownCommand, report.SequenceLoss, report.TransferAckMismatch, report.TransferOverrun,
	report.ChatNotRelayed, report.DisconnectEarly, report.DropNotEnforced, report.ProtocolWrongSender, report.RequestUnanswered,
	report.TransferReordered, report.TransferShort, report.TransferUnconfirmed,
}
