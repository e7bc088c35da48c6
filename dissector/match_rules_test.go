package dissector_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/truth"
)

// ruleCase breaks one rule. Its finding must name those players and hold those words.
type ruleCase struct {
	name    string
	act     func(*game)
	want    string
	players []int
	says    string
}

func (g *game) announceStart() {
	g.announce(postal.Control{Type: postal.StartGame, Lag: uint16(g.lag), MaxFrameMS: 100})
}

func (g *game) getReady(ids ...int) {
	for _, id := range ids {
		g.players[id].client.say(bare(postal.ReadyRealm))
	}
}

// endLevel plays a level to its halt frame.
func (g *game) endLevel() {
	g.start().run(second)
	g.halt = g.players[0].frame + g.lag + 2
	g.announce(postal.Control{Type: postal.NextRealm, Frame: postal.Seq(g.halt)})
	g.run(second)
}

func (g *game) askToJoin() (server *end) {
	client, server := g.dial(host(99, 50000), matchHost)
	client.say(login(postal.Login, 0))
	server.say(login(postal.LoginAccept, 3))
	client.say(postal.Control{Type: postal.JoinReq, Name: "Late"})
	return server
}

var ruleCases = []ruleCase{
	{"a start hangs", func(g *game) { g.announceStart(); g.getReady(0, 2); g.wait(9 * second) }, "[level.unfinished]", []int{1}, "P1 sent no READY_REALM"},
	{"a start is under way", func(g *game) { g.announceStart(); g.getReady(0, 2); g.wait(7 * second) }, "[]", nil, ""},
	{"a start is slow", func(g *game) { g.announceStart(); g.wait(20 * second); g.load(); g.run(second) }, "[]", nil, ""},
	{"the server never starts", func(g *game) { g.announceStart(); g.getReady(0, 1, 2); g.wait(3 * second) }, "[level.unfinished]", []int{0}, "no START_REALM"},
	{"a start is dropped by the kernel", func(g *game) { g.announceStart(); g.overrun(g.load); g.wait(9 * second) }, "capture.dropped []", nil, ""},
	{"a level change hangs", func(g *game) { g.endLevel(); g.getReady(0, 1); g.wait(9 * second) }, "[level.unfinished]", []int{2}, "P2 sent no READY_REALM"},
	{"the host quits at the scores", func(g *game) { g.endLevel(); g.wait(6 * second); g.abort(); g.wait(9 * second) }, "[]", nil, ""},
	{"a hang seen by one guest", func(g *game) {
		g.endLevel()
		g.getReady(0, 1)
		g.packets = seenBy(g.packets, peerAddress(1).Addr())
		g.wait(9 * second)
	}, "[level.unfinished]", []int{0, 2}, "does not show who"},
	{"a player runs past the halt", func(g *game) {
		g.endLevel()
		g.getReady(0, 2)
		g.send(g.players[1], 0, g.oldest(g.players[1]), g.halt+1)
		g.wait(3 * second)
	}, "[level.unfinished]", []int{1}, "P1 ran past the halt frame"},

	{"UDP is filtered out", func(g *game) {
		g.start().run(2 * second)
		g.abort()
		g.packets = slices.DeleteFunc(g.packets, func(p capture.Packet) bool { return p.Data[23] == 17 })
	}, "[capture.no-play]", nil, "none of its UDP"},
	{"TCP is filtered out", func(g *game) { g.start().run(second); g.packets = datagramsOnly(g.packets) }, "[capture.midstream]", nil, "control connections"},

	{"JOIN_REQ unanswered", func(g *game) { g.askToJoin(); g.wait(4 * second) }, "[request.unanswered]", nil, "no JOIN_ACCEPT"},
	{"JOIN_REQ denied late", func(g *game) { s := g.askToJoin(); g.wait(4 * second); s.say(bare(postal.JoinDeny)) }, "[connect.refused]", nil, ""},
	{"no JOINED", func(g *game) { g.askToJoin().say(bare(postal.JoinAccept)); g.wait(4 * second) }, "[request.unanswered]", nil, "no JOINED"},
	{"chat not relayed", func(g *game) {
		g.players[1].client.say(postal.Control{Type: postal.ChatReq, Mask: 0xffff})
		g.wait(4 * second)
	}, "[request.unanswered]", nil, "no CHAT"},
	{"PING not echoed", func(g *game) { g.players[1].client.say(bare(postal.Ping)); g.wait(4 * second) }, "[request.unanswered]", nil, "no PING"},

	{"rounds too long", func(g *game) {
		g.announceStart()
		g.lag = 5
		g.load()
		g.run(second)
	}, "[lockstep.ahead]", []int{2}, "lag of 2 allows 6"},
	{"a player does not wait", func(g *game) {
		g.start().run(second)
		for frame := range 200 {
			g.players[1].has[0][frame], g.players[1].has[2][frame] = true, true
		}
		g.runWith(1500*ms, lostBeyond, 2, 0)
	}, "[lockstep.ahead lockstep.stall]", []int{1}, "P1 sent input"},

	{"wrong kind", func(g *game) {
		g.start().run(second)
		g.udp(peerAddress(1), peerAddress(0), []byte{1, 0, 9, 0, 7, 0, 0, 0, 0})
	}, "[protocol.malformed]", []int{1}, "kind is 7, expected 0 or 1"},
	{"wrong sender", func(g *game) {
		g.start().run(second)
		g.forge(3, func(d *postal.Peer) { d.Sender = 9 })
	}, "[protocol.malformed]", []int{1}, "sender is 9, expected 1"},
	{"wrong magic", func(g *game) {
		client, _ := g.dial(host(99, 50000), matchHost)
		client.say(postal.Control{Type: postal.Login, Magic: 5})
	}, "[protocol.malformed]", nil, "magic is 0x5, expected 0x5655595a"},
	{"short BROWSE_REPLY", func(g *game) {
		g.browse(true, 1)
		g.udp(host(10, anyone.Port()), host(11, anyone.Port()-1), (&postal.Discovery{Reply: true}).Append(nil)[:20])
	}, "[protocol.malformed]", nil, "20 bytes, expected 40"},
	{"a stale datagram in the lobby", func(g *game) {
		g.udp(peerAddress(1), peerAddress(0), (&postal.Peer{PeerHeader: postal.PeerHeader{Sender: 1, ID: 900, First: 450}}).Append(nil))
		g.start().run(second)
	}, "[sequence.stray]", nil, "before the match had started"},
}

func TestMatchRules(t *testing.T) {
	for _, test := range ruleCases {
		t.Run(test.name, func(t *testing.T) {
			g := new(scene).lobby(3)
			test.act(g)
			got := analyze(g.packets)
			wantOutline(t, got, test.want)
			if test.says == "" || t.Failed() {
				return
			}
			var players report.PlayerSet
			for _, id := range test.players {
				players |= 1 << id
			}
			findings := got.Sessions[0].Findings
			f := findings[slices.IndexFunc(findings, func(f report.Finding) bool { return f.Code != report.LockstepStall })]
			if f.Players != players || !strings.Contains(f.Text, test.says) {
				t.Errorf("got %v, %q; want %v, %q", f.Players, f.Text, test.players, test.says)
			}
		})
	}
}

const peerOffset = 14 + 20 + 8

// peerPackets lists the indexes of a capture's peer datagrams over Ethernet and IPv4.
func peerPackets(packets []capture.Packet) (indexes []int) {
	analyzeBatch(decode(packets), dissector.Options{OnMessage: func(m *dissector.Message) {
		if index := int(m.At.Packet - 1); strings.HasPrefix(m.Layout.Name, "PEER_") && len(packets[index].Data) == peerOffset+len(m.Data) {
			indexes = append(indexes, index)
		}
	}})
	slices.Sort(indexes)
	return indexes
}

func withPayload(p capture.Packet, payload []byte) capture.Packet {
	p.Data = slices.Concat(p.Data[:peerOffset], payload)
	p.Length = uint32(len(p.Data))
	be.PutUint16(p.Data[16:], uint16(len(p.Data)-14))
	be.PutUint16(p.Data[38:], uint16(8+len(payload)))
	return p
}

// course is what a stray datagram must leave as it is.
func course(r *report.Report) string {
	var words []any
	for _, s := range r.Sessions {
		if s.Postal == nil || s.LastFrame == nil {
			continue
		}
		words = append(words, *s.LastFrame, fmt.Sprintf("%.1f", *s.FrameRate), len(s.Cheats))
		words = append(words, slices.DeleteFunc(codes(s.Findings), func(code string) bool { return code == string(report.SequenceStray) }))
		for _, link := range s.Links {
			words = append(words, link.Lost)
		}
		for _, blame := range s.Blame {
			words = append(words, blame.Cause, blame.Players, blame.LostMS)
		}
	}
	return fmt.Sprint(words...)
}

func TestOneStrayDatagramSpoilsNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		peers := peerPackets(packets)
		if len(peers) < 200 {
			return
		}
		want := course(analyze(packets))
		for seed := range uint64(24) {
			rng := rand.New(rand.NewPCG(seed, 15))
			place := 50 + rng.IntN(len(peers)-100)
			at, from := peers[place], peers[place]
			if seed%4 == 0 {
				from = peers[rng.IntN(place)]
				if time.Duration(packets[at].Time-packets[from].Time) < second {
					continue
				}
			}
			payload := slices.Clone(packets[from].Data[peerOffset:])
			if seed&1 != 0 {
				be.PutUint16(payload[7:], be.Uint16(payload[7:])+uint16(20+rng.IntN(1<<rng.IntN(16))))
			}
			if seed&2 != 0 {
				be.PutUint16(payload[1:], be.Uint16(payload[1:])+uint16(500+rng.IntN(60000)))
			}
			stray := withPayload(packets[from], payload)
			stray.Time = packets[at].Time
			if got := course(analyze(slices.Insert(slices.Clone(packets), at+1, stray))); got != want {
				t.Errorf("seed %d, %x after packet %d:\n got %s\nwant %s", seed, payload[:postal.PeerHeaderSize], at+1, got, want)
			}
		}
	})
}

func TestAConflictShowsAfterAStray(t *testing.T) {
	g := new(scene).lobby(3).start()
	g.run(second)
	g.forge(3, func(d *postal.Peer) { d.First += 1000 })
	g.run(second)
	g.forge(3, func(d *postal.Peer) { d.Entries[0].Input ^= postal.Fire })
	wantOutline(t, analyze(g.packets), "[input.conflict sequence.stray]")
}

func TestModsAreNamedAndAccusedOfNothing(t *testing.T) {
	type mod struct {
		at, cut int
		added   []byte
		says    string
	}
	mods := []mod{
		{0, 0, []byte("MODX"), "prefix of 4 bytes"},
		{0, 0, []byte{0}, "10 bytes|prefix"},
		{5, 2, nil, "header has 7 bytes"},
		{7, 0, []byte{0, 0}, "header has 11 bytes"},
		{3, 1, nil, "header has 8 bytes"},
	}
	for size := 1; size <= 18; size++ {
		says := fmt.Sprintf("header has %d bytes", postal.PeerHeaderSize+size)
		mods = append(mods, mod{9, 0, bytes.Repeat([]byte{0xf5}, size), says}, mod{9, 0, make([]byte, size), says})
	}
	g := new(scene).lobby(3).start()
	g.run(second)
	g.pause(1, second)
	g.run(second)
	peers := peerPackets(g.packets)
	for _, mod := range mods {
		packets := slices.Clone(g.packets)
		for _, i := range peers {
			payload := packets[i].Data[peerOffset:]
			packets[i] = withPayload(packets[i], slices.Concat(payload[:mod.at], mod.added, payload[mod.at+mod.cut:]))
		}
		t.Run(fmt.Sprintf("%d-%d+%x", mod.at, mod.cut, mod.added), func(t *testing.T) {
			got := analyze(packets)
			if wantOutline(t, got, "[protocol.variant]"); t.Failed() {
				return
			}
			text := got.Sessions[0].Findings[0].Text
			if !slices.ContainsFunc(strings.Split(mod.says, "|"), func(words string) bool { return strings.Contains(text, words) }) {
				t.Errorf("got %q, want %q", text, mod.says)
			}
		})
	}
}

func TestMalformedMatchTrafficKeepsItsBytes(t *testing.T) {
	g := new(scene).lobby(2).start()
	g.run(second)
	want := [][]byte{{1, 0, 0}, {33, 1, 2}}
	g.udp(peerAddress(1), peerAddress(0), want[0])
	g.players[1].client.write(want[1])
	var got [][]byte
	analyzeBatch(decode(g.packets), dissector.Options{OnMessage: func(m *dissector.Message) {
		if m.Layout.Malformed {
			got = append(got, slices.Clone(m.Data))
		}
	}})
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %x, want %x", got, want)
	}
}
