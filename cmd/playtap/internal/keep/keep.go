// Package keep saves the game traffic of a live capture.
package keep

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"playtap/capture"
)

const (
	// patience is how long a packet holds up those behind it while its game is
	// unknown. A BROWSE that nobody answers takes a second.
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
	write   func(*capture.Packet)
	claims  []int64
	waiting []held
	size    int
	parked  []held
	dropped uint32 // before packets that were not kept
}

type held struct {
	capture.Packet
	claimed bool
}

// NewKeeper returns a Keeper that calls write with each packet to keep.
func NewKeeper(write func(*capture.Packet)) *Keeper { return &Keeper{write: write} }

// Claim is the analyzer's OnPacket.
func (k *Keeper) Claim(_ int, packet int64) { k.claims = append(k.claims, packet) }

// Add takes a batch after the analyzer has.
func (k *Keeper) Add(batch *capture.Batch) {
	slices.Sort(k.claims)
	claims, now := slices.Compact(k.claims), batch.Idle
	for ; len(claims) > 0 && (len(batch.Packets) == 0 || claims[0] < batch.Packets[0].Number); claims = claims[1:] {
		k.claimEarlier(claims[0])
	}
	k.release(now)
	for i := range batch.Packets {
		packet, kind := &batch.Packets[i], batch.Segments[i].Kind
		claimed := len(claims) > 0 && claims[0] == packet.Number
		if claimed {
			claims = claims[1:]
		}
		switch now = packet.Time; {
		case claimed && len(k.waiting) == 0:
			k.emit(packet)
		case claimed || packet.Dropped > 0 || kind == capture.TCP || kind == capture.UDP || kind == capture.Fragment:
			k.waiting, k.size = append(k.waiting, held{*packet, claimed}), k.size+cost(packet)
			k.waiting[len(k.waiting)-1].Data = bytes.Clone(packet.Data)
		}
	}
	k.release(now)
	k.dropped += uint32(batch.Dropped)
	k.claims = k.claims[:0]
}

// Finish writes what has been claimed, once no more claims can come.
func (k *Keeper) Finish() { k.Add(&capture.Batch{Idle: 1<<63 - 1}) }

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

func (k *Keeper) release(now int64) {
	for ; len(k.waiting) > 0; k.waiting = k.waiting[1:] {
		head := &k.waiting[0]
		if !head.claimed && now-head.Time < int64(patience) && k.size <= maxWaiting {
			return
		}
		if k.size -= cost(&head.Packet); head.claimed {
			k.emit(&head.Packet)
		} else if k.dropped, head.Dropped = k.dropped+head.Dropped, 0; len(head.Data) <= maxParkedLen {
			k.parked = append(k.parked[max(len(k.parked)+1-maxParked, 0):], *head)
		}
		*head = held{}
	}
}

func (k *Keeper) emit(packet *capture.Packet) {
	kept := *packet
	kept.Dropped, k.dropped = kept.Dropped+k.dropped, 0
	k.write(&kept)
}
