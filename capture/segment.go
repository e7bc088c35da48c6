package capture

import (
	"net/netip"
)

// Endpoint is an address and a port, compact and cheap to compare.
type Endpoint struct {
	IP   [16]byte // IPv4 in its IPv6-mapped form
	Port uint16
}

// EndpointOf converts from the standard library's form.
func EndpointOf(a netip.AddrPort) Endpoint { return Endpoint{a.Addr().As16(), a.Port()} }

// AddrPort converts to the standard library's form.
func (e Endpoint) AddrPort() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom16(e.IP).Unmap(), e.Port)
}

func (e Endpoint) String() string { return e.AddrPort().String() }

// Flow is one direction between two endpoints.
type Flow struct{ Src, Dst Endpoint }

// Reverse is the other direction.
func (f Flow) Reverse() Flow { return Flow{f.Dst, f.Src} }

// Kind says what a packet turned out to be.
type Kind uint8

// Only UDP and TCP carry a Flow and a payload.
const (
	NotIP           Kind = iota // ARP, 802.11 management and the like
	UDP                         // a whole datagram, reassembled if need be
	TCP                         // one segment
	ICMP                        // what it quotes is not traffic; see Segment.Quote
	OtherIP                     // any other IP protocol
	Fragment                    // a fragment that did not complete a datagram
	Copy                        // a datagram that the capture already held
	Encrypted                   // protected 802.11 data
	Unwanted                    // outside a live capture's Narrowing
	Unreadable                  // headers that are cut off or make no sense
	UnsupportedLink             // see Packet.Link
	kinds
)

// Kinds is the number of Kind values, for tables indexed by them.
const Kinds = int(kinds)

func (k Kind) String() string {
	return [...]string{"non-IP", "UDP", "TCP", "ICMP", "other IP", "IP fragment", "interface copy",
		"encrypted 802.11", "filtered out", "unreadable", "unsupported link"}[k]
}

// TCPFlags are the flags of a segment, as on the wire.
type TCPFlags uint8

// The flags that matter to reassembly.
const (
	FIN TCPFlags = 1 << 0
	SYN TCPFlags = 1 << 1
	RST TCPFlags = 1 << 2
	PSH TCPFlags = 1 << 3
	ACK TCPFlags = 1 << 4
)

// Segment is the transport-layer view of a packet.
type Segment struct {
	Payload []byte // the captured part
	// Fragments is set when the payload was put together from IP fragments.
	Fragments *Fragments
	// Next is the following packet of an aggregated 802.11 frame, or nil.
	Next     *Segment
	Flow     Flow
	Offset   int32 // of Payload in the packet's Data, unless Fragments is set
	Missing  int32 // payload bytes that the snap length cut off
	Seq, Ack uint32
	ID       uint16 // IPv4's identification, or 0
	// Protocol is the EtherType of NotIP, if it has one, and the IP protocol of OtherIP.
	Protocol uint16
	Flags    TCPFlags
	Kind     Kind
	// Evicted says that the fragment table was full and forgot a datagram.
	Evicted bool
	// Opens marks the Fragment that starts a UDP datagram. Flow is the datagram's, or
	// zero if it may be a tunnel's.
	Opens bool
	// Quote is valid only for ICMP. If it has a Bounce, Flow and Seq are the quoted packet's.
	Quote Quote
	// Renamed says that the capture has both sides of a NAT, and that Flow is the other
	// side's, where it was seen first.
	Renamed bool
	// Fold is set if the capture already held this packet, Behind packets earlier.
	Fold   Fold
	Behind int32
}

// Bounced reports whether the segment is an ICMP error about the packet that Flow describes.
func (s *Segment) Bounced() bool { return s.Kind == ICMP && s.Quote.Bounce != NoBounce }

// Fragments lists the earlier packets that held parts of a datagram.
type Fragments struct {
	Packets []int64
	// Opened has the Flow of each of them that was marked [Segment.Opens].
	Opened []Flow
}
