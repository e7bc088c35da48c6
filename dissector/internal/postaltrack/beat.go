package postaltrack

import (
	"time"

	"playtap/dissector/internal/track"
)

const (
	// beatLength is how often the play is looked at for those who listen. Slow play
	// takes 3.5 s to show, and should be told within 5.
	beatLength = 500 * time.Millisecond
	// longSilence without a datagram may be the end of play, since a match whose
	// control connections are not captured ends with no other sign.
	longSilence = 5 * time.Second
)

// beat tells listeners of the play while it lasts. It has a timer of its own and only
// reads the match, so that listening changes no report.
type beat struct {
	timer track.Timer
	over  bool
	lent  lentPulse
	loss  lossAlarm
}

// startBeat is called whenever play starts or goes on.
func (m *Match) startBeat() {
	if m.onPulse == nil && !m.Env.Listening() {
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

func (m *Match) stopBeat() {
	if m.beat != nil {
		m.beat.over = true
	}
	m.panel.CutShort()
}

func (m *Match) takeBeat(event track.Event) {
	if m.beat.over || m.variants != 0 {
		return // those who cannot be read would seem silent
	}
	now := event.Now
	var heard time.Duration
	for _, p := range m.plays {
		heard = max(heard, p.lastHeard())
	}
	silent := m.phase == aborted || now.Clock-heard >= longSilence
	m.panel.Brief(now.Clock, silent)
	if len(m.plays) > 0 && m.Env.Listening() {
		m.watchLoss(m.plays[0], now, silent)
	}
	if m.onPulse != nil {
		for _, p := range m.plays {
			m.takePulse(p, now)
		}
	}
	if m.phase != aborted {
		m.Env.Wake(&m.beat.timer, now.Clock+beatLength)
	}
}

func (p *play) lastHeard() (heard time.Duration) {
	for _, s := range p.senders {
		if s != nil {
			heard = max(heard, s.heard)
		}
	}
	return heard
}
