package zen

import (
	"errors"
	"fmt"
	"slices"

	"playtap/dissector/opencity"
)

func (s *Server) handle(p *peer, frame *opencity.Frame) {
	p.active, p.written = s.network.Now(), frame.Source
	p.Dialect.LittleEndian = frame.Dialect.LittleEndian
	if p.server.Addr().IsUnspecified() && frame.Command != opencity.MSG {
		// A UDP socket on every address does not tell which one the client used.
		p.server = frame.Destination
	}
	if s.config.OnFrame != nil {
		if s.config.OnFrame(s, p.Peer, *frame); p.gone {
			return
		}
	}
	if !s.conduct.received(p, frame) {
		s.obey(p, frame)
	}
}

func (s *Server) obey(p *peer, frame *opencity.Frame) {
	command := frame.Command
	switch isAnswer := command == opencity.ACK || command == opencity.NCK || command == opencity.PON; {
	case isAnswer && !p.joined:
		// Answering an answer could set two servers bouncing NCKs for ever.
	case len(frame.Data) > opencity.MaxData:
		if s.refuse(p, frame, "data too long"); command == opencity.CNT && !p.joined {
			s.dismiss(p)
		}
	case command == opencity.Unknown:
		s.refuse(p, frame, "unknown command")
	case command == opencity.CNT:
		s.connect(p, frame)
	case !p.joined:
		s.refuse(p, frame, "not connected")
	case isAnswer:
		s.answered(p, frame)
	case command == opencity.DNT:
		s.config.Log.Info("left", "client", p.Address)
		s.send(p, opencity.ACK, nil)
		s.dismiss(p)
	case command == opencity.NFO:
		s.send(p, opencity.ACK, fit(s.description()))
	case command == opencity.MAP:
		s.startTransfer(p, frame)
	case command == opencity.MSG:
		s.chat(p, frame)
	default:
		s.config.Log.Debug("ignored", "client", p.Address, "command", command)
	}
}

func (s *Server) refuse(p *peer, frame *opencity.Frame, reason string) {
	s.config.Log.Info("refused", "client", p.Address, "command", frame.Spelling(), "reason", reason)
	s.send(p, opencity.NCK, fit(reason))
}

// connect also takes a CNT from a joined client, which has restarted or missed
// its ACK, and keeps its place.
func (s *Server) connect(p *peer, frame *opencity.Frame) {
	var hasVersion bool
	p.Version, hasVersion = frame.Version()
	p.Cooperating = len(frame.Data) > 4 && frame.Data[4] == cooperatingByte
	var err error
	switch {
	case !hasVersion:
		err = errors.New("no version")
	case p.Version < s.config.MinVersion:
		err = fmt.Errorf("version %v is too old, the minimum is %v", p.Version, s.config.MinVersion)
	case p.Cooperating && s.config.Mode == OneManShow:
		err = errors.New("one-man-show: only visitors may join")
	default:
		err = s.admit(p)
	}
	if err != nil {
		s.refuse(p, frame, err.Error())
		s.dismiss(p)
		return
	}
	p.transfer, p.pinged, p.queries = transfer{}, false, 0
	s.config.Log.Info("joined", "client", p.Address, "on", transportName(p.TCP), "version", p.Version, "as", roleName(p.Cooperating))
	s.send(p, opencity.ACK, []byte("welcome"))
}

// admit gives a client a place, if there is one and the operator agrees.
func (s *Server) admit(p *peer) error {
	if !p.joined && len(s.joined) >= s.config.Capacity {
		return errors.New("server full")
	}
	if s.config.Admit != nil {
		if err := s.config.Admit(p.Peer); err != nil {
			return err
		}
	}
	if !p.joined {
		p.joined, s.joined, s.strangers = true, append(s.joined, p), without(s.strangers, p)
		s.track(p)
	}
	return nil
}

func (s *Server) description() string {
	if s.described {
		return s.config.Description
	}
	return fmt.Sprintf("playtap ZeN, protocol %v, %v mode, %d of %d clients", opencity.ProtocolVersion, s.config.Mode, len(s.joined), s.config.Capacity)
}

// answered tells a closing ACK from the answer to an NFO by its content, since a
// client withholds the closing ACK when pieces were lost.
func (s *Server) answered(p *peer, frame *opencity.Frame) {
	closing := frame.Command == opencity.ACK && p.transfer.unconfirmed
	switch now := s.network.Now(); {
	case frame.Command == opencity.PON:
		if p.pinged {
			p.pinged, p.Ping = false, now-p.pingedAt
		}
	case closing && slices.Contains(frame.Sizes(), int64(p.transfer.size)):
		p.transfer.unconfirmed = false
		s.config.Log.Info("map delivered", "client", p.Address, "bytes", p.transfer.size)
	case p.queries > 0:
		if p.queries--; p.queries == 0 {
			p.Ping = now - p.queriedAt
		}
		if frame.Command == opencity.ACK {
			p.Description = textOf(frame)
			s.config.Log.Info("described", "client", p.Address, "description", p.Description)
		}
	case closing:
		p.transfer.unconfirmed = false
		s.config.Log.Warn("map confirmed with another size", "client", p.Address, "bytes", p.transfer.size)
	}
}

func (s *Server) chat(p *peer, frame *opencity.Frame) {
	if now := s.network.Now(); frame.Broadcast() {
		if now < p.nextBroadcast {
			s.drop(p, "it broadcast twice within a second")
			return
		}
		p.nextBroadcast = now + p.limits.broadcastInterval
	}
	if len(frame.Data) > p.limits.maxChat {
		s.config.Log.Warn("message too long", "client", p.Address, "bytes", len(frame.Data))
		return
	}
	message := messageOf(frame)
	if frame.Broadcast() {
		s.config.Log.Info("sent a broadcast", "client", p.Address, "text", message.Text)
	} else {
		s.config.Log.Info("sent a message", "client", p.Address, "to", message.To, "text", message.Text)
	}
	s.route(frame)
	if s.config.OnMessage != nil {
		s.config.OnMessage(s, p.Peer, message)
	}
}

func (s *Server) route(frame *opencity.Frame) {
	if frame.Broadcast() {
		for _, to := range s.joined {
			s.transmit(to, *frame)
		}
		return
	}
	// True endpoints go first, so that no client can claim another's messages.
	i := slices.IndexFunc(s.joined, func(p *peer) bool { return opencity.WireAddress(p.Address) == frame.Destination })
	if i < 0 {
		i = slices.IndexFunc(s.joined, func(p *peer) bool { return p.written == frame.Destination })
	}
	if i >= 0 {
		s.transmit(s.joined[i], *frame)
	}
}

func transportName(tcp bool) string {
	if tcp {
		return "TCP"
	}
	return "UDP"
}

func roleName(cooperating bool) string {
	if cooperating {
		return "a cooperating client"
	}
	return "a visitor"
}
