// Package opencity decodes and encodes OpenCity's two wire formats: the
// documented 0.0.4 [Frame] in every reading of its document, and the
// [LegacyFrame] that the shipped game sends. Both are gopacket layers.
package opencity

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"playtap/dissector/internal/layer"
)

// Sizes that the protocol sets.
const (
	HeaderSize = 64
	MaxData    = 512
	PaddedSize = HeaderSize + MaxData
	MaxChat    = 128
	// DefaultPort is the game's; the document names none.
	DefaultPort = 0xbeef
)

// Timers that the protocol sets.
const (
	IdleBeforePing    = 15 * time.Second
	ReplyDeadline     = 2 * time.Second // for PON, and for the ACK to a DNT
	BroadcastInterval = time.Second
)

// MaxOversize is the largest data length that is still read as a frame, so that
// a frame which breaks the 512-byte rule can be reported.
const MaxOversize = 16 << 10

const (
	commandSize = 16
	// PrefixSize is how much of a header says whether it is one, and how long
	// its frame is.
	PrefixSize = commandSize + 4 + 4
)

// Errors from decoding.
var (
	ErrShort     = errors.New("opencity: frame is cut short")
	ErrNotHeader = errors.New("opencity: not a frame header")
)

// Dialect is one reading of the document, which leaves both points open.
type Dialect struct {
	LittleEndian bool
	Padded       bool // every frame fills 576 bytes
}

func (d Dialect) order() interface {
	binary.ByteOrder
	binary.AppendByteOrder
} {
	if d.LittleEndian {
		return binary.LittleEndian
	}
	return binary.BigEndian
}

// FrameSize is the size on the wire of a frame with that much data.
func (d Dialect) FrameSize(dataLength int) int {
	if d.Padded {
		return max(PaddedSize, HeaderSize+dataLength)
	}
	return HeaderSize + dataLength
}

// Frame is one message of the documented format.
type Frame struct {
	Command Command
	// Word is the command as spelled, if that is not Command's name: NACK, or
	// an unknown command.
	Word        string
	Source      netip.AddrPort
	Destination netip.AddrPort // 0.0.0.0 in a MSG means everyone
	Data        []byte         // after Decode, part of the input
	Dialect     Dialect

	decoded
}

// Prefix is what the first PrefixSize bytes of a frame say.
type Prefix struct {
	Command      Command
	DataLength   int
	LittleEndian bool

	wordLength int
}

// ParsePrefix reads the start of a frame. It returns ErrShort while data could
// still become a header, and ErrNotHeader once it cannot.
func ParsePrefix(data []byte) (Prefix, error) {
	letters := len(capitals(data))
	if letters == 0 && len(data) > 0 {
		return Prefix{}, ErrNotHeader
	}
	if len(data) < PrefixSize {
		// What follows the letters proves nothing: the document does not say
		// what fills the rest of the command.
		return Prefix{}, ErrShort
	}
	prefix := Prefix{LittleEndian: data[commandSize] != 0, wordLength: letters}
	order := Dialect{LittleEndian: prefix.LittleEndian}.order()
	length := order.Uint32(data[commandSize+4:])
	if order.Uint32(data[commandSize:]) != uint32(letters) || length > MaxOversize {
		return Prefix{}, ErrNotHeader
	}
	prefix.Command, prefix.DataLength = commandOf(data[:letters]), int(length)
	return prefix, nil
}

// Decode reads one whole frame: a datagram, or what a [Splitter] cut from a
// stream. The frame is padded if data goes on to exactly 576 bytes.
func (f *Frame) Decode(data []byte) error {
	prefix, err := ParsePrefix(data)
	if err != nil {
		return err
	}
	end := HeaderSize + prefix.DataLength
	if len(data) < end {
		return ErrShort
	}
	if len(data) > end && len(data) != PaddedSize {
		return fmt.Errorf("opencity: %d bytes hold a frame of %d", len(data), end)
	}
	*f = Frame{
		Command:     prefix.Command,
		Source:      decodeAddress(data[24:]),
		Destination: decodeAddress(data[30:]),
		Data:        data[HeaderSize:end:end],
		Dialect:     Dialect{LittleEndian: prefix.LittleEndian, Padded: len(data) > end},
		decoded:     layer.Split(data, len(data)),
	}
	if word := data[:prefix.wordLength]; f.Command == Unknown || string(word) != f.Command.String() {
		f.Word = string(word)
	}
	return nil
}

// Append encodes the frame. An IPv6 address does not fit, so 127.0.0.1 stands in
// for it, with the true port.
func (f *Frame) Append(out []byte) []byte {
	start, order, word := len(out), f.Dialect.order(), f.Spelling()
	out = append(out, make([]byte, commandSize)...)
	out = order.AppendUint32(out, uint32(copy(out[start:], word)))
	out = order.AppendUint32(out, uint32(len(f.Data)))
	out = appendAddress(appendAddress(out, f.Source), f.Destination)
	out = append(out, make([]byte, start+HeaderSize-len(out))...)
	out = append(out, f.Data...)
	return append(out, make([]byte, start+f.Dialect.FrameSize(len(f.Data))-len(out))...)
}

// Spelling is the command as it stands on the wire.
func (f *Frame) Spelling() string {
	if f.Word != "" {
		return f.Word
	}
	return f.Command.String()
}

// Broadcast reports whether the frame is a MSG to everyone.
func (f *Frame) Broadcast() bool {
	return f.Command == MSG && (!f.Destination.IsValid() || f.Destination.Addr().IsUnspecified())
}

// WireAddress is a as a frame can hold it.
func WireAddress(a netip.AddrPort) netip.AddrPort {
	switch ip := a.Addr().Unmap(); {
	case ip.Is4():
		return netip.AddrPortFrom(ip, a.Port())
	case ip.Is6():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), a.Port())
	}
	return netip.AddrPortFrom(netip.IPv4Unspecified(), a.Port())
}

func decodeAddress(data []byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(data)), binary.BigEndian.Uint16(data[4:]))
}

func appendAddress(out []byte, a netip.AddrPort) []byte {
	ip := WireAddress(a).Addr().As4()
	return binary.BigEndian.AppendUint16(append(out, ip[:]...), a.Port())
}
