package capture

func (p *Packet) mayBePlain() bool {
	return p.Link == LinkEthernet && (!p.ManyInterfaces || p.Journey != nil)
}

// plain decodes the packet that nearly every capture consists of: whole,
// unfragmented IPv4 without options on Ethernet. It gives the same result as the
// general path at a third of the cost, and leaves all else to that.
func plain(data []byte, out *Segment) bool {
	const ip, transport = 14, 34
	if len(data) < transport+8 {
		return false
	}
	// An array needs no bounds checks.
	head := (*[transport + 8]byte)(data)
	end, start := ip+int(be.Uint16(head[ip+2:])), transport+8
	if be.Uint32(head[12:])>>8 != etherIPv4<<8|0x45 || be.Uint16(head[ip+6:])&0x3fff != 0 || end > len(data) || end < start {
		return false
	}
	port := be.Uint16(head[transport+2:])
	switch head[ip+9] {
	case ipUDP:
		if int(be.Uint16(head[transport+4:])) != end-transport || isTunnelPort[port] || isTunnelPort[be.Uint16(head[transport:])] {
			return false
		}
		out.Kind = UDP
	case ipTCP:
		header := data[transport:end]
		if len(header) < 20 || TCPFlags(header[13])&RST != 0 {
			return false
		}
		if start = transport + int(header[12]>>4)*4; start < transport+20 || start > end {
			return false
		}
		out.Kind, out.Seq, out.Ack, out.Flags = TCP, be.Uint32(header[4:]), be.Uint32(header[8:]), TCPFlags(header[13])
	default:
		return false
	}
	setIPv4(&out.Flow.Src.IP, head[ip+12:])
	setIPv4(&out.Flow.Dst.IP, head[ip+16:])
	out.Flow.Src.Port, out.Flow.Dst.Port = be.Uint16(head[transport:]), port
	out.ID = be.Uint16(head[ip+4:])
	out.Payload, out.Offset = data[start:end], int32(start)
	out.Fragments, out.Missing, out.Evicted = nil, 0, false
	out.Next, out.Protocol, out.Opens = nil, 0, false
	return true
}
