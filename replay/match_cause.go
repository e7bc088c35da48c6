package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

// explain scripts the cause of a server's message if no captured client is it:
// the operator, or a player who needs a stand-in. It reports whether the message
// is to be expected.
func (r *matchReplay) explain(g *guest, told *postal.Control, a *answer, e *event, index int) bool {
	id := int(told.ID) % postal.MaxPlayers
	switch told.Type {
	case postal.JoinDeny:
		g.leaving = true
		if g.id >= 0 {
			r.occupied[g.id] = false
		}
	case postal.Joined:
		if r.present[id] == nil && r.phase == lockstep.Lobby {
			r.standIn(told, e)
		}
	case postal.Chat:
		return r.explainChat(g, told, e, index)
	case postal.Changed:
		r.explainChange(g, told, e)
	case postal.Dropped:
		r.explainDrop(told, a, e, index)
	case postal.InputReq, postal.InputData, postal.InputMark:
		r.acknowledgeDrop(told, e)
		g.askedForInputs = told.Type == postal.InputReq
		a.cause = r.lastReady
	case postal.StartRealm:
		r.explainStart(g, e)
		a.cause = r.lastReady
	case postal.SetupGame:
		return r.explainSetup(g, told, e)
	case postal.StartGame, postal.NextRealm, postal.Proceed, postal.AbortGame:
		r.explainOperator(g, told, a, e)
	}
	return true
}

// owe notes that a broadcast is on its way to every captured player but one.
func (r *matchReplay) owe(kind postal.Type, text string, except *guest) {
	for _, g := range r.present {
		if g != nil && g != except && g.session != nil {
			r.owed[debt{kind, text, g}]++
		}
	}
}

func (r *matchReplay) oweChat(text string, mask uint16) {
	for id, g := range r.present {
		if g != nil && mask>>id&1 != 0 {
			r.owed[debt{postal.Chat, text, g}]++
		}
	}
}

// paid reports whether a message is a copy that was owed.
func (r *matchReplay) paid(kind postal.Type, text string, to *guest) bool {
	key := debt{kind, text, to}
	if r.owed[key] == 0 {
		return false
	}
	r.owed[key]--
	return true
}

// operate adds an action of the built-in host's operator. One that the host
// refuses shows as a missing answer.
func (r *matchReplay) operate(e *event, taken string, act func(*lockstep.Host)) {
	if !r.options.targeted() {
		note(&r.session.Taken, "the operator's "+taken)
		r.do(e, nil, func() { act(r.host) })
	}
}

// awaitOperator marks an answer that a target sends when its operator chooses.
func (r *matchReplay) awaitOperator(a *answer, action string) {
	if r.options.targeted() {
		a.operator, a.floating = action, true
		a.onMatch = func(message) { r.operatorAhead = !r.isNext(a) }
	}
}

func levelOf(told *postal.Control) lockstep.Level {
	return lockstep.Level{Number: told.Level, Name: told.LevelName, Options: told.Options}
}

// explainSetup expects only changes, since the number of repeats is a matter of timing.
func (r *matchReplay) explainSetup(g *guest, told *postal.Control, e *event) bool {
	if r.options.targeted() {
		note(&r.session.Unchecked, "SETUP_GAME and the level's settings, which are the operator's choice")
		return false
	}
	if g.toldSetup != nil && levelOf(g.toldSetup) == levelOf(told) {
		return false
	}
	g.toldSetup = told
	r.setUp(told, e)
	return true
}

func (r *matchReplay) setUp(told *postal.Control, e *event) {
	if r.setup == nil || levelOf(r.setup) != levelOf(told) {
		r.setup = told
		r.operate(e, "setup", func(h *lockstep.Host) { _ = h.Setup(levelOf(told)) })
	}
}

func (r *matchReplay) explainOperator(g *guest, told *postal.Control, a *answer, e *event) {
	failure := told.Type == postal.AbortGame && told.Reason != postal.AbortByHost
	if !failure {
		r.awaitOperator(a, map[postal.Type]string{
			postal.StartGame: "start the game", postal.NextRealm: "go to the next level", postal.Proceed: "proceed", postal.AbortGame: "end the match",
		}[told.Type])
	}
	if r.paid(told.Type, "", g) {
		if told.Type == postal.AbortGame {
			r.phase = lockstep.Ended
		}
		return
	}
	r.owe(told.Type, "", g)
	switch told.Type {
	case postal.StartGame:
		r.startGame(told, e)
	case postal.NextRealm:
		r.syncBeforeHalt(told.Frame, e)
		r.operate(e, "level change", func(h *lockstep.Host) { _ = h.NextLevel() })
		r.passSync(e)
		r.phase = lockstep.Loading
	case postal.Proceed:
		r.operate(e, "proceed", (*lockstep.Host).Proceed)
	case postal.AbortGame:
		r.syncAtEnd(e)
		if failing := r.anyStandIn(); failure && r.phase == lockstep.Loading && failing != nil {
			r.sendAs(failing, e, &postal.Control{Type: postal.BadRealm})
		} else {
			r.operate(e, "abort", func(h *lockstep.Host) { h.Abort(told.Reason) })
		}
		r.phase = lockstep.Ended
	}
}

func (r *matchReplay) startGame(told *postal.Control, e *event) {
	r.phase, r.lag = lockstep.Loading, int64(told.Lag)
	r.operate(e, "start", func(h *lockstep.Host) {
		_ = h.StartGame(levelOf(told), int(told.Lag), time.Duration(told.MaxFrameMS)*time.Millisecond)
	})
}

func (r *matchReplay) explainStart(g *guest, e *event) {
	if r.paid(postal.StartRealm, "", g) {
		return
	}
	r.owe(postal.StartRealm, "", g)
	if r.dropping {
		r.dropping = false
		return
	}
	if r.phase == lockstep.Loading {
		for _, standIn := range r.standIns() {
			if standIn == r.own {
				r.syncAtHalt(e)
			}
			r.lastReady = r.sendAs(standIn, e, &postal.Control{Type: postal.ReadyRealm})
		}
		r.phase = lockstep.Playing
	}
}

// explainChat takes a line that no captured player typed for an absent one's.
func (r *matchReplay) explainChat(g *guest, told *postal.Control, e *event, index int) bool {
	speaker := r.speakerOf(told.Text)
	if speaker != nil && speaker.absent() {
		note(&r.session.Unchecked, "the chat of the host's own player")
		r.paid(postal.Chat, told.Text, g)
		return false
	}
	if r.paid(postal.Chat, told.Text, g) {
		return true
	}
	if speaker == nil {
		speaker = r.anyStandIn()
	}
	if speaker == nil || speaker.session != nil || g.id < 0 {
		return true // nothing explains it, so it will be missed
	}
	mask := uint16(1) << g.id
	for _, later := range soonAfter(r.events, index, answerWindow) {
		if other := r.conns[later]; other != nil && other.id >= 0 && later.name() == "CHAT" && controlOf(later).Text == told.Text {
			mask |= 1 << other.id
		}
	}
	r.oweChat(told.Text, mask&^(1<<g.id))
	r.sendAs(speaker, e, &postal.Control{Type: postal.ChatReq, Mask: mask, Text: told.Text})
	return true
}

func (r *matchReplay) speakerOf(text string) *guest {
	for _, g := range r.present {
		if g != nil && strings.HasPrefix(text, "["+g.look.Name+"] ") {
			return g
		}
	}
	return nil
}

func (r *matchReplay) explainChange(g *guest, told *postal.Control, e *event) {
	changer := r.present[told.ID%postal.MaxPlayers]
	if changer == nil {
		return
	}
	if slices.ContainsFunc(changer.changes, func(name string) bool { return name != told.Name && dropFirst(name) == told.Name }) {
		note(&r.session.KnownBugs, "CHANGED is shifted by a byte, so its name lacks the first letter")
		r.shiftedChange = true
	}
	if key := fmt.Sprint(changer.id); !r.paid(postal.Changed, key, g) && changer.session == nil {
		r.owe(postal.Changed, key, g)
		r.sendAs(changer, e, &postal.Control{Type: postal.ChangeReq, Name: told.Name, Color: told.Color})
	}
}

func dropFirst(name string) string {
	for i := range name {
		if i > 0 {
			return name[i:]
		}
	}
	return ""
}

// beforeLeave comes before a captured player's DROP_REQ or LOGOUT.
func (r *matchReplay) beforeLeave(g *guest, e *event, index int) {
	if g.leaving || g.id < 0 {
		return
	}
	g.leaving = true
	dropped := slices.ContainsFunc(r.events[index:], func(later *event) bool {
		return later.name() == "DROPPED" && int(controlOf(later).ID) == g.id
	})
	switch {
	case r.present[g.id] != g:
		r.occupied[g.id] = false
	case r.phase == lockstep.Lobby || r.phase == lockstep.Ended:
	case r.dropping && !dropped && g.askedForInputs:
		r.stopAtBug(g.name + " cannot send INPUT_DATA and leaves, which hangs the match")
	case r.dropping && !dropped:
		r.stopAtBug("a drop during another hangs the server")
	default:
		r.syncBeforeDrop(g, e, index)
	}
}

func (r *matchReplay) stopAtBug(bug string) {
	note(&r.session.KnownBugs, bug+"; what follows is not compared")
	r.abrupt = true
}

// explainDrop takes a DROPPED with no DROP_REQ before it for a kick, or for the
// departure of a player whose connection is not captured.
func (r *matchReplay) explainDrop(told *postal.Control, a *answer, e *event, index int) {
	id := int(told.ID) % postal.MaxPlayers
	leaver := r.present[id]
	if leaver == nil {
		if r.kicked[id] != "" {
			r.awaitOperator(a, r.kicked[id])
		}
		return
	}
	if r.kicked[id] = ""; r.phase != lockstep.Lobby && !leaver.leaving {
		r.syncBeforeDrop(leaver, e, index)
	}
	switch {
	case leaver.leaving:
	case leaver.session == nil:
		r.sendAs(leaver, e, &postal.Control{Type: postal.DropReq})
	default:
		r.kicked[id] = "kick " + leaver.name
		r.awaitOperator(a, r.kicked[id])
		r.operate(e, "kick", func(h *lockstep.Host) { _ = h.Kick(r.ids[id]) })
		if leaver.held && !r.options.targeted() {
			r.hangUpGuest(leaver, e)
		}
	}
	leaver.leaving, r.present[id] = true, nil
	if r.phase == lockstep.Lobby {
		r.occupied[id] = false
	} else {
		r.dropping, r.acked = true, false
	}
}

// acknowledgeDrop has the stand-ins agree with what the server goes on to say.
func (r *matchReplay) acknowledgeDrop(told *postal.Control, e *event) {
	if r.acked || !r.dropping {
		return
	}
	r.acked = true
	ack := &postal.Control{Type: postal.DropAck, LastInput: told.Frame, Frame: told.Frame}
	if told.Type == postal.InputReq {
		ack.LastInput, ack.Frame = told.Frame-1, told.Frame-1
	} else if told.Type == postal.InputData && r.partial {
		note(&r.session.Unchecked, "everything after INPUT_DATA, which came from a player whose connection is not captured")
		r.abrupt = true
		return
	}
	for _, standIn := range r.standIns() {
		if standIn != r.own {
			r.lastReady = r.sendAs(standIn, e, ack)
		}
	}
}
