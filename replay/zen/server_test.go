package zen_test

import (
	"errors"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

var compact = opencity.Dialect{}

func TestAdmission(t *testing.T) {
	noEvenVersions := func(p zen.Peer) error {
		if p.Version%2 == 0 {
			return errors.New("odd versions only")
		}
		return nil
	}
	for _, test := range []struct {
		config               zen.Config
		data, answer, reason string
	}{
		{zen.Config{}, "\x00\x00\x00\x00", "ACK", "welcome"},
		{zen.Config{}, "\x00\x00\x00\x04\x01", "ACK", "welcome"},
		{zen.Config{}, "\x00\x04", "NCK", "no version"},
		{zen.Config{}, strings.Repeat("x", 513), "NCK", "too long"},
		{zen.Config{MinVersion: 0x100}, "\x00\x00\x01\x00", "ACK", "welcome"},
		{zen.Config{MinVersion: 0x100}, "\x00\x00\x00\xff", "NCK", "0.0.255 is too old, the minimum is 0.1.0"},
		{zen.Config{Mode: zen.OneManShow}, "\x00\x00\x00\x04", "ACK", "welcome"},
		{zen.Config{Mode: zen.OneManShow}, "\x00\x00\x00\x04\x00", "ACK", "welcome"},
		{zen.Config{Mode: zen.OneManShow}, "\x00\x00\x00\x04\x01", "NCK", "only visitors"},
		{zen.Config{Admit: noEvenVersions}, "\x00\x00\x00\x05", "ACK", "welcome"},
		{zen.Config{Admit: noEvenVersions}, "\x00\x00\x00\x04", "NCK", "odd versions only"},
	} {
		onBoth(t, func(t *testing.T, tcp bool) {
			s := newScene(t, test.config)
			p := s.stranger(tcp, compact).send(opencity.CNT, test.data)
			if reason := string(p.expect(test.answer)[0].Data); !strings.Contains(reason, test.reason) {
				t.Errorf("CNT %q: the reason is %q, want %q", test.data, reason, test.reason)
			}
			if s.pass(time.Second); test.answer == "NCK" {
				p.expectEnd()
			} else {
				s.expectClients(1)
			}
		})
	}
}

func TestCapacityCountsJoinedClientsOnly(t *testing.T) {
	s := newScene(t, zen.Config{Capacity: 2})
	s.stranger(true, compact).send(opencity.NFO, "").expect("NCK")
	first, _ := s.member(false, compact), s.member(true, compact)
	s.stranger(false, compact).hello().expect("NCK")
	first.hello().expect("ACK")
	if got := string(first.send(opencity.NFO, "").expect("ACK")[0].Data); !strings.HasSuffix(got, "cooperation mode, 2 of 2 clients") {
		t.Errorf("the description is %q", got)
	}
	first.send(opencity.DNT, "").expect("ACK")
	s.member(true, compact)
	s.expectClients(2)
}

func TestStrangers(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		s := newScene(t, zen.Config{Map: zen.DefaultMap()})
		p := s.stranger(tcp, compact)
		for _, command := range []opencity.Command{opencity.ACK, opencity.NCK, opencity.PON} {
			p.send(command, "").expect("")
		}
		for _, command := range []opencity.Command{opencity.DNT, opencity.NFO, opencity.MAP, opencity.DAT, opencity.PIN, opencity.MSG, opencity.Unknown} {
			p.send(command, "").expect("NCK")
		}
		if s.pass(9 * time.Second); p.closed {
			t.Error("closed too early")
		}
		s.pass(time.Second)
		p.expectEnd()
	})
}

func TestTheOldestStrangerMakesRoom(t *testing.T) {
	s := newScene(t, zen.Config{})
	member, oldest, next := s.member(true, compact), s.stranger(true, compact), s.stranger(true, compact)
	for range 1023 {
		s.stranger(true, compact)
	}
	if s.pass(time.Millisecond); !oldest.closed || next.closed || member.closed {
		t.Errorf("closed: oldest %v, next %v, member %v", oldest.closed, next.closed, member.closed)
	}
}

func TestGarbageDropsOnlyItsSender(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		s := newScene(t, zen.Config{})
		good, bad := s.member(tcp, compact), s.member(tcp, compact)
		bad.write([]byte("\x16\x03\x01 not a frame")).expectEnd()
		good.send(opencity.NFO, "").expect("ACK")
	})
}

func TestKeepalive(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		s := newScene(t, zen.Config{})
		p := s.member(tcp, compact)
		s.pass(10 * time.Second)
		must(t, s.server.Send(p.path.Local, "this counts as activity"))
		awaitPing := func() {
			t.Helper()
			s.pass(opencity.IdleBeforePing)
			p.take()
			if !s.Run(s.Now()+50*time.Millisecond, func() bool { return len(p.unread) > 0 }) {
				t.Fatal("no PIN just after 15 s")
			}
			p.expect("PIN")
		}
		awaitPing()
		s.pass(opencity.ReplyDeadline - 2*machine.Latency)
		p.send(opencity.PON, "")
		if s.expectClients(1); s.server.Clients()[0].Ping != opencity.ReplyDeadline {
			t.Errorf("the ping is %v", s.server.Clients()[0].Ping)
		}
		awaitPing()
		s.pass(1990 * time.Millisecond)
		p.send(opencity.NFO, "").expect("ACK") // which is no PON
		s.pass(20 * time.Millisecond)
		p.expectEnd()
	})
}

func TestBroadcastReachesEachDialect(t *testing.T) {
	s := newScene(t, zen.Config{})
	var members []*puppet
	for _, dialect := range dialects {
		members = append(members, s.member(false, dialect), s.member(true, dialect))
	}
	stranger, claimed, to := s.stranger(true, compact), address("10.1.2.3:4"), address("0.0.0.0:77")
	members[3].write(members[3].encode(opencity.Frame{Command: opencity.MSG, Source: claimed, Destination: to, Data: []byte("hi")}))
	for _, p := range members {
		if got := p.expect("MSG")[0]; got.Source != claimed || got.Destination != to || string(got.Data) != "hi" {
			t.Errorf("got %v>%v %q", got.Source, got.Destination, got.Data)
		}
	}
	stranger.expect("")
}

func TestUnicast(t *testing.T) {
	s := newScene(t, zen.Config{})
	a, b, c := s.member(false, compact), s.member(true, compact), s.member(false, compact)
	behindNAT := address("192.168.0.2:5000")
	b.write(b.encode(opencity.Frame{Command: opencity.PON, Source: behindNAT}))
	a.say(behindNAT, "by written source").say(b.path.Local, "by endpoint").say(address("10.0.0.1:1"), "lost").expect("")
	b.expect("MSG MSG")
	a.say(a.path.Local, strings.Repeat("x", 128)).expect("MSG")
	a.say(a.path.Local, strings.Repeat("x", 129)).say(a.path.Local, strings.Repeat("x", 512)).expect("")
	a.say(a.path.Local, strings.Repeat("x", 513)).expect("NCK")

	a.write(a.encode(opencity.Frame{Command: opencity.PON, Source: c.path.Local}))
	b.say(c.path.Local, "for the true owner")
	a.expect("")
	c.expect("MSG")
}

func TestFlood(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		s := newScene(t, zen.Config{})
		talker, listener := s.member(tcp, compact), s.member(tcp, compact)
		start := s.Now()
		talker.say(everyone, "one")
		s.Run(start+time.Second, nil)
		talker.say(everyone, "two").expect("MSG MSG")
		s.Run(start+2*time.Second-1, nil)
		talker.say(everyone, "three").expectEnd()
		listener.expect("MSG MSG")
	})
}

func TestOperator(t *testing.T) {
	var heard []zen.Message
	s := newScene(t, zen.Config{OnMessage: func(server *zen.Server, from zen.Peer, message zen.Message) {
		if heard = append(heard, message); message.Text == "rude" {
			must(t, server.Drop(from.Address))
		}
	}})
	a, b := s.member(false, compact), s.member(true, dialects[3])
	for _, text := range []string{"", "a\x00b", strings.Repeat("x", 600)} {
		s.server.SetDescription(text)
		if got := string(a.send(opencity.NFO, "").expect("ACK")[0].Data); got != text[:min(len(text), 512)] {
			t.Errorf("described as %q, want %q", got, text)
		}
	}

	must(t, s.server.Query(b.path.Local))
	s.pass(30 * time.Millisecond)
	b.expect("NFO")
	b.send(opencity.ACK, "a visitor\x00").expect("")
	want := zen.Peer{Address: b.path.Local, TCP: true, Dialect: dialects[3], Version: 4, Description: "a visitor", Ping: 30*time.Millisecond + machine.Latency}
	if got := s.server.Clients()[1]; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	must(t, s.server.Broadcast("all"))
	b.write(append(b.frame(opencity.MSG, "rude"), b.frame(opencity.MSG, "unheard")...))
	if got := a.expect("MSG")[0]; got.Source != home || !got.Broadcast() {
		t.Errorf("the broadcast is %v>%v", got.Source, got.Destination)
	}
	b.expect("MSG")
	b.expectEnd()
	if len(heard) != 1 || heard[0] != (zen.Message{From: b.path.Local, To: home, Text: "rude"}) {
		t.Errorf("heard %v", heard)
	}
	for _, err := range []error{s.server.Query(b.path.Local), s.server.Send(b.path.Local, ""), s.server.Drop(b.path.Local)} {
		if !errors.Is(err, zen.ErrNoClient) {
			t.Errorf("for a client that has gone, got %v", err)
		}
	}
	if err := s.server.Broadcast(strings.Repeat("x", 129)); !errors.Is(err, zen.ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestListeningOnEveryAddress(t *testing.T) {
	s := newScene(t, zen.Config{Listen: address("0.0.0.0:48879")})
	p := s.dial(machine.Path{Local: address("127.0.0.9:9"), Remote: home}, compact)
	if got := p.hello().expect("ACK")[0].Source; got != home {
		t.Errorf("the source is %v", got)
	}
}

func TestPortMustBeFreeForBoth(t *testing.T) {
	s := &scene{t: t}
	// This takes, for UDP, the port that is next in line.
	probe := s.stranger(false, compact)
	taken, err := probe.network.ListenUDP(netip.AddrPortFrom(home.Addr(), probe.path.Local.Port()+23))
	must(t, err)
	if err := s.Add(zen.NewServer(zen.Config{Listen: taken})); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("got %v", err)
	}
	server := zen.NewServer(zen.Config{})
	if must(t, s.Add(server)); server.Address() == taken || server.Address().Addr() != home.Addr() {
		t.Errorf("listens on %v", server.Address())
	}
	must(t, s.Add(zen.NewServer(zen.Config{Listen: taken, Legacy: true})))
}

// Whatever one client sends, in whatever pieces, another is still served.
func FuzzServer(f *testing.F) {
	for _, dialect := range dialects {
		p := puppet{dialect: dialect}
		session := append(p.frame(opencity.CNT, p.version()), p.frame(opencity.MAP, "")...)
		session = append(append(session, p.encode(opencity.Frame{Command: opencity.MSG})...), p.frame(opencity.DNT, "")...)
		f.Add(session, uint16(68), true)
		f.Add(session, uint16(576), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, piece uint16, tcp bool) {
		s := newScene(t, zen.Config{Map: randomMap(600)})
		good, bad := s.member(true, compact), s.stranger(tcp, compact)
		for i := 0; len(data) > 0 && i < 100; i++ {
			n := min(len(data), max(1, int(piece)))
			bad.write(data[:n])
			data = data[n:]
			s.pass(time.Duration(piece%4) * 40 * time.Millisecond)
		}
		good.take()
		frames := good.send(opencity.NFO, "").take()
		if len(frames) != 1 || frames[0].Command != opencity.ACK {
			t.Fatalf("the other client got %v", frames)
		}
		s.pass(time.Minute)
		if s.expectClients(0); s.server.Deadline() != machine.Never {
			t.Error("a peer is left over")
		}
	})
}
