package postal

import "playtap/dissector/field"

// Input is one player's controls for one frame.
type Input uint64

// The buttons. Those from MoveUp on exist only in 64-bit builds.
const (
	Revive         Input = 1 << 10
	Suicide        Input = 1 << 11
	Right          Input = 1 << 12
	Left           Input = 1 << 13
	Backward       Input = 1 << 14
	Forward        Input = 1 << 15
	Strafe         Input = 1 << 16
	Fire           Input = 1 << 17
	Run            Input = 1 << 18
	Duck           Input = 1 << 19
	NextWeapon     Input = 1 << 25
	PreviousWeapon Input = 1 << 26
	AbsoluteTurn   Input = 1 << 27
	Execute        Input = 1 << 30
	MoveUp         Input = 1 << 32
	MoveDown       Input = 1 << 33
	MoveLeft       Input = 1 << 34
	MoveRight      Input = 1 << 35
	FireUp         Input = 1 << 36
	FireDown       Input = 1 << 37
	FireLeft       Input = 1 << 38
	FireRight      Input = 1 << 39
	StrafeLeft     Input = 1 << 40
	StrafeRight    Input = 1 << 41
)

const (
	// Idle is no turn and no button.
	Idle Input = 360
	// Missing marks an absent input inside the game, and must never be sent.
	Missing Input = 0xffffffff

	turnMask      = 1<<10 - 1
	selectorShift = 20
	unusedBits    = ^Input(1<<42-1) | 1<<28 | 1<<29 | 1<<31
	firstCheat    = 12
)

// Turn is the turn in degrees.
func (in Input) Turn() int {
	if in&turnMask == 0 {
		return 0
	}
	return int(in&turnMask) - int(Idle)
}

// Selector is 0 for none, 1 to 11 for a weapon slot, and 12 to 31 for a cheat.
func (in Input) Selector() int { return int(in >> selectorShift & 31) }

// Cheat reports whether the input holds a cheat, which only a modified client
// can send.
func (in Input) Cheat() bool { return in.Selector() >= firstCheat && in != Missing }

// CheatName says what a cheat selector does.
func CheatName(selector int) string { return cheatNames[uint64(selector)] }

// Plausible reports whether the game could have produced the input.
func (in Input) Plausible() bool { return in&unusedBits == 0 && in&turnMask <= 2*Idle }

// Width is the size of an input word in bits. It is never announced. Any value
// but Narrow, zero included, acts as Wide.
type Width uint8

// The widths of the 1990s builds and of the published source.
const (
	Narrow Width = 32
	Wide   Width = 64
)

// EntrySize is the size of an input word and its frame time.
func (w Width) EntrySize() int {
	if w == Narrow {
		return 4 + 1
	}
	return 8 + 1
}

// Read reads an input word.
func (w Width) Read(data []byte) Input {
	if w == Narrow {
		return Input(be.Uint32(data))
	}
	return Input(be.Uint64(data))
}

// Append encodes an input word.
func (w Width) Append(out []byte, in Input) []byte {
	if w == Narrow {
		return be.AppendUint32(out, uint32(in))
	}
	return be.AppendUint64(out, uint64(in))
}

var cheatNames = map[uint64]string{
	12: "health", 13: "armour", 14: "backpack", 15: "everything", 16: "revive", 17: "secret launcher",
	18: "double barrel", 19: "miniature player", 20: "shell weapons", 21: "explosives", 22: "fire weapons",
	23: "shotgun", 24: "spray cannon", 25: "thrown weapons", 26: "missiles", 27: "napalm",
	28: "flamethrower", 29: "mines", 30: "sales demo", 31: "invincibility",
}

var buttonNames = [...]string{
	10: "revive", "suicide", "right", "left", "backward", "forward", "strafe", "fire", "run", "duck",
	25: "next_weapon", "previous_weapon", "absolute_turn",
	30: "execute",
	32: "move_up", "move_down", "move_left", "move_right", "fire_up", "fire_down", "fire_left", "fire_right",
	"strafe_left", "strafe_right",
}

func inputField(width Width) field.Spec {
	spec := field.Spec{Name: "input", Size: int(width) / 8, Kind: field.Hex, Bits: []field.Bits{
		{Spec: field.Spec{Name: "input.turn"}, Width: 10},
		{Spec: field.Spec{Name: "input.selector", Enum: cheatNames}, Shift: selectorShift, Width: 5},
	}}
	for bit, name := range buttonNames {
		if name != "" && bit < int(width) {
			spec.Bits = append(spec.Bits, field.Bits{Spec: field.Spec{Name: "input." + name}, Shift: uint8(bit), Width: 1})
		}
	}
	return spec
}
