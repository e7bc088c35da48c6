package blame

import (
	"cmp"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// maxAccounts bounds the different verdicts of one match. Further ones are summed
// as unknown.
const maxAccounts = 100

// Charge is one stall, or one spell of slow play, with its verdict.
type Charge struct {
	verdict
	at    capture.Moment
	lost  time.Duration
	stall *report.Stall // nil for slow play
	words words
}

// Finding reports the charge.
func (c *Charge) Finding() report.Finding {
	code := report.LockstepSlow
	if c.stall != nil {
		code = report.LockstepStall
	}
	return report.Finding{
		Code: code, Severity: code.Severity(report.ProtocolPostal), Packet: c.at.Packet, Time: track.TimeOf(c.at),
		Text: c.words.text(), Count: 1, Players: report.PlayerSet(c.suspects), Advice: c.words.advice,
	}
}

// ledger sums up the charges of a match.
type ledger struct {
	accounts []account
	stalls   []listedStall
	unlisted *capture.Moment // the first stall past the limit
}

// account holds the charges with one verdict.
type account struct {
	verdict
	stalls, spells tally
}

type tally struct {
	count int
	lost  time.Duration
	worst Charge
}

type listedStall struct {
	report.Stall
	verdict verdict
}

func (l *ledger) add(c Charge) {
	index := l.find(c.verdict)
	if index < 0 && len(l.accounts) >= maxAccounts {
		c.verdict = perhaps(report.CauseUnknown, l.everyone())
		c.words = tooManyVerdicts
		index = l.find(c.verdict)
	}
	if index < 0 {
		index = len(l.accounts)
		l.accounts = append(l.accounts, account{verdict: c.verdict})
	}
	t := &l.accounts[index].spells
	if c.stall != nil {
		t = &l.accounts[index].stalls
		l.list(c)
	}
	t.count++
	t.lost += c.lost
	if t.count == 1 || c.lost > t.worst.lost {
		t.worst = c
	}
}

func (l *ledger) find(v verdict) int {
	return slices.IndexFunc(l.accounts, func(a account) bool { return a.verdict == v })
}

func (l *ledger) everyone() (all players.Set) {
	for i := range l.accounts {
		all |= l.accounts[i].suspects
	}
	return all
}

func (l *ledger) list(c Charge) {
	if len(l.stalls) < track.MaxEvents {
		l.stalls = append(l.stalls, listedStall{*c.stall, c.verdict})
	} else if l.unlisted == nil {
		l.unlisted = &c.at
	}
}

// Result is the diagnosis of a match so far.
type Result struct {
	Blame    []report.Blame
	Stalls   []report.Stall
	Findings []report.Finding
	// Unlisted is the first stall past the limit on their number, or nil.
	Unlisted *capture.Moment
}

// Result judges what is still going on as it stands now, and changes nothing.
func (p *Panel) Result() Result {
	l := p.ledger
	l.accounts = slices.Clone(l.accounts)
	l.stalls = slices.Clip(l.stalls)
	for _, c := range p.pendingCharges() {
		l.add(c)
	}
	lost := func(a account) time.Duration { return a.stalls.lost + a.spells.lost }
	slices.SortStableFunc(l.accounts, func(a, b account) int { return cmp.Compare(lost(b), lost(a)) })

	out := Result{Blame: []report.Blame{}, Stalls: []report.Stall{}, Unlisted: l.unlisted}
	for _, a := range l.accounts {
		out.Blame = append(out.Blame, a.blame())
		for _, t := range []tally{a.stalls, a.spells} {
			if t.count > 0 {
				finding := t.worst.Finding()
				finding.Count = t.count
				out.Findings = append(out.Findings, finding)
			}
		}
	}
	for _, s := range l.stalls {
		s.Blame = l.find(s.verdict)
		out.Stalls = append(out.Stalls, s.Stall)
	}
	return out
}

func (a *account) blame() report.Blame {
	worst := &a.stalls.worst
	if a.spells.lost > a.stalls.lost {
		worst = &a.spells.worst
	}
	count := a.stalls.count + a.spells.count
	lost := a.stalls.lost + a.spells.lost
	words := worst.words.repeated(count, lost)
	return report.Blame{
		Cause: a.cause, Players: a.ids(), Certain: a.certain, LostMS: milliseconds(lost), Count: count,
		Packet: worst.at.Packet, Time: track.TimeOf(worst.at),
		Summary: words.claim, Text: words.text(), Advice: words.advice,
	}
}

func milliseconds(d time.Duration) int { return int(d.Round(time.Millisecond).Milliseconds()) }

func stallCharge(match Match, v verdict, e *evidence) Charge {
	first := e.lowest.first
	var waiting players.Set
	for i := range e.exchanges {
		x := &e.exchanges[i]
		if x.frame == e.lowest.frame && x.asked == e.lowest.asked {
			waiting |= 1 << x.asker
			if x.first.Packet < first.Packet {
				first = x.first
			}
		}
	}
	stopped := first
	stopped.Time -= first.Clock - e.lowest.since
	stall := &report.Stall{
		Packet: first.Packet, Time: track.TimeOf(stopped), Player: e.lowest.asked, Frame: e.lowest.frame,
		MS: milliseconds(e.length), Cause: stallCause(v, e), Waiting: waiting.IDs(), Unresolved: e.outcome == unresolved,
	}
	return Charge{verdict: v, at: first, lost: e.length, stall: stall, words: speaker{match}.ofStall(v, e)}
}

// stallCause is a verdict in the three words that a stall has for it.
func stallCause(v verdict, e *evidence) report.Cause {
	switch {
	case v.cause == report.CausePaused:
		return report.CausePaused
	case v.cause == report.CauseGone, e.incomplete:
		return report.CauseUnknown
	case v.cause == report.CauseUnknown && !e.lostDatagrams():
		return report.CauseUnknown
	}
	return report.CauseNetwork
}
