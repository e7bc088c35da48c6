// Package keep saves the game traffic of a live capture.
package keep

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"playtap/capture"
)

const (
	// patience is how long a packet holds up those behind it while its game is
	// unknown. The analyzer gives a broadcast a second to be answered.
	patience   = 1200 * time.Millisecond
	maxWaiting = 16 << 20
	// Handshakes may be claimed much later, when a quiet client first speaks. They
	// are then written out of order rather than lost.
	maxParked    = 1 << 13
	maxParkedLen = 200
)

// Keeper passes on the packets that the analyzer claims, in their order. A claim
// can come some packets after its packet, so the others wait a moment.
type Keeper struct {
	out     Output
	now     int64
	claims  []int64
	waiting []held
	size    int
	parked  []held
	scratch capture.Packet
	dropped int64 // since the last packet that was kept
}

// Output takes what is kept.
type Output interface {
	Write(*capture.Packet)
	// WriteDrops records packets that the capture missed after the last one written.
	WriteDrops(count int64)
}

type held struct {
	capture.Packet
	claimed      bool
	droppedAfter int64
}

// NewKeeper returns a Keeper that writes to out.
func NewKeeper(out Output) *Keeper { return &Keeper{out: out} }

// Claim is the analyzer's OnPacket.
func (k *Keeper) Claim(_ int, packet int64) { k.claims = append(k.claims, packet) }

// Add takes a batch after the analyzer has.
func (k *Keeper) Add(batch *capture.Batch) {
	slices.Sort(k.claims)
	claims := slices.Compact(k.claims)
	for ; len(claims) > 0 && (len(batch.Packets) == 0 || claims[0] < batch.Packets[0].Number); claims = claims[1:] {
		k.claimEarlier(claims[0])
	}
	k.release()
	for i := range batch.Packets {
		packet, kind := &batch.Packets[i], batch.Segments[i].Kind
		claimed := len(claims) > 0 && claims[0] == packet.Number
		if claimed {
			claims = claims[1:]
		}
		switch k.now = packet.Time; {
		case claimed && len(k.waiting) == 0:
			k.emit(packet)
		case claimed || packet.Dropped > 0 || kind == capture.TCP || kind == capture.UDP || kind == capture.Fragment:
			k.waiting, k.size = append(k.waiting, held{Packet: *packet, claimed: claimed}), k.size+cost(packet)
			k.waiting[len(k.waiting)-1].Data = bytes.Clone(packet.Data)
		}
	}
	if len(k.waiting) > 0 {
		k.waiting[len(k.waiting)-1].droppedAfter += batch.Dropped
	} else {
		k.dropped += batch.Dropped
	}
	k.now = cmp.Or(batch.Idle, k.now)
	k.release()
	k.claims = k.claims[:0]
}

// Finish writes what has been claimed, once no more claims can come.
func (k *Keeper) Finish() {
	if k.Add(&capture.Batch{Idle: math.MaxInt64}); k.dropped > 0 {
		k.out.WriteDrops(k.dropped)
	}
}

func cost(packet *capture.Packet) int { return len(packet.Data) + 96 }

func (k *Keeper) claimEarlier(number int64) {
	byNumber := func(h held, number int64) int { return cmp.Compare(h.Number, number) }
	if i, found := slices.BinarySearchFunc(k.waiting, number, byNumber); found {
		k.waiting[i].claimed = true
	} else if i, found := slices.BinarySearchFunc(k.parked, number, byNumber); found && !k.parked[i].claimed {
		k.parked[i].claimed = true
		k.emit(&k.parked[i].Packet)
	}
}

func (k *Keeper) release() {
	for ; len(k.waiting) > 0; k.waiting = k.waiting[1:] {
		head := &k.waiting[0]
		// The clock may have been set back.
		if !head.claimed && time.Duration(k.now-head.Time).Abs() < patience && k.size <= maxWaiting {
			return
		}
		if k.size -= cost(&head.Packet); head.claimed {
			k.emit(&head.Packet)
		} else if k.dropped, head.Dropped = k.dropped+int64(head.Dropped), 0; len(head.Data) <= maxParkedLen {
			k.parked = append(k.parked[max(len(k.parked)+1-maxParked, 0):], *head)
		}
		k.dropped += head.droppedAfter
		*head = held{}
	}
}

func (k *Keeper) emit(packet *capture.Packet) {
	kept := &k.scratch
	*kept = *packet
	kept.Dropped, k.dropped = uint32(min(int64(kept.Dropped)+k.dropped, math.MaxUint32)), 0
	k.out.Write(kept)
}
