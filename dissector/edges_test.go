package dissector_test

import (
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

func TestADeadlinePassesInTheMidstOfSteadyPlay(t *testing.T) {
	g := new(scene).lobby(2).start()
	g.run(second)
	guest, _ := g.pair(host(99, 40000), matchHost, true)
	guest.segment(capture.SYN, nil) // a SYN that nobody answers
	due := g.now + 10*second
	g.run(11 * second)

	var latest *dissector.Message
	late := 11 * second
	analyzeBatch(decode(g.packets), dissector.Options{
		OnMessage: func(m *dissector.Message) { latest = new(*m) },
		OnFinding: func(_ int, f report.Finding) {
			if f.Code == report.ConnectTimeout {
				late = latest.At.Clock - due
			}
		},
	})
	if late.Abs() > 100*ms {
		t.Errorf("the timeout was announced %v after it was due", late)
	}
}

func TestAGameCanTakeThePortsOfAForeignConnection(t *testing.T) {
	s := new(scene)
	client, server := s.dial(host(1, 40000), matchHost)
	for range 3 {
		client.write([]byte("\xffnot a game"))
		server.write([]byte("\xffnor this"))
	}
	client, server = s.dial(host(1, 40000), matchHost)
	client.say(login(postal.Login, 0))
	server.say(login(postal.LoginAccept, 0))
	if got := analyze(s.packets).Sessions; len(got) != 1 || got[0].MessageCount() != 2 {
		t.Errorf("got %+v", got)
	}
}

// A silence that falls in steady play must be measured like any other.
func TestAPauseAfterLongSteadyPlay(t *testing.T) {
	g := new(scene).lobby(4).start()
	g.run(5 * second)
	g.pause(2, 600*ms)
	g.run(second)
	for _, p := range g.players {
		got := analyze(seenBy(g.packets, p.client.addr.Addr())).Sessions[0].Stalls
		if len(got) != 1 || got[0].Cause != report.CausePaused || got[0].Player != 2 {
			t.Errorf("player %d sees %+v", p.id, got)
		}
	}
}

// 45 bytes are 5 wide entries or 9 narrow ones. A link that only ever carries those
// must follow what the sender's other link shows.
func TestAChangeOfWidthReachesEveryLink(t *testing.T) {
	s := new(scene)
	var id postal.Seq
	send := func(to int, first postal.Seq, width postal.Width, entries int) {
		id++
		d := postal.Peer{PeerHeader: postal.PeerHeader{ID: id, First: first}, Width: width, Entries: make([]postal.Entry, entries)}
		for i := range d.Entries {
			d.Entries[i].Input = postal.Idle
		}
		s.udp(peerAddress(0), peerAddress(to), d.Append(nil))
	}
	const rounds = 40
	for frame := postal.Seq(1); frame <= rounds; frame++ {
		s.now += frameTime
		send(1, frame, postal.Wide, 5)
		if frame <= 10 {
			send(2, frame, postal.Wide, 4)
		} else {
			send(2, frame, postal.Narrow, 2+int(frame%2))
		}
	}
	if got := analyze(s.packets).Sessions[0]; got.InputBits != 32 || *got.LastFrame != rounds+8 {
		t.Errorf("got %d bits and the last frame %d", got.InputBits, *got.LastFrame)
	}
}

// The game's first_frame can jump by itself as a level ends.
func TestAFrameJumpAtALevelsEndIsNoLoss(t *testing.T) {
	g := new(scene).lobby(3).start()
	g.run(second)
	g.fate = func(from, to int) fate {
		if from == 1 && to == 0 && g.players[1].frame == g.halt {
			return lost
		}
		return delivered
	}
	g.nextLevel(second)
	g.run(second)
	for _, link := range analyze(seenBy(g.packets, g.players[0].client.addr.Addr())).Sessions[0].Links {
		if link.Lost != 0 {
			t.Errorf("got %+v", link)
		}
	}
}
