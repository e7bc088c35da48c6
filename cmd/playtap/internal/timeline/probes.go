package timeline

import (
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/internal/prose"
)

const (
	maxProbes = 256
	// maxOutstanding is how many later probes may overtake one that still gets its answer.
	maxOutstanding = 8
)

type probe struct {
	name          string
	packet        int64
	sent, elapsed time.Duration
	answered      bool
}

func (p probe) worseThan(other probe) bool {
	if p.answered != other.answered {
		return other.answered
	}
	return p.elapsed > other.elapsed
}

// probes holds a lane's keepalives. Once there are too many, each one that is kept
// is the worst of a run of equal length, so the slow and the unanswered stay.
type probes struct {
	recent  []probe // which may still be answered
	kept    []probe
	thinned int // runs are 1<<thinned long
	settled int
}

// ask takes a probe. To make room it settles the oldest, and keeps that if it is wanted.
func (p *probes) ask(m *dissector.Message, wanted func(start, end time.Duration) bool) {
	if len(p.recent) == maxOutstanding {
		oldest := p.recent[0]
		if wanted(oldest.sent, oldest.sent+oldest.elapsed) {
			p.keep(oldest)
		}
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, probe{name: m.Layout.Name, packet: m.At.Packet, sent: m.At.Time})
}

func (p *probes) answer(m *dissector.Message) {
	for i := range p.recent {
		asked := &p.recent[i]
		if asked.packet == m.Request && !asked.answered {
			asked.answered = true
			asked.elapsed = m.Elapsed
			return
		}
	}
}

func (p *probes) keep(next probe) {
	if p.settled>>p.thinned == maxProbes {
		for i, each := range p.kept {
			if i%2 == 0 || each.worseThan(p.kept[i/2]) {
				p.kept[i/2] = each
			}
		}
		p.kept, p.thinned = p.kept[:maxProbes/2], p.thinned+1
	}
	if run := p.settled >> p.thinned; run == len(p.kept) {
		p.kept = append(p.kept, next)
	} else if next.worseThan(p.kept[run]) {
		p.kept[run] = next
	}
	p.settled++
}

func (p probe) mark(player int, slowReply time.Duration) describe.Mark {
	mark := describe.Mark{Kind: describe.Keepalive, Player: player, Start: p.sent, End: p.sent + p.elapsed, Packet: p.packet}
	if p.answered {
		mark.Text = p.name + " answered in " + prose.Duration(p.elapsed)
		mark.Slow = slowReply > 0 && p.elapsed > slowReply
	} else {
		mark.Text = p.name + " not answered"
		mark.Open = true
	}
	return mark
}
