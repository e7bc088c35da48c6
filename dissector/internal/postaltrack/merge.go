package postaltrack

import (
	"cmp"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/postal"
)

// Each of several merged captures is followed as it would be alone, in a play of its
// own. A single capture is capture 0. This file has what only a merge adds.

// captures is what a match keeps for each capture.
type captures struct {
	plays [capture.MaxVantages]*play
	// seats has the players at whose end of a link each was taken.
	seats [capture.MaxVantages]players.Set
	// firstSeen has the packet at which each sender's latest ids were first seen.
	firstSeen *[postal.MaxPlayers][window]int64
}

// playOf finds or starts a capture's play. One that starts late is told what the
// others know.
func (m *Match) playOf(vantage int) *play {
	if p := m.captures.plays[vantage]; p != nil {
		return p
	}
	p := &play{vantage: vantage, drops: m.dropsAt(vantage), watch: m.panel.NewWatch()}
	p.watch.Players = m.roster.present()
	if m.course.lagKnown() {
		p.watch.SetLag(int(m.course.lag))
	}
	if front := m.front(); front != nil {
		p.hasFrame = true
		p.lastFrame = front.lastFrame
		p.epoch = 1 // so that no time is measured from that frame
	}
	if m.phase == playing {
		p.watch.Play(m.Env.Now.Clock)
	}
	m.captures.plays[vantage] = p
	m.plays = append(m.plays, p)
	return p
}

// dropsAt is the count of drops that a capture's play goes by.
func (m *Match) dropsAt(vantage int) uint32 {
	if m.host.Merged() {
		return m.host.DropsAt(vantage)
	}
	return m.Env.Drops
}

// running lists the plays that an announcement concerns. That of a capture which has
// ended is stopped, or it would take the silence for a stall that goes on.
func (m *Match) running() []*play {
	if !m.host.Merged() {
		return m.plays
	}
	return slices.DeleteFunc(slices.Clone(m.plays), func(p *play) bool {
		ended := !m.host.Running(p.vantage)
		if ended {
			p.watch.Stop()
		}
		return ended
	})
}

// Again implements [engine.Seats].
func (l *Link) Again(d *engine.Datagram) {
	var header postal.PeerHeader
	if header.Decode(d.Payload) == nil && l.From() == int(header.Sender) {
		l.Match.Enter(d.Event)
		l.takeSighted(&header, d.Payload, d.Size(), &d.Now, d.Journey())
	}
}

// takeSighted gives a datagram to the play of the capture that holds it.
func (l *Link) takeSighted(h *postal.PeerHeader, data []byte, size int, at *capture.Moment, journey *capture.Journey) taken {
	if journey == nil || len(journey.Sightings) == 0 {
		return l.take(h, data, size, at, false)
	}
	m := l.Match
	here := journey.Sightings[0]
	if l.play.vantage != here.Vantage {
		routed := l.routed
		p := m.playOf(here.Vantage)
		l = p.link(m, l.From(), l.to)
		l.routed = routed
	}
	m.Env.Drops = m.host.DropsAt(here.Vantage)
	m.noteSeat(here, l.From(), l.to)
	if m.captures.firstSeen == nil {
		m.captures.firstSeen = new([postal.MaxPlayers][window]int64)
	}
	first := &m.captures.firstSeen[l.From()][h.ID%window]
	if journey.Repeat {
		// A finding points at the message, which stands at its first sighting.
		again := *at
		again.Packet = cmp.Or(*first, at.Packet)
		return l.take(h, data, size, &again, true)
	}
	*first = at.Packet
	departure, departed := journey.At(capture.Sender)
	if !departed {
		estimate := l.estimatedLoss()
		result := l.take(h, data, size, at, false)
		l.lossAlone += l.estimatedLoss() - estimate
		return result
	}
	if arrival, arrived := journey.At(capture.Receiver); arrived {
		m.panel.Arrived(l.From(), l.to, at.Clock, arrival.After-departure.After)
	} else if journey.Lost {
		m.panel.Lost(l.From(), l.to, at.Clock)
		l.sender.noteLoss(at)
	} else {
		l.unfollowed++
	}
	return l.take(h, data, size, at, false)
}

// noteSeat learns whose a capture is from a packet between two players, of whom one
// may be unknown.
func (m *Match) noteSeat(sighting capture.Sighting, from, to int) {
	id := -1
	switch sighting.End {
	case capture.Sender:
		id = from
	case capture.Receiver:
		id = to
	}
	seated := players.Set(about(id))
	m.captures.seats[sighting.Vantage] |= seated
	m.panel.Captured |= seated
}

// noteSeats does the same for a control message, since a match may never start.
func (c *Conn) noteSeats(fromServer bool, at capture.Moment) {
	m := c.match
	journey := m.host.Journey(at)
	if journey == nil || !c.joined {
		return
	}
	from, to := c.id, m.roster.host
	if fromServer {
		from, to = to, from
	}
	for _, sighting := range journey.Sightings {
		m.noteSeat(sighting, from, to)
	}
}

// nameOwners tells the engine whose each capture is. Of several players at one
// machine, it goes by the first.
func (m *Match) nameOwners() {
	for vantage, seated := range m.captures.seats {
		if seated != 0 {
			m.host.NameOwner(vantage, engine.Owner{Player: seated.First(), Name: m.label(seated.First()), Weight: m.Bytes})
		}
	}
}

// sighted is a moment with the time at which each capture saw its packet.
type sighted struct {
	capture.Moment
	sightings []capture.Sighting
}

func (m *Match) sight(at capture.Moment) sighted {
	if journey := m.host.Journey(at); journey != nil {
		return sighted{at, slices.Clone(journey.Sightings)}
	}
	return sighted{at, []capture.Sighting{{}}}
}

func (s *sighted) at(vantage int) (clock time.Duration, seen bool) {
	for _, sighting := range s.sightings {
		if sighting.Vantage == vantage {
			return s.Clock + sighting.After, true
		}
	}
	return 0, false
}

// leg is the time from a request to its answer in one capture, or 0.
func leg(request, answer sighted, vantage int) time.Duration {
	asked, sawRequest := request.at(vantage)
	answered, sawAnswer := answer.at(vantage)
	if !sawRequest || !sawAnswer {
		return 0
	}
	return answered - asked
}

// arrival is when the packet in hand passed the last capture. A request is timed at
// the first, so only this makes a round trip of it.
func (m *Match) arrival(at capture.Moment) capture.Moment {
	if journey := m.host.Journey(at); journey != nil && len(journey.Sightings) > 0 {
		at.Clock += journey.Sightings[len(journey.Sightings)-1].After
	}
	return at
}
