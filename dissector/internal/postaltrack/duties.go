package postaltrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// Outside the lobby a host may be loading, and then reads nothing.
const lobbyPatience, matchPatience = 3 * time.Second, ConnectTimeout

// duty is a message that the server owes a client.
type duty struct {
	request, answer postal.Type
	at              capture.Moment
	drops           uint32 // the capture's, at that time
	overdue         bool
}

// expect notes what the server must answer to a message. It keeps one duty of a kind.
func (c *Conn) expect(msg *postal.Control, at capture.Moment) {
	var answer postal.Type
	switch m := c.match; {
	case msg.Type == postal.JoinReq && !c.joined && c.id >= 0:
		answer = postal.JoinAccept
	case !c.joined || c.id < 0 || m.phase == aborted:
		return
	case msg.Type == postal.JoinAccept:
		answer = postal.Joined
	case msg.Type == postal.ChatReq && msg.Mask>>c.id&1 != 0:
		answer = postal.Chat
	case msg.Type == postal.ChangeReq:
		answer = postal.Changed
	case msg.Type == postal.Ping:
		answer = postal.Ping
	case msg.Type == postal.BadRealm && m.course.wait != nil:
		answer = postal.AbortGame
	default:
		return
	}
	if c.heardServer && !slices.ContainsFunc(c.duties, func(d duty) bool { return d.answer == answer }) {
		c.duties = append(c.duties, duty{request: msg.Type, answer: answer, at: at, drops: c.match.Env.Drops})
		c.match.schedule()
	}
}

// discharge takes a message from the server. A late answer withdraws the finding.
func (c *Conn) discharge(kind postal.Type) {
	c.heardServer = true
	if kind == postal.JoinDeny {
		kind = postal.JoinAccept
	}
	c.duties = slices.DeleteFunc(c.duties, func(d duty) bool {
		if d.answer == kind && d.overdue {
			c.match.Retract(report.RequestUnanswered, c.subject(d.answer))
		}
		return d.answer == kind
	})
}

func (c *Conn) subject(kind postal.Type) uint64 { return c.number<<8 | uint64(kind) }

func (c *Conn) dutyDeadline(d *duty) time.Duration {
	switch {
	case d.overdue || c.match.phase == aborted:
		return track.Never
	case c.match.phase == lobby:
		return d.at.Clock + lobbyPatience
	}
	return d.at.Clock + matchPatience
}

func (c *Conn) dutiesDeadline() time.Duration {
	deadline := track.Never
	for i := range c.duties {
		deadline = min(deadline, c.dutyDeadline(&c.duties[i]))
	}
	return deadline
}

func (c *Conn) expireDuties() {
	m := c.match
	for i := range c.duties {
		d := &c.duties[i]
		if !m.Env.Past(c.dutyDeadline(d)) {
			continue
		}
		d.overdue = true
		if !c.Waiting && !c.leaving && d.drops == m.Env.Drops && len(m.running()) == len(m.plays) {
			m.RaiseAbout(c.from(true), report.RequestUnanswered, c.subject(d.answer), d.at, "%s got no %s from the server after %s", c.who(), d.answer, d.request)
			m.Advise(report.RequestUnanswered, c.subject(d.answer), "Check that the host is running and reads its connections")
		}
	}
}
