//go:build pcap && !windows

package capture

import (
	"errors"
	"net/netip"

	"github.com/google/gopacket/pcap"
)

// Interfaces lists the places to capture.
func Interfaces() ([]Interface, error) {
	devices, err := pcap.FindAllDevs()
	if err != nil {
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

// pcapHandle is an open interface of libpcap.
type pcapHandle struct {
	handle *pcap.Handle
	link   LinkType
}

func activate(options LiveOptions) (*pcapHandle, error) {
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
	handle, err := inactive.Activate()
	if err != nil {
		return nil, err
	}
	return &pcapHandle{handle, LinkType(handle.LinkType())}, nil
}

func (h *pcapHandle) setFilter(expression string) error { return h.handle.SetBPFFilter(expression) }

// next returns a packet whose data lasts until the next call.
func (h *pcapHandle) next() (Packet, error) {
	data, info, err := h.handle.ZeroCopyReadPacketData()
	if err == pcap.NextErrorTimeoutExpired {
		return Packet{}, errNoPacket
	}
	return Packet{Data: data, Time: info.Timestamp.UnixNano(), Length: uint32(info.Length), Link: h.link}, err
}

func (h *pcapHandle) drops() (uint32, error) {
	statistics, err := h.handle.Stats()
	if err != nil {
		return 0, err
	}
	return uint32(statistics.PacketsDropped), nil
}

func (h *pcapHandle) close() { h.handle.Close() }
