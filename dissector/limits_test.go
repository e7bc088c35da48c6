package dissector_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/internal/track"
	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

func TestIncompleteCaptures(t *testing.T) {
	packets := new(scene).visit(false, opencity.Dialect{}).play(join + leave).packets
	file := capturetest.PcapFile(capture.LinkEthernet, packets)
	wantOutline(t, analyzeBytes(t, file), "[]")
	wantOutline(t, analyzeBytes(t, file[:len(file)-1]), "capture.damaged []")
	wantOutline(t, analyzeBytes(t, capturetest.PcapFile(257, packets)), "capture.unsupported-link")
	wantOutline(t, analyze(capturetest.Slice(packets, len(packets[1].Data))), "[]")
	wantOutline(t, analyze(capturetest.Slice(packets, len(packets[1].Data)-1)), "capture.sliced []")
	wantOutline(t, analyze(capturetest.Slice(packets, 20)), "capture.sliced")

	live := decode(packets)
	live.Dropped = 3
	wantOutline(t, analyzeBatch(live, dissector.Options{}), "capture.dropped []")
}

// repeat makes a scene of n rounds of something in a lobby.
func repeat(round func(g *game, i int)) func(n int) *scene {
	return func(n int) *scene {
		g := new(scene).lobby(2)
		for i := range n {
			round(g, i)
		}
		return g.scene
	}
}

func TestEachLimitIsReported(t *testing.T) {
	cityRounds := func(script string) func(n int) *scene {
		return func(n int) *scene {
			return new(scene).visit(false, opencity.Dialect{}).play(join + strings.Repeat(script, n)).scene
		}
	}
	for _, test := range []struct {
		text          string
		within, above int
		build         func(n int) *scene
	}{
		{"10000 chat lines", track.MaxChatLines, track.MaxChatLines + 1, cityRounds(">UNI:hi ")},
		{"1000 transfers", track.MaxEvents, track.MaxEvents + 1, cityRounds(">MAP <NCK ")},
		{"200 findings", track.MaxFindings, track.MaxFindings + 1, repeat(func(g *game, _ int) {
			_, server := g.knock()
			server.reset()
		})},
		{"1000 players", track.MaxEvents - 2, track.MaxEvents - 1, repeat(func(g *game, i int) {
			g.announce(postal.Control{Type: postal.Joined, ID: 2, Name: time.Duration(i).String(), Address: peerAddress(2)})
		})},
		{"1000 drops", track.MaxEvents, track.MaxEvents + 1, repeat(func(g *game, _ int) {
			g.announce((&player{id: 2}).joined())
			g.announce(postal.Control{Type: postal.Dropped, ID: 2, Context: postal.ContextLobby})
		})},
		{"1000 levels", track.MaxEvents, track.MaxEvents + 1, repeat(func(g *game, i int) {
			g.announce(postal.Control{Type: postal.NextRealm, Frame: postal.Seq(i)})
			g.players[0].client.say(bare(postal.ReadyRealm))
			g.announce(bare(postal.StartRealm))
		})},
		{"1000 cheats", track.MaxEvents, track.MaxEvents + 1, repeat(func(g *game, _ int) {
			g.players[1].inputs++
			g.forge(1, func(d *postal.Peer) { d.Entries[0].Input |= 12 << 20 })
		})},
		{"1000 stalls", track.MaxEvents, track.MaxEvents + 1, repeat(func(g *game, i int) {
			if i == 0 {
				g.start().run(second)
			}
			g.pause(1, 700*ms)
			g.run(300 * ms)
		})},
		{"256 connections", 254, 255, repeat(func(g *game, i int) { g.dial(host(100+i, 50000), matchHost) })},
		{"16384 browsers", 1 << 14, 1<<14 + 1, repeat(func(g *game, i int) { g.udp(host(i, 61664), anyone, new(postal.Discovery).Append(nil)) })},
		{"65536 sessions", 1<<16 - 1, 1 << 16, repeat(func(g *game, i int) {
			g.udp(host(i, 40001), cityServer, (&opencity.Frame{Command: opencity.CNT}).Append(nil))
		})},
		{"32768 TCP connections", 1 << 15, 1<<16 + 1, repeat(func(g *game, i int) {
			client, _ := g.pair(host(i, 50000), host(1, 80), true)
			client.segment(capture.SYN, nil)
		})},
		{"connections filled 16 MiB", 10_000, 16_000, repeat(func(g *game, i int) {
			client, _ := g.pair(host(i, 50000), host(1, 80), true)
			client.write(make([]byte, 1100))
		})},
		{"32 MiB waited behind holes", 500, 600, repeat(func(g *game, i int) {
			if i == 0 {
				g.players[1].client.seq += 82
			}
			g.players[1].client.write(bytes.Repeat([]byte{0}, 60_000))
		})},
		{"fragments filled 16 MiB", 200, 400, repeat(func(g *game, i int) {
			g.udp(host(i, 53), host(1, 53), make([]byte, 60_000))
			g.packets[len(g.packets)-1].Data[20] = 0x20 // more fragments follow
		})},
	} {
		t.Run(test.text, func(t *testing.T) {
			t.Parallel()
			if texts := limitsIn(analyze(test.build(test.within).packets)); texts != "" {
				t.Errorf("within the limit: %s", texts)
			}
			if texts := limitsIn(analyze(test.build(test.above).packets)); !strings.Contains(texts, test.text) {
				t.Errorf("above the limit: %q", texts)
			}
		})
	}
}

func limitsIn(r *report.Report) (texts string) {
	for _, finding := range r.Ranked() {
		if finding.Code == report.CaptureLimit {
			texts += finding.Text
		}
	}
	return texts
}

func TestForeignFlowsDoNotPushOutAMatch(t *testing.T) {
	g := new(scene).lobby(3).start()
	for i := range 200_000 {
		if g.now -= 9 * time.Microsecond; i%2000 == 0 {
			g.run(frameTime)
		}
		client, _ := g.pair(host(1000+i, 50000), host(1, 50001), i%2 == 0)
		// On UDP this passes for the header of a peer datagram.
		client.write([]byte{0, 0, 1, 0, 0, 0, 0, 0, 0})
	}
	g.abort()
	got := analyze(g.packets)
	alone := analyze(slices.DeleteFunc(g.packets, func(p capture.Packet) bool { return be.Uint16(p.Data[36:]) == 50001 }))
	if len(got.Sessions) != 1 || got.Sessions[0].MessageCount() != alone.Sessions[0].MessageCount() || len(got.Sessions[0].Findings) > 0 {
		t.Errorf("got %s, want one quiet match with %d messages", outline(got), alone.Sessions[0].MessageCount())
	}
}
