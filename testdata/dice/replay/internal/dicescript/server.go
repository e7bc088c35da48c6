package dicescript

import (
	"net/netip"
	"time"

	"playtap/dissector/dice"
	"playtap/replay/machine"
)

// server keeps a running total for each client.
type server struct {
	net     machine.Network
	address netip.AddrPort
	totals  map[netip.AddrPort]uint16
}

func (s *server) Start(net machine.Network) (err error) {
	s.net = net
	s.totals = map[netip.AddrPort]uint16{}
	s.address, err = net.ListenUDP(s.address)
	return err
}

func (s *server) Received(path machine.Path, data []byte) {
	var request dice.Message
	if request.Decode(data) != nil {
		return
	}
	switch request.Type {
	case dice.Hello:
		delete(s.totals, path.Remote)
		s.net.Send(path, dice.Message{Type: dice.Welcome}.Append(nil))
	case dice.Roll:
		s.totals[path.Remote] += request.Number
		s.net.Send(path, dice.Message{Type: dice.Score, Number: s.totals[path.Remote]}.Append(nil))
	}
}

func (s *server) Address() netip.AddrPort { return s.address }
func (s *server) Deadline() time.Duration { return machine.Never }
func (s *server) Opened(machine.Path)     {}
func (s *server) Closed(machine.Path)     {}
func (s *server) Tick()                   {}
