package zen

import (
	"container/heap"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

const (
	// The rules say "more than" 15 s and 2 s.
	pingAfter = opencity.IdleBeforePing + 20*time.Millisecond
	dropAfter = opencity.ReplyDeadline + time.Nanosecond

	// peersPerTick lets requests in between the bursts of many transfers.
	peersPerTick = 4
)

// Deadline implements [machine.Machine].
func (s *Server) Deadline() time.Duration {
	if len(s.timers) == 0 {
		return machine.Never
	}
	return s.timers[0].due
}

// Tick implements [machine.Machine].
func (s *Server) Tick() {
	for range peersPerTick {
		now := s.network.Now()
		if s.Deadline() > now {
			return
		}
		p := s.timers[0]
		s.tick(p, now)
		s.schedule(p)
	}
}

func (s *Server) tick(p *peer, now time.Duration) {
	if p.awaitsFraming() && now >= p.framing.patience {
		if s.settleFraming(p); p.leaving {
			s.forget(p)
			return
		}
	}
	if s.conduct.tick(p); p.gone {
		return
	}
	if p.transfer.running() && now >= p.transfer.next {
		s.sendPieces(p)
	}
	switch {
	case now < s.silenceLimit(p):
	case !p.joined:
		s.drop(p, "it did not join in time"+s.unfinished(p))
	case p.pinged:
		s.drop(p, "it did not answer PIN in time")
	default:
		p.pinged, p.pingedAt = true, now
		s.send(p, opencity.PIN, nil)
	}
}

func (s *Server) silenceLimit(p *peer) time.Duration {
	switch {
	case s.config.Legacy:
		return machine.Never
	case p.leaving:
		return p.active + joinTimeout
	case !p.joined && p.reads == 0 && s.config.SilentTimeout > 0:
		return p.opened + s.config.SilentTimeout
	case !p.joined:
		return p.opened + p.limits.joinTimeout
	case p.pinged:
		return p.pingedAt + p.limits.dropAfter
	}
	return p.active + p.limits.pingAfter
}

// track makes a peer one of the server's, unless it is already.
func (s *Server) track(p *peer) {
	if s.peers[p.path] != p {
		s.peers[p.path], p.due = p, s.silenceLimit(p)
		heap.Push(&s.timers, p)
	}
}

// schedule must follow whatever brings a peer's deadline forward.
func (s *Server) schedule(p *peer) {
	if s.peers[p.path] != p {
		return
	}
	p.due = min(s.silenceLimit(p), s.conduct.due(p))
	if p.transfer.running() {
		p.due = min(p.due, p.transfer.next)
	}
	if p.awaitsFraming() {
		p.due = min(p.due, p.framing.patience)
	}
	heap.Fix(&s.timers, p.timer)
}

// timers is a heap of peers by deadline.
type timers []*peer

func (t *timers) remove(p *peer)    { heap.Remove(t, p.timer) }
func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].due < t[j].due }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = i, j
}

func (t *timers) Push(x any) {
	p := x.(*peer)
	p.timer, *t = len(*t), append(*t, p)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	p := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	return p
}
