package zen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

type fault struct {
	Fault
	hooks
}

// hooks are the parts of a [conduct] that one fault needs.
type hooks struct {
	setUp        func(*Server)
	received     receivedHook
	sending      func(f *faulty, p *peer, frame *opencity.Frame, wire []byte) []byte
	dropsPartial bool
}

type receivedHook func(*faulty, *peer, *opencity.Frame) (dealtWith bool)

// faulty is the conduct of a server with faults.
type faulty struct {
	correct
	server *Server
	chosen []hooks

	hung       bool
	lastReader *peer
	lastRead   int
}

func newFaulty(s *Server) (*faulty, error) {
	var names []string
	f := &faulty{server: s}
	// Backward, so that a hang comes before any answer, and frames are changed before
	// their bytes are spoiled.
	for _, known := range slices.Backward(faults) {
		if names = append(names, known.Name); !slices.Contains(s.config.Faults, known.Name) {
			continue
		}
		s.config.Log.Warn("breaking a rule on purpose", "fault", known.Name, "reason", "it "+known.Does)
		if f.chosen = append(f.chosen, known.hooks); known.setUp != nil {
			known.setUp(s)
		}
	}
	slices.Reverse(names)
	for _, name := range s.config.Faults {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown fault %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	return f, nil
}

func (f *faulty) received(p *peer, frame *opencity.Frame) bool {
	return slices.ContainsFunc(f.chosen, func(h hooks) bool { return h.received != nil && h.received(f, p, frame) })
}

func (f *faulty) sending(p *peer, frame opencity.Frame, wire []byte) []byte {
	for _, h := range f.chosen {
		if h.sending != nil && len(wire) > 0 {
			wire = h.sending(f, p, &frame, wire)
		}
	}
	return wire
}

func (f *faulty) due(p *peer) time.Duration {
	if len(p.reader.rest) > 0 && slices.ContainsFunc(f.chosen, func(h hooks) bool { return h.dropsPartial }) {
		return 0
	}
	return machine.Never
}

func (f *faulty) tick(p *peer) {
	if f.due(p) == 0 {
		f.server.drop(p, "its frame did not come in one piece")
	}
}
