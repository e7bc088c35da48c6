package capture

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// AnyInterface names all interfaces at once, where the system can do that.
	AnyInterface = "any"

	snapLength = 262144
	// handover is the longest that the system holds a packet back to batch it.
	handover = 25 * time.Millisecond
	// certainty is how long after a moment all its packets have been handed over.
	certainty = 4 * handover
)

// ErrInterfaceGone ends a live capture whose interface has been removed.
var ErrInterfaceGone = errors.New("the interface has gone away")

// Interface is a place to capture.
type Interface struct {
	Name        string
	Description string
	Addresses   []netip.Prefix
}

// LiveOptions say what to capture.
type LiveOptions struct {
	Interface string
	Narrowing
	// Filter is a tcpdump expression. Only builds with libpcap or Npcap take one.
	Filter      string
	Promiscuous bool
}

// tapper is one system's way to capture.
type tapper interface {
	// read appends what is there to b, waiting no longer than twice the handover.
	read(b *Batch) error
	// dropped is what was lost since it was last asked. It follows each read.
	dropped() loss
	close()
}

// Live is a [Source] of the packets that pass an interface. Its batches have Idle
// set while the wire is silent, so that deadlines pass.
type Live struct {
	tap       tapper
	narrowing Narrowing
	packets   int64
	stopAt    atomic.Int64
	ended     error
	losses    []loss
	drift     drift
}

// loss is packets that the system dropped. That happens while its buffer is full,
// so they lie after everything in there: just before the first packet whose time
// has reached before.
type loss struct{ before, count int64 }

// OpenLive starts capturing. Its errors say how to get the privilege, or list the
// interfaces that exist.
func OpenLive(options LiveOptions) (*Live, error) {
	if len(options.Hosts) > maxNarrowing || len(options.Ports) > maxNarrowing {
		return nil, fmt.Errorf("at most %d hosts and %d port ranges can be given", maxNarrowing, maxNarrowing)
	}
	options.Interface = primaryName(options.Interface)
	tap, err := openTap(options)
	if err != nil {
		return nil, err
	}
	return &Live{tap: tap, narrowing: options.Narrowing, drift: drift{possible: clockMayDrift}}, nil
}

// Stop makes the source end once the packets up to now have been read. It may be
// called from any goroutine.
func (l *Live) Stop() { l.stopAt.CompareAndSwap(0, time.Now().UnixNano()) }

// Close releases the interface. No ReadBatch may be running.
func (l *Live) Close() { l.tap.close() }

// ReadBatch implements [Source].
func (l *Live) ReadBatch(b *Batch) error {
	if b.reset(); l.ended != nil {
		return l.ended
	}
	// The process may be stopped at any point, so an empty read vouches only for
	// the time before it began.
	began := time.Now().UnixNano()
	l.ended = l.tap.read(b)
	l.drift.measure(b.Packets, time.Now().UnixNano())
	if lost := l.tap.dropped(); lost.count > 0 {
		lost.before -= l.drift.behind
		l.losses = append(l.losses, lost)
	}
	silent, silentUntil := len(b.Packets) == 0, began-int64(certainty)
	if stopAt := l.stopAt.Load(); stopAt != 0 {
		if late := slices.IndexFunc(b.Packets, func(p Packet) bool { return p.Time > stopAt+l.drift.ahead }); late >= 0 {
			b.Packets, l.ended = b.Packets[:late], io.EOF
		} else if silent && silentUntil >= stopAt {
			silentUntil, l.ended = stopAt, io.EOF
		}
	}
	if silent {
		b.Idle = max(silentUntil-l.drift.behind, l.drift.last)
	}
	for i := range b.Packets {
		p := &b.Packets[i]
		l.packets++
		for p.Number = l.packets; len(l.losses) > 0 && p.Time >= l.losses[0].before; l.losses = l.losses[1:] {
			p.Dropped = uint32(min(int64(p.Dropped)+l.losses[0].count, math.MaxUint32))
		}
	}
	if b.Idle != 0 || l.ended != nil {
		for ; len(l.losses) > 0; l.losses = l.losses[1:] {
			b.Dropped += l.losses[0].count
			b.DroppedLately = true
		}
	}
	return nil
}

// Each is like the function [Each], but reads, decodes and visits on one
// goroutine: the system's buffer does the reading ahead. It also completes the
// narrowing, for packets that the kernel could not judge.
func (l *Live) Each(visit func(*Batch) error) error {
	decoder, batch := new(Decoder), new(Batch)
	for {
		if err := l.ReadBatch(batch); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		decoder.decodeBatch(batch)
		l.narrowing.apply(batch)
		if err := visit(batch); err != nil {
			return err
		}
	}
}
