//go:build pcap || (windows && amd64)

package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const pcapBuffer = 32 << 20

// errNoPacket is a read that has waited for the handover in vain.
var errNoPacket = errors.New("no packet")

// library captures through libpcap or Npcap.
type library struct {
	name    string
	handle  *pcapHandle
	gone    bool
	counted uint32 // the library's drop counter, when it was last read
	roomAt  int64  // when the last read began to make room in the buffer
}

func openTap(options LiveOptions) (tapper, error) {
	if known, err := exists(options.Interface); err != nil {
		return nil, err
	} else if !known {
		return nil, unknownInterface(options.Interface)
	}
	handle, err := activate(options)
	if err != nil && options.Promiscuous {
		// Some adapters cannot be promiscuous, as is common with Wi-Fi.
		options.Promiscuous = false
		handle, err = activate(options)
	}
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "permi") { // only the text tells
		return nil, privilegeError()
	} else if err != nil && strings.Contains(strings.ToLower(err.Error()), "not up") {
		return nil, downError(options.Interface)
	} else if err != nil {
		return nil, fmt.Errorf("cannot capture on %s: %w", options.Interface, err)
	}
	filter := options.Filter
	if narrowing := options.expression(); filter != "" && narrowing != "" {
		filter = "(" + narrowing + ") and (" + filter + ")"
	} else {
		filter += narrowing
	}
	if err := handle.setFilter(filter); err != nil {
		handle.close()
		return nil, fmt.Errorf("the filter %q is not valid: %w", options.Filter, err)
	}
	return &library{name: options.Interface, handle: handle}, nil
}

func exists(name string) (bool, error) {
	all, err := Interfaces()
	return slices.ContainsFunc(all, func(known Interface) bool { return known.Name == name }), err
}

func (l *library) read(b *Batch) error {
	// The buffer must not move, since packets point into it.
	b.buffer = slices.Grow(b.buffer, 2*snapLength)
	began := time.Now()
	l.roomAt = began.UnixNano()
	for now := began; len(b.buffer) <= snapLength; {
		asked := now
		packet, err := l.handle.next()
		if now = time.Now(); now.Sub(asked) > handover {
			l.roomAt = now.UnixNano() // the process may have been stopped while the buffer filled
		}
		if err != nil && l.gone {
			return ErrInterfaceGone
		} else if err == errNoPacket {
			return nil
		} else if err != nil {
			if known, _ := exists(l.name); known {
				return fmt.Errorf("capturing on %s: %w", l.name, err)
			}
			l.gone = true
			time.Sleep(certainty) // its last packets are yet to be handed over
			continue
		}
		start := len(b.buffer)
		b.buffer = append(b.buffer, packet.Data...)
		packet.Data = slices.Clip(b.buffer[start:])
		*b.next() = packet
		if now.Sub(began) > handover && (packet.Time > began.UnixNano() || clockMayDrift) {
			break
		}
	}
	return nil
}

func (l *library) dropped() loss {
	drops, err := l.handle.drops()
	if err != nil {
		return loss{}
	}
	before := l.counted
	l.counted = drops
	return loss{l.roomAt, int64(l.counted - before)}
}

func (l *library) close() { l.handle.close() }

// expression is the narrowing in tcpdump's language, with fragments and tunnels let
// through, or "" if it keeps everything.
func (n *Narrowing) expression() string {
	var hosts, ports, both []string
	for _, host := range n.Hosts {
		hosts = append(hosts, "host "+host.Unmap().WithZone("").String())
	}
	for _, r := range n.Ports {
		ports = append(ports, fmt.Sprintf("portrange %d-%d", r.First, r.Last))
	}
	for _, choices := range [][]string{hosts, ports} {
		if len(choices) > 0 {
			both = append(both, "("+strings.Join(choices, " or ")+")")
		}
	}
	if len(both) == 0 {
		return ""
	}
	accepted := []string{"(tcp or udp) and " + strings.Join(both, " and "), "ip[6:2] & 0x3fff != 0", "icmp", "icmp6",
		fmt.Sprint("udp dst port ", portVXLAN), fmt.Sprint("udp dst port ", portLinuxVXLAN)}
	for _, protocol := range []int{ipHopByHop, ipRouting, ipFragment, ipDestination} {
		accepted = append(accepted, fmt.Sprint("ip6[6] = ", protocol))
	}
	for _, protocol := range []int{ipGRE, ipIPv4, ipIPv6, ipAuth} {
		accepted = append(accepted, fmt.Sprint("proto ", protocol))
	}
	// The words vlan, pppoes and mpls would shift the offsets of all that follows.
	for _, kind := range []int{etherVLAN, etherQinQ, etherOldQinQ, etherPPPoE, etherMPLS} {
		accepted = append(accepted, fmt.Sprint("ether proto ", kind))
	}
	return "(" + strings.Join(accepted, ") or (") + ")"
}
