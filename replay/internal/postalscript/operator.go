package postalscript

import (
	"time"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

var operatorActions = map[postal.Type]string{
	postal.StartGame: "start the game", postal.NextRealm: "go to the next level", postal.Proceed: "proceed", postal.AbortGame: "abort the match",
}

// operator re-enacts what the recorded host's operator did, or waits for a target's to do it.
type operator struct {
	*match
	state *serverState
	pacer *pacer

	setup   *postal.Control // the latest SETUP_GAME
	actions []string        // taken from the recording
	// What a target's operator is to do: the latest action of each type, and each id's kick.
	awaited [postal.Rand + 1]*script.Action
	kicked  [postal.MaxPlayers]*script.Action
}

// operate adds an action of the built-in host's operator. One that the host
// refuses shows as a missing answer.
func (o *operator) operate(e *script.Event, taken string, act func(*lockstep.Host)) {
	if !o.Options.Targeted() {
		script.Note(&o.actions, taken)
		o.Do(e, nil, func() { act(o.host) })
	}
}

// awaitOperator marks an answer that a target sends when its operator chooses.
func (o *operator) awaitOperator(a *script.Answer, awaited *script.Action) {
	if o.Options.Targeted() && awaited != nil {
		a.Operator = awaited
		a.Floating = true
		a.OnMatch = func(script.Message) {
			awaited.Said = true
			o.operated = max(o.operated, a.Step.Packet)
		}
	}
}

func levelOf(told *postal.Control) lockstep.Level {
	return lockstep.Level{Number: told.Level, Name: told.LevelName, Options: told.Options}
}

// explainSetup expects only changes, since the number of repeats is a matter of timing.
func (o *operator) explainSetup(g *guest, told *postal.Control, e *script.Event) bool {
	if o.Options.Targeted() {
		script.Note(&o.outcome.Unchecked, "the level and its settings")
		return false
	}
	if g.toldSetup != nil && levelOf(g.toldSetup) == levelOf(told) {
		return false
	}
	g.toldSetup = told
	o.setUp(told, e)
	return true
}

func (o *operator) setUp(told *postal.Control, e *script.Event) {
	if o.setup == nil || levelOf(o.setup) != levelOf(told) {
		o.setup = told
		o.operate(e, "setup", func(h *lockstep.Host) { _ = h.Setup(levelOf(told)) })
	}
}

func (o *operator) explainOperator(g *guest, told *postal.Control, a *script.Answer, e *script.Event) {
	failure := told.Type == postal.AbortGame && told.Reason != postal.AbortByHost
	copied := o.state.paid(told.Type, "", g)
	if !copied {
		o.awaited[told.Type] = &script.Action{What: operatorActions[told.Type]}
	}
	if !failure {
		o.awaitOperator(a, o.awaited[told.Type])
	}
	if copied {
		if told.Type == postal.AbortGame {
			o.state.phase = lockstep.Ended
		}
		return
	}
	o.state.owe(told.Type, "", g)
	switch told.Type {
	case postal.StartGame:
		o.startGame(told, e)
	case postal.NextRealm:
		o.pacer.syncBeforeHalt(told.Frame, e)
		o.operate(e, "level change", func(h *lockstep.Host) { _ = h.NextLevel() })
		o.pacer.passSync(e)
		o.state.phase = lockstep.Loading
	case postal.Proceed:
		o.operate(e, "proceed", (*lockstep.Host).Proceed)
	case postal.AbortGame:
		o.pacer.syncAtEnd(e)
		if failing := o.state.anyStandIn(); failure && o.state.phase == lockstep.Loading && failing != nil {
			failing.scriptSend(e, &postal.Control{Type: postal.BadRealm})
		} else {
			o.operate(e, "abort", func(h *lockstep.Host) { h.Abort(told.Reason) })
		}
		o.state.phase = lockstep.Ended
	}
}

func (o *operator) startGame(told *postal.Control, e *script.Event) {
	o.state.phase = lockstep.Loading
	o.peers.lag = int64(told.Lag)
	o.operate(e, "start", func(h *lockstep.Host) {
		_ = h.StartGame(levelOf(told), int(told.Lag), time.Duration(told.MaxFrameMS)*time.Millisecond)
	})
}
