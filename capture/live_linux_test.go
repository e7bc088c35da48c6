package capture_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"playtap/capture"
	"playtap/internal/capturetest"
	"playtap/internal/livetest"
)

// probe is one datagram or segment, in the frames that carry it.
type probe struct {
	src, dst netip.AddrPort
	form     string
	frames   [][]byte
}

// probeIP writes an IP header by hand. For IPv4, fragment holds the flags and offset.
func probeIP(src, dst netip.Addr, protocol byte, id, fragment uint16, options, payload []byte) []byte {
	if src.Is6() {
		return slices.Concat(be.AppendUint16([]byte{0x60, 0, 0, 0}, uint16(len(payload))), []byte{protocol, 64}, src.AsSlice(), dst.AsSlice(), payload)
	}
	header := be.AppendUint16([]byte{0x45 + byte(len(options)/4), 0}, uint16(20+len(options)+len(payload)))
	header = be.AppendUint16(be.AppendUint16(header, id), fragment)
	return slices.Concat(header, []byte{64, protocol, 0, 0}, src.AsSlice(), dst.AsSlice(), options, payload)
}

// probesBetween covers each form. A probe's payload starts with its index, from first on.
func probesBetween(src, dst netip.AddrPort, first int) (all []probe) {
	tunnels := []string{"VLAN", "stacked VLANs", "MPLS", "PPPoE", "IP in IP", "GRE", "VXLAN"}
	for i, form := range append([]string{"UDP", "TCP", "options", "fragments"}, tunnels...) {
		id, link := uint16(first+i), linkNamed("Ethernet")
		ports, body := be.AppendUint16(be.AppendUint16(nil, src.Port()), dst.Port()), append(be.AppendUint16(nil, id), make([]byte, 14)...)
		whole := slices.Concat(ports, []byte{0, 24, 0, 0}, body)
		ip := func(protocol byte, fragment uint16, options []byte, payload ...[]byte) []byte {
			return probeIP(src.Addr(), dst.Addr(), protocol, id, fragment, options, slices.Concat(payload...))
		}
		packets, four := [][]byte{ip(17, 0, nil, whole)}, src.Addr().Is4()
		switch {
		case form == "TCP":
			packets[0] = ip(6, 0, nil, ports, unhex("00000001 00000001 5010 ffff 00000000"), body)
		case form == "options" && four:
			packets[0] = ip(17, 0, unhex("01010100"), whole)
		case form == "options":
			packets[0] = ip(60, 0, nil, unhex("1100 0104 00000000"), whole)
		case form == "fragments" && four:
			packets = [][]byte{ip(17, 0x2000, nil, whole[:16]), ip(17, 2, nil, whole[16:])}
		case form == "fragments":
			packets = [][]byte{ip(44, 0, nil, unhex("1100 0001 0000"), body[:2], whole[:16]), ip(44, 0, nil, unhex("1100 0010 0000"), body[:2], whole[16:])}
		case form != "UDP":
			link = linkNamed(form)
		}
		all = append(all, probe{src, dst, form, framed(link, packets)})
	}
	return all
}

func framed(link capturetest.Link, packets [][]byte) (frames [][]byte) {
	for _, packet := range packets {
		frames = append(frames, link.Wrap(packet))
	}
	return frames
}

func allProbes() (all []probe) {
	for _, pair := range [][2]string{{"10.0.0.1", "10.0.0.2"}, {"10.0.0.3", "10.0.0.2"}, {"fd00::1", "fd00::2"}, {"fd00::3", "fd00::2"}, {"fd01::1", "fd00::2"}} {
		for _, port := range []uint16{0, 999, 1000, 1005, 1010, 1011, 65535} {
			a, b := netip.AddrPortFrom(netip.MustParseAddr(pair[0]), port), netip.AddrPortFrom(netip.MustParseAddr(pair[1]), 40000)
			all = append(all, probesBetween(a, b, len(all))...)
			all = append(all, probesBetween(b, a, len(all))...)
		}
	}
	return all
}

func (p probe) fits(n capture.Narrowing) bool {
	host := len(n.Hosts) == 0 || slices.Contains(n.Hosts, p.src.Addr()) || slices.Contains(n.Hosts, p.dst.Addr())
	return host && (len(n.Ports) == 0 || slices.ContainsFunc(n.Ports, func(r capture.PortRange) bool {
		return r.First <= p.src.Port() && p.src.Port() <= r.Last || r.First <= p.dst.Port() && p.dst.Port() <= r.Last
	}))
}

func TestKernelAndUserSpaceNarrowAlike(t *testing.T) {
	probes, four, six := allProbes(), netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")
	var longest capture.Narrowing
	for i := range uint16(32) {
		longest.Hosts = append(longest.Hosts, netip.MustParseAddr(fmt.Sprintf("fd00::%x", 34-i)))
		longest.Ports = append(longest.Ports, capture.PortRange{First: 1041 - i, Last: 1041 - i})
	}
	for name, narrowing := range map[string]capture.Narrowing{
		"nothing":        {},
		"IPv4 host":      {Hosts: []netip.Addr{four}},
		"IPv6 host":      {Hosts: []netip.Addr{six}},
		"range":          {Ports: []capture.PortRange{{1000, 1010}}},
		"outermost":      {Ports: []capture.PortRange{{0, 0}, {65535, 65535}}},
		"hosts and port": {Hosts: []netip.Addr{four, six}, Ports: []capture.PortRange{{1005, 1005}}},
		"longest":        longest,
	} {
		for _, device := range []string{"vb", capture.AnyInterface} {
			t.Run(name+" on "+device, func(t *testing.T) {
				t.Parallel()
				kinds := sniffProbes(t, capture.LiveOptions{Interface: device, Narrowing: narrowing}, probes)
				for i, p := range probes {
					// The kernel must judge plain packets itself, and may pass the others.
					got, arrived := kinds[i]
					if wanted := p.fits(narrowing); wanted != (arrived && got != capture.Unwanted) || !wanted && arrived && (p.form == "UDP" || p.form == "TCP") {
						t.Errorf("%s from %s to %s: wanted %t, arrived %t as %s", p.form, p.src, p.dst, wanted, arrived, got)
					}
				}
			})
		}
	}
}

func sniffProbes(t *testing.T, options capture.LiveOptions, probes []probe) map[int]capture.Kind {
	livetest.Isolate(t)
	live, err := capture.OpenLive(options)
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	send := livetest.Wire(t)
	for _, p := range probes {
		for _, frame := range p.frames {
			send(frame)
		}
	}
	live.Stop()
	kinds := map[int]capture.Kind{}
	err = live.Each(func(batch *capture.Batch) error {
		for _, segment := range batch.Segments {
			if len(segment.Payload) > 0 && segment.Kind != capture.Copy {
				kinds[int(be.Uint16(segment.Payload))] = segment.Kind
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return kinds
}

func TestReceivedPacketsKeepTheirVLANTags(t *testing.T) {
	const addresses = 12
	plain := allProbes()[0].frames[0]
	for name, tags := range map[string][]byte{
		"none":     nil,
		"802.1Q":   {0x81, 0, 0xa0, 7},
		"priority": {0x81, 0, 0, 0},
		"802.1ad":  {0x88, 0xa8, 0, 5, 0x81, 0, 0, 7},
	} {
		t.Run(name, func(t *testing.T) {
			livetest.Isolate(t)
			live, err := capture.OpenLive(capture.LiveOptions{Interface: "vb"})
			if err != nil {
				t.Fatal(err)
			}
			defer live.Close()
			sent := slices.Concat(plain[:addresses], tags, plain[addresses:])
			livetest.Wire(t)(sent)
			live.Stop()
			var got []capture.Packet
			err = live.Each(func(batch *capture.Batch) error {
				for _, p := range batch.Packets {
					p.Data = slices.Clone(p.Data)
					got = append(got, p)
				}
				return nil
			})
			if err != nil || len(got) != 1 || !slices.Equal(got[0].Data, sent) || int(got[0].Length) != len(sent) {
				t.Errorf("sent %x, and got %+v and the error %v", sent, got, err)
			}
		})
	}
}

func TestAnInterfaceOpensByItsAlternativeName(t *testing.T) {
	livetest.Isolate(t)
	for _, name := range []string{"enp0s3", "a-name-longer-than-an-ioctl-takes"} {
		livetest.IP(t, "link property add dev vb altname "+name)
		live, err := capture.OpenLive(capture.LiveOptions{Interface: name})
		if err != nil {
			t.Fatal(err)
		}
		live.Close()
	}
}
