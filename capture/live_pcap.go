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
	counted uint32 // the library's drop counter, when it was last read
}

func openTap(options LiveOptions) (tapper, error) {
	if known, err := exists(options.Interface); err != nil {
		return nil, err
	} else if !known {
		return nil, unknownInterface(options.Interface)
	}
	handle, err := activate(options)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "permi") { // gopacket gives only the text
		return nil, privilegeError()
	} else if err != nil {
		return nil, fmt.Errorf("cannot capture on %s: %w", options.Interface, err)
	}
	filter := options.Filter
	if narrowing := options.Expression(); filter != "" && narrowing != "" {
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
	for began := time.Now(); len(b.buffer) <= snapLength; {
		data, info, err := l.handle.ZeroCopyReadPacketData()
		if err == pcap.NextErrorTimeoutExpired {
			return nil
		} else if err != nil {
			if known, _ := exists(l.name); !known {
				return ErrInterfaceGone
			}
			return fmt.Errorf("capturing on %s: %w", l.name, err)
		}
		start := len(b.buffer)
		b.buffer = append(b.buffer, data...)
		*b.next() = Packet{Data: slices.Clip(b.buffer[start:]), Time: info.Timestamp.UnixNano(), Length: uint32(info.Length), Link: l.link}
		if info.Timestamp.After(began) && time.Since(began) > handover {
			break
		}
	}
	return nil
}

func (l *library) dropped() int64 {
	statistics, err := l.handle.Stats()
	if err != nil {
		return 0
	}
	before := l.counted
	l.counted = uint32(statistics.PacketsDropped)
	return int64(l.counted - before)
}

func (l *library) close() { l.handle.Close() }
