// Package dicetrack follows the sessions of the toy game.
package dicetrack

import (
	"maps"

	"playtap/capture"
	"playtap/dissector/dice"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// Game starts a session at each HELLO.
type Game struct {
	engine.UDPOnly
	Host *engine.Host
}

// ClaimDatagram implements [engine.Game].
func (g Game) ClaimDatagram(d *engine.Datagram) bool {
	var m dice.Message
	if m.Decode(d.Payload) != nil || m.Type != dice.Hello {
		return false
	}
	common, admitted := g.Host.Admit(dice.Protocol, d.Now, d.Event)
	if !admitted {
		return false
	}
	s := &session{Session: common, host: g.Host, server: d.Flow.Dst, counts: map[string]int{}}
	g.Host.SetRoute(d.Flow, s)
	g.Host.SetRoute(d.Flow.Reverse(), s)
	g.Host.Watch(s, func() {})
	s.Datagram(d)
	return true
}

// Finish implements [engine.Game].
func (Game) Finish(track.Event) {}

type session struct {
	track.Session
	host   *engine.Host
	server capture.Endpoint
	counts map[string]int
	asked  capture.Moment
}

func (s *session) Datagram(d *engine.Datagram) {
	s.Enter(d.Event)
	s.Touch(&d.Now)
	s.host.Claim(s.ID, d)
	var m dice.Message
	if m.Decode(d.Payload) != nil {
		s.Raise(report.ProtocolMalformed, 0, d.Now, "A datagram is no message of the game")
		return
	}
	s.counts[m.Layout().Name]++
	s.Bytes += int64(d.Size())
	message := engine.NewMessage(&s.Session, d.Flow, m.Layout())
	message.FromServer = m.FromServer()
	if m.FromServer() {
		reply := track.ReplyTo(s.asked, d.Now)
		message.Request = reply.Request
		message.Elapsed = reply.Elapsed
	} else {
		s.asked = d.Now
	}
	if s.host.WantsMessages() {
		s.host.EmitDatagram(message, new(d.Chunk()))
	}
}

func (s *session) Finish() {}

func (s *session) Report() *report.Session {
	out := s.Outline()
	out.Server = s.server.String()
	out.Ended = report.EndOpen
	maps.Copy(out.Messages, s.counts)
	return out
}
