package postal

import "playtap/dissector/field"

// Type is the first byte of a control message.
type Type uint8

// The control messages. Any other value is invalid on the wire.
const (
	Login Type = iota + 3
	LoginAccept
	LoginDeny
	Logout
	JoinReq
	JoinAccept
	JoinDeny
	Joined
	ChangeReq
	Changed
	DropReq
	Dropped
	DropAck
	InputReq
	InputData
	InputMark
	ChatReq
	Chat
	SetupGame
	StartGame
	AbortGame
	ReadyRealm
	BadRealm
	StartRealm
	HaltRealm
	NextRealm
	ProgressRealm
	Proceed
	Ping
	Rand
)

var typeNames = [...]string{
	Login: "LOGIN", "LOGIN_ACCEPT", "LOGIN_DENY", "LOGOUT", "JOIN_REQ", "JOIN_ACCEPT", "JOIN_DENY", "JOINED",
	"CHANGE_REQ", "CHANGED", "DROP_REQ", "DROPPED", "DROP_ACK", "INPUT_REQ", "INPUT_DATA", "INPUT_MARK",
	"CHAT_REQ", "CHAT", "SETUP_GAME", "START_GAME", "ABORT_GAME", "READY_REALM", "BAD_REALM", "START_REALM",
	"HALT_REALM", "NEXT_REALM", "PROGRESS_REALM", "PROCEED", "PING", "RAND",
}

// Valid reports whether the type may appear on the wire.
func (t Type) Valid() bool { return t >= Login && t <= Rand }

func (t Type) String() string { return t.Layout().Name }

// Layout describes the fields of messages of this type.
func (t Type) Layout() *field.Layout {
	if !t.Valid() {
		return &invalidLayout
	}
	return &controlLayouts[t]
}

// SentBy reports whether a server, or else a client, may send this type.
func (t Type) SentBy(server bool) bool {
	switch t {
	case Ping, InputData, Rand:
		return true
	case Login, Logout, JoinReq, ChangeReq, DropReq, DropAck, ChatReq, ReadyRealm, BadRealm:
		return !server
	}
	return server && t.Valid()
}

// Reasons in JOIN_DENY.
const (
	DenyFull      = 0
	DenyBandwidth = 1
	DenyStarted   = 2
)

// Reasons in ABORT_GAME.
const (
	AbortByHost = 0
	AbortError  = 1
)

// Contexts in DROPPED.
const (
	ContextLobby = -1
	ContextGame  = 1
)

var (
	denyReasons  = map[uint64]string{DenyFull: "the game is full", DenyBandwidth: "too little bandwidth", DenyStarted: "the game has started"}
	abortReasons = map[uint64]string{AbortByHost: "host's choice", AbortError: "error"}
	contexts     = map[uint64]string{1<<64 - 1: "lobby", ContextGame: "in game"}
	colorNames   = map[uint64]string{0: "black", 1: "green", 2: "blue", 3: "gray", 4: "brown", 5: "red", 6: "tan", 7: "purple"}

	bandwidthNames = map[uint64]string{0: "14.4k modem", 1: "28.8k modem", 2: "33.6k modem", 3: "57.6k modem",
		4: "one-channel ISDN", 5: "two-channel ISDN", 6: "10 Mb LAN", 7: "100 Mb LAN"}
	bandwidthRates = [...]int{1400, 2400, 2400, 2400, 5600, 11200, 800000, 1000000}
)

// DenyReason explains the reason in a JOIN_DENY, or is "".
func DenyReason(reason uint8) string { return denyReasons[uint64(reason)] }

// ColorName names a player's colour, or is "".
func ColorName(color uint8) string { return colorNames[uint64(color)] }

// Bandwidth is the class of connection that a player declares.
type Bandwidth int16

// Name names the class, or is "".
func (b Bandwidth) Name() string { return bandwidthNames[uint64(b)] }

// BytesPerSecond is what the game budgets for the class, or 0 if it is unknown.
func (b Bandwidth) BytesPerSecond() int {
	if b < 0 || int(b) >= len(bandwidthRates) {
		return 0
	}
	return bandwidthRates[b]
}
