package replay

import (
	"fmt"
	"iter"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

// drops is where scripting stands in the drop procedure.
type drops struct {
	lastDropped [postal.MaxPlayers]int64   // the packet of each id's last DROPPED
	kicked      [postal.MaxPlayers]*action // the operator's action, for a target
	underWay    int                        // drops that were asked for or announced, and have not ended
	dropping    bool                       // DROPPED has come, and START_REALM has not
	acked       bool                       // the stand-ins have acknowledged the latest
	recovering  bool                       // the latest needs INPUT_REQ
	nextLeaver  *guest                     // whose drop follows the latest without a pause
}

// leaves reports whether a server drops the client that sends a message.
func leaves(sent *postal.Control) bool {
	return sent.Type == postal.DropReq || sent.Type == postal.Logout || !sent.Type.Valid()
}

// beforeLeave comes before a captured player's DROP_REQ or LOGOUT.
func (r *matchReplay) beforeLeave(g *guest, e *event) {
	if g.leaving || g.id < 0 {
		return
	}
	g.leaving = true
	hangs := r.underWay > 0 && r.lastDropped[g.id] < e.at.Packet
	switch {
	case !r.isPresent(g):
		r.occupied[g.id] = false
	case r.phase == lockstep.Lobby || r.phase == lockstep.Ended:
	case hangs && g.askedForInputs:
		r.stopAtBug(g.name + " cannot send INPUT_DATA and leaves, which hangs the match")
	case hangs:
		r.stopAtBug("a drop during another hangs the server")
	default:
		r.syncBeforeDrop(g, e)
		r.underWay++
	}
}

func (r *matchReplay) stopAtBug(bug string) {
	note(&r.session.KnownBugs, bug+"; what follows is not compared")
	r.abrupt = true
}

// explainDrop takes a DROPPED with no DROP_REQ before it for a kick, or for the
// departure of a player whose connection is not captured.
func (r *matchReplay) explainDrop(told *postal.Control, a *answer, e *event) {
	id := int(told.ID) % postal.MaxPlayers
	if leaver := r.present[id]; leaver != nil {
		r.remove(leaver, e)
		r.present[id] = nil
		if r.phase == lockstep.Lobby {
			r.occupied[id] = false
		} else {
			r.dropping = true
			r.acked = false
			r.surveyDrop()
		}
	}
	r.awaitOperator(a, r.kicked[id])
}

// remove has a player leave, unless it has asked to.
func (r *matchReplay) remove(leaver *guest, e *event) {
	if leaver.leaving {
		return
	}
	leaver.leaving = true
	if r.phase != lockstep.Lobby {
		r.syncBeforeDrop(leaver, e)
		r.underWay++
	}
	if leaver.session == nil {
		r.sendAs(leaver, e, &postal.Control{Type: postal.DropReq})
		return
	}
	r.kicked[leaver.id] = &action{what: fmt.Sprintf("kick %s, player %d", leaver.name, leaver.id)}
	r.operate(e, "kick", func(h *lockstep.Host) { _ = h.Kick(r.ids[leaver.id]) })
	if leaver.held && !r.options.targeted() {
		r.hangUpGuest(leaver, e)
	}
}

// restOfDrop yields the coming control messages, as many as a drop can take.
func (r *matchReplay) restOfDrop() iter.Seq2[*event, *postal.Control] {
	const most = 4096
	return func(yield func(*event, *postal.Control) bool) {
		for _, e := range r.ahead[:min(len(r.ahead), most)] {
			if !yield(e, controlOf(e)) {
				return
			}
		}
	}
}

// surveyDrop looks at how the drop that has just been announced will go.
func (r *matchReplay) surveyDrop() {
	r.recovering = false
	r.nextLeaver = nil
	for _, message := range r.restOfDrop() {
		switch message.Type {
		case postal.InputReq, postal.InputData:
			r.recovering = true
		case postal.Dropped:
			r.nextLeaver = r.present[message.ID%postal.MaxPlayers]
			if r.nextLeaver != nil {
				return
			}
		case postal.StartRealm:
			return
		}
	}
}

// queueNextLeaver makes a second drop begin before the first can end, as it did in
// the recording. A captured DROP_REQ does that by itself.
func (r *matchReplay) queueNextLeaver(e *event) {
	if g := r.nextLeaver; g != nil && r.dropping && !g.asksToLeave && (!r.recovering || e.name() == "INPUT_DATA") {
		r.remove(g, e)
	}
}

// acknowledgeDrop has the stand-ins agree with what the server goes on to say.
func (r *matchReplay) acknowledgeDrop(to *guest, told *postal.Control, e *event) {
	to.askedForInputs = told.Type == postal.InputReq
	if told.Type != postal.InputMark && r.options.targeted() {
		note(&r.session.Unchecked, "everything from INPUT_REQ on, since the target's player is at a frame of its own")
		r.abrupt = true
	}
	if r.acked || !r.dropping || r.abrupt {
		return
	}
	r.acked = true
	ack := &postal.Control{Type: postal.DropAck, LastInput: told.Frame, Frame: told.Frame}
	if told.Type == postal.InputReq {
		ack.LastInput = told.Frame - 1
		ack.Frame = told.Frame - 1
	} else if told.Type == postal.InputData && r.partial {
		note(&r.session.Unchecked, "everything from INPUT_DATA on, which came from a player whose connection is not captured")
		r.abrupt = true
		return
	}
	r.queueNextLeaver(e)
	for _, standIn := range r.standIns() {
		if standIn != r.own && !standIn.leaving {
			r.lastReady = r.sendAs(standIn, e, ack)
		}
	}
}
