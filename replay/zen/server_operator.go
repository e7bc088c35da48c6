package zen

import (
	"cmp"
	"fmt"
	"net/netip"

	"playtap/dissector/opencity"
)

// Address is where the server listens, once it has started.
func (s *Server) Address() netip.AddrPort { return s.address }

// Capacity is how many clients may join.
func (s *Server) Capacity() int { return s.config.Capacity }

// Clients lists the joined clients, in order of joining.
func (s *Server) Clients() []Peer {
	clients := make([]Peer, len(s.joined))
	for i, p := range s.joined {
		clients[i] = p.Peer
	}
	return clients
}

// SetMap changes the map, and nil withdraws it. Running transfers finish with the
// old one. The map is not copied, and must not change.
func (s *Server) SetMap(city []byte) { s.config.Map = city }

// SetDescription changes the answer to NFO, which is text's first 512 bytes, even
// if there are none.
func (s *Server) SetDescription(text string) { s.config.Description, s.described = text, true }

// Query sends a client NFO. Its answer shows in Clients, and in the log.
func (s *Server) Query(client netip.AddrPort) error {
	p, err := s.find(client)
	if err != nil {
		return err
	} else if s.config.Legacy {
		return errLegacy
	}
	p.queries++
	p.queriedAt = s.network.Now()
	s.send(p, opencity.NFO, nil)
	return nil
}

// Send sends one client a MSG from the server itself.
func (s *Server) Send(client netip.AddrPort, text string) error {
	if err := checkChat(s.config.Legacy, text); err != nil {
		return err
	}
	p, err := s.find(client)
	if err == nil {
		s.send(p, opencity.MSG, []byte(text))
	}
	return err
}

// SendFrame sends one client a frame of any command, in that client's dialect. An
// address left zero is filled in: the server's as the source, and the client's as the
// destination. The frame changes nothing in the server, and an answer shows in
// [Config.OnFrame].
func (s *Server) SendFrame(client netip.AddrPort, frame opencity.Frame) error {
	if err := checkFrame(s.config.Legacy, &frame); err != nil {
		return err
	}
	p, err := s.find(client)
	switch {
	case err != nil:
	case s.config.Legacy:
		s.network.Send(p.path, legacyFrame(frame.Command))
	default:
		frame.Source, frame.Destination = cmp.Or(frame.Source, p.server), cmp.Or(frame.Destination, p.Address)
		s.transmit(p, frame)
	}
	return err
}

// Broadcast sends every client a MSG from the server itself.
func (s *Server) Broadcast(text string) error {
	if err := checkChat(s.config.Legacy, text); err != nil {
		return err
	}
	for _, p := range s.joined {
		s.transmit(p, opencity.Frame{Command: opencity.MSG, Source: p.server, Data: []byte(text)})
	}
	return nil
}

// Drop ends a client's session. The protocol has no way to tell it so, except that
// a TCP connection closes.
func (s *Server) Drop(client netip.AddrPort) error {
	p, err := s.find(client)
	if err == nil {
		s.drop(p, "the operator dropped it")
	}
	return err
}

func (s *Server) find(client netip.AddrPort) (*peer, error) {
	for _, p := range s.joined {
		if p.Address == client {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%v: %w", client, ErrNoClient)
}

func checkChat(legacy bool, text string) error {
	switch {
	case legacy:
		return errLegacy
	case len(text) > opencity.MaxChat:
		return ErrTooLong
	}
	return nil
}
