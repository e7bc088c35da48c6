package opencity

// Command is what a frame asks or answers.
type Command uint8

// The commands. The first seven have the legacy format's opcodes as values.
const (
	CNT     Command = iota // connect
	DNT                    // disconnect
	ACK                    // yes
	NCK                    // no; also spelled NACK
	PIN                    // keepalive probe
	PON                    // its answer
	MSG                    // chat
	NFO                    // describe yourself
	MAP                    // send me the map
	DAT                    // a piece of the map
	Unknown                // any other well-formed command
)

var commandNames = [...]string{"CNT", "DNT", "ACK", "NCK", "PIN", "PON", "MSG", "NFO", "MAP", "DAT", "UNKNOWN"}

func (c Command) String() string { return commandNames[min(c, Unknown)] }

func commandOf(word []byte) Command {
	if string(word) == "NACK" {
		return NCK
	}
	for command := DAT; command < Unknown; command-- { // DAT is the most common
		if string(word) == commandNames[command] {
			return command
		}
	}
	return Unknown
}
