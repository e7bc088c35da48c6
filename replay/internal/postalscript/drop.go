package postalscript

import (
	"fmt"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// drops scripts the drop procedure, by which a player leaves a running match.
type drops struct {
	*match
	state    *serverState
	pacer    *pacer
	operator *operator
	seating  *seating

	dropping   bool   // DROPPED has come, and START_REALM has not
	acked      bool   // the stand-ins have acknowledged the latest
	recovering bool   // the latest needs INPUT_REQ
	nextLeaver *guest // whose drop follows the latest without a pause
}

// leaves reports whether a server drops the client that sends a message.
func leaves(sent *postal.Control) bool {
	return sent.Type == postal.DropReq || sent.Type == postal.Logout || !sent.Type.Valid()
}

// beforeLeave comes before a captured player's DROP_REQ or LOGOUT.
func (d *drops) beforeLeave(g *guest, e *script.Event) {
	if g.leaving || g.id < 0 {
		return
	}
	g.leaving = true
	hangs := d.state.underWay > 0 && d.lastDropped[g.id] < e.At.Packet
	switch {
	case !d.state.isPresent(g):
		d.state.occupied[g.id] = false
	case d.state.phase == lockstep.Lobby || d.state.phase == lockstep.Ended:
	case hangs && g.askedForInputs:
		d.stopAtBug(g.Name + " cannot send INPUT_DATA and leaves, which hangs the match")
	case hangs:
		d.stopAtBug("a drop during another hangs the server")
	default:
		d.pacer.syncBeforeDrop(g, e)
		d.state.underWay++
	}
}

func (d *drops) stopAtBug(bug string) {
	script.Note(&d.outcome.KnownBugs, bug+"; what follows is not compared")
	d.Abrupt = true
}

// explainDrop takes a DROPPED with no DROP_REQ before it for a kick, or for the
// departure of a player whose connection is not captured.
func (d *drops) explainDrop(told *postal.Control, a *script.Answer, e *script.Event) {
	id := int(told.ID) % postal.MaxPlayers
	if leaver := d.state.present[id]; leaver != nil {
		d.remove(leaver, e)
		d.state.present[id] = nil
		if d.state.phase == lockstep.Lobby {
			d.state.occupied[id] = false
		} else {
			d.dropping = true
			d.acked = false
			d.surveyDrop()
		}
	}
	d.operator.awaitOperator(a, d.operator.kicked[id])
}

// remove has a player leave, unless it has asked to.
func (d *drops) remove(leaver *guest, e *script.Event) {
	if leaver.leaving {
		return
	}
	leaver.leaving = true
	if d.state.phase != lockstep.Lobby {
		d.pacer.syncBeforeDrop(leaver, e)
		d.state.underWay++
	}
	if leaver.Outcome == nil {
		leaver.scriptSend(e, &postal.Control{Type: postal.DropReq})
		return
	}
	d.operator.kicked[leaver.id] = &script.Action{What: fmt.Sprintf("kick %s, player %d", leaver.Name, leaver.id)}
	d.operator.operate(e, "kick", func(h *lockstep.Host) { _ = h.Kick(d.ids[leaver.id]) })
	if leaver.held && !d.Options.Targeted() {
		d.seating.hangUpGuest(leaver, e)
	}
}

// surveyDrop looks at how the drop that has just been announced will go.
func (d *drops) surveyDrop() {
	d.recovering = false
	d.nextLeaver = nil
	for _, message := range d.state.restOfDrop() {
		switch message.Type {
		case postal.InputReq, postal.InputData:
			d.recovering = true
		case postal.Dropped:
			d.nextLeaver = d.state.present[message.ID%postal.MaxPlayers]
			if d.nextLeaver != nil {
				return
			}
		case postal.StartRealm:
			return
		}
	}
}

// queueNextLeaver makes a second drop begin before the first can end, as it did in
// the recording. A captured DROP_REQ does that by itself.
func (d *drops) queueNextLeaver(e *script.Event) {
	if g := d.nextLeaver; g != nil && d.dropping && !g.asksToLeave && (!d.recovering || e.Name() == "INPUT_DATA") {
		d.remove(g, e)
	}
}

// acknowledgeDrop has the stand-ins agree with what the server goes on to say.
func (d *drops) acknowledgeDrop(to *guest, told *postal.Control, e *script.Event) {
	to.askedForInputs = told.Type == postal.InputReq
	if told.Type != postal.InputMark && d.Options.Targeted() {
		script.Note(&d.outcome.Unchecked, "everything from INPUT_REQ on, since the target's player is at a frame of its own")
		d.Abrupt = true
	}
	if d.acked || !d.dropping || d.Abrupt {
		return
	}
	d.acked = true
	ack := &postal.Control{Type: postal.DropAck, LastInput: told.Frame, Frame: told.Frame}
	if told.Type == postal.InputReq {
		ack.LastInput = told.Frame - 1
		ack.Frame = told.Frame - 1
	} else if told.Type == postal.InputData && d.partial {
		script.Note(&d.outcome.Unchecked, "everything from INPUT_DATA on, which came from a player whose connection is not captured")
		d.Abrupt = true
		return
	}
	d.queueNextLeaver(e)
	for _, standIn := range d.state.standIns() {
		if standIn != d.own && !standIn.leaving {
			d.state.lastReady = standIn.scriptSend(e, ack)
		}
	}
}
