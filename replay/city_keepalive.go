package replay

import (
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// pingSlack allows for the two ends measuring the silence from different moments.
const pingSlack = 500 * time.Millisecond

const timersUnchecked = "the PIN after 15 s and the drop after 2 s, which need the recorded pace"

// scriptPing expects a PIN after the recorded silence rather than at the recorded
// time, so that no drift adds up. It is answered after the recorded delay, or not at all.
func (r *cityReplay) scriptPing(c *cityClient, e *event) {
	pong := e.reply
	silence := c.silence
	if !c.timers {
		note(&c.session.Unchecked, timersUnchecked)
		if pong == nil || pong.at.Clock-e.at.Clock > opencity.ReplyDeadline {
			c.cutShort = true // what follows depends on the drop
			r.do(e, c.client, func() { c.lenient = true; c.sendOwn(opencity.DNT, nil) })
		}
		return
	}
	r.expect(e, c.client, &answer{
		message: messageOf(e), floating: true,
		due: func() time.Duration { return c.activity + silence },
		onMatch: func(message) {
			if pong != nil {
				r.later(r.net.Now()+pong.at.Clock-e.at.Clock, func() { c.sendRecorded(pong) })
			}
		},
	})
}

// scriptLastSilence keeps the replay going where the capture shows that a joined
// client got no PIN in time, and then nothing more.
func (r *cityReplay) scriptLastSilence() {
	var until time.Duration
	for _, c := range r.sessions {
		due := c.recordedAt + opencity.IdleBeforePing + r.options.Tolerance
		if !r.legacy && c.timers && c.recorded.Ended == report.EndOpen && due < r.end {
			until = max(until, due)
		}
	}
	if until > 0 {
		r.steps = append(r.steps, &step{at: until})
	}
}

func (c *cityClient) receivePing(got message) {
	r := c.replay
	next := c.nextStep()
	idle := c.replay.net.Now() - c.activity
	c.remember(exchanged{message: got})
	silence := r.end - c.recordedAt
	if next != nil {
		silence = next.silence
	}
	const earliest = opencity.IdleBeforePing - pingSlack
	after := func(d time.Duration) string { return " after " + prose.Duration(d) + " of silence" }
	switch {
	case !c.compared() || !c.timers:
	case next != nil && next.answer != nil && next.answer.name() == "PIN":
		r.match(next.answer, got)
		if idle < silence-r.options.Tolerance || idle < earliest && silence >= earliest {
			r.report(next.answer, Difference{Kind: Early, Field: "time", Want: "it" + after(silence), Got: "it" + after(idle)})
		}
		return
	// Where the recorded silence was about 15 s, a PIN may fall just inside it.
	case idle < earliest || silence > opencity.IdleBeforePing+r.options.Tolerance:
		r.differ(c.client, Difference{
			Kind: Extra, Packet: c.packet, Message: "PIN", Field: "message",
			Want: nothing + " for " + prose.Duration(silence), Got: "PIN" + after(idle),
		})
	}
	c.sendOwn(opencity.PON, nil)
}
