package postaltrack

import (
	"fmt"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

const (
	// loadPatience outlasts the 7 s for which the game shows the scores.
	loadPatience = 8 * time.Second
	// hangPatience applies once the capture shows that loading is not the cause.
	hangPatience = 2 * time.Second
	// playPatience is the wait for a first round, which follows START_REALM at once.
	playPatience = time.Second
)

// levelWait runs from START_GAME or NEXT_REALM to START_REALM.
type levelWait struct {
	at      capture.Moment
	drops   uint32 // the capture's, at that time
	told    players.Set
	ready   players.Set
	overran players.Set // they ask for a frame past the halt
	// stuck is when someone overran, or the last player got ready.
	stuck   *capture.Moment
	settled bool
}

// awaitLevel takes the first copy of the announcement.
func (m *Match) awaitLevel(at capture.Moment) {
	m.course.wait = &levelWait{at: at, drops: m.Env.Drops}
	m.schedule()
}

func (m *Match) noteReady(id int, at capture.Moment) {
	if w := m.course.wait; w != nil {
		w.ready |= players.Set(about(id))
		if w.stuck == nil && m.roster.host >= 0 && m.roster.present()&^w.ready == 0 {
			w.stuck = &at
			m.schedule()
		}
	}
}

// noteOverrun takes a request. A player that NEXT_REALM reached too late asks for
// ever for a frame that nobody will send.
func (m *Match) noteOverrun(id int, wanted int64, at *capture.Moment) {
	w, halt := m.course.wait, m.course.halt
	if w == nil || halt == nil || wanted <= *halt || w.ready.Has(id) || w.overran.Has(id) {
		return
	}
	w.overran |= 1 << id
	w.stuck = new(*at)
	m.schedule()
}

func (m *Match) endLevelWait() {
	m.course.wait = nil
	m.Retract(report.LevelUnfinished, 0)
}

func (m *Match) levelDeadline() time.Duration {
	switch w := m.course.wait; {
	case w == nil || w.settled || m.phase == aborted:
		return track.Never
	case w.stuck != nil:
		return w.stuck.Clock + hangPatience
	default:
		return w.at.Clock + loadPatience
	}
}

// watchedConn reports whether some player's connection would show an announcement.
func (m *Match) watchedConn() bool {
	return slices.ContainsFunc(m.conns, func(c *Conn) bool { return c.joined && !c.leaving && !c.Waiting })
}

// playedOn reports whether the datagrams show a START_REALM that the capture missed.
func (m *Match) playedOn() bool {
	front, halt := m.front(), m.course.halt
	return front != nil && (halt == nil || front.lastFrame > *halt+m.roundSpan(0))
}

func (m *Match) expireLevel() {
	if !m.Env.Past(m.levelDeadline()) {
		return
	}
	w := m.course.wait
	w.settled = true
	if w.drops != m.Env.Drops || m.course.drop != nil || !m.watchedConn() || m.playedOn() {
		return
	}
	what := "The match never started after START_GAME"
	if m.course.halt != nil {
		what = "The level change never finished"
	}
	who, why := m.levelCause(w)
	m.RaiseAbout(report.PlayerSet(who), report.LevelUnfinished, 0, w.at, "%s: %s", what, why)
	if w.overran != 0 {
		m.Advise(report.LevelUnfinished, 0, "The host must abort the match. A server avoids this by naming a later halt frame")
	}
}

// levelCause names those who held the level up, or else the suspects.
func (m *Match) levelCause(w *levelWait) (players.Set, string) {
	if w.overran != 0 {
		return w.overran, fmt.Sprintf("%s ran past the halt frame, %d, and sent no READY_REALM. The game does that when NEXT_REALM reaches it late",
			prose.List(m.labels(w.overran)), postal.Seq(*m.course.halt))
	}
	if w.stuck != nil {
		return players.Set(about(m.roster.host)), "every player sent READY_REALM, and the server sent no START_REALM"
	}
	unready := m.roster.present() &^ w.ready
	var silent players.Set
	for _, c := range m.conns {
		if c.spoke.Packet != 0 && !c.leaving && !c.Waiting && len(m.running()) == len(m.plays) {
			silent |= players.Set(about(c.id)) & unready & w.told
		}
	}
	if silent != 0 {
		return silent, fmt.Sprintf("%s sent no READY_REALM within %s", prose.List(m.labels(silent)), prose.Duration(loadPatience))
	}
	why := fmt.Sprintf("no START_REALM came within %s, and the capture does not show who was not ready", prose.Duration(loadPatience))
	if unready != 0 {
		why += "; it holds no READY_REALM of " + prose.List(m.labels(unready))
	}
	return unready, why
}

// playDeadline is when a match that has started should have shown a datagram.
func (m *Match) playDeadline() time.Duration {
	started := m.course.firstRealm
	if started == nil || m.peers != 0 || m.course.playSought {
		return track.Never
	}
	return started.Clock + playPatience
}

func (m *Match) expirePlay() {
	if !m.Env.Past(m.playDeadline()) {
		return
	}
	m.course.playSought = true
	started := *m.course.firstRealm
	alone := m.course.lagKnown() && m.roster.present().Len() == 1 && !m.Has(report.CaptureMidstream)
	if alone || m.malformed > 0 || m.phase == aborted && m.Last.Clock-started.Clock < playPatience/2 {
		return
	}
	m.Raise(report.CaptureNoPlay, 0, started, "The match started, but the capture holds none of its UDP datagrams, so stalls, loss and cheats cannot be seen")
	m.Advise(report.CaptureNoPlay, 0, fmt.Sprintf("Capture with the filter 'portrange %d-%d', on the interface that leads to the other players",
		m.Base, m.peerPort(postal.MaxPlayers-1)))
}
