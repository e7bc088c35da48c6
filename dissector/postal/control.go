package postal

import (
	"errors"
	"net/netip"

	"playtap/dissector/field"
	"playtap/dissector/internal/layer"
)

const inputDataHeader = 10

// maxInputData bounds INPUT_DATA far above the 60 frames that a player holds.
const maxInputData = 4096

// ErrInvalid means that a stream cannot be read on, because its next byte is no
// type or its next size is impossible.
var ErrInvalid = errors.New("postal: invalid control message")

// Options are the settings of a match. A limit of zero or less is off.
type Options struct {
	Difficulty, Rejuvenate int16
	TimeLimit, KillLimit   int16 // minutes, kills
	CoopLevels, CoopMode   int16
}

// Control is any control message. Its Type says which fields are in use.
type Control struct {
	Type Type

	ID             uint8  // the player concerned; in START_GAME, the host's
	Magic, Version uint32 // LOGIN, LOGIN_ACCEPT
	Reason         uint8  // JOIN_DENY, ABORT_GAME
	Context        int16  // DROPPED

	// JOIN_REQ, JOINED, CHANGE_REQ, CHANGED
	Name        string
	Color, Team uint8
	Bandwidth   Bandwidth
	Address     netip.AddrPort // JOINED: where the player takes peer datagrams

	// CHAT_REQ, CHAT
	Mask uint16 // bit n is player n
	Text string

	// SETUP_GAME, START_GAME
	Level      int16 // -1 means LevelName
	LevelName  string
	Options    Options
	MaxFrameMS int16
	Lag        uint16

	// Frame is the last frame of DROP_ACK and INPUT_MARK, the first of INPUT_REQ
	// and INPUT_DATA, and the halt frame of HALT_REALM and NEXT_REALM.
	Frame     Seq
	LastInput Seq    // DROP_ACK
	Count     int16  // INPUT_REQ, INPUT_DATA
	Inputs    []byte // INPUT_DATA: Count words; after Decode, part of the input

	Ready, NotReady      int16 // PROGRESS_REALM
	Timestamp, LastRTT   int32 // PING
	RandFrame, RandValue int32 // RAND

	decoded
}

// fields lists a message's fields in wire order. Decoding, encoding and the
// layouts all come from this one description.
func (m *Control) fields(c *codec) {
	number(c, &m.Type, field.Spec{Name: "type", Size: 1, Role: field.Quiet})
	switch m.Type {
	case Login:
		m.versionFields(c)
	case LoginAccept:
		m.idField(c)
		m.versionFields(c)
	case JoinReq:
		m.lookFields(c, 0)
		m.bandwidthField(c)
	case JoinDeny:
		number(c, &m.Reason, field.Spec{Name: "reason", Size: 1, Enum: denyReasons})
	case Joined:
		m.idField(c)
		c.address(&m.Address)
		m.lookFields(c, 0)
		m.bandwidthField(c)
	case ChangeReq:
		m.lookFields(c, 0)
	case Changed:
		m.idField(c)
		m.lookFields(c, field.Volatile)
	case Dropped:
		m.idField(c)
		number(c, &m.Context, field.Spec{Name: "context", Size: 2, Kind: field.Int, Enum: contexts})
	case DropAck:
		number(c, &m.LastInput, field.Spec{Name: "last_input", Size: 2})
		number(c, &m.Frame, field.Spec{Name: "last_frame", Size: 2})
	case InputReq:
		m.rangeFields(c)
	case InputData:
		size := int32(inputDataHeader + len(m.Inputs))
		number(c, &size, field.Spec{Name: "size", Size: 4, Kind: field.Int})
		m.rangeFields(c)
		c.rest(&m.Inputs, field.Spec{Name: "inputs", Size: field.Rest, Kind: field.Bytes})
	case InputMark:
		m.idField(c)
		number(c, &m.Frame, field.Spec{Name: "last_frame", Size: 2})
	case ChatReq:
		number(c, &m.Mask, field.Spec{Name: "mask", Size: 2, Kind: field.Hex})
		c.text(&m.Text, "text", MaxChat, field.Personal)
	case Chat:
		// The game never sets it.
		number(c, &m.ID, field.Spec{Name: "sender", Size: 1, Role: field.Volatile | field.Quiet})
		c.text(&m.Text, "text", MaxChat, field.Personal)
	case SetupGame:
		m.levelFields(c)
	case StartGame:
		number(c, &m.ID, field.Spec{Name: "host_id", Size: 1})
		m.levelFields(c)
		signed(c, &m.MaxFrameMS, "max_frame_ms", field.Quiet)
		number(c, &m.Lag, field.Spec{Name: "lag", Size: 2})
	case AbortGame:
		number(c, &m.Reason, field.Spec{Name: "reason", Size: 1, Enum: abortReasons})
	case HaltRealm, NextRealm:
		number(c, &m.Frame, field.Spec{Name: "halt_frame", Size: 2})
	case ProgressRealm:
		signed(c, &m.Ready, "ready", 0)
		signed(c, &m.NotReady, "not_ready", 0)
	case Ping:
		number(c, &m.Timestamp, field.Spec{Name: "timestamp", Size: 4, Kind: field.Int, Role: field.Volatile})
		number(c, &m.LastRTT, field.Spec{Name: "last_rtt", Size: 4, Kind: field.Int})
	case Rand:
		number(c, &m.RandFrame, field.Spec{Name: "frame", Size: 4, Kind: field.Int})
		number(c, &m.RandValue, field.Spec{Name: "value", Size: 4, Kind: field.Int})
	}
}

func (m *Control) idField(c *codec) { number(c, &m.ID, field.Spec{Name: "id", Size: 1}) }

func (m *Control) versionFields(c *codec) {
	number(c, &m.Magic, magicField)
	number(c, &m.Version, field.Spec{Name: "version", Size: 4, Enum: versionNames})
}

var versionNames = map[uint64]string{MacBit | NetVersion: "3 on Mac"}

func (m *Control) lookFields(c *codec, team field.Role) {
	c.text(&m.Name, "name", MaxName, field.Personal)
	number(c, &m.Color, field.Spec{Name: "color", Size: 1, Enum: colorNames})
	number(c, &m.Team, field.Spec{Name: "team", Size: 1, Role: team | field.Quiet})
}

func (m *Control) bandwidthField(c *codec) {
	number(c, &m.Bandwidth, field.Spec{Name: "bandwidth", Size: 2, Kind: field.Int, Role: field.Quiet, Enum: bandwidthNames})
}

func (m *Control) rangeFields(c *codec) {
	m.idField(c)
	number(c, &m.Frame, field.Spec{Name: "first_frame", Size: 2})
	signed(c, &m.Count, "count", 0)
}

func (m *Control) levelFields(c *codec) {
	signed(c, &m.Level, "level", 0)
	c.text(&m.LevelName, "level_name", MaxName, 0)
	signed(c, &m.Options.Difficulty, "difficulty", field.Quiet)
	signed(c, &m.Options.Rejuvenate, "rejuvenate", field.Quiet)
	signed(c, &m.Options.TimeLimit, "time_limit", field.Quiet)
	signed(c, &m.Options.KillLimit, "kill_limit", field.Quiet)
	signed(c, &m.Options.CoopLevels, "coop_levels", field.Quiet)
	signed(c, &m.Options.CoopMode, "coop_mode", field.Quiet)
}

// ControlSize returns the size of the message that data starts with, which may
// be more than len(data). Its errors are ErrShort and ErrInvalid.
func ControlSize(data []byte) (int, error) {
	switch {
	case len(data) == 0:
		return 0, ErrShort
	case !Type(data[0]).Valid():
		return 0, ErrInvalid
	case Type(data[0]) != InputData:
		return controlSizes[data[0]], nil
	case len(data) < 5:
		return 0, ErrShort
	}
	size := be.Uint32(data[1:])
	if size < inputDataHeader || size > maxInputData {
		return 0, ErrInvalid
	}
	return int(size), nil
}

// Decode reads the first message of data and returns its size.
func (m *Control) Decode(data []byte) (int, error) {
	size, err := ControlSize(data)
	if err != nil {
		return 0, err
	}
	if size > len(data) {
		return 0, ErrShort
	}
	c := codec{mode: decoding, data: data[:size], lastText: m.LevelName}
	*m = Control{decoded: layer.Split(data, size)}
	m.fields(&c)
	return size, nil
}

// Append encodes the message. Text is cut to fit its field, and characters
// outside Latin-1 become '?'.
func (m *Control) Append(out []byte) []byte {
	c := codec{mode: encoding, data: out}
	m.fields(&c)
	return c.data
}
