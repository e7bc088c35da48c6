package opencityscript

import (
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/internal/script"
)

// pingSlack allows for the two ends measuring the silence from different moments.
const pingSlack = 500 * time.Millisecond

// TimersUnchecked is the remark on a replay whose pace rules out the keepalive checks.
const TimersUnchecked = "the PIN after 15 s and the drop after 2 s, which need the recorded pace"

// scriptPing expects a PIN after the recorded silence rather than at the recorded
// time, so that no drift adds up. It is answered after the recorded delay, or not at all.
func (w *writer) scriptPing(c *client, e *script.Event) {
	pong := e.Reply
	silence := c.silence
	if !c.timers {
		script.Note(&c.Outcome.Unchecked, TimersUnchecked)
		if pong == nil || pong.At.Clock-e.At.Clock > opencity.ReplyDeadline {
			c.cutShort = true // what follows depends on the drop
			w.Do(e, c.Client, func() {
				c.Lenient = true
				c.sendOwn(opencity.DNT, nil)
			})
		}
		return
	}
	w.Expect(e, c.Client, &script.Answer{
		Message: script.MessageOf(e), Floating: true,
		Due: func() time.Duration { return c.activity + silence }, Longest: 2 * silence,
		OnMatch: func(script.Message) {
			if pong != nil {
				c.answerPing(pong.At.Clock-e.At.Clock, func() { c.sendRecorded(pong) })
			}
		},
	})
}

// answerPing sends a PON after a delay, and notes if this machine has made it too late.
func (c *client) answerPing(delay time.Duration, send func()) {
	net := c.writer.Net
	came := net.Now()
	net.Later(delay, func() {
		if held := net.HeldUp(came); held > 0 && delay <= opencity.ReplyDeadline && delay+held > opencity.ReplyDeadline {
			c.MissedCue("send a PON")
		}
		send()
	})
}

// scriptLastSilence keeps the replay going where the capture shows that a joined
// client got no PIN in time, and then nothing more.
func (w *writer) scriptLastSilence() {
	var until time.Duration
	for _, c := range w.sessions {
		due := c.recordedAt + opencity.IdleBeforePing + w.Options.Tolerance
		if !w.legacy && c.timers && c.recorded.Ended == report.EndOpen && due < w.Group.End {
			until = max(until, due)
		}
	}
	if until > 0 {
		w.WaitUntil(until)
	}
}

func (c *client) receivePing(got script.Message) {
	w := c.writer
	next := c.NextStep()
	idle := w.Net.Now() - c.activity + w.Net.HeldUp(c.activity) // what came last may have lain unread
	c.Remember(script.Exchanged{Message: got})
	silence := w.Group.End - c.recordedAt
	if next != nil {
		silence = next.Silence
	}
	const earliest = opencity.IdleBeforePing - pingSlack
	after := func(d time.Duration) string { return " after " + prose.Duration(d) + " of silence" }
	switch {
	case !c.Compared() || !c.timers:
	case next != nil && next.Answer != nil && next.Answer.Name() == "PIN":
		next.Answer.Match(got)
		if idle < silence-w.Options.Tolerance || idle < earliest && silence >= earliest {
			next.Answer.Report(script.Difference{Kind: script.Early, Field: "time", Want: "it" + after(silence), Got: "it" + after(idle)})
		}
		return
	// Where the recorded silence was about 15 s, a PIN may fall just inside it.
	case idle < earliest || silence > opencity.IdleBeforePing+w.Options.Tolerance:
		c.Differ(script.Difference{
			Kind: script.Extra, Packet: c.Packet, Message: "PIN", Field: "message",
			Want: script.Nothing + " for " + prose.Duration(silence), Got: "PIN" + after(idle),
		})
	}
	c.answerPing(0, func() { c.sendOwn(opencity.PON, nil) })
}
