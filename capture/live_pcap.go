//go:build pcap || (windows && amd64)

package capture

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/gopacket/pcap"
)

const pcapBuffer = 32 << 20

// Interfaces lists the places to capture.
func Interfaces() ([]Interface, error) {
	devices, err := pcap.FindAllDevs()
	if err != nil && runtime.GOOS == "windows" {
		return nil, fmt.Errorf("live capture needs Npcap, which comes with Wireshark: %w", err)
	} else if err != nil {
		return nil, err
	}
	var all []Interface
	for _, device := range devices {
		listed := Interface{Name: device.Name, Description: device.Description}
		for _, address := range device.Addresses {
			if ip, ok := netip.AddrFromSlice(address.IP); ok {
				bits, _ := address.Netmask.Size()
				listed.Addresses = append(listed.Addresses, netip.PrefixFrom(ip.Unmap(), min(bits, ip.Unmap().BitLen())))
			}
		}
		all = append(all, listed)
	}
	return all, nil
}

// library captures through libpcap or Npcap.
type library struct {
	name    string
	handle  *pcap.Handle
	link    LinkType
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
		// gopacket fails on the mere warning that an adapter cannot be promiscuous.
		options.Promiscuous = false
		handle, err = activate(options)
	}
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "permi") { // gopacket gives only the text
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
	if err := handle.SetBPFFilter(filter); err != nil {
		handle.Close()
		return nil, fmt.Errorf("the filter %q is not valid: %w", options.Filter, err)
	}
	return &library{name: options.Interface, handle: handle, link: LinkType(handle.LinkType())}, nil
}

func exists(name string) (bool, error) {
	all, err := Interfaces()
	return slices.ContainsFunc(all, func(known Interface) bool { return known.Name == name }), err
}

func activate(options LiveOptions) (*pcap.Handle, error) {
	inactive, err := pcap.NewInactiveHandle(options.Interface)
	if err != nil {
		return nil, err
	}
	defer inactive.CleanUp()
	err = errors.Join(inactive.SetSnapLen(snapLength), inactive.SetTimeout(handover), inactive.SetBufferSize(pcapBuffer),
		inactive.SetPromisc(options.Promiscuous && options.Interface != AnyInterface))
	if err != nil {
		return nil, err
	}
	return inactive.Activate()
}

func (l *library) read(b *Batch) error {
	// The buffer must not move, since packets point into it.
	b.buffer = slices.Grow(b.buffer, 2*snapLength)
	began := time.Now()
	l.roomAt = began.UnixNano()
	for now := began; len(b.buffer) <= snapLength; {
		asked := now
		data, info, err := l.handle.ZeroCopyReadPacketData()
		if now = time.Now(); now.Sub(asked) > handover {
			l.roomAt = now.UnixNano() // the process may have been stopped while the buffer filled
		}
		if err != nil && l.gone {
			return ErrInterfaceGone
		} else if err == pcap.NextErrorTimeoutExpired {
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
		b.buffer = append(b.buffer, data...)
		*b.next() = Packet{Data: slices.Clip(b.buffer[start:]), Time: info.Timestamp.UnixNano(), Length: uint32(info.Length), Link: l.link}
		if info.Timestamp.After(began) && now.Sub(began) > handover {
			break
		}
	}
	return nil
}

func (l *library) dropped() loss {
	statistics, err := l.handle.Stats()
	if err != nil {
		return loss{}
	}
	before := l.counted
	l.counted = uint32(statistics.PacketsDropped)
	return loss{l.roomAt, int64(l.counted - before)}
}

func (l *library) close() { l.handle.Close() }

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
