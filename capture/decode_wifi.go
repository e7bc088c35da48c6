package capture

func (d *Decoder) radiotap(data []byte) Kind {
	const hasTimer, hasFlags, morePresent = 1 << 0, 1 << 1, 1 << 31
	const flagPadded, flagBadChecksum = 0x20, 0x40
	if len(data) < 8 || le.Uint16(data[2:]) < 8 || int(le.Uint16(data[2:])) > len(data) {
		return Unreadable
	}
	header := data[:le.Uint16(data[2:])]
	present, at := le.Uint32(header[4:]), 8
	for at+4 <= len(header) && le.Uint32(header[at-4:])&morePresent != 0 {
		at += 4
	}
	if present&hasTimer != 0 {
		at = (at+7)&^7 + 8
	}
	var flags byte
	if present&hasFlags != 0 && at < len(header) {
		flags = header[at]
	}
	if flags&flagBadChecksum != 0 {
		return Unreadable
	}
	return d.wifi(data[len(header):], flags&flagPadded != 0)
}

// prism reads a Prism or an AVS header. Drivers write either under Prism's link type.
func (d *Decoder) prism(data []byte) Kind {
	const avsMagic = 0x8021100 // a digit for the version follows
	if len(data) < 8 {
		return Unreadable
	}
	order := byteOrder(be.Uint32(data)>>4 == avsMagic || data[4] == 0)
	return d.wifi(after(data, int(min(order.u32(data[4:]), MaxRecord))), false)
}

func (d *Decoder) ppi(data []byte) Kind {
	const common, flagsAt, badChecksum = 2, 12, 0x04
	if len(data) < 8 || le.Uint16(data[2:]) < 8 || d.tooDeep() {
		return Unreadable
	}
	size := int(le.Uint16(data[2:]))
	if field := data[8:min(size, len(data))]; len(field) > flagsAt && le.Uint16(field) == common && field[flagsAt]&badChecksum != 0 {
		return Unreadable
	}
	return d.link(LinkType(le.Uint32(data[4:])), after(data, size))
}

// wifiControl is the frame control field of 802.11.
type wifiControl struct{ kind, flags byte }

const (
	wifiDirection = 0x03
	wifiRetry     = 0x08
	wifiProtected = 0x40

	subframeHeader = 14
)

func (c wifiControl) hasData() bool {
	const versionAndType, typeData, noBody = 0x0f, 0x08, 0x40
	return c.kind&(versionAndType|noBody) == typeData
}

// body finds a data frame's contents, and says whether they are an A-MSDU.
func (c wifiControl) body(frame []byte, aligned bool) (body []byte, aggregated bool) {
	const hasQoS, hasHT, isAggregate, cipherHeader = 0x80, 0x80, 0x80, 8
	size := 24
	if c.flags&wifiDirection == wifiDirection {
		size += 6 // a fourth address
	}
	if c.kind&hasQoS != 0 {
		aggregated = size < len(frame) && frame[size]&isAggregate != 0
		size += 2
		if c.flags&hasHT != 0 {
			size += 4
		}
	}
	if aligned {
		size = padded(size)
	}
	body = after(frame, size)
	if isSNAP(body) {
		return body, false // some drivers unpack an aggregate and leave its bit set
	}
	// A driver that has decrypted a frame may leave the flag and the cipher's header.
	if rest := after(body, cipherHeader); c.flags&wifiProtected != 0 && !isReadable(body, aggregated) && isReadable(rest, aggregated) {
		return rest, aggregated
	}
	return body, aggregated
}

func (c wifiControl) opens(frame []byte) bool { return c.hasData() && isReadable(c.body(frame, false)) }

// isWiFi reports whether data is beyond doubt an 802.11 data frame in the clear.
func isWiFi(data []byte) bool { return len(data) >= 2 && wifiControl{data[0], data[1]}.opens(data) }

func isReadable(body []byte, aggregated bool) bool {
	if aggregated {
		body = after(body, subframeHeader)
	}
	return isSNAP(afterMesh(body))
}

// afterMesh skips the control field of 802.11s, if there is one.
func afterMesh(body []byte) []byte {
	const mostAddresses = 2
	if len(body) > 0 && body[0] <= mostAddresses {
		return after(body, 6+6*int(body[0]))
	}
	return body
}

func (d *Decoder) wifi(data []byte, aligned bool) Kind {
	if len(data) < 2 {
		return Unreadable
	}
	return d.wifiData(wifiControl{data[0], data[1]}, data, aligned)
}

func (d *Decoder) wifiData(control wifiControl, frame []byte, aligned bool) Kind {
	if !control.hasData() {
		return NotIP
	}
	body, aggregated := control.body(frame, aligned)
	if !isReadable(body, aggregated) {
		if control.flags&wifiProtected != 0 {
			return Encrypted
		}
		return NotIP
	}
	// The air carries one datagram to and from the access point, and again on
	// each retry. None of those is a duplicate to the receiver.
	d.tap.add([]byte{control.flags & wifiDirection})
	d.tap.frame, d.tap.retry = le.Uint16(frame[22:]), control.flags&wifiRetry != 0
	if !aggregated {
		return d.llc(afterMesh(body))
	}
	d.subframes = subframes{rest: body, tap: d.tap}
	if outer := d.out.Fragments; outer != nil {
		d.subframes.fragments = &Fragments{Packets: outer.Packets}
	}
	return d.nextSubframe()
}

// subframes is what remains of an A-MSDU.
type subframes struct {
	rest      []byte
	tap       tap
	fragments *Fragments // of a tunnel's packet that held the frame
}

func (d *Decoder) nextSubframe() Kind {
	data := d.subframes.rest
	end := subframeHeader + int(be.Uint16(data[subframeHeader-2:]))
	d.tap, d.subframes.rest = d.subframes.tap, after(data, padded(end))
	if !isReadable(d.subframes.rest, true) { // a frame check sequence, or nothing
		d.subframes.rest = nil
	}
	if d.out.Fragments == nil {
		d.out.Fragments = d.subframes.fragments
	}
	return d.llc(afterMesh(data[subframeHeader:min(end, len(data))]))
}

// spareSegment allocates in bulk. A segment is not reused, since batches outlive
// the decoding of the next.
func (d *Decoder) spareSegment() *Segment {
	if len(d.spare) == 0 {
		d.spare = make([]Segment, 256)
	}
	segment := &d.spare[0]
	d.spare = d.spare[1:]
	return segment
}
