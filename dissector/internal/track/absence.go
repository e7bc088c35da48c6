package track

import (
	"cmp"
	"fmt"
	"slices"

	"playtap/dissector/report"
)

// absenceCodes say that something was never sent, which a packet that the capture
// missed could disprove.
var absenceCodes = []report.Code{
	report.ConnectTimeout, report.DisconnectUnanswered, report.DiscoveryHostLost, report.DropUnfinished,
	report.KeepaliveNoReply, report.KeepaliveNotSent, report.ProtocolBeforeConnect,
	report.LevelUnfinished, report.ChatNotRelayed, report.DropNotEnforced, report.RequestUnanswered, report.TransferShort, report.TransferUnconfirmed,
}

// RestsOnAbsence reports whether a finding needs a capture that missed nothing.
func RestsOnAbsence(code report.Code) bool { return slices.Contains(absenceCodes, code) }

// Withhold returns a copy of findings in which the doubtful ones accuse nobody.
func Withhold(findings []report.Finding, doubtful func(report.Finding) bool) []report.Finding {
	findings = Listed(findings)
	for i, f := range findings {
		if doubtful(f) {
			findings[i] = report.Finding{
				Code: report.CaptureInconclusive, Severity: report.Note, Packet: f.Packet, Time: f.Time, Count: f.Count,
				Text: fmt.Sprintf("What looks like %s may be only packets that the capture missed, so nobody is blamed", f.Code),
			}
		}
	}
	return findings
}

// ComparePackets orders findings as a report lists them.
func ComparePackets(a, b report.Finding) int { return cmp.Compare(a.Packet, b.Packet) }
