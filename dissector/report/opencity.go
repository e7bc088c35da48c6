package report

// OpenCity is the part of a session that only OpenCity's two protocols have.
type OpenCity struct {
	Transport string     `json:"transport"` // "tcp" or "udp"
	Client    string     `json:"client"`
	Version   string     `json:"version,omitempty"`
	ByteOrder string     `json:"byte_order,omitempty"` // "big" or "little"
	Framing   string     `json:"framing,omitempty"`    // "compact" or "padded"
	Requests  Requests   `json:"requests"`
	Transfers []Transfer `json:"transfers"`
	Keepalive Keepalive  `json:"keepalive"`
	// Line and MissedPONs need merged captures of both ends.
	Line       *Line       `json:"line,omitempty"`
	MissedPONs []MissedPON `json:"missed_pons,omitempty"`
}

// AsOpenCity is the session's OpenCity part. For another game's session it is empty.
func (s *Session) AsOpenCity() OpenCity {
	if s.OpenCity == nil {
		return OpenCity{}
	}
	return *s.OpenCity
}

// Requests sums up CNT, NFO, MAP and DNT and their replies.
type Requests struct {
	Sent       int      `json:"sent"`
	Answered   int      `json:"answered"`
	MaxReplyMS *float64 `json:"max_reply_ms,omitempty"`
}

// TransferStatus says what became of a map.
type TransferStatus string

// The statuses.
const (
	Complete TransferStatus = "complete" // exactly the declared bytes
	Short    TransferStatus = "short"
	Overrun  TransferStatus = "overrun"
	Holed    TransferStatus = "holed"   // the capture lacks bytes inside it
	Refused  TransferStatus = "refused" // MAP was answered by NCK
	Unsized  TransferStatus = "unsized" // no answer with a size was captured
)

// Transfer is one MAP request and the DATs that followed.
type Transfer struct {
	Packet         int64          `json:"packet"` // of the MAP
	LastPacket     int64          `json:"last_packet"`
	Time           *Seconds       `json:"time"`
	Status         TransferStatus `json:"status"`
	Declared       *int64         `json:"declared,omitempty"`
	Received       int64          `json:"received"`
	SHA256         string         `json:"sha256,omitempty"` // only when complete
	Duration       *Seconds       `json:"duration,omitempty"`
	BytesPerSecond *float64       `json:"bytes_per_second,omitempty"`
	Confirmed      bool           `json:"confirmed"`            // a closing ACK came
	Upload         bool           `json:"upload,omitempty"`     // the server asked the client
	Unfinished     bool           `json:"unfinished,omitempty"` // the capture ends inside it
	// Delivery needs merged captures of both ends.
	Delivery *Delivery `json:"delivery,omitempty"`
}
