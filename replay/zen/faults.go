package zen

import (
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
)

// Fault is a way to break one rule on purpose, for [Config.Faults].
type Fault struct {
	Name string
	Rule string // as 'playtap check opencity' names it
	Does string
}

// Faults lists them all, one for each rule.
func Faults() []Fault {
	all := make([]Fault, len(faults))
	for i, f := range faults {
		all[i] = f.Fault
	}
	return all
}

const (
	commandLengthAt = 16
	reservedAt      = 36
	// fewPlaces is soon filled, and still has room for a chat.
	fewPlaces = 4
)

var faults = []fault{
	{Fault{"bad-header", "frame.header", "gives every command the length 16"}, hooks{sending: badHeader}},
	{Fault{"short-frame", "frame.length", "leaves out the last byte of every frame"}, hooks{sending: shortFrame}},
	{Fault{"unknown-command", "frame.command", "sends HEY after its answer to CNT"}, hooks{received: unknownCommand}},
	{Fault{"big-dat", "frame.data-limit", "sends DATs of 1,024 bytes"}, hooks{setUp: func(s *Server) { s.limits.piece = 2 * opencity.MaxData }}},
	{Fault{"swapped-port", "frame.address", "writes the ports in its answers little-endian"}, hooks{sending: swappedPort}},
	{Fault{"strict-reserved", "frame.reserved", "refuses a frame whose reserved bytes are not zeros"}, hooks{received: strictReserved}},
	{Fault{"no-reassembly", "stream.split", "drops a client whose frame comes in several TCP segments"}, hooks{dropsPartial: true}},
	{Fault{"one-per-read", "stream.joined", "answers only the first request of a TCP segment"}, hooks{received: onePerRead}},

	{Fault{"no-welcome", "connect.answer", "ignores CNT"}, hooks{received: ignore(opencity.CNT)}},
	{Fault{"silent-when-full", "connect.full", "has 4 places at most, and ignores CNT once they are taken"}, hooks{
		setUp:    func(s *Server) { s.config.Capacity = min(s.config.Capacity, fewPlaces) },
		received: silentWhenFull,
	}},
	{Fault{"no-info", "info.answer", "ignores NFO"}, hooks{received: ignore(opencity.NFO)}},
	{Fault{"ack-chat", "reply.none", "answers MSG with ACK"}, hooks{received: answer(opencity.MSG, true)}},

	{Fault{"no-map-size", "map.answer", "answers MAP with an ACK that holds no size, and no more"}, hooks{received: answer(opencity.MAP, false)}},
	{Fault{"short-map", "map.complete", "leaves out the map's last DAT"}, hooks{sending: shortMap}},
	{Fault{"long-map", "map.overrun", "sends the map's last DAT twice"}, hooks{sending: longMap}},

	{Fault{"lost-broadcast", "chat.broadcast", "passes on no broadcast"}, hooks{sending: lostBroadcast}},
	{Fault{"leaky-unicast", "chat.unicast", "passes a MSG for one client on to all"}, hooks{received: leakyUnicast}},
	{Fault{"cut-chat", "chat.text", "cuts a MSG to 64 bytes"}, hooks{sending: cutChat}},
	{Fault{"long-chat", "chat.limit", "passes on a MSG of up to 512 bytes"}, hooks{setUp: func(s *Server) { s.limits.maxChat = opencity.MaxData }}},
	{Fault{"strict-flood", "flood.allowed", "drops a client that broadcasts twice within 3 s"}, hooks{setUp: func(s *Server) { s.limits.broadcastInterval = 3 * time.Second }}},
	{Fault{"no-flood-limit", "flood.drop", "lets a client broadcast at any rate"}, hooks{setUp: func(s *Server) { s.limits.broadcastInterval = 0 }}},

	{Fault{"no-ping", "keepalive.probe", "never sends PIN"}, hooks{setUp: func(s *Server) { s.limits.pingAfter = forever }}},
	{Fault{"early-ping", "keepalive.early", "sends PIN after 5 s of silence"}, hooks{setUp: func(s *Server) { s.limits.pingAfter = 5 * time.Second }}},
	{Fault{"hasty-drop", "keepalive.keep", "waits only 500 ms for PON"}, hooks{setUp: func(s *Server) { s.limits.dropAfter = 500 * time.Millisecond }}},
	{Fault{"no-drop", "keepalive.drop", "keeps a client that does not answer PIN"}, hooks{setUp: func(s *Server) { s.limits.dropAfter = forever }}},

	{Fault{"no-goodbye", "leave.answer", "lets a client go without an ACK to its DNT"}, hooks{received: noGoodbye}},
	{Fault{"stay-joined", "leave.ends", "acknowledges DNT, and goes on serving the client"}, hooks{received: answer(opencity.DNT, false)}},
	{Fault{"hang", "server.alive", "answers nobody once it has had an unknown command"}, hooks{received: hang}},
}

func ignore(command opencity.Command) receivedHook {
	return func(_ *faulty, _ *peer, frame *opencity.Frame) bool { return frame.Command == command }
}

// answer sends an empty ACK, before what the server would do or in its place.
func answer(command opencity.Command, goOn bool) receivedHook {
	return func(f *faulty, p *peer, frame *opencity.Frame) bool {
		if frame.Command != command || !p.joined {
			return false
		}
		f.server.send(p, opencity.ACK, nil)
		return !goOn
	}
}

func unknownCommand(f *faulty, p *peer, frame *opencity.Frame) bool {
	if frame.Command != opencity.CNT {
		return false
	}
	if f.server.obey(p, frame); p.joined {
		f.server.transmit(p, opencity.Frame{Command: opencity.Unknown, Word: "HEY", Source: p.server, Destination: p.Address})
	}
	return true
}

func strictReserved(f *faulty, p *peer, frame *opencity.Frame) bool {
	set := slices.Max(frame.LayerContents()[reservedAt:opencity.HeaderSize]) != 0
	if set {
		f.server.refuse(p, frame, "reserved bytes must be zeros")
	}
	return set
}

func onePerRead(f *faulty, p *peer, frame *opencity.Frame) bool {
	if !p.TCP || !promptOf(frame, true).isRequest() {
		return false
	}
	again := f.lastReader == p && f.lastRead == p.reads
	f.lastReader, f.lastRead = p, p.reads
	return again
}

func silentWhenFull(f *faulty, p *peer, frame *opencity.Frame) bool {
	return frame.Command == opencity.CNT && !p.joined && len(f.server.joined) >= f.server.config.Capacity
}

func leakyUnicast(f *faulty, p *peer, frame *opencity.Frame) bool {
	if frame.Command != opencity.MSG || frame.Broadcast() || !p.joined || len(frame.Data) > p.limits.maxChat {
		return false
	}
	for _, to := range f.server.joined {
		if to != p {
			f.server.transmit(to, *frame)
		}
	}
	return true
}

func noGoodbye(f *faulty, p *peer, frame *opencity.Frame) bool {
	leaves := frame.Command == opencity.DNT && p.joined
	if leaves {
		f.server.dismiss(p)
	}
	return leaves
}

func hang(f *faulty, _ *peer, frame *opencity.Frame) bool {
	f.hung = f.hung || frame.Command == opencity.Unknown
	return f.hung
}

func badHeader(_ *faulty, _ *peer, frame *opencity.Frame, wire []byte) []byte {
	copy(wire[commandLengthAt:], frame.Dialect.Uint32(maxWord))
	return wire
}

func shortFrame(_ *faulty, _ *peer, _ *opencity.Frame, wire []byte) []byte { return wire[:len(wire)-1] }

func swappedPort(_ *faulty, _ *peer, frame *opencity.Frame, wire []byte) []byte {
	if frame.Command == opencity.MSG {
		return wire
	}
	for _, address := range []*netip.AddrPort{&frame.Source, &frame.Destination} {
		*address = netip.AddrPortFrom(address.Addr(), bits.ReverseBytes16(address.Port()))
	}
	return frame.Append(wire[:0])
}

func cutChat(_ *faulty, _ *peer, frame *opencity.Frame, wire []byte) []byte {
	if frame.Command != opencity.MSG {
		return wire
	}
	frame.Data = frame.Data[:min(len(frame.Data), opencity.MaxChat/2)]
	return frame.Append(wire[:0])
}

func lostBroadcast(_ *faulty, _ *peer, frame *opencity.Frame, wire []byte) []byte {
	if frame.Broadcast() {
		return nil
	}
	return wire
}

func isLastPiece(p *peer, frame *opencity.Frame) bool {
	return frame.Command == opencity.DAT && len(frame.Data) == len(p.transfer.rest)
}

func shortMap(_ *faulty, p *peer, frame *opencity.Frame, wire []byte) []byte {
	if isLastPiece(p, frame) {
		return nil
	}
	return wire
}

func longMap(f *faulty, p *peer, frame *opencity.Frame, wire []byte) []byte {
	if isLastPiece(p, frame) {
		f.server.network.Send(p.path, wire)
	}
	return wire
}
