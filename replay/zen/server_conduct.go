package zen

import (
	"errors"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

// conduct is the one seam at which a server departs from the rules: for a [Fault], or to
// act out a [Recording].
type conduct interface {
	// opened and received report whether they have dealt with the event in the server's place.
	opened(*peer) bool
	received(*peer, *opencity.Frame) bool
	// sending returns the bytes to send for a frame, or none.
	sending(p *peer, frame opencity.Frame, wire []byte) []byte
	// tick is called at the time that due gives, or earlier.
	due(*peer) time.Duration
	tick(*peer)
}

// correct departs from nothing.
type correct struct{}

func (correct) opened(*peer) bool                                     { return false }
func (correct) received(*peer, *opencity.Frame) bool                  { return false }
func (correct) sending(_ *peer, _ opencity.Frame, wire []byte) []byte { return wire }
func (correct) due(*peer) time.Duration                               { return machine.Never }
func (correct) tick(*peer)                                            {}

// limits are the numbers in the rules.
type limits struct {
	joinTimeout, pingAfter, dropAfter, broadcastInterval time.Duration
	maxChat, piece                                       int
}

var correctLimits = limits{
	joinTimeout: joinTimeout, pingAfter: pingAfter, dropAfter: dropAfter,
	broadcastInterval: opencity.BroadcastInterval, maxChat: opencity.MaxChat, piece: opencity.MaxData,
}

// forever is a limit that is never reached, and that a time can be added to.
const forever = machine.Never / 2

func (s *Server) chooseConduct() (err error) {
	s.conduct, s.limits = correct{}, correctLimits
	switch hasFaults := len(s.config.Faults) > 0; {
	case hasFaults && (s.config.Recording != nil || s.config.Legacy):
		err = errors.New("faults go neither with a recording nor with the legacy protocol")
	case hasFaults:
		s.conduct, err = newFaulty(s)
	case s.config.Recording != nil:
		s.conduct = newActor(s)
	}
	return err
}
