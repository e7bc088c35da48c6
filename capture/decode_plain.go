package capture

// plain decodes the packet that nearly every capture consists of: whole,
// unfragmented IPv4 without options on Ethernet. It gives the same result as the
// general path at a third of the cost, and leaves all else to that.
func plain(data []byte, out *Segment) bool {
	const ip, transport = 14, 34
	if len(data) < transport+8 || be.Uint32(data[12:])>>8 != etherIPv4<<8|0x45 || be.Uint16(data[ip+6:])&0x3fff != 0 {
		return false
	}
	end, start := ip+int(be.Uint16(data[ip+2:])), transport+8
	if end > len(data) || end < start {
		return false
	}
	header := data[transport:end]
	port := be.Uint16(header[2:])
	switch data[ip+9] {
	case ipUDP:
		if int(be.Uint16(header[4:])) != len(header) || port == portVXLAN || port == portLinuxVXLAN {
			return false
		}
		out.Kind = UDP
	case ipTCP:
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
	setIPv4(&out.Flow.Src.IP, data[ip+12:])
	setIPv4(&out.Flow.Dst.IP, data[ip+16:])
	out.Flow.Src.Port, out.Flow.Dst.Port = be.Uint16(header), port
	out.Payload, out.Offset = data[start:end], int32(start)
	out.Fragments, out.Missing, out.Evicted = nil, 0, false
	return true
}
