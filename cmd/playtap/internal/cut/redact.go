package cut

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/report"
)

// Blanked counts the payload that redaction could not decode, and so did not keep.
type Blanked struct{ Bytes, Packets int64 }

// redactor rebuilds every packet from what the analyzer understood of it. A byte is
// kept only if it is known to be harmless.
type redactor struct {
	*aliases
	streams   *redactedStreams
	sightings sightings
	// datagrams has, by packet number, the id of the format that each was decoded in, or 0.
	datagrams []formatID
	// checksums is by packet number too, in a merge. Another sighting of a datagram is
	// read the same way only if it has the same bytes.
	checksums []uint32
	blanked   Blanked // in the latest pass
	// claims are those of the unredacted packets.
	claims claims
}

// newRedactor needs aliases that have noted the originals. Close it after the last pass.
func newRedactor(noted *aliases) (*redactor, error) {
	streams, err := newRedactedStreams(noted)
	return &redactor{aliases: noted, streams: streams, datagrams: []formatID{0}, checksums: []uint32{0}, claims: claims{}}, err
}

func (r *redactor) close() { r.streams.spool.close() }

func (r *redactor) redact(kept stream) (stream, error) {
	asItIs := func(flow capture.Flow) capture.Flow { return flow }
	plain := rebuilt(kept, func(int64, *capture.Segment) {}, asItIs)
	options := dissector.Options{OnMessage: r.learn, OnPacket: r.streams.own, OnSession: r.noteSession, Forget: true}
	result, err := plain.analyze(options, func(p *capture.Packet, s *capture.Segment) {
		r.datagrams = append(r.datagrams, 0)
		r.sightings.add(p, s)
		if kept.vantages != nil {
			r.checksums = append(r.checksums, crc32.ChecksumIEEE(s.Payload))
		}
		if s.Kind == capture.TCP {
			r.streams.addSegment(p.Number, s)
		}
	})
	for _, session := range result.Sessions {
		r.noteSession(session)
	}
	r.streams.finish()

	redacted := rebuilt(kept, r.change, r.flow)
	redacted.vantages = nameless(kept.vantages)
	each := redacted.each
	redacted.each = func(visit func(*capture.Packet) error) error {
		r.blanked = Blanked{}
		return cmp.Or(each(visit), r.streams.spool.failure())
	}
	return redacted, cmp.Or(err, r.streams.spool.failure())
}

func (r *redactor) noteSession(s *report.Session) {
	r.streams.noteSession(s)
	r.claims.note(s)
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
	if f := r.formats.of(m); m.TCP {
		r.streams.addMessage(f, m)
	} else if f.layout.Decoded() {
		r.datagrams[m.Spans[0].Packet] = f.id
	}
}

func (r *redactor) change(packet int64, s *capture.Segment) {
	var blanked int
	switch {
	case len(s.Payload) == 0, s.Bounced(): // an ICMP error is rebuilt without what it quotes
	case s.Kind == capture.TCP:
		s.Payload, blanked = r.streams.payload(packet, s)
	default:
		s.Payload, blanked = r.datagram(packet, s)
	}
	if blanked > 0 {
		r.blanked.Bytes += int64(blanked)
		r.blanked.Packets++
	}
}

func (r *redactor) datagram(packet int64, s *capture.Segment) (payload []byte, blanked int) {
	if packet >= int64(len(r.datagrams)) {
		return outlineDatagram(s), len(s.Payload) // the input has changed, and the pass will fail
	}
	first := r.sightings.first(packet)
	f := r.formats.byID(r.datagrams[first])
	differs := first < int64(len(r.checksums)) && r.checksums[first] != crc32.ChecksumIEEE(s.Payload)
	if f == nil || differs || s.Missing > 0 {
		return outlineDatagram(s), len(s.Payload)
	}
	payload, blanked = f.game.Vet(f.layout, s.Payload, true)
	if !f.anonymous {
		payload = r.rewrite(f, payload)
	}
	return payload, blanked
}

// outlineDatagram stands in for one that is not whole, or that the analyzer did not understand.
func outlineDatagram(s *capture.Segment) []byte {
	// Zeros would read as a game's message.
	blank := bytes.Repeat([]byte{0xff}, len(s.Payload))
	var longest []byte
	for _, game := range games.All() {
		if outline := game.OutlineDatagram(s.Payload, len(s.Payload)+int(s.Missing)); len(outline) > len(longest) {
			longest = outline
		}
	}
	copy(blank, longest)
	return blank
}
