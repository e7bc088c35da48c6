package replay

import (
	"time"

	"playtap/dissector/opencity"
	"playtap/internal/prose"
)

// pingSlack allows for the two ends measuring the silence from different moments.
const pingSlack = 500 * time.Millisecond

// scriptPing expects a PIN by the server's own timer rather than by the recorded
// clock, and answers it after the recorded delay, or not at all.
func (r *cityReplay) scriptPing(c *cityClient, e *event) {
	pong := e.reply
	if !c.timers {
		note(&c.session.Unchecked, "PIN after 15 s and the 2 s drop, since the pace is not the recorded one")
		if pong == nil || pong.at.Clock-e.at.Clock > opencity.ReplyDeadline {
			c.cutShort = true // what follows depends on the drop
			r.do(e, c.client, func() { c.lenient = true; c.sendOwn(opencity.DNT, nil) })
		}
		return
	}
	r.expect(e, c.client, &answer{
		message: messageOf(e), floating: true,
		due: func() time.Duration { return c.activity + opencity.IdleBeforePing },
		onMatch: func(message) {
			if pong != nil {
				r.later(r.net.Now()+pong.at.Clock-e.at.Clock, func() { c.sendRecorded(pong) })
			}
		},
	})
}

func (c *cityClient) receivePing(got message) {
	r, next, idle := c.replay, c.nextStep(), c.replay.net.Now()-c.activity
	c.remember(exchanged{message: got})
	silence := r.group.end - c.recordedAt
	if next != nil {
		silence = next.silence
	}
	checked := c.session != nil && !c.lenient && c.timers
	early := idle < opencity.IdleBeforePing-pingSlack
	if checked && next != nil && next.answer != nil && next.answer.name() == "PIN" {
		if r.match(next.answer, got); early {
			r.report(next.answer, []Difference{{Kind: Early, Field: "time", Want: "it after 15 s of silence", Got: "it after " + prose.Duration(idle)}})
		}
		return
	}
	// Where the recorded silence was about 15 s, a PIN may fall just inside it.
	if checked && (early || silence > opencity.IdleBeforePing+r.options.Tolerance) {
		r.extra(c.client, got)
	}
	c.sendOwn(opencity.PON, nil)
}
