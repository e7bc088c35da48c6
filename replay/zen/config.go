// Package zen is an OpenCity server and client, for the documented protocol and
// for the legacy one that the shipped game speaks. ZeN is the game's name for its
// server.
//
// [Listen] runs a server and [Dial] joins one. A [Node] does both, for a program
// that keeps several servers at hand. [Server] is the bare state machine, which
// also runs on a virtual network.
package zen

import (
	"cmp"
	"log/slog"
	"net/netip"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

// Defaults and limits that the protocol leaves to us.
const (
	DefaultCapacity = 64
	// DefaultRate is slow enough that a receiver with a stock 208 kB socket buffer
	// can pause for 40 ms and lose nothing.
	DefaultRate = 2 << 20
	// MaxMap is the largest map that a server offers or a client takes.
	MaxMap = 256 << 20
)

// Mode says who may change the city.
type Mode uint8

// A one-man-show admits only visitors.
const (
	Cooperation Mode = iota
	OneManShow
)

func (m Mode) String() string {
	if m == OneManShow {
		return "one-man-show"
	}
	return "cooperation"
}

// Config describes a server. The zero value listens on a free loopback port.
type Config struct {
	// Listen is for UDP and TCP alike. A zero address is loopback, and port 0 picks
	// one that is free for both.
	Listen netip.AddrPort
	// Legacy behaves as the shipped server does: TCP only, a greeting and no more.
	Legacy bool
	// Capacity counts joined clients. 0 means DefaultCapacity, or 1 if Legacy.
	Capacity   int
	Mode       Mode
	MinVersion opencity.Version
	// Map is not copied, and must not change. If it is nil, MAP is refused.
	Map []byte
	// Rate is the bytes of map per second for each UDP client. 0 means DefaultRate.
	Rate int
	// Description answers NFO, up to 512 bytes. "" means a generated one.
	Description string
	// SilentTimeout, if set, closes a TCP connection that has sent nothing for this long,
	// ahead of the 10 s that it has to join. The shipped game hangs until then.
	SilentTimeout time.Duration
	// Faults names the rules to break on purpose, from [Faults].
	Faults []string
	// Recording, if set, makes the server answer as the recorded one did, in its format and on
	// its transport. The other settings apply to what the recording does not show.
	Recording *Recording
	// Impairment, if set, is applied by Listen.
	Impairment *machine.Impairment
	// Log gets the server's events. nil discards them.
	Log *slog.Logger

	// Admit, if set, has the last word on a client that the other settings accept.
	// An error refuses it, with the error's text as the reason.
	Admit func(Peer) error
	// OnMessage, if set, hears each MSG that keeps the rules, whoever it is for.
	// It may use the Server, but not the Host that runs it.
	OnMessage func(server *Server, from Peer, message Message)
	// OnFrame, if set, hears every frame of any command, joined client or not, before
	// the server acts on it. The frame's Data is valid only during the call. It may use
	// the Server, but not the Host.
	OnFrame func(server *Server, from Peer, frame opencity.Frame)
}

// Peer is what a server knows of a client.
type Peer struct {
	Address     netip.AddrPort
	TCP         bool
	Dialect     opencity.Dialect
	Version     opencity.Version // 0 for a legacy client
	Cooperating bool             // otherwise a visitor
	Description string           // its latest answer to Server.Query
	Ping        time.Duration    // its latest round trip for PIN or NFO; 0 before the first
}

// Message is a line of chat. The sender wrote all of it, so trust none of it.
type Message struct {
	From netip.AddrPort
	To   netip.AddrPort // the zero value in a broadcast
	Text string
}

func messageOf(frame *opencity.Frame) Message {
	message := Message{From: frame.Source, Text: string(frame.Data)}
	if !frame.Broadcast() {
		message.To = frame.Destination
	}
	return message
}

var discard = slog.New(slog.DiscardHandler)

func (c Config) withDefaults() Config {
	if !c.Listen.Addr().IsValid() {
		c.Listen = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), c.Listen.Port())
	}
	if c.Recording != nil {
		c.Legacy, c.SilentTimeout = c.Recording.legacy, 0
	}
	if c.Legacy {
		c.Capacity = cmp.Or(c.Capacity, 1)
	}
	c.Capacity, c.Rate, c.Log = cmp.Or(c.Capacity, DefaultCapacity), cmp.Or(c.Rate, DefaultRate), cmp.Or(c.Log, discard)
	return c
}
