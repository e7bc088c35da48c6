package opencitytrack

import (
	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// stream cuts both directions of a connection into OpenCity frames.
type stream struct {
	game      *Game
	conn      *engine.Conn
	session   *Session
	inboxes   [2]engine.Inbox
	splitters [2]opencity.Splitter
	searching [2]bool // for a header, after a gap or a late start
	garbled   [2]bool // the latest bytes were no frame
}

func (g *Game) newStream(c *engine.Conn, protocol report.Protocol, event track.Event) engine.Stream {
	session := g.newSession(protocol, Start{Flow: c.FlowFrom(0), TCP: true, Handshake: c.Handshake}, c.First, event)
	if session == nil {
		return nil
	}
	g.host.Watch(session, func() {
		g.host.Forget(c)
		g.leaveRoom(session)
	})
	return &stream{game: g, conn: c, session: session, searching: [2]bool{!c.Handshake, !c.Handshake}}
}

func (s *stream) Session() *track.Session { return &s.session.Session }
func (s *stream) ClientSide() int         { return int(s.session.Client()) }
func (s *stream) Established()            {}
func (s *stream) SetWaiting(waiting bool) { s.session.Waiting = waiting }
func (s *stream) Supersede()              { s.session.Supersede() }

func (s *stream) Close(side int, reset bool, at capture.Moment) {
	s.session.Close(Side(side), reset, at)
}

// Sight implements [engine.StreamSeats].
func (s *stream) Sight(side int, segment *capture.Segment, journey *capture.Journey) {
	s.session.Sight(Side(side), segment, journey)
}

func (s *stream) Deliver(side int, chunk *capture.Chunk) {
	if chunk.Gap > 0 {
		s.session.Gap(Side(side), int(chunk.Gap), chunk.At)
		s.lose(side, int(chunk.Gap))
	}
	in := &s.inboxes[side]
	end := chunk.Seq + uint32(len(chunk.Data))
	in.Add(chunk)
	if s.session.Protocol == report.ProtocolLegacy {
		s.legacyFrames(side, chunk.At)
	} else {
		s.frames(side, end, chunk.At)
	}
	in.Keep()
	if chunk.Sliced > 0 {
		s.session.Sliced(Side(side), chunk.At)
		s.lose(side, int(chunk.Sliced))
	}
}

func (s *stream) lose(side, size int) {
	in := &s.inboxes[side]
	if s.session.Protocol == report.ProtocolLegacy {
		// Frames have one size, so the next boundary is known.
		position := (len(in.Data) + size + opencity.LegacySize - in.Skip) % opencity.LegacySize
		in.Skip = (opencity.LegacySize - position) % opencity.LegacySize
	}
	in.Drop(len(in.Data))
	s.splitters[side].Resync()
	s.searching[side] = true
}

// frames takes the inbox, which ends at a sequence number.
func (s *stream) frames(side int, end uint32, at capture.Moment) {
	in := &s.inboxes[side]
	splitter := &s.splitters[side]
	from := Side(side)
	var frame opencity.Frame
	for len(in.Data) > 0 {
		if s.searching[side] {
			offset, found := opencity.Search(in.Data)
			in.Drop(offset)
			if !found {
				return
			}
			s.searching[side] = false
		}
		advance, data, err := splitter.Split(in.Data)
		if padded, known := splitter.Padded(); known {
			s.session.SetFraming(padded)
		}
		switch {
		case err != nil:
			flaw := opencity.FlawOf(in.Data)
			s.malformed(side, flaw, at)
			splitter.Resync()
			advance = flaw.Size
		case advance == 0:
			return
		case data == nil:
			s.session.Bytes += int64(advance) // the padding of a frame that was passed on early
		case frame.Decode(data) == nil:
			s.garbled[side] = false
			s.session.frameEnd = end - uint32(len(in.Data)-len(data))
			if message, wanted := s.game.takeFrame(s.session, from, &frame, len(data), at); wanted {
				in.Fill(&message, len(data), at)
				s.game.host.Emit(message)
			}
		}
		in.Drop(advance)
	}
}

// malformed takes the bytes at the start of the inbox that are no frame.
func (s *stream) malformed(side int, flaw opencity.Flaw, at capture.Moment) {
	// What goes on from broken bytes, and starts like no header, is the rest of them.
	if !s.garbled[side] || flaw.Field != "command" {
		s.session.Malformed(Side(side), at, flaw.Field, flaw.Text)
	}
	s.garbled[side] = true
	s.session.answerAny(Side(side).other())
	s.session.Lose(Side(side), at)
	if message, wanted := s.game.flawMessage(s.session, Side(side), flaw); wanted {
		s.inboxes[side].Fill(&message, flaw.Size, at)
		s.game.host.Emit(message)
	}
}

func (s *stream) legacyFrames(side int, at capture.Moment) {
	in := &s.inboxes[side]
	from := Side(side)
	if prefix, err := opencity.ParsePrefix(in.Data); err == nil && prefix.Command != opencity.Unknown {
		flaw := opencity.FlawOf(in.Data)
		flaw.Field, flaw.Size = "opcode", len(in.Data)
		flaw.Text = prefix.Command.String() + " in the documented format; expected an opcode below 7, as in the rest of the session"
		s.malformed(side, flaw, at)
		in.Drop(flaw.Size)
	}
	var frame opencity.LegacyFrame
	for frame.Decode(in.Data) == nil {
		s.session.Legacy(from, &frame, at)
		if s.game.host.WantsMessages() {
			message := engine.NewMessage(s.Session(), s.conn.FlowFrom(side), frame.Layout())
			message.FromServer = from != s.session.Client()
			in.Fill(&message, opencity.LegacySize, at)
			s.game.host.Emit(message)
		}
		in.Drop(opencity.LegacySize)
	}
}
