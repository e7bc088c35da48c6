package describe

import (
	"time"

	"playtap/dissector/report"
)

// Kind says what a Mark stands for.
type Kind uint8

// The kinds. Stall, Waiting, Keepalive and Transfer last a while; the others are moments.
const (
	Stall     Kind = iota // on the lanes of those at fault, or the common one if that is not certain
	Waiting               // the same stall, on the lane of each player who waited
	Keepalive             // from the probe to its answer
	Transfer
	Level
	ChatLine
	Drop // a player leaves, or a client is dropped
	Finding
)

// Mark is an event on a timeline. Times count from the capture's first packet.
type Mark struct {
	Kind       Kind
	Player     int // whose lane it is on, or dissector.NoPlayer
	Start, End time.Duration
	Packet     int64
	Text       string // says what happened, with names and numbers
	Label      string // for Level: its name, short enough to stand beside the mark
	// Open says that no end was captured: a stall never resolved, a probe had no
	// answer, or a transfer was still running.
	Open bool
	// Slow says that a Keepalive's answer took longer than the game's SlowReply.
	Slow bool

	Stall    *report.Stall    // for Stall and Waiting
	Finding  *report.Finding  // for Finding; it points into the session's report
	Transfer *report.Transfer // for Transfer
	// Progress follows a Transfer more finely than buckets can, since a map may
	// take a millisecond. It starts at 0 bytes. The timeline fills it in.
	Progress []Point
}

// Length is how long the event took: for an answered Keepalive, its round trip.
func (m *Mark) Length() time.Duration { return m.End - m.Start }

// Marks collects marks whose times come from a report.
type Marks []Mark

// Add puts a mark on a player's lane. It leaves out one that has no time.
func (ms *Marks) Add(player int, at *report.Seconds, length time.Duration, mark Mark) {
	if at == nil {
		return
	}
	mark.Player = player
	mark.Start = Duration(*at)
	mark.End = mark.Start + length
	*ms = append(*ms, mark)
}

// Point is the bytes of one transfer that had arrived by some time.
type Point struct {
	Time  time.Duration
	Bytes int64
}

// Duration converts a time from a report.
func Duration(seconds report.Seconds) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}
