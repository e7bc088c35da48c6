package postalscript

import (
	"iter"
	"slices"
	"strings"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// serverState is the recorded server's, as far as scripting has got.
type serverState struct {
	ahead    []*script.Event           // the control events after the current one
	present  [postal.MaxPlayers]*guest // joined, by recorded id
	occupied [postal.MaxPlayers]bool
	phase    lockstep.Phase
	owed     map[debt]int
	underWay int // drops that were asked for or announced, and have not ended
	// lastReady is the latest READY_REALM or DROP_ACK, which the server must wait for.
	lastReady *script.Step
}

func (s *serverState) isPresent(g *guest) bool { return g.id >= 0 && s.present[g.id] == g }

// standIns lists those who are in the game and are played by the replay.
func (s *serverState) standIns() []*guest {
	return slices.DeleteFunc(slices.Clone(s.present[:]), func(g *guest) bool { return g == nil || g.Outcome != nil || g.absent() })
}

func (s *serverState) anyStandIn() *guest {
	if all := s.standIns(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

func (s *serverState) speakerOf(text string) *guest {
	for _, g := range s.present {
		if g != nil && strings.HasPrefix(text, "["+g.look.Name+"] ") {
			return g
		}
	}
	return nil
}

// debt is a copy of a broadcast that a connection has yet to get.
type debt struct {
	kind postal.Type
	text string
	to   *guest
}

// owe notes that a broadcast is on its way to every captured player but one.
func (s *serverState) owe(kind postal.Type, text string, except *guest) {
	for _, g := range s.present {
		if g != nil && g != except && g.Outcome != nil {
			s.owed[debt{kind, text, g}]++
		}
	}
}

func (s *serverState) oweChat(text string, mask uint16) {
	for id, g := range s.present {
		if g != nil && mask>>id&1 != 0 {
			s.owed[debt{postal.Chat, text, g}]++
		}
	}
}

// paid reports whether a message is a copy that was owed.
func (s *serverState) paid(kind postal.Type, text string, to *guest) bool {
	key := debt{kind, text, to}
	if s.owed[key] == 0 {
		return false
	}
	s.owed[key]--
	return true
}

// restOfDrop yields the coming control messages, as many as a drop can take.
func (s *serverState) restOfDrop() iter.Seq2[*script.Event, *postal.Control] {
	const most = 4096 // keeps the work linear when a drop never ends
	return func(yield func(*script.Event, *postal.Control) bool) {
		for _, e := range s.ahead[:min(len(s.ahead), most)] {
			if !yield(e, controlOf(e)) {
				return
			}
		}
	}
}
