package lockstep_test

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func padded(text string, size int) string { return text + strings.Repeat("\x00", size-len(text)) }

const login = "\x03\x56\x55\x59\x5a\x00\x00\x00\x03"

var joinRequest = "\x07" + padded("Raw", 32) + "\x05\x00\x00\x07"

func (t *table) joinRaw() *raw {
	c := t.dial()
	c.say(login + joinRequest)
	return c
}

func TestServerAnswersByteForByte(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 0)
	table.must(table.host.Setup(lockstep.Level{Number: -1, Name: "Yard", Options: postal.Options{Difficulty: 5, KillLimit: 20}}))
	c := table.dial()
	const address = "\x00\x00\x00\x01\x00\x00\x00\x10\x00\x02"
	for _, step := range []struct{ what, send, want string }{
		{"any version may log in", "\x03\x56\x55\x59\x5a\x00\x00\x10\x02", "\x04\x01\x56\x55\x59\x5a\x00\x00\x00\x03"},
		{"half a message waits", joinRequest[:9], ""},
		{"a join tells who is there", joinRequest[9:], "\x08" +
			"\x0a\x01" + address + "\xf0\xe3\x0a\x00\x00\x63" + padded("", 8) + padded("Raw", 32) + "\x05\x00\x00\x07" +
			"\x0a\x00" + address + "\xf0\xe2\x0a\x00\x00\x01" + padded("", 8) + padded("Host", 32) + "\x00\x00\x00\x00" +
			"\x15\xff\xff" + padded("Yard", 32) + "\x00\x05\x00\x00\x00\x00\x00\x14\x00\x00\x00\x00"},
		{"chat goes to the mask, without leftovers", "\x13\x00\x02" + padded("hi\x00junk", 80), "\x14\x01" + padded("hi", 80)},
		{"and to nobody else", "\x13\xff\xfd" + padded("psst", 80), ""},
		{"a change is not shifted", "\x0b" + padded("New", 32) + "\x02\x00", "\x0c\x01" + padded("New", 32) + "\x02\x00"},
		{"a ping is echoed", "\x1f\x00\x00\x4e\x99\x00\x00\x00\x07", "\x1f\x00\x00\x4e\x99\x00\x00\x00\x07"},
		{"messages out of their phase do nothing", "\x18\x19\x0f\x00\x01\x00\x01\x1a", ""},
		{"a leaver hears of its own drop", "\x0d", "\x0e\x01\xff\xff"},
	} {
		if got := c.say(step.send); got != step.want {
			t.Errorf("%s:\n got %q\nwant %q", step.what, got, step.want)
		}
	}
	if got := table.dial().say(login); !c.closed || got[1] != 1 {
		t.Errorf("closed: %t; the next client gets %q, and should get the free id 1", c.closed, got)
	}
}

func TestCourseOfAMatchAsAGuestSeesIt(t *testing.T) {
	table := newTable(t, lockstep.HostConfig{}, 1)
	c := table.joinRaw()
	expect := func(send, want string) {
		t.Helper()
		if got := names(c.say(send)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	table.must(table.host.Setup(lockstep.Level{}))
	table.pass(4100 * time.Millisecond)
	table.host.Proceed()
	table.start(2)
	expect("", "SETUP_GAME SETUP_GAME SETUP_GAME PROCEED START_GAME ")
	expect("\x18", "START_REALM ")
	late := table.dial()
	if got := late.say(login + joinRequest); !strings.HasSuffix(got, "\x09\x02") || !late.closed {
		t.Errorf("a latecomer gets %q; closed: %t", got, late.closed)
	}
	table.players[1].Leave()
	expect("", "DROPPED:1 ")
	if err := table.host.NextLevel(); !errors.Is(err, lockstep.ErrPhase) {
		t.Errorf("a level change during a drop gives %v", err)
	}
	expect("\x0f\xff\xff\xff\xff", "INPUT_MARK START_REALM ")
	table.must(table.host.NextLevel())
	if got := c.say("\x19"); got != "\x1c\x00\x04\x17\x01" {
		t.Errorf("got %q, want a halt at frame 4 and an abort for the bad level", got)
	}
}

func TestBadClientsHarmNobody(t *testing.T) {
	for name, misbehave := range map[string]func(*table) *raw{
		"says nothing":    (*table).dial,
		"speaks HTTP":     func(t *table) *raw { c := t.dial(); c.say("GET / HTTP/1.1\r\n"); return c },
		"has wrong magic": func(t *table) *raw { c := t.dial(); c.say("\x03\x00\x00\x00\x00\x00\x00\x00\x03"); return c },
		"never joins":     func(t *table) *raw { c := t.dial(); c.say(login); return c },
		"sends garbage":   func(t *table) *raw { c := t.joinRaw(); c.say("\xee"); return c },
		"floods": func(t *table) *raw {
			c := t.joinRaw()
			c.say(strings.Repeat("\x13\xff\xff"+padded("x", 80), 5000))
			return c
		},
		"never gets ready": (*table).joinRaw,
	} {
		t.Run(name, func(t *testing.T) {
			table := newTable(t, lockstep.HostConfig{}, 2)
			c := misbehave(table)
			table.start(2)
			table.playTo(400)
			if table.finish(3); !c.closed {
				t.Error("it is still connected")
			}
		})
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	table, open := newTable(t, lockstep.HostConfig{}, 15), 0
	for range 100 {
		if c := table.dial(); c.say(login) != "" {
			t.Fatal("a seventeenth player got an id")
		} else if !c.closed {
			open++
		}
	}
	seventeenth := table.addBot(lockstep.PlayerConfig{})
	if table.until("it gives up", seventeenth.Done); open != 16 || seventeenth.Err() == nil {
		t.Errorf("%d connections were left waiting, and a bot beyond them has the error %v", open, seventeenth.Err())
	}
}

func TestBrowserFindsALobbyAndForgetsAGame(t *testing.T) {
	table, browser := newTable(t, lockstep.HostConfig{}, 1), lockstep.NewBrowser(base)
	table.must(table.Add(browser))
	table.pass(time.Millisecond)
	if hosts := browser.Hosts(); len(hosts) != 1 || hosts[0].Name != "Table" || hosts[0].Address != base {
		t.Fatalf("it finds %v", hosts)
	}
	table.start(2)
	if table.pass(3100 * time.Millisecond); len(browser.Hosts()) != 0 {
		t.Error("a host that is in its game is still listed")
	}
}

func TestMatchOnRealSockets(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fast := lockstep.PlayerConfig{FrameTime: time.Millisecond}
	network, host := machine.NewSockets(ctx), lockstep.NewHost(lockstep.HostConfig{Player: fast})
	defer network.Stop()
	check(network.Add(host))
	if !host.Address().Addr().IsLoopback() {
		t.Errorf("it listens on %s", host.Address())
	}
	if err := network.Add(lockstep.NewHost(lockstep.HostConfig{Listen: host.Address()})); err == nil || !strings.Contains(err.Error(), "cannot listen on TCP "+host.Address().String()) {
		t.Errorf("a second host on the port gives %v", err)
	}
	guests := machine.NewSockets(ctx)
	defer guests.Stop()
	fast.Server, fast.Name = host.Address(), "Bot"
	bot := lockstep.NewPlayer(fast)
	check(guests.Add(bot))
	check(network.Wait(ctx, func() bool {
		return len(host.Members()) == 2 && host.StartGame(lockstep.Level{}, 2, time.Second) == nil
	}))
	check(network.Wait(ctx, func() bool { return host.Player().Frame() > 100 && host.Finish() == nil }))
	check(errors.Join(network.Wait(ctx, host.Player().Done), guests.Wait(ctx, bot.Done)))
	want, _ := host.Player().Hash(host.Player().Frame())
	if got, _ := bot.Hash(bot.Frame()); got != want || bot.Err() != nil {
		t.Errorf("the bot has the hash %x and the error %v; the host has %x", got, bot.Err(), want)
	}
}

// Whatever one guest sends, on TCP and on UDP, nothing may panic or run away.
func FuzzGuest(f *testing.F) {
	f.Add([]byte("\x18\x0d"), []byte("\x02\x00\x01\x00\x01\x00\x00\x00\x00"))
	f.Add([]byte("\x18\x0f\x00\x00\x00\x09\x11\x00\x00\x00\x0a\x01\x00\x00\x00\x00"), []byte("\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x68\x21"))
	f.Fuzz(func(t *testing.T, stream, datagram []byte) {
		table := newTable(t, lockstep.HostConfig{RecoverInputs: true}, 1)
		table.Tap = nil
		c := table.joinRaw()
		table.start(2)
		c.say(string(stream[:len(stream)/2]))
		path, err := c.net.Dial(machine.Path{Remote: netip.AddrPortFrom(base.Addr(), base.Port()+postal.PeerPortOffset)})
		table.must(err)
		c.net.Send(path, datagram)
		table.players[1].Leave()
		c.say(string(stream[len(stream)/2:]))
		if !table.Run(table.Now()+5*time.Minute, func() bool { return c.closed }) {
			t.Error("a guest that does not play keeps its seat")
		}
	})
}
