package postaltrack

import (
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

const (
	// beatLength is how often listeners hear of the play.
	beatLength = time.Second
	// pulseSilence without a datagram ends the pulses, since a match whose control
	// connections are not captured ends with no other sign.
	pulseSilence = 5 * time.Second
)

// beat tells listeners of the play while it lasts. It has a timer of its own and only
// reads the match, so that listening changes no report.
type beat struct {
	timer track.Timer
	over  bool
	// What is lent to the listener.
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

func (t traffic) since(before traffic) traffic {
	// A datagram that was only late takes back a loss.
	return traffic{t.arrived - before.arrived, max(t.lost-before.lost, 0)}
}

func (t traffic) lossShare() float64 { return float64(t.lost) / float64(t.arrived+t.lost) }

// startBeat is called whenever play starts or goes on.
func (m *Match) startBeat() {
	if m.onPulse == nil {
		return
	}
	if m.beat == nil {
		m.beat = &beat{timer: track.Timer{Fire: m.takeBeat}}
	}
	for _, p := range m.plays {
		p.reading = nil
	}
	// The first reading is taken at once, to start the first interval.
	m.Env.Wake(&m.beat.timer, m.Env.Now.Clock)
}

func (m *Match) takeBeat(event track.Event) {
	if m.beat.over || m.phase == aborted {
		return
	}
	for _, p := range m.plays {
		m.takePulse(p, event.Now)
	}
	m.Env.Wake(&m.beat.timer, event.Now.Clock+beatLength)
}

func (m *Match) takePulse(p *play, now capture.Moment) {
	ended := m.host.Merged() && !m.host.Running(p.vantage)
	if ended || !p.watch.Playing() || m.variants != 0 {
		p.reading = nil
		return
	}
	next := p.read(m, now)
	if p.reading == nil {
		p.reading = new(reading)
	} else if p.reading.epoch == next.epoch && p.hasFrame && now.Clock-p.lastHeard() < pulseSilence {
		m.onPulse(m.ID, m.pulseBetween(p, p.reading, &next))
	}
	*p.reading = next
}

func (p *play) lastHeard() (heard time.Duration) {
	for _, s := range p.senders {
		if s != nil {
			heard = max(heard, s.heard)
		}
	}
	return heard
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
	b := m.beat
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
		player := report.PlayerPulse{ID: id, Name: m.label(id)}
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
