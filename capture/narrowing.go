package capture

import (
	"net/netip"
	"slices"
)

// maxNarrowing keeps the kernel's filter program small.
const maxNarrowing = 32

// Narrowing keeps the traffic that has one of the hosts and one of the ports at
// either end. An empty list keeps all.
type Narrowing struct {
	Hosts []netip.Addr
	Ports []PortRange
}

// PortRange is the ports from First to Last.
type PortRange struct{ First, Last uint16 }

func (n *Narrowing) empty() bool { return len(n.Hosts) == 0 && len(n.Ports) == 0 }

func (n *Narrowing) wants(flow *Flow) bool {
	host := func(a netip.Addr) bool { return a.As16() == flow.Src.IP || a.As16() == flow.Dst.IP }
	port := func(r PortRange) bool {
		return flow.Src.Port-r.First <= r.Last-r.First || flow.Dst.Port-r.First <= r.Last-r.First
	}
	return (len(n.Hosts) == 0 || slices.ContainsFunc(n.Hosts, host)) && (len(n.Ports) == 0 || slices.ContainsFunc(n.Ports, port))
}

// apply judges what came out of fragments and tunnels, which the kernel lets through.
func (n *Narrowing) apply(b *Batch) {
	for i := 0; i < len(b.Segments) && !n.empty(); i++ {
		for s := &b.Segments[i]; s != nil; s = s.Next {
			hasFlow := s.Kind == UDP || s.Kind == TCP || s.Bounced()
			if hasFlow && !n.wants(&s.Flow) || !hasFlow && s.Kind == ICMP {
				s.Kind, s.Missing = Unwanted, 0
			}
		}
	}
}
