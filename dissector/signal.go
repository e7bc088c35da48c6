package dissector

import (
	"playtap/dissector/field"
	"playtap/dissector/internal/engine"
)

// SignalLayouts name what [Options.OnSignal] gets: SYN, FIN, RST, UNREACHABLE for an
// ICMP error, whose Flow is that of the packet it quotes, and PACKET for any other.
func SignalLayouts() []*field.Layout { return engine.SignalLayouts() }

// Signal reports whether m is no game's message, but came through [Options.OnSignal].
func (m *Message) Signal() bool { return m.Layout.Prefix == engine.SignalPrefix }
