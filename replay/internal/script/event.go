package script

import (
	"net/netip"

	"playtap/capture"
	"playtap/dissector/field"
)

// EventKind tells messages from what happens to a connection.
type EventKind uint8

// The kinds.
const (
	MessageEvent EventKind = iota
	OpenEvent
	CloseEvent
)

// Event is a recorded message, or the opening or closing of a connection.
type Event struct {
	Kind            EventKind
	TCP, FromServer bool
	Session         int
	At              capture.Moment
	Client          netip.AddrPort // for a peer datagram, its source
	Layout          *field.Layout
	Data            []byte
	Size            int64 // of what Traits.Load took out of Data
	// Broadcast is set by Traits.Load. The message then belongs to every session that answers it.
	Broadcast bool
	// Request, From, To and Frame are as in dissector.Message.
	Request   int64
	From, To  int
	Frame     int64
	Reply     *Event // the first event that it caused, if that is known
	Overtaker *Event // an event that the server got to first
	place     int    // in the order of the script
}

// Name is the message's, or empty if the event is none.
func (e *Event) Name() string {
	if e.Kind != MessageEvent {
		return ""
	}
	return e.Layout.Name
}

// Peer reports whether the event is a datagram from one player to another.
func (e *Event) Peer() bool { return e.Kind == MessageEvent && e.From >= 0 && e.To >= 0 }
