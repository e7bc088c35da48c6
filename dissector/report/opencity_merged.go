package report

// Line is the way between an OpenCity client and its server.
type Line struct {
	RTTMS    *float64 `json:"rtt_ms,omitempty"` // without the time that either program took
	Unit     LossUnit `json:"unit"`
	ToServer *Loss    `json:"to_server,omitempty"`
	ToClient *Loss    `json:"to_client,omitempty"`
}

// LossUnit is what a Loss counts.
type LossUnit string

// The units.
const (
	LossInDatagrams LossUnit = "datagrams"
	LossInBytes     LossUnit = "bytes" // on TCP, resends included
)

// Loss covers one direction, for as long as both captures ran and missed nothing.
type Loss struct {
	Sent int64 `json:"sent"`
	Lost int64 `json:"lost"`
}

// Lateness says whose fault a missed PON is.
type Lateness string

// The causes.
const (
	LateClient Lateness = "client"
	LateLine   Lateness = "line"
	LateBoth   Lateness = "both"
)

// MissedPON explains a PON that came late or never.
type MissedPON struct {
	Packet int64    `json:"packet"` // of the PIN
	Time   *Seconds `json:"time"`
	Cause  Lateness `json:"cause"`
	Lost   string   `json:"lost,omitempty"` // "PIN" or "PON", if one never arrived
	// ClientMS is from PIN to PON in the client's own capture. LineMS is the rest
	// of the round trip, both ways together.
	ClientMS *float64 `json:"client_ms,omitempty"`
	LineMS   *float64 `json:"line_ms,omitempty"`
}

// Delivery says what became of a map's bytes between its two ends.
type Delivery struct {
	Sent        *int64  `json:"sent,omitempty"`
	Unsent      *int64  `json:"unsent,omitempty"` // declared and not sent
	Lost        *int64  `json:"lost,omitempty"`
	LostPieces  []Piece `json:"lost_pieces,omitempty"`
	InTransit   int64   `json:"in_transit,omitempty"` // when the transfer ended
	Reordered   bool    `json:"reordered,omitempty"`
	RequestLost bool    `json:"request_lost,omitempty"` // the MAP never arrived
}

// Piece is one DAT. Number and Offset count what was sent, the first from 1.
type Piece struct {
	Number int   `json:"number"`
	Packet int64 `json:"packet"`
	Offset int64 `json:"offset"`
	Bytes  int   `json:"bytes"`
}
