package matchtrack

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/internal/track"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// stall is a group of overlapping waits. One player's missing input soon has
// everyone waiting for everyone, so only the lowest frame tells who is at fault.
type stall struct {
	since, until time.Duration
	lowest       []*wait // the waits for the lowest frame
	unresolved   bool
}

type stalls struct {
	pending  *stall // more waits may join it
	done     []report.Stall
	findings []stallFinding
}

// stallFinding folds the stalls with one culprit and cause into the longest.
type stallFinding struct {
	report.Finding
	longest report.Stall
}

func (m *Match) addWait(w *wait, unresolved bool) {
	m.play.upsets++
	group := m.stalls.pending
	if group != nil && min(group.until, w.until)-max(group.since, w.since) < noticeable/2 {
		m.commitStall()
		group = nil
	}
	m.stalls.pending = group.with(w, unresolved)
}

func (g *stall) with(w *wait, unresolved bool) *stall {
	if g == nil {
		return &stall{w.since, w.until, []*wait{w}, unresolved}
	}
	joined := stall{min(g.since, w.since), max(g.until, w.until), g.lowest, g.unresolved}
	if frame := g.lowest[0].frame; w.frame < frame {
		joined.lowest, joined.unresolved = []*wait{w}, unresolved
	} else if w.frame == frame && len(g.lowest) < 64 {
		joined.lowest = append(slices.Clip(g.lowest), w)
	}
	return &joined
}

// judge describes the group, if it is long enough to be a stall.
func (m *Match) judge(g *stall) (out report.Stall, finding report.Finding, ok bool) {
	if g == nil {
		return out, finding, false
	}
	longest := slices.MaxFunc(g.lowest, func(a, b *wait) int { return cmp.Compare(a.until-a.since, b.until-b.since) })
	length, culprit := longest.until-longest.since, longest.culprit()
	if length < stallThreshold {
		return out, finding, false
	}
	var waiting playerSet
	var verdict suspect
	first := longest.asked
	for _, w := range g.lowest {
		if evidence := w.suspects[culprit]; evidence.asks > 0 {
			waiting |= 1 << w.requester
			verdict.missing, verdict.seenAt = max(verdict.missing, evidence.missing), max(verdict.seenAt, evidence.seenAt)
			if verdict.cause != report.CauseNetwork {
				verdict.cause = cmp.Or(evidence.cause, verdict.cause)
			}
			if w.asked.Packet < first.Packet {
				first = w.asked
			}
		}
	}
	start := first
	start.Time -= first.Clock - longest.since
	out = report.Stall{
		Packet: first.Packet, Time: track.TimeOf(start), Player: culprit, Frame: longest.frame,
		MS: int(length.Round(time.Millisecond).Milliseconds()), Cause: cmp.Or(verdict.cause, report.CauseUnknown),
		Waiting: waiting.ids(), Unresolved: g.unresolved,
	}
	took := prose.Duration(length)
	if out.Unresolved {
		took = "over " + took
	}
	text := fmt.Sprintf("%s waited %s for %s's input for frame %d; %s", m.describeWaiting(waiting),
		took, m.label(culprit), out.Frame, m.explain(out, verdict))
	return out, m.Session.New(report.LockstepStall, first, text), true
}

func (m *Match) describeWaiting(waiting playerSet) string {
	labels := m.labels(waiting)
	if len(labels) > 4 {
		labels = append(labels[:3], prose.Count(len(labels)-3, "other"))
	}
	return capital(prose.List(labels))
}

func (m *Match) explain(s report.Stall, evidence suspect) string {
	name := m.label(s.Player)
	switch {
	case s.Cause == report.CausePaused:
		return fmt.Sprintf("nothing was lost, so %s's program had paused", name)
	case s.Cause == report.CauseNetwork && evidence.missing > 0:
		return fmt.Sprintf("%s of %s's datagrams were lost in the network", prose.Number(evidence.missing), name)
	case s.Cause == report.CauseNetwork && evidence.seenAt > 0:
		return "it was sent, and lost in the network beyond the capture point"
	case s.Cause == report.CauseNetwork:
		return fmt.Sprintf("%s kept sending, and the network lost the datagrams", name)
	case s.Unresolved:
		return "the capture shows neither its arrival nor the cause"
	}
	return "the capture does not show why"
}

func (m *Match) commitStall() {
	st := &m.stalls
	stall, finding, ok := m.judge(st.pending)
	if st.pending = nil; !ok {
		return
	}
	m.Announce(finding)
	st.findings = foldStall(st.findings, stall, finding)
	if len(st.done) == track.MaxEvents {
		m.Limit(track.LimitStalls, m.Last, track.MaxEvents, "stalls")
	} else {
		st.done = append(st.done, stall)
	}
}

func foldStall(folded []stallFinding, stall report.Stall, finding report.Finding) []stallFinding {
	for i, f := range folded {
		if f.longest.Player == stall.Player && f.longest.Cause == stall.Cause {
			if stall.MS > f.longest.MS {
				folded[i] = stallFinding{finding, stall}
			}
			folded[i].Count = f.Count + 1
			return folded
		}
	}
	return append(folded, stallFinding{finding, stall})
}

func (m *Match) reportStalls(out *report.Postal) (findings []report.Finding) {
	out.Stalls = track.Listed(m.stalls.done)
	folded := slices.Clone(m.stalls.findings)
	for _, group := range []*stall{m.stalls.pending, m.openStall()} {
		if stall, finding, ok := m.judge(group); ok {
			out.Stalls, folded = append(out.Stalls, stall), foldStall(folded, stall, finding)
		}
	}
	for _, f := range folded {
		findings = append(findings, f.Finding)
	}
	return findings
}

// openStall groups the waits that are still going on, as they stand now.
func (m *Match) openStall() (group *stall) {
	for _, s := range m.play.senders {
		if s != nil && s.wait != nil {
			w := *s.wait
			w.until = w.lastAsk
			group = group.with(&w, true)
		}
	}
	return group
}

// stallDeadline is when a live listener should hear of a wait that goes on.
func (m *Match) stallDeadline() time.Duration {
	deadline := track.Never
	if m.Env.OnFinding == nil {
		return deadline
	}
	for _, s := range m.play.senders {
		if s != nil && s.wait != nil {
			if s.wait.announced {
				return track.Never
			}
			deadline = min(deadline, s.wait.since+stallThreshold)
		}
	}
	return deadline
}

func (m *Match) announceStalls() {
	if !m.Env.Past(m.stallDeadline()) {
		return
	}
	lowest := m.openStall().lowest[0]
	m.play.senders[lowest.requester].wait.announced = true
	text := fmt.Sprintf("%s is waiting for %s's input for frame %d", capital(m.label(lowest.requester)), m.label(lowest.culprit()), lowest.frame)
	m.Announce(m.Session.New(report.LockstepStall, lowest.asked, text))
}
