package opencitytrack

import (
	"hash/crc32"

	"playtap/capture"
	"playtap/dissector/field"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Frame takes one frame of size bytes. For a reply it returns the request, and
// the command that is answered; otherwise that is Unknown.
func (s *Session) Frame(from Side, f *opencity.Frame, size int, at capture.Moment) (track.Reply, opencity.Command) {
	s.count(from, f.Command, size, f.Dialect.LittleEndian, &at)
	s.way = s.passageOf(from, at)
	// The server times a silence by what it sends and what reaches it.
	if from != s.client {
		s.breakSilence(at)
	} else if !s.way.lost {
		s.breakSilence(s.way.arrival(at))
	}
	faulty := s.checkRules(from, f, at)
	if s.fromWrongEnd(from, f.Command) {
		s.Raise(report.ProtocolWrongSender, uint64(f.Command), at, "%s sent %s, which only the other end sends", s.subject(from), f.Command)
		s.requests.add(from, request{command: f.Command, at: at, way: s.way, optional: true})
		s.schedule()
		return track.Reply{}, opencity.Unknown
	}
	if from == s.client {
		s.claimed = f.Source
		faulty = s.clientSpeaks(f.Command, at) || faulty
	} else if f.Command != opencity.NCK {
		s.serverSpeaks(f, at)
	}

	reply, answers := track.Reply{}, opencity.Unknown
	switch f.Command {
	case opencity.CNT, opencity.DNT, opencity.NFO, opencity.MAP:
		s.request(from, f, at)
	case opencity.ACK, opencity.NCK:
		reply, answers = s.reply(from, f, at)
	default:
		if faulty {
			s.requests.add(from, request{command: f.Command, at: at, way: s.way, optional: true})
		}
	}
	switch f.Command {
	case opencity.DAT:
		s.piece(from, f.Data, at)
	case opencity.PIN:
		s.ping(at)
	case opencity.PON:
		reply = s.pong(at)
	case opencity.MSG:
		s.chat(from, f, at)
	}
	s.checkOneWay(from, f.Command, at)
	s.schedule()
	return reply, answers
}

func (s *Session) fromWrongEnd(from Side, command opencity.Command) bool {
	if from == s.client {
		return command == opencity.PIN
	}
	return command == opencity.CNT || command == opencity.DNT || command == opencity.PON
}

// Legacy takes one frame of the shipped game's format, which knows only a
// greeting and a goodbye.
func (s *Session) Legacy(from Side, f *opencity.LegacyFrame, at capture.Moment) {
	command := f.Command()
	s.count(from, command, opencity.LegacySize, !f.BigEndian, &at)
	s.checkGreeting(from, false, at)
	s.perhapsGone = false
	switch fromClient := from == s.client; {
	case command == opencity.Unknown:
		s.Raise(report.ProtocolUnknownCommand, uint64(from), at, "%s sent the unknown opcode %d", s.subject(from), f.Opcode)
	case command == opencity.DNT && fromClient:
		s.state = left
	case command == opencity.ACK && !fromClient && s.state == fresh:
		s.state = joined
	case command == opencity.NCK && !fromClient && s.counts[opencity.ACK] == 0:
		s.refuse("", at)
	}
	s.schedule()
}

// Malformed reports what one side sent with a wrong field. Repeats fold by that field.
func (s *Session) Malformed(from Side, at capture.Moment, field, what string) {
	s.Touch(&at)
	s.hear(from)
	s.Raise(report.ProtocolMalformed, uint64(crc32.ChecksumIEEE([]byte(field)))<<1|uint64(from), at, "%s sent %s", s.subject(from), what)
}

// Gap reports TCP bytes that are in no captured packet.
func (s *Session) Gap(from Side, size int, at capture.Moment) {
	s.Raise(report.CaptureGap, uint64(from), at, "The capture lacks %s that %s sent on TCP", prose.Count(size, "byte"), s.name(from))
	s.Lose(from, at)
}

// checkRules reports whether a peer may answer the frame with NCK.
func (s *Session) checkRules(from Side, f *opencity.Frame, at capture.Moment) (faulty bool) {
	if f.Command == opencity.Unknown {
		s.Raise(report.ProtocolUnknownCommand, uint64(from), at, "%s sent the unknown command %s", s.subject(from), f.Word)
	}
	if len(f.Data) > opencity.MaxData {
		s.Raise(report.ProtocolOversize, uint64(from), at, "%s sent %s with %d bytes of data; the limit is %d",
			s.subject(from), f.Spelling(), len(f.Data), opencity.MaxData)
	}
	return f.Command == opencity.Unknown || len(f.Data) > opencity.MaxData
}

func (s *Session) chat(from Side, f *opencity.Frame, at capture.Moment) {
	if len(f.Data) > opencity.MaxChat {
		s.Raise(report.ChatTooLong, uint64(from), at, "%s sent a chat message of %d bytes; the limit is %d",
			s.subject(from), len(f.Data), opencity.MaxChat)
	}
	speaker, to := f.Source.String(), ""
	if !f.Broadcast() {
		to = f.Destination.String()
	}
	if from == s.client {
		speaker = s.endpoint(from).String()
		if f.Broadcast() {
			s.broadcast(at)
		}
		s.offerLine(f, at)
	} else if s.isEcho(f) {
		return
	} else {
		s.takeLine(at)
	}
	s.Say(at, speaker, to, string(field.BeforeNUL(f.Data)))
}

// isEcho reports whether the server is returning the client's own line.
func (s *Session) isEcho(f *opencity.Frame) bool {
	own := f.Source == s.claimed || f.Source == opencity.WireAddress(s.endpoint(s.client).AddrPort())
	return f.Command == opencity.MSG && own && s.lastBroadcast != nil
}
