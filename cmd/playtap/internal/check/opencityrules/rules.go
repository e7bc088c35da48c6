// Package opencityrules holds the rules that check applies to OpenCity servers.
package opencityrules

import "playtap/cmd/playtap/internal/check"

func rule(name, wants string, needs ...*check.Rule) *check.Rule {
	return &check.Rule{Name: name, Wants: wants, Needs: needs}
}

func slow(r *check.Rule) *check.Rule {
	r.Slow = true
	return r
}

// The rules of the documented protocol. What the document leaves open has none.
var (
	alive       = rule("server.alive", "a server goes on serving, whatever one client sends")
	frameHeader = rule("frame.header", "a frame starts with a command in capitals, and the command length counts those letters", alive)
	frameLength = rule("frame.length", "a frame is its 64-byte header and the declared data, or is padded to 576 bytes", frameHeader)
	connect     = rule("connect.answer", "CNT is answered by ACK or NCK", frameLength)

	connectFull = rule("connect.full", "a server that has no room answers CNT by NCK", connect)

	frameAddress = rule("frame.address", "the port in an address is in network order", connect)
	frameCommand = rule("frame.command", "a server sends only the commands that are listed for it", connect)
	frameLimit   = rule("frame.data-limit", "a frame holds at most 512 bytes of data", connect)
	reserved     = rule("frame.reserved", "the reserved bytes have no meaning, and need not be zeros", info)
	split        = rule("stream.split", "a frame is read whole though it comes in several TCP segments", info)
	joined       = rule("stream.joined", "each frame is read though several share a TCP segment", info)

	info       = rule("info.answer", "NFO is answered by ACK", connect)
	unprompted = rule("reply.none", "MSG, PON and the closing ACK get no reply, and nothing but PIN, MSG and requests comes unasked", connect)

	mapAnswer   = rule("map.answer", "MAP is answered by an ACK that holds the size, or by NCK", connect)
	mapComplete = rule("map.complete", "the DATs bring all of the declared bytes", mapAnswer)
	mapOverrun  = rule("map.overrun", "the DATs bring no more than the declared bytes", mapAnswer)

	chatBroadcast = rule("chat.broadcast", "a MSG to 0.0.0.0 is passed on to every other client, once", connect)
	chatUnicast   = rule("chat.unicast", "a MSG to one client is passed on to that client alone", connect)
	chatText      = rule("chat.text", "a MSG of up to 128 bytes is passed on unchanged", chatBroadcast)
	chatLimit     = rule("chat.limit", "no MSG of more than 128 bytes is passed on", chatBroadcast)
	floodAllowed  = rule("flood.allowed", "a client may broadcast once a second, and MSGs to one client do not count", chatBroadcast)
	floodDrop     = rule("flood.drop", "a client that broadcasts twice within a second is dropped, with no message", info)

	probe      = slow(rule("keepalive.probe", "a client that has been silent for more than 15 s gets PIN", connect))
	probeEarly = slow(rule("keepalive.early", "a client gets PIN only after more than 15 s of silence", connect))
	probeKeep  = slow(rule("keepalive.keep", "a client that answers PIN within 2000 ms stays joined", probe, info))
	probeDrop  = slow(rule("keepalive.drop", "a client that does not answer PIN within 2000 ms is dropped, with no message", probe, info))

	leave     = rule("leave.answer", "DNT is answered by ACK within 2000 ms", connect)
	leaveEnds = rule("leave.ends", "a client that has left is served no more", leave, info)
)

var rules = []*check.Rule{
	frameHeader, frameLength, frameCommand, frameLimit, frameAddress, reserved, split, joined,
	connect, connectFull, info, unprompted,
	mapAnswer, mapComplete, mapOverrun,
	chatBroadcast, chatUnicast, chatText, chatLimit, floodAllowed, floodDrop,
	probe, probeEarly, probeKeep, probeDrop,
	leave, leaveEnds, alive,
}
