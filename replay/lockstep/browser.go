package lockstep

import (
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

const (
	browseInterval = 1500 * time.Millisecond
	hostMemory     = 3 * time.Second
	maxListings    = 256
)

// Listing is a host that has answered.
type Listing struct {
	Name    string
	Address netip.AddrPort // its base address

	seen time.Duration
}

// Browser looks for hosts that are in their lobby.
type Browser struct {
	where    netip.AddrPort
	net      machine.Network
	path     machine.Path
	next     time.Duration
	listings []Listing
}

// NewBrowser returns a browser that asks at a base address, which may be a
// broadcast address, every 1.5 s.
func NewBrowser(where netip.AddrPort) *Browser { return &Browser{where: where} }

// Hosts lists those that have answered in the last three seconds.
func (b *Browser) Hosts() []Listing {
	b.listings = slices.DeleteFunc(b.listings, func(l Listing) bool { return b.net.Now()-l.seen > hostMemory })
	return slices.Clone(b.listings)
}

// Start implements [machine.Machine].
func (b *Browser) Start(net machine.Network) (err error) {
	ip := netip.IPv4Unspecified()
	if b.where.Addr().IsLoopback() {
		ip = loopback
	}
	b.net, b.next, b.path.Remote = net, net.Now(), offset(b.where, postal.HostPortOffset)
	// The game's port comes first, but a game on this machine may have it.
	if b.path.Local, err = net.ListenUDP(offset(netip.AddrPortFrom(ip, b.where.Port()), postal.BrowserPortOffset)); err != nil {
		b.path.Local, err = net.ListenUDP(netip.AddrPortFrom(ip, 0))
	}
	return err
}

// Received implements [machine.Machine].
func (b *Browser) Received(path machine.Path, data []byte) {
	var reply postal.Discovery
	if reply.Decode(data) != nil || !reply.Reply {
		return
	}
	listing := Listing{reply.HostName, offset(path.Remote, -postal.HostPortOffset), b.net.Now()}
	if index := slices.IndexFunc(b.listings, func(l Listing) bool { return l.Address == listing.Address }); index >= 0 {
		b.listings[index] = listing
	} else if len(b.Hosts()) < maxListings {
		b.listings = append(b.listings, listing)
	}
}

// Deadline implements [machine.Machine].
func (b *Browser) Deadline() time.Duration { return b.next }

// Tick implements [machine.Machine].
func (b *Browser) Tick() {
	b.net.Send(b.path, new(postal.Discovery).Append(nil))
	b.next = b.net.Now() + browseInterval
}

// Opened implements [machine.Machine]. A browser has no connections.
func (b *Browser) Opened(machine.Path) {}

// Closed implements [machine.Machine].
func (b *Browser) Closed(machine.Path) {}
