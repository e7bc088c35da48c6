package dissector_test

import (
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector/postal"
)

func (g *game) browse(answered bool, token uint32) {
	browser := host(11, postal.DefaultPort+postal.BrowserPortOffset)
	g.udp(browser, anyone, new(postal.Discovery).Append(nil))
	if answered {
		g.udp(host(10, anyone.Port()), browser, (&postal.Discovery{Reply: true, HostToken: token, HostName: "Depot"}).Append(nil))
	}
	g.wait(1500 * ms)
}

func (g *game) pings(count int) {
	for range count {
		g.wait(second)
		g.players[1].client.say(bare(postal.Ping))
		g.players[1].server.say(bare(postal.Ping))
	}
}

// forge sends player 0 a datagram from player 1, with its last entries changed.
func (g *game) forge(entries int, change func(*postal.Peer)) {
	p := g.players[1]
	d := g.datagram(p, p.inputs-entries, -1)
	change(&d)
	g.udp(peerAddress(1), peerAddress(0), d.Append(nil))
}

func (g *game) knock() (client, server *end) {
	client, server = g.pair(host(99, 50000), matchHost, true)
	client.segment(capture.SYN, nil)
	return client, server
}

type matchCase struct {
	name string
	act  func(*game)
	want string
}

var inLobby = []matchCase{
	{"SYN unanswered", func(g *game) { g.knock(); g.wait(10 * second) }, "[connect.timeout]"},
	{"SYN unanswered so far", func(g *game) { g.knock(); g.wait(9 * second) }, "[]"},
	{"SYN resent", func(g *game) {
		client, _ := g.knock()
		g.wait(7 * second)
		client.seq--
		client.segment(capture.SYN, nil)
		g.wait(3 * second)
	}, "[connect.timeout]"},
	{"SYN answered late", func(g *game) {
		_, server := g.knock()
		g.wait(9 * second)
		server.segment(capture.SYN|capture.ACK, nil)
		g.wait(9 * second)
	}, "[]"},
	{"SYN's answer dropped by the kernel", func(g *game) {
		_, server := g.knock()
		g.overrun(func() { server.segment(capture.SYN|capture.ACK, nil) })
		g.wait(11 * second)
	}, "capture.dropped []"},
	{"port closed", func(g *game) { _, server := g.knock(); server.reset(); g.wait(11 * second) }, "[connect.refused]"},
	{"LOGIN unanswered", func(g *game) {
		client, _ := g.dial(host(99, 50000), matchHost)
		client.say(login(postal.Login, 0))
		g.wait(10 * second)
	}, "[connect.timeout]"},

	{"player closes", func(g *game) { g.players[1].client.close() }, "[disconnect.abrupt]"},
	{"host resets", func(g *game) { g.players[1].server.reset() }, "[disconnect.abrupt]"},
	{"player asks to leave", func(g *game) { g.players[1].client.say(bare(postal.DropReq)); g.players[1].client.reset() }, "[]"},
	{"player is kicked", func(g *game) {
		g.announce(postal.Control{Type: postal.Dropped, ID: 1, Context: postal.ContextLobby})
		g.players[1].server.close()
		g.wait(6 * second)
	}, "[]"},
	{"DROP_REQ missed", func(g *game) {
		g.miss(func() { g.players[1].client.say(bare(postal.DropReq)) })
		g.players[1].client.close()
	}, "[capture.gap]"},
	{"visitor never joins", func(g *game) {
		client, server := g.dial(host(99, 50000), matchHost)
		client.say(login(postal.Login, 0))
		server.say(login(postal.LoginAccept, 3))
		client.close()
	}, "[]"},

	{"PINGs stop", func(g *game) { g.pings(3); g.wait(5100 * ms) }, "[keepalive.not-sent]"},
	{"PINGs pause", func(g *game) { g.pings(3); g.wait(3900 * ms); g.pings(2) }, "[]"},
	{"one PING", func(g *game) { g.pings(1); g.wait(time.Minute) }, "[]"},
	{"chat in place of PINGs", func(g *game) {
		g.pings(3)
		g.wait(4 * second)
		g.players[1].client.say(bare(postal.ChatReq))
		g.wait(4 * second)
	}, "[]"},
	{"PINGs stop after chat came between them", func(g *game) {
		g.pings(3)
		for range 3 {
			g.wait(900 * ms)
			g.players[1].client.say(bare(postal.ChatReq))
		}
		g.pings(1)
		g.wait(6 * second)
	}, "[keepalive.not-sent]"},
	{"PINGs end with the match", func(g *game) { g.pings(3); g.announce(bare(postal.AbortGame)); g.wait(6 * second) }, "[]"},
	{"PINGs dropped by the kernel", func(g *game) { g.pings(3); g.overrun(func() { g.pings(1) }); g.wait(4500 * ms) }, "capture.dropped []"},

	{"host stops answering", func(g *game) { g.browse(true, 1); g.browse(false, 1); g.browse(false, 1) }, "[discovery.host-lost]"},
	{"host misses one BROWSE", func(g *game) { g.browse(true, 1); g.browse(false, 1); g.browse(true, 1) }, "[]"},
	{"browser stops asking", func(g *game) { g.browse(true, 1); g.wait(time.Minute) }, "[]"},
	{"host has started the game", func(g *game) { g.browse(true, 1); g.start(); g.browse(false, 1); g.browse(false, 1) }, "[]"},
	{"host starts afresh", func(g *game) { g.browse(true, 1); g.browse(true, 2) }, "[] []"},

	{"invalid type", func(g *game) { g.players[1].client.write([]byte{33, 1, 2}) }, "[protocol.unknown-command]"},
	{"invalid type, and the drop that follows", func(g *game) {
		g.players[1].client.write([]byte{2})
		g.announce(postal.Control{Type: postal.Dropped, ID: 1, Context: postal.ContextLobby})
		g.players[1].server.close()
	}, "[protocol.unknown-command]"},
	{"highest valid type", func(g *game) { g.players[1].client.say(bare(postal.Rand)) }, "[]"},
	{"the other end's message", func(g *game) { g.players[1].client.say(bare(postal.StartRealm)) }, "[protocol.malformed]"},
	{"impossible size", func(g *game) { g.players[1].client.write([]byte{17, 255, 0, 0, 0}) }, "[protocol.malformed]"},
	{"impossible id", func(g *game) { g.announce(postal.Control{Type: postal.Dropped, ID: 16}) }, "[protocol.malformed]"},
	{"gap inside a message", func(g *game) {
		chat, server := (&postal.Control{Type: postal.Chat, Text: "hello"}).Append(nil), g.players[1].server
		g.miss(func() { server.write(chat[:3]) })
		server.write(chat[3:])
		g.players[1].client.ack()
		g.abort()
	}, "[capture.gap]"},
}

var inPlay = []matchCase{
	{"another input", func(g *game) { g.forge(3, func(d *postal.Peer) { d.Entries[0].Input ^= postal.Fire }) }, "[input.conflict]"},
	{"another frame time", func(g *game) { g.forge(3, func(d *postal.Peer) { d.Entries[0].FrameMS++ }) }, "[input.conflict]"},
	{"the same inputs again", func(g *game) { g.forge(20, func(*postal.Peer) {}) }, "[]"},
	{"a cheat in a second copy", func(g *game) { g.forge(3, func(d *postal.Peer) { d.Entries[0].Input |= 12 << 20 }) }, "[input.cheat input.conflict]"},
	{"61 entries", func(g *game) { g.forge(61, func(*postal.Peer) {}) }, "[protocol.oversize]"},
	{"60 entries", func(g *game) { g.forge(60, func(*postal.Peer) {}) }, "[]"},
	{"a datagram too short", func(g *game) { g.udp(peerAddress(1), peerAddress(0), []byte{1, 0, 0}) }, "[protocol.malformed]"},
	{"a part of an entry", func(g *game) {
		d := g.datagram(g.players[1], g.players[1].inputs-2, -1)
		g.udp(peerAddress(1), peerAddress(0), append(d.Append(nil), 0))
	}, "[protocol.malformed]"},

	{"drop hangs", func(g *game) { g.beginDrop(2); g.wait(5100 * ms) }, "[drop.unfinished]"},
	{"drop under way", func(g *game) { g.beginDrop(2); g.wait(4900 * ms) }, "[]"},
	{"drop ends late", func(g *game) { g.beginDrop(2); g.wait(6 * second); g.resume(); g.run(second) }, "[]"},
	{"drop ends in an abort", func(g *game) { g.beginDrop(2); g.wait(second); g.abort() }, "[drop.unfinished]"},
	{"drop's end dropped by the kernel", func(g *game) { g.beginDrop(2); g.overrun(g.resume); g.run(6 * second) }, "capture.dropped []"},
	{"player vanishes", func(g *game) { g.players[2].client.close(); g.pause(2, 2*second); g.drop(2); g.run(second) }, "[disconnect.abrupt lockstep.stall]"},

	{"loss", func(g *game) { g.runWith(frameTime, lost, 1); g.run(second) }, "[sequence.loss]"},
	{"kernel drops", func(g *game) { g.overrun(func() { g.run(second) }); g.run(second) }, "capture.dropped []"},
	{"kernel drops the end of a wait", func(g *game) {
		g.pause(1, 350*ms)
		g.overrun(func() { g.run(second) })
		g.run(second)
	}, "capture.dropped []"},
	{"kernel drops a level change", func(g *game) { g.overrun(func() { g.nextLevel(second); g.run(second) }); g.run(second) }, "capture.dropped []"},

	{"second match after an abort", func(g *game) { g.abort(); g.lobby(2).start().run(3 * second) }, "[] []"},
	{"second match after a crash", func(g *game) {
		for _, p := range g.players {
			p.server.reset()
		}
		g.wait(2 * second)
		g.lobby(3).start().run(3 * second)
	}, "[disconnect.abrupt] []"},
	{"second match whose lobby is missed", func(g *game) {
		g.abort()
		g.wait(5 * second)
		g.miss(func() { g = g.lobby(3).start() })
		g.run(3 * second)
	}, "[] [capture.midstream]"},
	{"a knock after the abort", func(g *game) { g.abort(); _, server := g.knock(); server.reset(); g.wait(11 * second) }, "connect.refused []"},
}

func TestLobby(t *testing.T) {
	for _, test := range inLobby {
		t.Run(test.name, func(t *testing.T) {
			g := new(scene).lobby(3)
			test.act(g)
			wantOutline(t, analyze(g.packets), test.want)
		})
	}
}

func TestPlay(t *testing.T) {
	for _, test := range inPlay {
		t.Run(test.name, func(t *testing.T) {
			g := new(scene).lobby(3).start()
			g.run(2500 * ms)
			test.act(g)
			wantOutline(t, analyze(g.packets), test.want)
		})
	}
}

func TestNoHostOnPostalsPort(t *testing.T) {
	for wait, want := range map[time.Duration]string{9 * second: "", 11 * second: "connect.timeout"} {
		g := &game{scene: new(scene)}
		g.knock()
		g.wait(wait)
		wantOutline(t, analyze(g.packets), want)
	}
}

func TestSixteenPlayersAcrossBothWraps(t *testing.T) {
	g := new(scene).lobby(16)
	g.miss(func() {
		g.start()
		for _, p := range g.players {
			p.frame, p.inputs, p.counter = 65520, 65520, 65300
		}
	})
	g.run(1500 * ms)
	got := analyze(g.packets)
	if wantOutline(t, got, "[capture.midstream]"); *got.Sessions[0].LastFrame < 65550 {
		t.Errorf("last frame is %d", *got.Sessions[0].LastFrame)
	}
}
