package engine

import (
	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Game recognises one game's traffic in one analysis, and starts its sessions.
type Game interface {
	// ClaimDatagram is offered a datagram whose flow has no route, and reports
	// whether it took it. To get the rest of the flow, it sets a route.
	ClaimDatagram(*Datagram) bool
	// ClaimSYN is offered each connection as it opens. It returns nil unless the
	// addresses alone show that the connection is the game's.
	ClaimSYN(*Conn, track.Event) Stream
	// ClaimConn is offered the first bytes of one side of a pending connection.
	// With Yes it returns their stream, or nil if no session could be admitted.
	ClaimConn(c *Conn, side int, head Head, event track.Event) (Verdict, Stream)
	// Finish says that no more packets will come.
	Finish(track.Event)
}

// UDPOnly is the part of a Game that claims no connection.
type UDPOnly struct{}

// ClaimSYN implements [Game].
func (UDPOnly) ClaimSYN(*Conn, track.Event) Stream { return nil }

// ClaimConn implements [Game].
func (UDPOnly) ClaimConn(*Conn, int, Head, track.Event) (Verdict, Stream) { return No, nil }

// Datagram is one UDP datagram. It is valid only during a call.
type Datagram struct {
	track.Event
	*capture.Segment
	packet *capture.Packet
}

// Journey is what merged captures show of the datagram, or nil.
func (d *Datagram) Journey() *capture.Journey { return d.packet.Journey }

// Size is the datagram's on the wire, whatever the snap length cut off.
func (d *Datagram) Size() int { return len(d.Payload) + int(d.Missing) }

// Chunk is the payload with its place in the capture.
func (d *Datagram) Chunk() capture.Chunk { return capture.ChunkOf(d.packet, d.Segment, d.Now) }

// Route takes the datagrams of one flow.
type Route interface {
	Datagram(*Datagram)
}

// Seats is a Route that follows each of several merged captures apart.
type Seats interface {
	// Again takes a further capture's sighting of a datagram.
	Again(*Datagram)
}

// Stream takes the bytes of a connection that belongs to a session. The engine
// gives the session each event before it calls Deliver, Close or Supersede.
type Stream interface {
	Session() *track.Session
	ClientSide() int
	// Established says that the server has answered the SYN.
	Established()
	Deliver(side int, chunk *capture.Chunk)
	Close(side int, reset bool, at capture.Moment)
	// SetWaiting says whether bytes are held back behind a hole.
	SetWaiting(bool)
	// Supersede says that a new connection has taken the same ports.
	Supersede()
}

// StreamSeats is a Stream that follows each of several merged captures apart.
type StreamSeats interface {
	// Sight takes each capture's sighting of a segment, before its bytes are delivered.
	Sight(side int, segment *capture.Segment, journey *capture.Journey)
}

// Tracker is the state of one session.
type Tracker interface {
	Common() *track.Session
	// Finish closes what is still open, when no more of its packets will come.
	Finish()
	Report() *report.Session
}
