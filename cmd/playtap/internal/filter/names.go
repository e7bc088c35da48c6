package filter

import (
	"slices"

	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

var unknownName = opencity.Unknown.String() // in both games

// nameFields say which message it is. The games' own fields for that are widened
// to the messages that have no such bytes: POSTAL's datagrams and legacy frames.
func nameFields() []*Field {
	var types, commands, protocols []label
	for _, layout := range postal.Layouts() {
		if !slices.ContainsFunc(types, func(l label) bool { return l.name == layout.Name }) {
			types = append(types, label{name: layout.Name})
		}
	}
	for command := range opencity.Unknown + 1 {
		commands = append(commands, label{name: command.String()})
	}
	commands[opencity.NCK].alias = "NACK"
	for _, protocol := range []report.Protocol{report.ProtocolPostal, report.ProtocolOpenCity, report.ProtocolLegacy} {
		protocols = append(protocols, label{name: string(protocol)})
	}
	message := &Field{Name: "message", Description: "The message's name, as dump shows it", kinds: named, labels: slices.Concat(types, commands),
		computed: func(s Subject, i int) (Value, bool) { return labelled(s.Layout.Name), i == 0 }}

	kind := numeric("postal.type", "The name, or a control message's number", 8, postalType)
	kind.needs, kind.valueNeeds, kind.labels = needsData, needsData, append(types, label{name: unknownName})
	for t := postal.Login; t.Valid(); t++ {
		kind.label(t.String()).value = unsigned(integer, uint64(t))
	}
	return []*Field{
		message, kind,
		{Name: "opencity.command", Description: "The name in either format, or an unknown command's word", kinds: text, labels: commands,
			needs: needsData, valueNeeds: needsData, computed: cityCommand},
		{Name: "protocol", Description: "The session's protocol", kinds: named, labels: protocols,
			computed: func(s Subject, i int) (Value, bool) { return labelled(string(s.Protocol)), i == 0 }},
	}
}

func postalType(s Subject, index int) (Value, bool) {
	v := labelled(s.Layout.Name)
	if s.TCP && len(s.Data) > 0 {
		v.kind, v.high, v.low, v.showLabel = integer, 1, uint64(s.Data[0]), v.label != unknownName
	}
	return v, index == 0 && s.Protocol == report.ProtocolPostal
}

func cityCommand(s Subject, index int) (Value, bool) {
	if index > 0 || s.Protocol == report.ProtocolPostal {
		return Value{}, false
	}
	v := Value{kind: text}
	if s.Layout.Name == unknownName {
		if word, ok := s.Layout.Find(s.Data, "command"); ok {
			v = decodedValue(&word)
		}
	}
	v.label = s.Layout.Name
	return v, true
}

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
	report.BandwidthExceeded, report.CaptureClockStep, report.CaptureDamaged, report.CaptureDropped,
	report.CaptureGap, report.CaptureLimit, report.CaptureMidstream, report.CaptureOneWay, report.CaptureSliced,
	report.CaptureUnsupportedLink, report.ChatFlood, report.ChatTooLong, report.ConnectRefused,
	report.ConnectTimeout, report.ConnectVersionMismatch, report.DisconnectAbrupt, report.DisconnectUnanswered,
	report.DiscoveryHostLost, report.DropUnfinished, report.InputCheat, report.InputConflict,
	report.InputWidthMismatch, report.KeepaliveLateReply, report.KeepaliveNoReply, report.KeepaliveNotSent,
	report.LockstepSlow, report.LockstepStall, report.ProtocolBeforeConnect, report.ProtocolMalformed, report.ProtocolOversize,
	report.ProtocolUnknownCommand, report.SequenceLoss, report.TransferAckMismatch, report.TransferOverrun,
	report.TransferShort, report.TransferUnconfirmed,
}
