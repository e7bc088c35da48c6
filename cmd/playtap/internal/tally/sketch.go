package tally

import (
	"math"
	"slices"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/internal/fingerprint"
)

const (
	// marksPerPlayer grows a sketch with the match, since two players' captures share
	// only the links between those two.
	marksPerPlayer = 256
	// maxMarks keeps the sketches of 1,000 of the largest matches to 16 MB.
	maxMarks = 2048
	// clientMarks are enough for a session with one link, which every capture of it has.
	clientMarks = 64
)

// sketch is a sample of a session's packets, by which other captures of it are known.
// It keeps the marks with the lowest keys, so that all captures keep the same ones.
type sketch struct {
	marks   []mark
	ceiling uint32 // of the keys that it still takes
	players int
	game    games.Game
	// whole hashes every packet with its time and addresses. Copies have the same.
	whole uint64
}

// mark stands for one packet, by nothing that a clock or a NAT changes. It is one
// word, which sorts quickly, with the key on top.
type mark uint64

const bodyMask = 1<<14 - 1

func newMark(key uint32, kind markKind, body, id uint16) mark {
	return mark(key)<<32 | mark(kind)<<30 | mark(body&bodyMask)<<16 | mark(id)
}

func (m mark) key() uint32    { return uint32(m >> 32) }
func (m mark) kind() markKind { return markKind(m >> 30 & 3) }

// body is a hash of the payload, or 0 if the snap length cut that.
func (m mark) body() uint16 { return uint16(m>>16) & bodyMask }

// id is the IPv4 id of a numbered datagram, or 0.
func (m mark) id() uint16 { return uint16(m) }

type markKind uint8

const (
	// The key of these is the packet's identity: its TCP numbers, or its bytes with its IPv4 id.
	toServer markKind = iota
	fromServer
	// The key of these is the sender's own number for the datagram, which every match has.
	numbered
	numberedInputs // it carries inputs, with the milliseconds that their frames took
)

func (s *sketch) size() int { return min(max(s.players*marksPerPlayer, clientMarks), maxMarks) }

func (s *sketch) add(m mark) {
	if m.key() <= s.ceiling {
		if s.marks = append(s.marks, m); len(s.marks) >= 2*s.size() {
			s.thin()
		}
	}
}

func (s *sketch) thin() {
	slices.Sort(s.marks)
	if s.marks = slices.Compact(s.marks); len(s.marks) > s.size() {
		s.marks = s.marks[:s.size()]
		s.ceiling = s.marks[len(s.marks)-1].key()
	}
}

// finish sorts the marks, and frees the spare room.
func (s *sketch) finish() {
	s.thin()
	s.marks = slices.Clone(s.marks)
}

// sketcher sketches the sessions of one capture. A message does not tell its packet's
// headers, so it waits for the end of its batch.
type sketcher struct {
	sketches map[int]*sketch
	waiting  []noted
	ended    []*sketch // to be finished once nothing waits
}

type noted struct {
	sketch *sketch
	packet int64
	serial uint64
	kind   markKind
}

func newSketcher() *sketcher { return &sketcher{sketches: map[int]*sketch{}} }

func (k *sketcher) of(session int) *sketch {
	s := k.sketches[session]
	if s == nil {
		s = &sketch{ceiling: math.MaxUint32}
		k.sketches[session] = s
	}
	return s
}

// end gives the sketch of a session that is over. It is complete after the next flush.
func (k *sketcher) end(session int) *sketch {
	s := k.of(session)
	k.ended = append(k.ended, s)
	delete(k.sketches, session)
	return s
}

func (k *sketcher) flush() {
	for _, s := range k.ended {
		s.finish()
	}
	k.waiting, k.ended = k.waiting[:0], k.ended[:0]
}

func (k *sketcher) note(m *dissector.Message) {
	if m.Session == 0 {
		return
	}
	n := noted{sketch: k.of(m.Session), packet: m.At.Packet}
	n.sketch.players = max(n.sketch.players, m.From+1, m.To+1)
	if n.sketch.game == nil {
		n.sketch.game = games.Of(m.Protocol)
	}
	serial, isNumbered := games.SerialOf(m)
	switch {
	case isNumbered && n.sketch.game.Sample(m).Frames > 0:
		n.serial, n.kind = serial, numberedInputs
	case isNumbered:
		n.serial, n.kind = serial, numbered
	case n.sketch.game.Class(m.Layout).Is(games.Broadcast): // every match on the network hears it
		return
	case m.FromServer:
		n.kind = fromServer
	}
	k.waiting = append(k.waiting, n)
}

// resolve leaves out the few messages whose packets were in an earlier batch.
func (k *sketcher) resolve(batch *capture.Batch) error {
	if len(batch.Packets) > 0 {
		for _, n := range k.waiting {
			if i := n.packet - batch.Packets[0].Number; i >= 0 && i < int64(len(batch.Packets)) {
				segment := &batch.Segments[i]
				flow := hashFlow(&segment.Flow)
				n.sketch.whole = fingerprint.Mix(n.sketch.whole^flow, uint64(batch.Packets[i].Time))
				n.sketch.add(n.mark(segment, flow))
			}
		}
	}
	k.flush()
	return nil
}

func (n *noted) mark(s *capture.Segment, flow uint64) mark {
	size := len(s.Payload) + int(s.Missing)
	var body, id uint16
	if s.Missing == 0 {
		body = uint16(fingerprint.Body(s.Payload)>>8) | 1
	}
	var key uint64
	switch {
	case n.kind >= numbered:
		key, id = n.serial, s.ID
	case s.Kind == capture.TCP:
		key = fingerprint.Segment(s.Seq, s.Ack, 0, size)
	case s.ID != 0:
		key = fingerprint.Datagram(s.Payload, size) + uint64(s.ID)
	default: // only the client's port tells it from the same message of another session
		key = fingerprint.Datagram(s.Payload, size) + flow
	}
	return newMark(uint32(fingerprint.Mix(fingerprint.Mix(key, 0), key)), n.kind, body, id)
}

func hashFlow(f *capture.Flow) uint64 {
	ports := uint64(f.Src.Port)<<16 | uint64(f.Dst.Port)
	return fingerprint.Mix(fingerprint.Head(f.Src.IP[:])+ports, fingerprint.Head(f.Dst.IP[:]))
}
