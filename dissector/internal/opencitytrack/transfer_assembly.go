package opencitytrack

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"

	"playtap/dissector/report"
)

const (
	// maxKept bounds the bytes kept of one map, and of all maps under way together.
	// Counts and hashes have no limit.
	maxKept = 256 << 20
	// keptChunk is where a buffer stops growing, since each growth leaves a copy behind.
	keptChunk = 64 << 10
)

var errMapsUnderWay = fmt.Errorf("the maps under way at one time take more than the limit of %d MiB", maxKept>>20)

// Maps hands the bytes of one analysis's maps to whoever wants them.
type Maps struct {
	OnMap     func(session int, transfer report.Transfer, data []byte)
	OnRefused func(session int, reason error)
	// The bytes held. Merged captures also keep each map as it was sent.
	received, sent int64
}

// assembly is a map as one side has it.
type assembly struct {
	size    int64
	pieces  int
	hash    hash.Hash
	held    *int64 // by all maps under way; nil if this one is not kept
	kept    [][]byte
	refused bool
}

func (m *Maps) newAssemblies() (received, sent assembly) {
	received.hash, sent.hash = sha256.New(), sha256.New()
	if m != nil {
		received.held, sent.held = &m.received, &m.sent
	}
	return received, sent
}

func (a *assembly) add(data []byte) {
	a.pieces++
	a.size += int64(len(data))
	a.hash.Write(data)
	switch {
	case a.held == nil || a.size > maxKept:
	case *a.held+int64(len(data)) > maxKept:
		// Giving up all of this map lets the others arrive whole.
		a.release()
		a.refused = true
	default:
		a.keep(data)
	}
}

func (a *assembly) keep(data []byte) {
	*a.held += int64(len(data))
	if len(a.kept) == 0 {
		a.kept = append(a.kept, nil)
	} else if len(a.kept[len(a.kept)-1])+len(data) > keptChunk {
		a.kept = append(a.kept, make([]byte, 0, keptChunk))
	}
	last := &a.kept[len(a.kept)-1]
	*last = append(*last, data...)
}

func (a *assembly) bytes() []byte { return slices.Concat(a.kept...) }

// release stops keeping the map, and gives its room to others.
func (a *assembly) release() {
	for _, chunk := range a.kept {
		*a.held -= int64(len(chunk))
	}
	a.held, a.kept = nil, nil
}
