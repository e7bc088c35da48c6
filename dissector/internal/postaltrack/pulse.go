package postaltrack

import (
	"playtap/capture"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// pulseLength is two beats, each of which comes a little late.
const pulseLength = 2 * beatLength

// lentPulse is a pulse with all that it points to, so that none is allocated.
type lentPulse struct {
	pulse   report.Pulse
	capture int
	figures [postal.MaxPlayers]struct{ frameRate, rttMS, loss float64 }
}

// reading is a play's totals at one moment. A pulse is the difference of two.
type reading struct {
	at      capture.Moment
	epoch   uint32
	frames  int64
	gauges  [postal.MaxPlayers]blame.Gauge
	traffic [postal.MaxPlayers]traffic
}

// traffic counts a sender's datagrams on the links that the capture shows.
type traffic struct{ arrived, lost int }

// since has a negative loss if a datagram that was missing has come late.
func (t traffic) since(before traffic) traffic {
	return traffic{t.arrived - before.arrived, t.lost - before.lost}
}

func (t traffic) lossShare() float64 {
	if t.lost <= 0 {
		return 0
	}
	return float64(t.lost) / float64(t.arrived+t.lost)
}

func (m *Match) takePulse(p *play, now capture.Moment) {
	ended := m.host.Merged() && !m.host.Running(p.vantage)
	if ended || !p.watch.Playing() {
		p.reading = nil
		return
	}
	if p.reading != nil && now.Clock-p.reading.at.Clock < pulseLength {
		return
	}
	next := p.read(m, now)
	if p.reading == nil {
		p.reading = new(reading)
	} else if p.reading.epoch == next.epoch && m.showsPlay(p, now) {
		m.onPulse(m.ID, m.pulseBetween(p, p.reading, &next))
	}
	*p.reading = next
}

// showsPlay tells a silence that is a stall from one that may be the end of the match.
func (m *Match) showsPlay(p *play, now capture.Moment) bool {
	silence := now.Clock - p.lastHeard()
	return p.hasFrame && p.watch.Players.Len() > 1 && (silence < beatLength || len(m.conns) > 0 && silence < longSilence)
}

func (p *play) read(m *Match, now capture.Moment) reading {
	r := reading{at: now, epoch: p.epoch, frames: p.frames, gauges: p.watch.Gauges(now.Clock)}
	for id, s := range p.senders {
		if s != nil {
			r.traffic[id] = s.traffic(m)
		}
	}
	return r
}

func (s *sender) traffic(m *Match) traffic {
	t := traffic{arrived: s.datagrams - s.duplicated}
	if m.hiddenLinks(s) == 0 {
		t.lost = s.lost()
		return t
	}
	for to := range s.reaches.All() {
		t.lost += s.links[to].estimatedLoss()
	}
	return t
}

func (m *Match) pulseBetween(p *play, from, until *reading) *report.Pulse {
	b := &m.beat.lent
	length := (until.at.Clock - from.at.Clock).Seconds()
	b.pulse = report.Pulse{
		Time: track.Seconds(from.at.Time), Length: length, Packet: m.Last.Packet,
		Frame: p.lastFrame, FrameRate: float64(until.frames-from.frames) / length, Players: b.pulse.Players[:0],
	}
	if m.host.Merged() {
		b.capture = p.vantage
		b.pulse.Capture = &b.capture
	}
	for id := range p.watch.Players.All() {
		before, gauge, figures := from.gauges[id], until.gauges[id], &b.figures[id]
		standing := m.panel.Standing(id)
		player := report.PlayerPulse{
			ID: id, Name: m.label(id),
			Cause: standing.Cause, Certain: standing.Certain, LostMS: int(standing.Lost.Milliseconds()), Costliest: standing.Costliest,
		}
		if gauge.Heard {
			figures.frameRate = float64(gauge.Frames-before.Frames) / length
			player.FrameRate = &figures.frameRate
			player.Awaited = min(max((gauge.Awaited-before.Awaited).Seconds()/length, 0), 1)
		}
		if gauge.RoundTrip != 0 {
			figures.rttMS = float64(gauge.RoundTrip.Microseconds()) / 1e3
			player.RTTMS = &figures.rttMS
		}
		if sent := until.traffic[id].since(from.traffic[id]); sent.arrived > 0 && !gauge.Seated {
			figures.loss = sent.lossShare()
			player.Loss = &figures.loss
		}
		b.pulse.Players = append(b.pulse.Players, player)
	}
	return &b.pulse
}
