package engine

import (
	"maps"
	"math"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// merge is what is known of several machines' captures that are analyzed as one.
type merge struct {
	vantages []vantage
	journey  *capture.Journey // of the packet in hand
	running  uint32           // a bit for each capture that has not ended
	nextEnd  int64
	recall   recall // only if messages are wanted
}

type vantage struct {
	capture.Vantage
	owner Owner
	// drops counts the times that this capture said it had missed packets.
	drops uint32
}

// Owner is who sat where a capture was taken.
type Owner struct {
	Player int // or NoPlayer
	Name   string
	// Weight is the session's bytes. A capture is named after its largest session.
	Weight int64
}

func (e *Engine) beginMerge(vantages []capture.Vantage) {
	e.merge = merge{}
	for index, v := range vantages {
		e.merge.vantages = append(e.merge.vantages, vantage{Vantage: v, owner: Owner{Player: NoPlayer}})
		if v.LeftOut == "" {
			e.merge.running |= 1 << index
			continue
		}
		e.health.Raise(report.CaptureUnmerged, uint64(index), capture.Moment{Untimed: true}, "%s was left out, because %s", v.File, v.LeftOut)
	}
}

// enterMerged precedes each packet of a merge.
func (e *Engine) enterMerged(packet *capture.Packet) {
	m := &e.merge
	e.endCapturesBefore(packet.Time)
	m.journey = packet.Journey
	if e.options.OnMessage != nil {
		m.recall.add(packet)
	}
	if packet.Dropped > 0 && m.journey != nil && len(m.journey.Sightings) > 0 {
		m.vantages[m.journey.Sightings[0].Vantage].drops++
	}
}

func (e *Engine) endCapturesBefore(unixNanos int64) {
	e.merge.journey = nil
	for e.merge.vantages != nil && unixNanos > e.merge.nextEnd {
		e.endCaptures()
	}
}

// endCaptures concludes the sessions that no running capture holds. Their deadlines
// would otherwise pass by the packets of captures that could not show an answer.
func (e *Engine) endCaptures() {
	m := &e.merge
	now := m.nextEnd
	// A capture still counts for the deadlines that passed before its end.
	if e.clock.Started {
		e.clock.Advance(e.clock.Now.Packet, now)
		e.runTimers()
	}
	m.nextEnd = math.MaxInt64
	for index, v := range m.vantages {
		if v.Until <= now {
			m.running &^= 1 << index
		} else {
			m.nextEnd = min(m.nextEnd, v.Until)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(e.open)) {
		session := e.open[id].Common()
		if session.SeenBy != 0 && session.SeenBy&m.running == 0 {
			session.Enter(e.event())
			session.OnDone()
		}
	}
}

func (e *Engine) noteVantages(id int) {
	session := e.open[id]
	if session == nil {
		return
	}
	for _, sighting := range e.merge.journey.Sightings {
		session.Common().SeenBy |= 1 << sighting.Vantage
	}
}

func (e *Engine) addCopy(packet *capture.Packet, segment *capture.Segment) {
	if e.merge.journey == nil || len(e.merge.journey.Sightings) == 0 {
		return
	}
	if seats, follows := e.routes.get(&segment.Flow).(Seats); follows {
		seats.Again(e.lend(packet, segment))
	}
}

// sightSegment precedes the reassembly of a segment of a merge.
func (e *Engine) sightSegment(c *Conn, side int, segment *capture.Segment) {
	if seats, follows := c.stream.(StreamSeats); follows && len(e.merge.journey.Sightings) > 0 {
		e.enter(c)
		seats.Sight(side, segment, e.merge.journey)
	}
}

func (m *merge) report() (captures []report.Capture) {
	for _, v := range m.vantages {
		out := report.Capture{File: v.File, Owner: v.owner.Name, LeftOut: v.LeftOut}
		if v.owner.Player != NoPlayer {
			out.Player = new(v.owner.Player)
		}
		if v.LeftOut == "" {
			out.ClockAhead = new(track.Seconds(v.ClockAhead.Round(time.Microsecond)))
			out.DriftPPM = new(math.Round(v.Drift*1e7) / 10)
		}
		captures = append(captures, out)
	}
	return captures
}

// Merged reports whether the analysis is of several machines' captures.
func (h *Host) Merged() bool { return h.engine.merge.vantages != nil }

// Journey is what merged captures show of the packet at a moment. It is nil unless
// that is the packet in hand.
func (h *Host) Journey(at capture.Moment) *capture.Journey {
	if at.Packet != h.engine.clock.Now.Packet {
		return nil
	}
	return h.engine.merge.journey
}

// DropsAt is [track.Event.Drops] for one of the merged captures.
func (h *Host) DropsAt(vantage int) uint32 { return h.engine.merge.vantages[vantage].drops }

// Vantages is the number of captures that were given to be merged.
func (h *Host) Vantages() int { return len(h.engine.merge.vantages) }

// Running reports whether one of the merged captures has yet to end.
func (h *Host) Running(vantage int) bool { return h.engine.merge.running&(1<<vantage) != 0 }

// NameOwner says whose one of the merged captures is.
func (h *Host) NameOwner(vantage int, owner Owner) {
	if v := &h.engine.merge.vantages[vantage]; owner.Weight >= v.owner.Weight {
		v.owner = owner
	}
}
