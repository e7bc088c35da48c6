package timeline

import (
	"cmp"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/report"
)

// farthest keeps the arithmetic on wild timestamps from overflowing.
const farthest = 1 << 59 * time.Nanosecond

// Builder gathers one session's messages in bounded memory: 40 bytes for each
// bucket in use, and a bounded number of keepalives and transfers for each lane.
type Builder struct {
	start, width time.Duration
	limit, count int // of buckets
	fixed        bool
	finest       time.Duration
	// lobby has the buckets from before playStart, once play has started.
	lobby     *Builder
	playStart time.Duration
	// game and traits are nil until a message or the report says whose session it is.
	game   games.Sessions
	traits *describe.Traits
	tracks []*track
	// current is indexed by player id + 1, so the first is for messages without a player.
	current []*track
}

// maxTracks bounds how often ids change hands. Later owners share a track.
const maxTracks = 256

// track is an id's traffic from one admission to the next. Its buckets hold what happened within
// each, and become running values only in the Timeline.
type track struct {
	player    int
	since     int64  // the packet that began it
	before    Bucket // what lies before a fixed window
	buckets   []Bucket
	probes    probes
	transfers transfers
}

var emptyBucket = Bucket{Frame: NoFrame}

// New returns a Builder that covers the whole session. Its buckets start finest
// wide, and merge in pairs whenever more than limit would be needed.
func New(finest time.Duration, limit int) *Builder {
	return &Builder{width: max(finest, 1), finest: max(finest, 1), limit: max(limit, 4)}
}

// NewWindow returns a Builder of exactly count buckets from start. It leaves out
// the marks that lie outside them.
func NewWindow(start, width time.Duration, count int) *Builder {
	return &Builder{start: start, width: max(width, 1), count: max(count, 1), fixed: true}
}

// Add takes the session's next message, and ignores one that has no time. It reads
// the Data of a describe.TransferPiece, and of any other only the length.
func (b *Builder) Add(m *dissector.Message) {
	if m.At.Untimed {
		return
	}
	b.setGame(m.Protocol)
	sample := b.game.Sample(m)
	t := b.track(playerOf(m))
	if sample.Role == describe.Admission && t.since != 0 && len(b.tracks) < maxTracks {
		t = b.begin(t.player)
	}
	t.since = cmp.Or(t.since, m.At.Packet)
	added := Bucket{Messages: 1, Bytes: int64(len(m.Data)), Missing: int32(m.Skipped), Frame: NoFrame}
	if sample.Frames > 0 {
		added.Frame = m.Frame + int64(sample.Frames) - 1
	}
	switch sample.Role {
	case describe.InputRequest:
		added.Requests = 1
	case describe.Probe:
		t.probes.ask(m, b.touches)
	case describe.Answer:
		t.probes.answer(m)
	case describe.TransferStart:
		t.transfers.start(m)
	case describe.TransferPiece:
		added.Transferred = int64(sample.Bytes)
		t.transfers.add(m, added.Transferred)
	}
	bucket := b.bucket(t, m.At.Time)
	if bucket != nil {
		bucket.absorb(added)
	}
}

// StartPlay sets the buckets so far aside, so that a long lobby does not widen those
// of the play. Only the first call counts. It is not for a window.
func (b *Builder) StartPlay(at time.Duration) {
	if b.lobby != nil {
		return
	}
	b.lobby = &Builder{start: b.start, width: b.width, limit: b.limit, count: b.count}
	for _, t := range b.tracks {
		b.lobby.tracks = append(b.lobby.tracks, &track{player: t.player, since: t.since, before: emptyBucket, buckets: t.buckets})
		t.buckets = nil
	}
	b.playStart, b.width, b.count = at, b.finest, 0
}

// setGame looks the game up only once, since a session has millions of messages.
func (b *Builder) setGame(protocol report.Protocol) {
	if b.game == nil {
		b.game = games.Of(protocol)
		b.traits = b.game.Traits()
	}
}

// playerOf is the sender, or for the server's messages the receiver.
func playerOf(m *dissector.Message) int {
	if m.From != dissector.NoPlayer {
		return m.From
	}
	return m.To
}

func (b *Builder) track(player int) *track {
	if player < 0 || player >= b.traits.MaxPlayers {
		player = dissector.NoPlayer
	}
	for len(b.current) <= player+1 {
		b.current = append(b.current, nil)
	}
	if b.current[player+1] == nil {
		return b.begin(player)
	}
	return b.current[player+1]
}

func (b *Builder) begin(player int) *track {
	t := &track{player: player, before: emptyBucket}
	b.current[player+1] = t
	b.tracks = append(b.tracks, t)
	return t
}

// touches reports whether a stretch of time belongs in the timeline.
func (b *Builder) touches(start, end time.Duration) bool {
	return !b.fixed || end >= b.start && start < b.start+time.Duration(b.count)*b.width
}

// bucket is where something at that time counts, or nil if it is past the window.
func (b *Builder) bucket(t *track, at time.Duration) *Bucket {
	at = min(max(at, -farthest), farthest)
	switch {
	case !b.fixed:
		b.cover(at)
	case at < b.start:
		return &t.before
	case !b.touches(at, at):
		return nil
	}
	index := int((at - b.start) / b.width)
	for len(t.buckets) <= index {
		t.buckets = append(t.buckets, emptyBucket)
	}
	return &t.buckets[index]
}

// cover makes the buckets reach a time, which may lie before them: messages can
// be recognised late, and clocks can step back.
func (b *Builder) cover(at time.Duration) {
	if b.count == 0 {
		b.start, b.count = at-(at%b.width+b.width)%b.width, 1
	}
	for at < b.start {
		if missing := int64((b.start - at + b.width - 1) / b.width); missing <= int64(b.limit-b.count) {
			b.prepend(int(missing))
		} else {
			b.merge()
		}
	}
	for (at-b.start)/b.width >= time.Duration(b.limit) {
		b.merge()
	}
	b.count = max(b.count, int((at-b.start)/b.width)+1)
}

func (b *Builder) prepend(count int) {
	b.start, b.count = b.start-time.Duration(count)*b.width, b.count+count
	for _, t := range b.tracks {
		t.buckets = slices.Insert(t.buckets, 0, slices.Repeat([]Bucket{emptyBucket}, count)...)
	}
}

func (b *Builder) merge() {
	b.width, b.count = b.width*2, (b.count+1)/2
	for _, t := range b.tracks {
		for i, bucket := range t.buckets {
			if i%2 == 0 {
				t.buckets[i/2] = bucket
			} else {
				t.buckets[i/2].absorb(bucket)
			}
		}
		t.buckets = t.buckets[:(len(t.buckets)+1)/2]
	}
}

// running gives count buckets, with frames and map bytes carried forward.
func (t *track) running(count int) []Bucket {
	buckets, previous := make([]Bucket, count), t.before
	for i := range buckets {
		bucket := emptyBucket
		if i < len(t.buckets) {
			bucket = t.buckets[i]
		}
		bucket.Frame = max(bucket.Frame, previous.Frame)
		bucket.Transferred += previous.Transferred
		buckets[i], previous = bucket, bucket
	}
	return buckets
}
