// Package dicescript replays the toy game.
package dicescript

import (
	"net/netip"
	"slices"

	"playtap/dissector/dice"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
)

// Game implements script.Game.
type Game struct{}

// Traits implements script.Game.
func (Game) Traits() script.Traits {
	return script.Traits{Protocols: []report.Protocol{dice.Protocol}, Layouts: dice.Layouts()}
}

// Obstacle implements script.Game.
func (Game) Obstacle(*script.Member, *script.Options) string { return "" }

// Script implements script.Game.
func (Game) Script(b *script.Builder) script.NewServer {
	clients := map[int]*script.Client{}
	for _, m := range b.Group.Members {
		clients[m.ID] = newClient(b, m)
	}
	for _, e := range b.Group.Events {
		c := clients[e.Session]
		if len(c.Steps) == 0 {
			b.Add(e, c, &script.Step{Act: func() error { return c.Dial(e.TCP, e.Client, b.Net.Server()) }})
		}
		if e.FromServer {
			b.Expect(e, c, &script.Answer{Message: script.MessageOf(e)})
		} else {
			b.Do(e, c, func() { c.Send(script.MessageOf(e), e.At.Packet) })
		}
	}
	return func(listen netip.AddrPort) script.Server { return &server{address: listen} }
}

func newClient(b *script.Builder, m *script.Member) *script.Client {
	c := b.NewClient(m.Events[0].Client.String(), m.Outcome)
	c.Impaired = true
	c.Receive = func(data []byte) {
		got := script.Message{Layout: &script.GarbageLayout, Data: slices.Clone(data)}
		var message dice.Message
		if message.Decode(data) == nil {
			got.Layout = message.Layout()
		}
		c.Arrive(got)
	}
	return c
}
