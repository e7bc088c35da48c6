// Package timeline lays one session out over time, with a lane for each POSTAL
// player or for the OpenCity client. The viewer and the HTML report both draw it.
//
// Feed a [Builder] the session's messages, then give it the session's report.
// Times count from the capture's first packet. Captured text is not escaped.
package timeline

import (
	"time"

	"playtap/dissector/report"
)

// NoFrame is the Frame of a bucket before the player's first input.
const NoFrame = -1

// Timeline is one session. Every lane has Count buckets, and bucket i starts at
// Start + i*Width.
type Timeline struct {
	Start, Width time.Duration
	Count        int
	// Lanes are in order of player id. An OpenCity session has exactly one.
	Lanes []Lane
	// Common holds what belongs to no one player of a match: discovery, logins,
	// levels and findings. It is empty for OpenCity.
	Common Lane
}

// End is where the last bucket ends.
func (t *Timeline) End() time.Duration { return t.Start + time.Duration(t.Count)*t.Width }

// Lane is one player or client.
type Lane struct {
	Player  int // the POSTAL id, or dissector.NoPlayer
	Label   string
	Buckets []Bucket
	Marks   []Mark // in order of Start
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

// Kind says what a Mark stands for.
type Kind uint8

// The kinds. Stall, Waiting, Keepalive and Transfer last a while; the others are moments.
const (
	Stall     Kind = iota // on the lanes of those at fault, or the common one if that is not certain
	Waiting               // the same stall, on the lane of each player who waited
	Keepalive             // from the probe to its answer
	Transfer
	Level
	Chat
	Drop // a player leaves, or an OpenCity client is dropped
	Finding
)

// Mark is an event on a lane.
type Mark struct {
	Kind       Kind
	Start, End time.Duration
	Packet     int64
	Text       string // says what happened, with names and numbers
	// Open says that no end was captured: a stall never resolved, a probe had no
	// answer, or a transfer was still running.
	Open bool

	Stall    *report.Stall    // for Stall and Waiting
	Finding  *report.Finding  // for Finding; it points into the session's report
	Transfer *report.Transfer // for Transfer
	// Progress follows a Transfer more finely than buckets can, since a map may
	// take a millisecond. It starts at 0 bytes.
	Progress []Point
}

// Length is how long the event took: for an answered Keepalive, its round trip.
func (m *Mark) Length() time.Duration { return m.End - m.Start }

// Point is the bytes of one transfer that had arrived by some time.
type Point struct {
	Time  time.Duration
	Bytes int64
}

// Duration converts a time from a report.
func Duration(seconds report.Seconds) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}
