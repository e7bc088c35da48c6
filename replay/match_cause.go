package replay

import (
	"fmt"
	"slices"
	"strings"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

// explain scripts the cause of a server's message if no captured client is it:
// the operator, or a player who needs a stand-in. It reports whether the message
// is to be expected.
func (r *matchReplay) explain(g *guest, told *postal.Control, a *answer, e *event) bool {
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
		return r.explainChat(g, told, e)
	case postal.Changed:
		r.explainChange(g, told, e)
	case postal.Dropped:
		r.explainDrop(told, a, e)
	case postal.InputReq, postal.InputData, postal.InputMark:
		r.acknowledgeDrop(g, told, e)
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

// debt is a copy of a broadcast that a connection has yet to get.
type debt struct {
	kind postal.Type
	text string
	to   *guest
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

func (r *matchReplay) explainStart(g *guest, e *event) {
	if r.paid(postal.StartRealm, "", g) {
		return
	}
	r.owe(postal.StartRealm, "", g)
	if r.dropping {
		r.dropping = false
		r.underWay = 0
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
func (r *matchReplay) explainChat(g *guest, told *postal.Control, e *event) bool {
	speaker := r.speakerOf(told.Text)
	if speaker != nil && speaker.absent() {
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
	for later := range soonAfter(e, r.ahead) {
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
