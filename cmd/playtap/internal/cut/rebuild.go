package cut

import (
	"playtap/capture"
	"playtap/internal/synth"
)

// rebuilt drops the link headers, tunnels and options, which hold addresses too.
// change may replace the payload of the packet that will have that number,
// and readdress is given every flow that is written.
func rebuilt(kept stream, change func(int64, *capture.Segment), readdress func(capture.Flow) capture.Flow) stream {
	isMerge := kept.vantages != nil
	return stream{end: kept.end, merged: kept.merged, each: func(visit func(*capture.Packet) error) error {
		dropped := drops{merged: isMerge}
		var decoder capture.Decoder
		var written int64
		var plain capture.Packet
		rebuild := func(p *capture.Packet, s *capture.Segment) error {
			captured := *s
			if isMerge {
				captured = asCaptured(&decoder, *p)
			}
			if captured.Kind != capture.UDP && captured.Kind != capture.TCP && !captured.Bounced() {
				dropped.leave(p)
				return nil
			}
			written++
			change(written, s)
			dropped.keep(p)
			plain = capture.Packet{Data: plain.Data[:0], Time: p.Time, Dropped: p.Dropped, Link: capture.LinkEthernet}
			captured.Payload, captured.Flow = s.Payload, readdress(captured.Flow)
			if isMerge {
				plain.Interface, plain.Journey = p.Interface, readdressed(*p.Journey, readdress)
			} else {
				// A machine's own ids would mark it, and equal ones make a repeat look like a copy.
				captured.ID = uint16(written)
			}
			plain.Data = synth.AppendEthernet(plain.Data, &captured)
			plain.Length = uint32(len(plain.Data)) + uint32(s.Missing)
			return visit(&plain)
		}
		return kept.numbered(func(p *capture.Packet, s *capture.Segment) error {
			err := rebuild(p, s)
			// Each packet of an aggregate becomes a frame of its own.
			for next := s.Next; next != nil && err == nil && !isMerge; next = next.Next {
				p.Dropped = 0
				err = rebuild(p, next)
			}
			return err
		})
	}}
}

// asCaptured decodes a packet of a merge as its own capture holds it: on its own side
// of a NAT, and a datagram even if it is a repeat.
func asCaptured(decoder *capture.Decoder, p capture.Packet) (s capture.Segment) {
	p.Journey = &capture.Journey{}
	decoder.Decode(&p, &s)
	return s
}

func readdressed(j capture.Journey, readdress func(capture.Flow) capture.Flow) *capture.Journey {
	if j.Flow != nil {
		j.Flow = new(readdress(*j.Flow))
	}
	return &j
}
