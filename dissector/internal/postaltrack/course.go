package postaltrack

import (
	"cmp"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// dropPatience is how long a drop may take before it is called unfinished. The
// procedure needs two round trips.
const dropPatience = 5 * time.Second

// course is how a match goes, as the server announces it. Every connection
// carries its own copy of each announcement; only the first changes anything.
type course struct {
	settings   *report.Settings
	levels     []report.Level
	lag        int64
	halt       *int64          // the last frame of the level that is ending, or has just ended
	loadStart  *capture.Moment // START_GAME or NEXT_REALM, until the level starts
	firstRealm *capture.Moment // the first START_REALM
	drop       *pendingDrop
	wait       *levelWait
	playSought bool // the wait for a first datagram is over
	unseen     bool // control bytes are missing from the capture
}

func (g *course) lagKnown() bool { return g.settings != nil && g.settings.Lag != nil }

type pendingDrop struct {
	at       capture.Moment
	player   int
	drops    uint32 // the capture's, at that time
	recovery bool   // the server sent INPUT_REQ
	reported bool
}

func (m *Match) broadcast(msg *postal.Control, at capture.Moment) {
	g := &m.course
	switch msg.Type {
	case postal.Joined, postal.Dropped:
		if msg.ID >= postal.MaxPlayers {
			return
		}
		if msg.Type == postal.Joined {
			m.join(msg, at)
		} else if m.leave(msg, at) && msg.Context != postal.ContextLobby {
			m.beginDrop(int(msg.ID), at)
		}
	case postal.SetupGame:
		if m.phase == lobby {
			g.settings = settingsOf(msg)
		}
	case postal.StartGame:
		m.startGame(msg, at)
	case postal.NextRealm, postal.HaltRealm:
		if halt := m.unwrap(msg.Frame); g.halt == nil || *g.halt != halt {
			g.halt, g.loadStart = new(halt), new(at)
			m.awaitLevel(at)
		}
	case postal.StartRealm:
		m.endLevelWait()
		m.startRealm(at)
	case postal.InputReq:
		if g.drop != nil {
			g.drop.recovery = true
		}
	case postal.AbortGame:
		m.abort(msg.Reason, at)
	}
}

func settingsOf(msg *postal.Control) *report.Settings {
	o := msg.Options
	return &report.Settings{
		Level: int(msg.Level), LevelName: msg.LevelName, Difficulty: int(o.Difficulty), Rejuvenate: o.Rejuvenate != 0,
		TimeLimit: int(o.TimeLimit), KillLimit: int(o.KillLimit), CoopLevels: int(o.CoopLevels), CoopMode: int(o.CoopMode),
	}
}

func (m *Match) startGame(msg *postal.Control, at capture.Moment) {
	if m.phase != lobby {
		return
	}
	g, settings := &m.course, settingsOf(msg)
	if settings.LevelName == "" && g.settings != nil {
		settings.LevelName = g.settings.LevelName // only SETUP_GAME has the title
	}
	settings.MaxFrameMS, settings.Lag = new(int(msg.MaxFrameMS)), new(int(msg.Lag))
	g.settings = settings
	g.lag = int64(msg.Lag)
	g.loadStart = &at
	m.awaitLevel(at)
	m.phase = loading
	m.roster.host = int(msg.ID)
	for vantage := range capture.MaxVantages {
		if m.SeenBy>>vantage&1 != 0 {
			m.playOf(vantage)
		}
	}
	for _, p := range m.running() {
		p.fromStart = true
		p.drops = m.dropsAt(p.vantage)
		p.watch.SetLag(int(msg.Lag))
		m.timeLobby(p)
	}
	m.Change()
}

// timeLobby passes on the round trips of the logins, once the host's id is known.
func (m *Match) timeLobby(p *play) {
	host := m.roster.host
	for _, c := range m.conns {
		if c.id >= 0 && c.id != host && host < postal.MaxPlayers {
			p.watch.Trip(c.id, host, leg(c.login.request, c.login.welcome, p.vantage))
			p.watch.Trip(host, c.id, leg(c.login.welcome, c.login.join, p.vantage))
		}
	}
}

// ready ends a level.
func (m *Match) ready() {
	if m.phase == playing || m.phase == lobby {
		m.phase = loading
		for _, p := range m.running() {
			p.epoch++
			p.watch.Pause()
		}
	}
}

func (m *Match) startRealm(at capture.Moment) {
	g := &m.course
	if m.phase == aborted || m.phase == playing && g.firstRealm != nil {
		return
	}
	for _, p := range m.running() {
		p.watch.Play(at.Clock)
		p.resume()
	}
	if g.loadStart != nil && (m.phase == loading || len(g.levels) == 0) {
		m.addLevel(at)
	}
	if g.drop != nil && g.drop.reported {
		m.Retract(report.DropUnfinished, 0)
	}
	m.phase = playing
	m.startBeat()
	g.firstRealm = cmp.Or(g.firstRealm, &at)
	g.drop = nil
	m.schedule()
}

func (m *Match) addLevel(at capture.Moment) {
	g := &m.course
	level := report.Level{Packet: at.Packet, Time: track.TimeOf(at)}
	if g.halt != nil {
		level.FirstFrame = *g.halt + 1
	}
	if g.loadStart.Steps == at.Steps {
		level.LoadMS = track.Milliseconds(at.Clock - g.loadStart.Clock)
	}
	g.loadStart = nil
	if len(g.levels) == track.MaxEvents {
		m.Limit(track.LimitLevels, at, track.MaxEvents, "levels")
	} else {
		g.levels = append(g.levels, level)
	}
}

func (m *Match) beginDrop(id int, at capture.Moment) {
	if m.phase == aborted {
		return
	}
	m.phase = dropping
	for _, p := range m.running() {
		p.watch.Drop()
		p.epoch++
	}
	if m.course.drop == nil {
		m.course.drop, m.course.unseen = &pendingDrop{at: at, player: id, drops: m.Env.Drops}, false
		m.schedule()
	}
}

func (m *Match) dropDeadline() time.Duration {
	if drop := m.course.drop; drop != nil && !drop.reported {
		return drop.at.Clock + dropPatience
	}
	return track.Never
}

func (m *Match) expireDrop() {
	if !m.Env.Past(m.dropDeadline()) {
		return
	}
	// The leaver's own capture cannot show what the others did next.
	if m.watchedConn() {
		m.reportUnfinishedDrop()
	} else {
		m.course.drop = nil
	}
}

func (m *Match) reportUnfinishedDrop() {
	drop, why := m.course.drop, ""
	if drop == nil || drop.reported {
		return
	}
	if drop.recovery {
		why = "; the server asked for missing inputs with INPUT_REQ, which the published game cannot answer"
	}
	drop.reported = true
	if !m.course.unseen && drop.drops == m.Env.Drops {
		m.RaiseAbout(about(drop.player), report.DropUnfinished, 0, drop.at, "Play never resumed after %s was dropped%s", m.label(drop.player), why)
	}
}

func (m *Match) abort(reason uint8, at capture.Moment) {
	if m.phase == aborted {
		return
	}
	m.reportUnfinishedDrop()
	for _, p := range m.plays {
		p.watch.Stop()
	}
	m.Change()
	m.abortedAt = at.Packet
	m.phase, m.ending = aborted, report.EndHost
	if reason != postal.AbortByHost {
		m.ending = report.EndError
	}
	m.schedule()
}
