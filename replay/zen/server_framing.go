package zen

import (
	"bytes"
	"time"

	"playtap/dissector/opencity"
)

const (
	// framingPatience outlasts a delayed TCP acknowledgement, which can hold back
	// padding that was written separately.
	framingPatience = 250 * time.Millisecond
	maxHeld         = 64
)

// framing answers a TCP client before its stream has shown whether it pads.
//
// A compact first frame looks just like a padded one whose padding is still on
// its way. But a compact answer is also the start of a padded one, so it goes out
// at once, and its padding follows if the client's does. Only a second frame or a
// close has to wait for the truth, or until patience runs out.
type framing struct {
	settled  bool
	owed     int // the padding that the last frame would need
	held     []opencity.Frame
	patience time.Duration
}

func (s *Server) send(p *peer, command opencity.Command, data []byte) {
	s.transmit(p, opencity.Frame{Command: command, Source: p.server, Destination: p.Address, Data: data})
}

// transmit never removes a peer from s.joined, so callers may range over that.
func (s *Server) transmit(p *peer, frame opencity.Frame) {
	f := &p.framing
	p.active = s.network.Now()
	if !f.settled && f.owed > 0 {
		if p.active < f.patience && len(f.held) < maxHeld {
			frame.Data = bytes.Clone(frame.Data)
			f.held = append(f.held, frame)
			s.schedule(p)
			return
		}
		s.settleFraming(p)
	}
	frame.Dialect = p.Dialect
	s.buffer = frame.Append(s.buffer[:0])
	if wire := s.conduct.sending(p, frame, s.buffer); len(wire) > 0 {
		f.owed = opencity.PaddedSize - len(wire)
		s.network.Send(p.path, wire)
	}
}

func (s *Server) learnFraming(p *peer) {
	switch padded, known := p.reader.splitter.Padded(); {
	case !known || p.gone:
	case !p.framing.settled:
		p.Dialect.Padded = padded
		if s.settleFraming(p); p.leaving {
			s.forget(p)
		}
	case padded != p.Dialect.Padded:
		s.drop(p, "its padding came after compact frames had been sent to it")
	}
}

func (s *Server) settleFraming(p *peer) {
	f := p.framing
	p.framing = framing{settled: true}
	if p.Dialect.Padded && f.owed > 0 {
		s.network.Send(p.path, make([]byte, f.owed))
	}
	for _, frame := range f.held {
		s.transmit(p, frame)
	}
}

// awaitsFraming reports whether something is held up until the framing is settled.
func (p *peer) awaitsFraming() bool {
	return !p.framing.settled && (p.leaving || len(p.framing.held) > 0)
}
