package postalscript

import (
	"fmt"
	"slices"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// explain scripts the cause of a server's message if no captured client is it:
// the operator, or a player who needs a stand-in. It reports whether the message
// is to be expected.
func (w *writer) explain(g *guest, told *postal.Control, a *script.Answer, e *script.Event) bool {
	id := int(told.ID) % postal.MaxPlayers
	switch told.Type {
	case postal.JoinDeny:
		g.leaving = true
		if g.id >= 0 {
			w.state.occupied[g.id] = false
		}
	case postal.Joined:
		if w.state.present[id] == nil && w.state.phase == lockstep.Lobby {
			w.seating.standIn(told, e)
		}
	case postal.Chat:
		return w.explainChat(g, told, e)
	case postal.Changed:
		w.explainChange(g, told, e)
	case postal.Dropped:
		w.drops.explainDrop(told, a, e)
	case postal.InputReq, postal.InputData, postal.InputMark:
		w.drops.acknowledgeDrop(g, told, e)
		a.Cause = w.state.lastReady
	case postal.StartRealm:
		w.explainStart(g, e)
		a.Unhurried = w.loaded && w.Options.Targeted() // loading takes the time that its machine needs
		a.Cause = w.state.lastReady
	case postal.SetupGame:
		return w.operator.explainSetup(g, told, e)
	case postal.StartGame, postal.NextRealm, postal.Proceed, postal.AbortGame:
		w.operator.explainOperator(g, told, a, e)
	}
	return true
}

func (w *writer) explainStart(g *guest, e *script.Event) {
	if w.state.paid(postal.StartRealm, "", g) {
		return
	}
	w.state.owe(postal.StartRealm, "", g)
	w.loaded = w.state.phase == lockstep.Loading
	if w.drops.dropping {
		w.drops.dropping = false
		w.state.underWay = 0
		return
	}
	if w.state.phase == lockstep.Loading {
		for _, standIn := range w.state.standIns() {
			if standIn == w.own {
				w.pacer.syncAtHalt(e)
			}
			w.state.lastReady = standIn.scriptSend(e, &postal.Control{Type: postal.ReadyRealm})
		}
		w.state.phase = lockstep.Playing
	}
}

// explainChat takes a line that no captured player typed for an absent one's.
func (w *writer) explainChat(g *guest, told *postal.Control, e *script.Event) bool {
	speaker := w.state.speakerOf(told.Text)
	if speaker != nil && speaker.absent() {
		w.state.paid(postal.Chat, told.Text, g)
		return false
	}
	if w.state.paid(postal.Chat, told.Text, g) {
		return true
	}
	if speaker == nil {
		speaker = w.state.anyStandIn()
	}
	if speaker == nil || speaker.Outcome != nil || g.id < 0 {
		return true // nothing explains it, so it will be missed
	}
	mask := uint16(1) << g.id
	for later := range script.SoonAfter(e, w.state.ahead) {
		if other := w.conns[later]; other != nil && other.id >= 0 && later.Name() == "CHAT" && controlOf(later).Text == told.Text {
			mask |= 1 << other.id
		}
	}
	w.state.oweChat(told.Text, mask&^(1<<g.id))
	speaker.scriptSend(e, &postal.Control{Type: postal.ChatReq, Mask: mask, Text: told.Text})
	return true
}

func (w *writer) explainChange(g *guest, told *postal.Control, e *script.Event) {
	changer := w.state.present[told.ID%postal.MaxPlayers]
	if changer == nil {
		return
	}
	if slices.ContainsFunc(changer.changes, func(name string) bool { return name != told.Name && dropFirst(name) == told.Name }) {
		script.Note(&w.outcome.KnownBugs, "CHANGED is shifted by a byte, so its name lacks the first letter")
		w.shiftedChange = true
	}
	if key := fmt.Sprint(changer.id); !w.state.paid(postal.Changed, key, g) && changer.Outcome == nil {
		w.state.owe(postal.Changed, key, g)
		changer.scriptSend(e, &postal.Control{Type: postal.ChangeReq, Name: told.Name, Color: told.Color})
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
