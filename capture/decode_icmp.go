package capture

// Bounce is why an ICMP or ICMPv6 error says that a packet was not delivered.
type Bounce uint8

// The reasons. NoBounce stands for every other ICMP message.
const (
	NoBounce Bounce = iota
	PortClosed
	Prohibited // by a firewall
	NoRoute    // to the host or its network
)

// Quote is what an ICMP error says of the packet that it quotes.
type Quote struct {
	Bounce Bounce
	TCP    bool
}

func bounceOf(protocol, kind, code uint8) Bounce {
	const unreachable4, unreachable6, fragmentationNeeded = 3, 1, 4
	switch {
	case protocol == ipICMP && kind == unreachable4:
		switch code {
		case 2, 3:
			return PortClosed
		case 9, 10, 13:
			return Prohibited
		case fragmentationNeeded:
			return NoBounce // the sender tries again with less
		}
		return NoRoute
	case protocol == ipICMPv6 && kind == unreachable6:
		switch code {
		case 4:
			return PortClosed
		case 1, 5, 6:
			return Prohibited
		}
		return NoRoute
	}
	return NoBounce
}

// icmp reads the flow that an error quotes. The quote is cut short by design, so
// gopacket's layers would refuse it.
func (d *Decoder) icmp(protocol uint8, data []byte) Kind {
	const header, ipv4Header, ipv6Header, quotedTransport = 8, 20, 40, 8
	d.out.Quote = Quote{}
	if len(data) < header+ipv4Header {
		return ICMP
	}
	bounce, ip := bounceOf(protocol, data[0], data[1]), data[header:]
	var flow Flow
	var quoted uint8
	var transport []byte
	switch {
	case bounce == NoBounce:
	case ip[0]>>4 == 4 && ip[0]&15 >= ipv4Header/4 && be.Uint16(ip[6:])&0x1fff == 0: // later fragments have no ports
		setIPv4(&flow.Src.IP, ip[12:])
		setIPv4(&flow.Dst.IP, ip[16:])
		quoted, transport = ip[9], after(ip, int(ip[0]&15)*4)
	case ip[0]>>4 == 6 && len(ip) >= ipv6Header:
		flow.Src.IP, flow.Dst.IP = [16]byte(ip[8:]), [16]byte(ip[24:])
		quoted, transport = ip[6], ip[ipv6Header:]
	}
	if len(transport) >= quotedTransport && (quoted == ipUDP || quoted == ipTCP) {
		flow.Src.Port, flow.Dst.Port = be.Uint16(transport), be.Uint16(transport[2:])
		d.out.Flow, d.out.Seq = flow, be.Uint32(transport[4:])
		d.out.Quote = Quote{Bounce: bounce, TCP: quoted == ipTCP}
	}
	return ICMP
}
