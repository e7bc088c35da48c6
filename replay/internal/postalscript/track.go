package postalscript

import (
	"playtap/dissector/postal"
	"playtap/replay/internal/script"
)

// maxFrameJump keeps a stray frame number from sizing the table of inputs.
const maxFrameJump = 1 << 10

// track is one player's recorded inputs.
type track struct {
	entries []recordedEntry
	width   postal.Width
	// feed is the receiver whose copies are injected: the host if they are captured.
	feed     int
	lastFed  int64 // the last frame that the recorded host got before a drop
	mark     int64 // the last frame that counts
	injected int64 // the first frame that the recording has not delivered yet
	lastID   postal.Seq
	// The inputs from heldFrom up to heldEnd wait for the host's player to come near.
	heldFrom, heldEnd int64
}

type recordedEntry struct {
	postal.Entry
	packet int64 // 0 if the capture does not hold it
}

func (t *track) has(frame int64) bool {
	return frame >= 0 && frame < int64(len(t.entries)) && t.entries[frame].packet != 0
}

// decode returns nil for a malformed datagram, which a player would discard.
func (t *track) decode(e *script.Event) *postal.Peer {
	datagram := new(postal.Peer)
	if datagram.Decode(e.Data, t.width) != nil {
		return nil
	}
	return datagram
}

// add keeps the first copy of each input.
func (t *track) add(e *script.Event) {
	datagram := t.decode(e)
	if datagram == nil {
		return
	}
	for i, entry := range datagram.Entries {
		frame := e.Frame + int64(i)
		size := int64(len(t.entries))
		if frame >= 0 && frame < size+maxFrameJump && !t.has(frame) {
			t.entries = append(t.entries, make([]recordedEntry, max(frame+1-size, 0))...)
			t.entries[frame] = recordedEntry{entry, e.At.Packet}
		}
	}
}
