package machine

import "net/netip"

// start starts m, and closes what it has opened if it fails. A machine that is on
// no network's list would otherwise hold its ports and get events but no ticks.
func start(m Machine, network Network) error {
	n := &starting{Network: network, opened: []Path{}}
	err := m.Start(n)
	if err != nil {
		for _, path := range n.opened {
			network.Close(path)
		}
	}
	n.opened = nil
	return err
}

// starting notes what a machine opens, until opened is nil.
type starting struct {
	Network
	opened []Path
}

func (n *starting) note(path Path, err error) {
	if err == nil && n.opened != nil {
		n.opened = append(n.opened, path)
	}
}

func (n *starting) ListenTCP(address netip.AddrPort) (netip.AddrPort, error) {
	address, err := n.Network.ListenTCP(address)
	n.note(Path{TCP: true, Local: address}, err)
	return address, err
}

func (n *starting) ListenUDP(address netip.AddrPort) (netip.AddrPort, error) {
	address, err := n.Network.ListenUDP(address)
	n.note(Path{Local: address}, err)
	return address, err
}

func (n *starting) Dial(want Path) (Path, error) {
	path, err := n.Network.Dial(want)
	n.note(path, err)
	return path, err
}
