package cut

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/report"
)

const pageSize = 128

// redactor rebuilds every packet from what the analyzer understood of it. Whatever
// it did not understand is left blank, so nothing can slip through.
type redactor struct {
	aliases
	sessions  []int32 // by packet number
	protocols map[int32]report.Protocol
	sightings sightings
	datagrams map[int64]datagram // by packet number
	starts    map[int64]uint32   // the sequence number of a packet's byte 0
	// messages hold the TCP messages until every name and address is known. Their
	// redacted bytes then go into pages, from which each segment, resent or cut in
	// any way, takes its own.
	messages []streamMessage
	pages    map[pageKey]*page
}

// datagram is one that the analyzer understood. Another sighting of it is read the
// same way only if it has the same bytes.
type datagram struct {
	format
	checksum uint32
}

type pageKey struct {
	flow    capture.Flow
	session int32
	number  uint32
}

type page struct {
	data    [pageSize]byte
	covered [pageSize]bool
}

type streamMessage struct {
	flow    capture.Flow
	session int32
	seq     uint32
	format  format
	data    []byte
}

func redact(kept stream) (stream, error) {
	r := &redactor{
		aliases: newAliases(), sessions: []int32{0}, protocols: map[int32]report.Protocol{},
		datagrams: map[int64]datagram{}, starts: map[int64]uint32{}, pages: map[pageKey]*page{},
	}
	plain := rebuilt(kept, func(*capture.Packet, *capture.Segment) {}, r.noteFlow)
	result, err := plain.analyze(dissector.Options{
		OnMessage: r.learn,
		OnPacket:  func(session int, packet int64) { r.sessions[packet] = int32(session) },
	}, func(p *capture.Packet, s *capture.Segment) {
		r.sessions = append(r.sessions, 0)
		r.sightings.add(p, s)
		if s.Kind == capture.TCP && len(s.Payload) > 0 {
			r.starts[p.Number] = s.Seq - uint32(s.Offset)
		}
	})
	for _, session := range result.Sessions {
		r.protocols[int32(session.ID)] = session.Protocol
	}
	for _, m := range r.messages {
		for i, b := range r.rewrite(m.format, m.data) {
			at := m.seq + uint32(i)
			key := pageKey{m.flow, m.session, at / pageSize}
			if r.pages[key] == nil {
				r.pages[key] = new(page)
			}
			r.pages[key].data[at%pageSize], r.pages[key].covered[at%pageSize] = b, true
		}
	}
	r.messages, r.starts = nil, nil
	redacted := rebuilt(plain, r.change, r.flow)
	redacted.vantages = nameless(kept.vantages)
	return redacted, err
}

// nameless drops the names of the files, which are often the players'.
func nameless(vantages []capture.Vantage) []capture.Vantage {
	vantages = slices.Clone(vantages)
	for i := range vantages {
		v := &vantages[i]
		v.File, v.Link = fmt.Sprint("capture-", i+1), capture.LinkEthernet
		if v.LeftOut != "" {
			v.LeftOut = "it could not be merged (the reason is redacted)"
		}
	}
	return vantages
}

func (r *redactor) learn(m *dissector.Message) {
	if !m.Layout.Decoded() {
		return // and so it is left blank
	}
	f := format{games.Of(m.Protocol), m.Layout}
	if !f.anonymous() {
		r.noteFields(f, m.Data)
	}
	first := m.Spans[0]
	if m.TCP {
		seq := r.starts[first.Packet] + uint32(first.Offset)
		r.messages = append(r.messages, streamMessage{m.Flow, int32(m.Session), seq, f, bytes.Clone(m.Data)})
	} else {
		r.datagrams[first.Packet] = datagram{f, crc32.ChecksumIEEE(m.Data)}
	}
}

func (r *redactor) change(p *capture.Packet, s *capture.Segment) {
	d, understood := r.datagrams[r.sightings.first(p.Number)]
	switch {
	case s.Kind == capture.TCP:
		s.Payload = r.segmentBytes(s, r.sessions[p.Number])
	case !understood || d.checksum != crc32.ChecksumIEEE(s.Payload):
		s.Payload = blankDatagram(s.Payload)
	case !d.anonymous():
		s.Payload = r.rewrite(d.format, s.Payload)
	}
}

func (r *redactor) segmentBytes(s *capture.Segment, session int32) []byte {
	byteAt := func(seq uint32) (b byte, covered bool) {
		if p := r.pages[pageKey{s.Flow, session, seq / pageSize}]; p != nil {
			return p.data[seq%pageSize], p.covered[seq%pageSize]
		}
		return 0, false
	}
	out := make([]byte, len(s.Payload))
	protocol, inSession := r.protocols[session]
	// A message starts where one ends. A segment that was cut short is taken to start one.
	_, boundary := byteAt(s.Seq - 1)
	boundary = boundary || s.Missing > 0
	for i := 0; i < len(out); i++ {
		b, covered := byteAt(s.Seq + uint32(i))
		out[i] = b
		if inSession && !covered && (boundary || i == 0) {
			outline := games.Of(protocol).OutlineSegment(protocol, s.Payload[i:], boundary)
			written := copy(out[i:], outline)
			i += max(written-1, 0) // the loop takes the last step
		}
		boundary = covered
	}
	return out
}

// blankDatagram stands in for one that the analyzer did not understand.
func blankDatagram(data []byte) []byte {
	// Zeros would read as a game's message.
	blank := bytes.Repeat([]byte{0xff}, len(data))
	for _, game := range games.All() {
		copy(blank, game.OutlineDatagram(data))
	}
	return blank
}
