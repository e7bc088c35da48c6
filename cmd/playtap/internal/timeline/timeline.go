// Package timeline lays one session out over time, with a lane for each player.
// The viewer and the HTML report both draw it.
//
// Feed a [Builder] the session's messages, then give it the session's report.
// Times count from the capture's first packet. Captured text is not escaped.
package timeline

import (
	"time"

	"playtap/cmd/playtap/internal/games/describe"
)

// NoFrame is the Frame of a bucket before the player's first input.
const NoFrame = -1

// Timeline is one session. Every lane has Count buckets, and bucket i starts at
// Start + i*Width.
type Timeline struct {
	Start, Width time.Duration
	Count        int
	// Lanes are one for each person, in order of player id. A game without players has exactly one.
	Lanes []Lane
	// Common holds what belongs to no one player, such as logins, levels and
	// open verdicts. It is nil for a game without players.
	Common *Lane
	// Lobby holds the traffic before [Builder.StartPlay], in buckets of its own, or is
	// nil. Its lanes are these, without marks.
	Lobby *Timeline
}

// End is where the last bucket ends.
func (t *Timeline) End() time.Duration { return t.Start + time.Duration(t.Count)*t.Width }

// AllLanes is Common, if there is one, and then Lanes.
func (t *Timeline) AllLanes() []Lane {
	if t.Common == nil {
		return t.Lanes
	}
	return append([]Lane{*t.Common}, t.Lanes...)
}

// Lane is one player or client.
type Lane struct {
	Player int // an id, or dissector.NoPlayer
	// Turn tells the owners of one id apart. It is 0 for the latest, and for the
	// others counts from 1 in the order of the report.
	Turn    int
	Label   string
	Buckets []Bucket
	Marks   []describe.Mark // in order of Start
}

// Bucket is one lane during one stretch of time.
type Bucket struct {
	// Messages and Bytes cover a player's own datagrams, and both directions of
	// the conversation with the server.
	Messages, Bytes int64
	// Missing counts the player's rounds that did not arrive, over all its links.
	// They count when the gap shows, which is at its end.
	Missing int32
	// Requests counts the times that the player asked a peer for late input.
	Requests int32
	// Frame is the highest for which the player has sent input so far, or NoFrame.
	Frame int64
	// Transferred is the map bytes so far, over all the lane's transfers.
	Transferred int64
}

func (b *Bucket) absorb(other Bucket) {
	b.Messages += other.Messages
	b.Bytes += other.Bytes
	b.Missing += other.Missing
	b.Requests += other.Requests
	b.Transferred += other.Transferred
	b.Frame = max(b.Frame, other.Frame)
}
