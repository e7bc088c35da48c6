package zen

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

const (
	// maxPlaying bounds the answers under way for one client. Further requests get none.
	maxPlaying = 256
	// strangerMemory is how long a UDP client that has not joined keeps its place in the recording.
	strangerMemory = time.Minute
)

// actor is the conduct of a server that acts out a Recording. What the recording has no
// take for is left to the correct server.
type actor struct {
	*Recording
	server *Server
	// speaker is the client whose MSG the server is passing on, if a take has its echo.
	speaker *peer
}

// part is one client's way through the recording.
type part struct {
	member, greeted bool
	seen            map[prompt]int
	pings           int
	playing         []*playback // in order of their prompts
	lastAnswer      time.Duration
}

type playback struct {
	take  *take
	start time.Duration
	next  int
	line  opencity.Frame // for an echo
}

func (b *playback) due() time.Duration { return b.start + b.take.cues[b.next].after }

func newActor(s *Server) *actor {
	a := &actor{Recording: s.config.Recording, server: s}
	s.limits.pingAfter, s.limits.joinTimeout = a.silenceBefore(0), strangerMemory
	if a.tcp {
		s.limits.joinTimeout = forever // a close would be one that the recording lacks
	}
	s.limits.dropAfter = cmp.Or(a.ponWait, dropAfter)
	if a.neverDrops {
		s.limits.dropAfter, s.limits.broadcastInterval = forever, 0
	}
	return a
}

func (a *actor) silenceBefore(ping int) time.Duration {
	switch {
	case ping < len(a.idle):
		return a.idle[ping]
	case a.neverPings:
		return forever
	}
	return pingAfter
}

func (a *actor) opened(p *peer) bool {
	p.part = &part{seen: map[prompt]int{}}
	a.play(p, &playback{take: &a.opening})
	a.server.schedule(p)
	return true
}

func (a *actor) received(p *peer, frame *opencity.Frame) bool {
	if p.part == nil {
		a.opened(p)
	}
	part, kind := p.part, promptOf(frame, p.part.member)
	if kind.command == opencity.CNT && !part.greeted {
		part.greeted = true
		a.play(p, &playback{take: &a.unprompted})
	}
	takes := a.takes[kind]
	if len(takes) == 0 {
		part.member = kind.command == opencity.CNT || part.member && kind.command != opencity.DNT
		return a.mute
	}
	t := takes[min(part.seen[kind], len(takes)-1)]
	part.seen[kind]++
	part.member = t.leavesMember(part.member)
	a.seat(p, t)
	if kind.command == opencity.MSG && p.joined {
		a.speaker = p
		a.server.chat(p, frame)
		a.speaker = nil
	}
	if kind.isRequest() {
		a.server.config.Log.Info("answered as recorded", "client", p.Address, "command", frame.Spelling(), "messages", len(t.cues))
	}
	line := opencity.Frame{Command: frame.Command, Source: frame.Source, Destination: frame.Destination, Data: bytes.Clone(frame.Data)}
	a.play(p, &playback{take: t, line: line})
	return kind.command != opencity.PON || !p.joined // the keepalive is the server's
}

// seat keeps the server's own idea of who has joined in step with the recording.
func (a *actor) seat(p *peer, t *take) {
	s := a.server
	joins := t.command == opencity.CNT && t.answered && !t.refused
	switch {
	case joins && !p.joined:
		// Without PINs, nothing else would free the places of UDP clients that are gone.
		if len(s.joined) >= s.config.Capacity {
			s.drop(s.joined[0], "a new client needs its place")
		}
		_ = s.admit(p) // if Config.Admit refuses, it is only left out of the chat
	case p.joined && !p.part.member:
		s.unseat(p)
	case s.peers[p.path] != p:
		s.addStranger(p)
	}
}

func (a *actor) play(p *peer, b *playback) {
	part := p.part
	if len(b.take.cues) == 0 || len(part.playing) == maxPlaying {
		return
	}
	if b.start = a.server.network.Now(); b.take.isRequest() {
		// An answer does not name its request, so it must not overtake a late one.
		b.start += max(0, part.lastAnswer-b.due())
		part.lastAnswer = b.due()
	}
	part.playing = append(part.playing, b)
}

func (a *actor) sending(p *peer, frame opencity.Frame, wire []byte) []byte {
	switch {
	case frame.Command == opencity.PIN && p.part != nil:
		p.part.pings++
		p.limits.pingAfter = a.silenceBefore(p.part.pings)
	case a.speaker != nil && (a.speaker == p || a.neverRelays):
		return nil
	}
	if a.foreignOrder {
		frame.Dialect.LittleEndian = !frame.Dialect.LittleEndian
		return frame.Append(wire[:0])
	}
	return wire
}

// soonest is the index of the playback whose cue comes next.
func (p *part) soonest() (index int) {
	for i, b := range p.playing {
		if b.due() < p.playing[index].due() {
			index = i
		}
	}
	return index
}

func (a *actor) due(p *peer) time.Duration {
	if p.part == nil || len(p.part.playing) == 0 {
		return machine.Never
	}
	due := max(p.part.playing[p.part.soonest()].due(), p.transfer.next)
	if !p.framing.settled && p.framing.owed > 0 {
		return max(due, p.framing.patience) // padding may have to come first
	}
	return due
}

func (a *actor) tick(p *peer) {
	s := a.server
	for burst, now := 0, s.network.Now(); burst < streamBurst && !p.gone && a.due(p) <= now; burst++ {
		if s.network.Queued(p.path) > streamBacklog {
			p.transfer.next = now + backlogPause
			return
		}
		if !p.framing.settled && p.framing.owed > 0 {
			s.settleFraming(p)
		}
		i := p.part.soonest()
		b := p.part.playing[i]
		a.perform(p, b)
		if b.next++; b.next < len(b.take.cues) {
			continue
		}
		p.part.playing = slices.Delete(p.part.playing, i, i+1)
		if !p.TCP && !b.take.leavesMember(true) && !p.part.member {
			s.forget(p) // its next CNT starts the recording again
		}
	}
}

func (a *actor) perform(p *peer, b *playback) {
	s := a.server
	switch c := b.take.cues[b.next]; c.kind {
	case cueClose:
		s.config.Log.Info("closed as recorded", "client", p.Address)
		s.forget(p)
	case cueBytes:
		p.active = s.network.Now()
		s.network.Send(p.path, c.wire)
	case cueEcho:
		s.transmit(p, b.line)
	case cueFrame:
		var frame opencity.Frame
		_ = frame.Decode(c.wire) // it was decoded before
		if frame.Command != opencity.MSG {
			frame.Source = p.server
		}
		if !frame.Broadcast() {
			frame.Destination = p.Address
		}
		// Four digits are text. Any other four bytes are a size in the recorded order.
		if sizes := frame.Sizes(); b.take.command == opencity.MAP && frame.Command == opencity.ACK && len(frame.Data) == 4 && len(sizes) == 1 {
			frame.Data = opencity.Dialect{LittleEndian: p.Dialect.LittleEndian != a.foreignOrder}.Uint32(uint32(sizes[0]))
		}
		s.transmit(p, frame)
	}
}
