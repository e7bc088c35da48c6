// Package summary words a report for people. The text report, the HTML page and
// the viewer all show these sentences and tables. Captured text in them is not
// escaped yet.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Verdict answers "did anything go wrong?" in a few sentences. It leads with the
// fault that cost the most play time.
func Verdict(r *report.Report) string { return blameVerdict(r) + VerdictBesideBlame(r) }

// VerdictBesideBlame is the rest of the verdict, for a display that lists the blame itself.
func VerdictBesideBlame(r *report.Report) string {
	var inSessions, inCapture tally
	attempts, others := splitAttempts(r.Findings)
	inCapture.add(others)
	troubled := 0
	for _, session := range r.Sessions {
		inSessions.add(session.Findings)
		if session.Worst() > report.Note {
			troubled++
		}
	}
	var verdict string
	switch {
	case len(r.Sessions) == 0 && attempts > 0:
		verdict = "No session began."
	case len(r.Sessions) == 0:
		verdict = "No " + games.AnyName() + " traffic was found." + Hiding(r)
	case troubled == 0 && slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CaptureSliced }):
		verdict = "A short snap length may hide problems in " + Sessions(r) + "."
	case troubled == 0 && inconclusive(r):
		verdict = "Packets that the capture missed may hide problems in " + Sessions(r) + "."
	case troubled == 0 && Aborted(r) > 0:
		verdict = "No network or protocol faults in " + Sessions(r) + "."
	case troubled == 0:
		verdict = "No problems in " + Sessions(r) + "."
	case troubled < len(r.Sessions):
		verdict = fmt.Sprintf("%s in %s of %s.", inSessions, prose.Number(troubled), prose.Count(len(r.Sessions), "session"))
	default:
		verdict = fmt.Sprintf("%s in %s.", inSessions, Sessions(r))
	}
	if attempts > 0 {
		verdict = prose.Count(attempts, "attempt") + " to connect to a game's port failed. " + verdict
	}
	verdict += abortVerdict(r)
	if problems := inCapture.String(); problems != "" {
		verdict += " The capture itself has " + problems + "."
	}
	return verdict
}

func inconclusive(r *report.Report) bool {
	return slices.ContainsFunc(r.Ranked(), func(f report.Ranked) bool { return CastsDoubt(*f.Finding) })
}

// CastsDoubt reports whether a finding says that what the capture lacks may hide problems.
func CastsDoubt(f report.Finding) bool {
	return f.Code == report.CaptureInconclusive || f.Code == report.CaptureFragments || f.Code == report.CaptureSliced
}

// Hiding is a further sentence, on the commonest content that may hide a game, or "".
func Hiding(r *report.Report) string {
	for _, content := range r.Contents {
		if content.Advice != "" {
			return fmt.Sprintf(" %.0f%% is %s; %s.", 100*content.Share, content.Name, content.Advice)
		}
	}
	return ""
}

// splitAttempts counts the failed connections among the findings that have no session.
func splitAttempts(findings []report.Finding) (attempts int, others []report.Finding) {
	for _, f := range findings {
		if f.Code == report.ConnectRefused || f.Code == report.ConnectTimeout {
			attempts += f.Count
		} else {
			others = append(others, f)
		}
	}
	return attempts, others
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

// Aborted counts the sessions that their host aborted for an error. That is no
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
	count := Aborted(r)
	switch {
	case count == 0:
		return ""
	case len(r.Sessions) == 1:
		return " The host aborted it for an error."
	}
	aborted := slices.DeleteFunc(slices.Clone(r.Sessions), func(s *report.Session) bool { return s.Ended != report.EndError })
	noun := "session"
	groups := ByGame(aborted)
	if len(groups) == 1 {
		noun = groups[0].Traits.Noun
	}
	return fmt.Sprintf(" %s %s aborted for an error.", prose.Count(count, noun), prose.Pick(count, "was", "were"))
}

func blameVerdict(r *report.Report) string {
	faults := Faults(r)
	if len(faults) == 0 {
		return ""
	}
	worst, others := faults[0], faults[1:]
	verdict := worst.Summary + ". " + worst.Advice + ". "
	if len(r.Sessions) > 1 {
		verdict = fmt.Sprintf("Session %d: %s", worst.Session.Number, verdict)
	}
	return verdict + OtherFaults(others)
}

// OtherFaults is a sentence, with a space after it, on the faults that are not told
// one by one. It is "" for none.
func OtherFaults(faults []Fault) string {
	if len(faults) == 0 {
		return ""
	}
	lostMS := 0
	for _, f := range faults {
		lostMS += f.LostMS
	}
	return fmt.Sprintf("%s cost %s. ", prose.Count(len(faults), "other fault"), describe.WholeMilliseconds(lostMS))
}

// Sessions counts the sessions of each game.
func Sessions(r *report.Report) string {
	var parts []string
	for _, group := range ByGame(r.Sessions) {
		parts = append(parts, prose.Count(len(group.Sessions), group.Traits.SessionName()))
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
	text := "The capture holds " + prose.Count(r.Packets, "packet") + ": " + prose.List(parts) + "."
	var commonest []string
	for _, content := range r.Contents {
		if !slices.ContainsFunc(r.Traffic, func(t report.Traffic) bool { return t.Kind == content.Name }) {
			commonest = append(commonest, fmt.Sprintf("%.0f%% %s", 100*content.Share, content.Name))
		}
	}
	if commonest != nil {
		text += " Commonest: " + prose.List(commonest) + "."
	}
	return text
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

// Shortlist picks at most limit findings, so that as many codes as possible are
// among them, and counts the rest by code. Of one code it prefers the costliest, and
// then the first. Both lists are worst first.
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
	for _, finding := range costliestFirst(all) {
		if taken[finding.Code]++; taken[finding.Code] <= quota {
			shown = append(shown, finding)
		} else if taken[finding.Code] == quota+1 {
			rest = append(rest, CodeCount{finding.Code, finding.Severity, perCode[finding.Code] - quota})
		}
	}
	slices.SortStableFunc(shown, func(a, b report.Ranked) int { return cmp.Compare(a.Number, b.Number) })
	slices.SortStableFunc(rest, func(a, b CodeCount) int { return cmp.Compare(b.Severity, a.Severity) })
	return shown, rest
}

// CodeCount is a number of findings with one code.
type CodeCount struct {
	Code     report.Code
	Severity report.Severity
	Count    int
}
