// Package summary words a report for people. The text report, the HTML page and
// the viewer all show these sentences and tables. Captured text in them is not
// escaped yet.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Verdict answers "did anything go wrong?" in a few sentences. It leads with the
// fault that cost the most play time.
func Verdict(r *report.Report) string {
	var inSessions, inCapture tally
	inCapture.add(r.Findings)
	troubled := 0
	for _, session := range r.Sessions {
		if inSessions.add(session.Findings); session.Worst() > report.Note {
			troubled++
		}
	}
	var verdict string
	switch {
	case len(r.Sessions) == 0:
		verdict = "No OpenCity or POSTAL traffic was found."
	case troubled == 0 && slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CaptureSliced }):
		verdict = "A short snap length may hide problems in " + Sessions(r) + "."
	case troubled == 0 && Aborted(r) > 0:
		verdict = "No network or protocol faults in " + Sessions(r) + "."
	case troubled == 0:
		verdict = "No problems in " + Sessions(r) + "."
	case troubled < len(r.Sessions):
		verdict = fmt.Sprintf("%s in %s of %s.", inSessions, prose.Number(troubled), prose.Count(len(r.Sessions), "session"))
	default:
		verdict = fmt.Sprintf("%s in %s.", inSessions, Sessions(r))
	}
	verdict = blameVerdict(r) + verdict + abortVerdict(r)
	if problems := inCapture.String(); problems != "" {
		verdict += " The capture itself has " + problems + "."
	}
	return verdict
}

// tally counts findings by severity.
type tally [report.Error + 1]int

func (t *tally) add(findings []report.Finding) {
	for _, finding := range findings {
		t[finding.Severity]++
	}
}

// String leaves out notes, which are not problems.
func (t tally) String() string {
	var parts []string
	for _, severity := range []report.Severity{report.Error, report.Warning} {
		if t[severity] > 0 {
			parts = append(parts, prose.Count(t[severity], severity.String()))
		}
	}
	return prose.List(parts)
}

// Aborted counts the matches that their host aborted for an error. That is no
// finding, since the error may have nothing to do with the network.
func Aborted(r *report.Report) (count int) {
	for _, session := range r.Sessions {
		if session.Ended == report.EndError {
			count++
		}
	}
	return count
}

func abortVerdict(r *report.Report) string {
	switch count := Aborted(r); {
	case count == 0:
		return ""
	case len(r.Sessions) == 1:
		return " The host aborted it for an error."
	default:
		return fmt.Sprintf(" %s %s aborted for an error.", prose.Count(count, "match"), prose.Pick(count, "was", "were"))
	}
}

func blameVerdict(r *report.Report) string {
	var worst report.Blame
	var number, count, lostMS int
	for _, session := range r.Sessions {
		if session.Postal == nil {
			continue
		}
		for _, blame := range session.Blame {
			count++
			lostMS += blame.LostMS
			if blame.LostMS > worst.LostMS {
				worst = blame
				number = session.Number
			}
		}
	}
	if count == 0 {
		return ""
	}
	verdict := worst.Summary + ". " + worst.Advice + ". "
	if len(r.Sessions) > 1 {
		verdict = fmt.Sprintf("Session %d: %s", number, verdict)
	}
	if count > 1 {
		verdict += fmt.Sprintf("%s cost %s. ", prose.Count(count-1, "other fault"), wholeMilliseconds(lostMS-worst.LostMS))
	}
	return verdict
}

// Sessions counts the sessions of each game.
func Sessions(r *report.Report) string {
	matches := 0
	for _, session := range r.Sessions {
		if session.Postal != nil {
			matches++
		}
	}
	var parts []string
	if matches > 0 {
		parts = append(parts, prose.Count(matches, "POSTAL match"))
	}
	if others := len(r.Sessions) - matches; others > 0 {
		parts = append(parts, prose.Count(others, "OpenCity session"))
	}
	return prose.List(parts)
}

// Extent says how much the capture holds, and when.
func Extent(r *report.Report) string {
	text := prose.Count(r.Packets, "packet") + ", " + prose.Bytes(float64(r.Bytes))
	if r.Start != nil {
		text += ", " + prose.Seconds(*r.Duration) + " from " + r.Start.Format("2006-01-02 15:04:05 UTC")
	}
	return text
}

// Contents says what kinds of packet the capture holds.
func Contents(r *report.Report) string {
	if r.Packets == 0 {
		return "The capture holds no packets."
	}
	var parts []string
	for _, traffic := range r.Traffic {
		parts = append(parts, prose.Number(traffic.Packets)+" "+traffic.Kind)
	}
	return "The capture holds " + prose.Count(r.Packets, "packet") + ": " + prose.List(parts) + "."
}

// Place says where a finding is.
func Place(finding report.Ranked) string {
	var parts []string
	if finding.Session != nil {
		parts = append(parts, fmt.Sprint("session ", finding.Session.Number))
	}
	if finding.Time != nil && finding.Packet != 0 {
		parts = append(parts, Time(finding.Time)+" s")
	}
	if finding.Packet != 0 {
		parts = append(parts, fmt.Sprint("packet ", finding.Packet))
	}
	return strings.Join(parts, ", ")
}

// Sentence is a finding's text, with its count if it has repeats.
func Sentence(finding *report.Finding) string {
	if finding.Count > 1 {
		return fmt.Sprintf("%s (%s times).", finding.Text, prose.Number(finding.Count))
	}
	return finding.Text + "."
}

// Advice is what to do about a finding, as a sentence, or "".
func Advice(finding *report.Finding) string {
	if finding.Advice == "" {
		return ""
	}
	return finding.Advice + "."
}

// Time is a time in the capture, to the millisecond.
func Time(seconds *report.Seconds) string {
	if seconds == nil {
		return unknown
	}
	return fmt.Sprintf("%.3f", *seconds)
}

// WorstFirst orders sessions by their worst finding, and then as in the report.
func WorstFirst(sessions []*report.Session) []*report.Session {
	sorted := slices.Clone(sessions)
	slices.SortStableFunc(sorted, func(a, b *report.Session) int { return cmp.Compare(b.Worst(), a.Worst()) })
	return sorted
}

// KeepWorst adds a session to kept, in no order. Past limit, it lets the mildest
// and oldest tenth go at once.
func KeepWorst(kept []*report.Session, session *report.Session, limit int) []*report.Session {
	if kept = append(kept, session); len(kept) <= limit {
		return kept
	}
	slices.SortFunc(kept, func(a, b *report.Session) int { return cmp.Or(cmp.Compare(b.Worst(), a.Worst()), b.ID-a.ID) })
	return slices.Delete(kept, limit*9/10, len(kept))
}

// Shortlist picks at most limit findings, so that as many codes as possible are
// among them, and counts the rest by code. Both stay worst first.
func Shortlist(all []report.Ranked, limit int) (shown []report.Ranked, rest []CodeCount) {
	perCode := map[report.Code]int{}
	for _, finding := range all {
		perCode[finding.Code]++
	}
	quota := limit
	for ; quota > 1; quota-- {
		total := 0
		for _, count := range perCode {
			total += min(count, quota)
		}
		if total <= limit && (len(all) <= limit || quota <= 3) {
			break
		}
	}
	taken := map[report.Code]int{}
	for _, finding := range all {
		if taken[finding.Code]++; taken[finding.Code] <= quota {
			shown = append(shown, finding)
		} else if taken[finding.Code] == quota+1 {
			rest = append(rest, CodeCount{finding.Code, finding.Severity, perCode[finding.Code] - quota})
		}
	}
	return shown, rest
}

// CodeCount is a number of findings with one code.
type CodeCount struct {
	Code     report.Code
	Severity report.Severity
	Count    int
}
