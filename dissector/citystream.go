package dissector

import (
	"playtap/capture"
	"playtap/dissector/internal/opencitytrack"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
)

// cityStream cuts both directions of a connection into OpenCity frames.
type cityStream struct {
	analyzer  *Analyzer
	conn      *conn
	city      *opencitytrack.Session
	inboxes   [2]inbox
	splitters [2]opencity.Splitter
	searching [2]bool // for a header, after a gap or a late start
}

func (a *Analyzer) attachCity(c *conn, protocol report.Protocol) application {
	session := a.newCity(protocol, opencitytrack.Start{Flow: c.flow, TCP: true, Handshake: c.handshake}, c.first)
	if session == nil {
		return nil
	}
	a.watch(session, func() { a.forgetConn(c) })
	return &cityStream{analyzer: a, conn: c, city: session, searching: [2]bool{!c.handshake, !c.handshake}}
}

func (s *cityStream) session() *track.Session { return &s.city.Session }
func (s *cityStream) clientSide() int         { return int(s.city.Client()) }
func (s *cityStream) established()            {}
func (s *cityStream) setWaiting(waiting bool) { s.city.Waiting = waiting }
func (s *cityStream) supersede()              { s.city.Supersede() }

func (s *cityStream) close(side int, reset bool, at capture.Moment) {
	s.city.Close(opencitytrack.Side(side), reset, at)
}

func (s *cityStream) deliver(side int, chunk *capture.Chunk) {
	if chunk.Gap > 0 {
		s.city.Gap(opencitytrack.Side(side), int(chunk.Gap), chunk.At)
		s.lose(side, int(chunk.Gap))
	}
	in := &s.inboxes[side]
	in.add(chunk)
	if s.city.Protocol == report.ProtocolLegacy {
		s.legacyFrames(side, chunk.At)
	} else {
		s.frames(side, chunk.At)
	}
	in.keep()
	if chunk.Sliced > 0 {
		s.city.Sliced(opencitytrack.Side(side), chunk.At)
		s.lose(side, int(chunk.Sliced))
	}
}

func (s *cityStream) lose(side, size int) {
	in := &s.inboxes[side]
	if s.city.Protocol == report.ProtocolLegacy {
		// Frames have one size, so the next boundary is known.
		position := (len(in.data) + size + opencity.LegacySize - in.skip) % opencity.LegacySize
		in.skip = (opencity.LegacySize - position) % opencity.LegacySize
	}
	in.drop(len(in.data))
	s.splitters[side].Resync()
	s.searching[side] = true
}

func (s *cityStream) frames(side int, at capture.Moment) {
	a, in, splitter, from := s.analyzer, &s.inboxes[side], &s.splitters[side], opencitytrack.Side(side)
	for len(in.data) > 0 {
		if s.searching[side] {
			offset, found := opencity.Search(in.data)
			if in.drop(offset); !found {
				return
			}
			s.searching[side] = false
		}
		advance, data, err := splitter.Split(in.data)
		if padded, known := splitter.Padded(); known {
			s.city.SetFraming(padded)
		}
		switch {
		case err != nil:
			s.city.Malformed(from, at, "bytes that are no frame header")
			s.city.Lose(from, at)
			s.searching[side] = true
			splitter.Resync()
			advance = 1
		case advance == 0:
			return
		case data == nil:
			s.city.Bytes += int64(advance) // the padding of a frame that was passed on early
		case a.city.frame.Decode(data) == nil:
			a.spans = in.spansOf(a.spans[:0], len(data))
			a.cityFrame(s.city, from, s.conn.flowFrom(side), data, true, at)
		}
		in.drop(advance)
	}
}

func (s *cityStream) legacyFrames(side int, at capture.Moment) {
	a, in, from := s.analyzer, &s.inboxes[side], opencitytrack.Side(side)
	for frame := (opencity.LegacyFrame{}); frame.Decode(in.data) == nil; in.drop(opencity.LegacySize) {
		s.city.Legacy(from, &frame, at)
		if a.options.OnMessage != nil {
			a.spans = in.spansOf(a.spans[:0], opencity.LegacySize)
			message := a.compose(s.session(), s.conn.flowFrom(side), frame.Layout(), in.data[:opencity.LegacySize], at)
			message.TCP, message.FromServer = true, from != s.city.Client()
			a.options.OnMessage(message)
		}
	}
}
