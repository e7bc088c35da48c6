package replay

import (
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

var operatorActions = map[postal.Type]string{
	postal.StartGame: "start the game", postal.NextRealm: "go to the next level", postal.Proceed: "proceed", postal.AbortGame: "abort the match",
}

// operate adds an action of the built-in host's operator. One that the host
// refuses shows as a missing answer.
func (r *matchReplay) operate(e *event, taken string, act func(*lockstep.Host)) {
	if !r.options.targeted() {
		note(&r.actions, taken)
		r.do(e, nil, func() { act(r.host) })
	}
}

// awaitOperator marks an answer that a target sends when its operator chooses.
func (r *matchReplay) awaitOperator(a *answer, awaited *action) {
	if r.options.targeted() && awaited != nil {
		a.operator = awaited
		a.floating = true
		a.onMatch = func(message) {
			awaited.said = true
			r.operated = max(r.operated, a.step.packet)
		}
	}
}

func levelOf(told *postal.Control) lockstep.Level {
	return lockstep.Level{Number: told.Level, Name: told.LevelName, Options: told.Options}
}

// explainSetup expects only changes, since the number of repeats is a matter of timing.
func (r *matchReplay) explainSetup(g *guest, told *postal.Control, e *event) bool {
	if r.options.targeted() {
		note(&r.session.Unchecked, "the level and its settings")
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
	copied := r.paid(told.Type, "", g)
	if !copied {
		r.awaited[told.Type] = &action{what: operatorActions[told.Type]}
	}
	if !failure {
		r.awaitOperator(a, r.awaited[told.Type])
	}
	if copied {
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
	r.phase = lockstep.Loading
	r.lag = int64(told.Lag)
	r.operate(e, "start", func(h *lockstep.Host) {
		_ = h.StartGame(levelOf(told), int(told.Lag), time.Duration(told.MaxFrameMS)*time.Millisecond)
	})
}
