package capture

import (
	"fmt"
	"math"
	"time"

	"github.com/google/gopacket"
)

// NoTime is the Time of a packet that has no usable timestamp.
const NoTime int64 = math.MinInt64

// Packet is one captured frame.
type Packet struct {
	Data   []byte // valid until its batch is reused
	Number int64  // from 1, as in Wireshark
	Time   int64  // Unix nanoseconds, or NoTime
	Offset int64  // of Data in the uncompressed input
	Length uint32 // on the wire; above len(Data) when sliced
	// Journey is set in merged captures, and valid as long as Data.
	Journey   *Journey
	Dropped   uint32 // packets that the capture missed just before this one
	Interface uint32
	Link      LinkType
	// ManyInterfaces says that the capture covers several interfaces, so that
	// it may hold one packet twice.
	ManyInterfaces bool
}

// CaptureInfo describes the packet as gopacket does. A packet without a time
// gets the zero time.
func (p *Packet) CaptureInfo() gopacket.CaptureInfo {
	info := gopacket.CaptureInfo{
		CaptureLength:  len(p.Data),
		Length:         max(int(p.Length), len(p.Data)),
		InterfaceIndex: int(p.Interface),
	}
	if p.Time != NoTime {
		info.Timestamp = time.Unix(0, p.Time).UTC()
	}
	return info
}

// Batch is a run of packets that share one buffer. The zero value is ready to
// use, and reusing a Batch avoids all allocation.
type Batch struct {
	Packets []Packet
	// Segments holds the decoded form of each packet. Each fills it in.
	Segments []Segment
	// Idle is the time, in Unix nanoseconds, up to which no further packet came,
	// if a live source or a [Writer.MarkEnd] says so. Otherwise it is 0.
	Idle int64
	// Dropped counts packets that the capture missed at an unknown moment.
	Dropped int64
	// DroppedLately narrows that moment to the time since the previous packet.
	DroppedLately bool
	// Damage is set when the input broke off after these packets.
	Damage *Damage
	// Vantages is set in the first batch of merged captures, and stays valid.
	Vantages []Vantage
	// Unmerged is a sentence that says why only one of a file's merged captures is
	// read. The others' packets decode as [Copy].
	Unmerged string

	buffer   []byte
	journeys journeys
	notes    []note
	noted    int // bytes
}

func (b *Batch) reset() {
	*b = Batch{Packets: b.Packets[:0], Segments: b.Segments[:0], buffer: b.buffer[:0], journeys: b.journeys.emptied(), notes: b.notes[:0]}
}

// next appends a packet for the caller to overwrite.
func (b *Batch) next() *Packet {
	if n := len(b.Packets); n < cap(b.Packets) {
		b.Packets = b.Packets[:n+1]
	} else {
		b.Packets = append(b.Packets, Packet{})
	}
	return &b.Packets[len(b.Packets)-1]
}

// TotalDropped is the batch's Dropped together with that of each packet.
func (b *Batch) TotalDropped() int64 {
	total := b.Dropped
	for i := range b.Packets {
		total += int64(b.Packets[i].Dropped)
	}
	return total
}

// number numbers the packets that follow last, and returns the new last.
func (b *Batch) number(last int64) int64 {
	packets := b.Packets
	for i := range packets {
		last++
		packets[i].Number = last
	}
	return last
}

// Source is a file, a pipe or a live interface.
type Source interface {
	// ReadBatch replaces the contents of b with what is available, waiting only
	// if nothing is. It returns io.EOF, and nothing in b, at the end.
	ReadBatch(b *Batch) error
}

// Damage says where and why a capture stopped being readable.
type Damage struct {
	File   string // set when several files are joined
	Offset int64  // in the uncompressed input
	Reason string
}

func (d *Damage) String() string {
	text := fmt.Sprintf("damaged at byte %d: %s", d.Offset, d.Reason)
	if d.File != "" {
		return d.File + " is " + text
	}
	return "the file is " + text
}
