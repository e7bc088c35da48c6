package capture

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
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
		if s := &b.Segments[i]; (s.Kind == UDP || s.Kind == TCP) && !n.wants(&s.Flow) {
			s.Kind, s.Missing = Unwanted, 0
		}
	}
}

// Expression is the narrowing in tcpdump's language, with fragments and tunnels let
// through, or "" if it keeps everything.
func (n *Narrowing) Expression() string {
	var hosts, ports, both []string
	for _, host := range n.Hosts {
		hosts = append(hosts, "host "+host.Unmap().WithZone("").String())
	}
	for _, r := range n.Ports {
		ports = append(ports, fmt.Sprintf("portrange %d-%d", r.First, r.Last))
	}
	if len(hosts) > 0 {
		both = append(both, "("+strings.Join(hosts, " or ")+")")
	}
	if len(ports) > 0 {
		both = append(both, "("+strings.Join(ports, " or ")+" or (ip[6:2] & 0x3fff != 0) or (ip6 and not tcp and not udp and not icmp6) or ip6[6] = 44)")
	}
	if len(both) == 0 {
		return ""
	}
	return fmt.Sprintf("(%s) or proto 47 or udp dst port %d or udp dst port %d", strings.Join(both, " and "), portVXLAN, portLinuxVXLAN)
}
