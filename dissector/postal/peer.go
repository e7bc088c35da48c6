package postal

import (
	"errors"

	"playtap/dissector/field"
	"playtap/dissector/internal/layer"
)

// Sizes of a peer datagram.
const (
	PeerHeaderSize = 9
	// MaxEntries is the most that the game accepts in one datagram, and the
	// number of frames ahead for which it stores inputs.
	MaxEntries = 60
	// HeaderAllowance is what the game budgets for the headers of a datagram.
	HeaderAllowance = 36
)

// MaxDatagram is the game's design limit on a datagram's size.
func (w Width) MaxDatagram() int {
	if w == Narrow {
		return 500
	}
	return 556
}

var (
	errPeerHeader = errors.New("postal: sender or kind is out of range")
	errPeerLength = errors.New("postal: length is no whole number of entries")
)

// PeerHeader is the fixed part of a peer datagram.
type PeerHeader struct {
	ID      Seq // one counter per sender, over all its destinations
	Wanted  Seq // in a request, the frame that the sender is stuck on
	First   Seq // the frame of the first entry
	Sender  uint8
	Request bool
}

// Decode reads the header.
func (h *PeerHeader) Decode(data []byte) error {
	if len(data) < PeerHeaderSize {
		return ErrShort
	}
	if data[0] >= MaxPlayers || be.Uint16(data[3:]) > 1 {
		return errPeerHeader
	}
	h.Sender, h.Request = data[0], data[4] == 1
	h.ID, h.Wanted, h.First = Seq(be.Uint16(data[1:])), Seq(be.Uint16(data[5:])), Seq(be.Uint16(data[7:]))
	return nil
}

// Entry is one frame of one player.
type Entry struct {
	Input   Input
	FrameMS uint8 // the time between the sender's last two frames
}

// Peer is a datagram from one player to another.
type Peer struct {
	PeerHeader
	Width   Width
	Entries []Entry // for consecutive frames

	decoded
}

// Decode reads a datagram, reusing p.Entries.
func (p *Peer) Decode(data []byte, width Width) error {
	if err := p.PeerHeader.Decode(data); err != nil {
		return err
	}
	if !width.Fits(len(data)) {
		return errPeerLength
	}
	p.Width, p.Entries, p.decoded = width, p.Entries[:0], layer.Split(data, len(data))
	for size, rest := width.EntrySize(), data[PeerHeaderSize:]; len(rest) > 0; rest = rest[size:] {
		p.Entries = append(p.Entries, Entry{width.Read(rest), rest[size-1]})
	}
	return nil
}

// Append encodes the datagram. A zero Width means Wide.
func (p *Peer) Append(out []byte) []byte {
	out = be.AppendUint16(append(out, p.Sender), uint16(p.ID))
	out = be.AppendUint16(out, uint16(p.kind()))
	out = be.AppendUint16(be.AppendUint16(out, uint16(p.Wanted)), uint16(p.First))
	for _, entry := range p.Entries {
		out = append(p.Width.Append(out, entry.Input), entry.FrameMS)
	}
	return out
}

func (h *PeerHeader) kind() int {
	if h.Request {
		return 1
	}
	return 0
}

// Fits reports whether a datagram of that size holds whole entries.
func (w Width) Fits(size int) bool {
	if size < PeerHeaderSize {
		return false
	}
	if w == Narrow {
		return (size-PeerHeaderSize)%5 == 0
	}
	return (size-PeerHeaderSize)%9 == 0
}

// Plausible reports whether a datagram's entries all make sense at this width.
func (w Width) Plausible(data []byte) bool {
	if !w.Fits(len(data)) {
		return false
	}
	for rest := data[PeerHeaderSize:]; len(rest) > 0; rest = rest[w.EntrySize():] {
		if !w.Read(rest).Plausible() {
			return false
		}
	}
	return true
}

// GuessWidth judges by one datagram's length and, where that fits both widths,
// by its content. Judge a sender by many.
func GuessWidth(data []byte) Width {
	if Narrow.Fits(len(data)) && (!Wide.Fits(len(data)) || !Wide.Plausible(data) && Narrow.Plausible(data)) {
		return Narrow
	}
	return Wide
}

// peerLayouts is indexed by kind, then wide and narrow.
var peerLayouts = func() (layouts [2][2]field.Layout) {
	for kind, name := range []string{"PEER_INPUT", "PEER_REQUEST"} {
		fields := []field.Spec{
			{Name: "sender", Size: 1, Role: field.Quiet},
			{Name: "datagram_id", Size: 2, Role: field.Volatile},
			{Name: "kind", Size: 2, Role: field.Quiet, Enum: map[uint64]string{0: "input", 1: "request"}},
			{Name: "wanted_frame", Size: 2},
			{Name: "first_frame", Size: 2},
		}
		if kind == 0 {
			fields[3].Role = field.Quiet
		}
		for i, width := range []Width{Wide, Narrow} {
			entry := []field.Spec{inputField(width), {Name: "frame_ms", Size: 1, Role: field.Volatile}}
			layouts[kind][i] = field.Layout{Prefix: prefix, Name: name, Fields: fields, Entry: entry}
		}
	}
	return layouts
}()

// Layout describes the fields of a datagram with this header.
func (h *PeerHeader) Layout(width Width) *field.Layout {
	if width == Narrow {
		return &peerLayouts[h.kind()][1]
	}
	return &peerLayouts[h.kind()][0]
}
