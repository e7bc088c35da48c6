package replay

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// inTurn has visitors come and leave, one after another.
func inTurn(tb testing.TB, visitors int) tape {
	c := newOpenCity(tb, 0, zen.Config{Map: []byte("a small town")}, nil)
	for i := range visitors {
		v := c.visit(i%2 == 1, opencity.ProtocolVersion)
		c.pass(time.Millisecond)
		c.ask(v, opencity.DNT)
		c.pass(time.Millisecond)
	}
	return c.tape()
}

// refusals fills a server, of whose guests the capture shows only the first visit,
// and then has others knock.
func refusals(tb testing.TB, seats, knocks int) tape {
	c := newOpenCity(tb, 0, zen.Config{Capacity: seats}, nil)
	fill := func() {
		for range seats {
			c.visit(false, opencity.ProtocolVersion)
			c.pass(time.Millisecond)
		}
	}
	fill()
	for _, v := range c.joined() {
		c.ask(v, opencity.DNT)
		c.pass(time.Millisecond)
	}
	tap := c.Tap
	c.Tap = nil
	fill()
	c.Tap = tap
	for range knocks {
		c.visit(false, opencity.ProtocolVersion)
		c.pass(time.Millisecond)
	}
	return c.tape()
}

func TestStandInsStayForTheNextRefusal(t *testing.T) {
	var written bytes.Buffer
	wantVerdicts(t, refusals(t, 20, 30).replay(t, Options{Write: &written}), nil)
	if got := len(tapeOf(t, written.Bytes()).replay(t, Options{}).Sessions); got != 20+20+30 {
		t.Errorf("the replay took %d clients, want 70", got)
	}
}

// answering changes the frames with a command that an OpenCity server sends.
func answering(command string, change func(b *broken, path machine.Path, frame *opencity.Frame)) Options {
	return breaking(func(b *broken, path machine.Path, data []byte) {
		if isCommand(data, command) {
			change(b, path, decodeFrame(data))
		} else {
			b.Send(path, data)
		}
	})
}

func TestChatterDoesNotProlongAWait(t *testing.T) {
	for name, filler := range map[string]*opencity.Frame{"MSG": {Command: opencity.MSG}, "DAT": {Command: opencity.DAT, Data: []byte{1}}} {
		var chatter func(b *broken, path machine.Path)
		chatter = func(b *broken, path machine.Path) {
			b.Send(path, filler.Append(nil))
			b.delayed.Add(b.Now()+time.Second, func() { chatter(b, path) })
		}
		started := map[machine.Path]bool{}
		result := recorded(t, "opencity/clean-udp").replay(t, answering("DAT", func(b *broken, path machine.Path, _ *opencity.Frame) {
			if !started[path] {
				started[path] = true
				chatter(b, path)
			}
		}))
		missed := slices.ContainsFunc(result.Causes, func(c Cause) bool { return c.Name == "missing opencity.map" })
		if !missed || result.Replayed > 120 {
			t.Errorf("with a %s each second: %.0f s, and the causes %v", name, result.Replayed, result.Causes)
		}
	}
}

func doubledPieceSize() Options {
	held := map[machine.Path][]byte{}
	return answering("DAT", func(b *broken, path machine.Path, frame *opencity.Frame) {
		frame.Data = append(held[path], frame.Data...)
		if held[path] = frame.Data; len(frame.Data) != opencity.MaxData {
			delete(held, path)
			b.Send(path, frame.Append(nil))
		}
	})
}

func TestWhatAnalyzeFaultsFails(t *testing.T) {
	var written bytes.Buffer
	options := doubledPieceSize()
	options.Write = &written
	if got := firstDifference(t, recorded(t, "opencity/clean-udp").replay(t, options)); got.Kind != Faulty || got.Field != "protocol.oversize" {
		t.Errorf("with large pieces: %v", got)
	}
	// The recorded server did it too.
	wantVerdicts(t, tapeOf(t, written.Bytes()).replay(t, doubledPieceSize()), nil)
	options = doubledPieceSize()
	options.Ignore = []string{"protocol.oversize"}
	wantVerdicts(t, recorded(t, "opencity/clean-udp").replay(t, options), nil)
}

func TestIgnoredMapMustStillBeWhole(t *testing.T) {
	pieces := 0
	options := answering("DAT", func(b *broken, path machine.Path, frame *opencity.Frame) {
		if pieces++; pieces != 3 {
			b.Send(path, frame.Append(nil))
		}
	})
	options.Ignore = []string{"map"}
	if got := firstDifference(t, recorded(t, "opencity/clean-udp").replay(t, options)); got.Field != "transfer.short" {
		t.Errorf("without a piece: %v", got)
	}
}

func TestGarbageIsShownUpToItsFault(t *testing.T) {
	got := firstDifference(t, inTurn(t, 1).replay(t, breaking(func(b *broken, path machine.Path, data []byte) {
		b.Send(path, append(data[:opencity.HeaderSize-1], 0xee))
	})))
	if !strings.Contains(got.Got, "ee (") {
		t.Errorf("got %s", got.Got)
	}
}

func TestRecordedFaultsAreNotTheServers(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		sound := Options{wrap: func(server machine.Machine) machine.Machine { return server }}
		if audited, plain := asJSON(t, packets.replay(t, sound)), asJSON(t, packets.replay(t, Options{})); audited != plain {
			t.Errorf("with its answers analyzed, a sound server gives %s", audited)
		}
	})
}

func TestDifferencesAreGroupedByCause(t *testing.T) {
	result := inTurn(t, 6).replay(t, answering("ACK", func(b *broken, path machine.Path, frame *opencity.Frame) {
		frame.Dialect.LittleEndian = !frame.Dialect.LittleEndian
		b.Send(path, frame.Append(nil))
	}))
	if len(result.Causes) != 1 {
		t.Fatalf("the causes are %v", result.Causes)
	}
	if c := result.Causes[0]; c.Name != "different opencity.byte_order" || c.Count != 12 || len(c.Sessions) != 6 || c.Ignore != "byte_order" {
		t.Errorf("the cause is %+v", c)
	}
}

func TestRepeatsDoNotCrowdOutAnotherCause(t *testing.T) {
	c := newOpenCity(t, 0, zen.Config{}, nil)
	v := c.visit(false, opencity.ProtocolVersion)
	for range 120 {
		c.ask(v, opencity.NFO)
		c.pass(time.Millisecond)
	}
	acks := 0
	result := c.tape().replay(t, answering("ACK", func(b *broken, path machine.Path, frame *opencity.Frame) {
		frame.Dialect.LittleEndian = !frame.Dialect.LittleEndian
		if acks++; acks <= 120 {
			b.Send(path, frame.Append(nil))
		}
	}))
	if len(result.Causes) != 2 || result.Causes[0].Count != 120 || len(result.Sessions[0].Differences) != 100 {
		t.Errorf("the causes are %v", result.Causes)
	}
}

func TestHungServerEndsTheRun(t *testing.T) {
	t.Parallel()
	answers := 0
	options := unless(func(machine.Path, []byte) bool { answers++; return answers > 1 })
	options.Sockets, options.Speed, options.Timeout = true, MaxSpeed, 300*time.Millisecond
	result := inTurn(t, 40).replay(t, options)
	if last := result.Sessions[39]; result.Count(Diverged) > 3 || !strings.Contains(last.Reason, "gave up") {
		t.Errorf("%d sessions timed out, and the last is %s: %s", result.Count(Diverged), last.Verdict, last.Reason)
	}
}

// The built-in server runs under the replay's lock, so its sleep stops both, as a busy machine would.
func TestHoldUpIsNotTheServersFault(t *testing.T) {
	t.Parallel()
	options := breaking(func(b *broken, path machine.Path, data []byte) {
		time.Sleep(700 * time.Millisecond)
		b.Send(path, data)
	})
	options.Sockets, options.Speed = true, MaxSpeed
	options.Timeout, options.Tolerance = 400*time.Millisecond, 400*time.Millisecond
	wantVerdicts(t, inTurn(t, 1).replay(t, options), nil)
}

func TestFloodThatWasHeldUpIsNoDivergence(t *testing.T) {
	t.Parallel()
	c := newOpenCity(t, 0, zen.Config{}, nil)
	v := c.visit(false, opencity.ProtocolVersion)
	c.visit(false, opencity.ProtocolVersion)
	for _, line := range []string{"first", "second"} {
		c.pass(100 * time.Millisecond)
		c.say(v, opencity.MSG, netip.AddrPort{}, []byte(line))
	}
	c.pass(time.Millisecond)
	// Some other packet shows that the capture went on, with no second line.
	packets := c.tape()
	other := packets[len(packets)-1]
	other.Data, other.Time = make([]byte, 60), other.Time+int64(time.Second)
	stall := sync.OnceFunc(func() { time.Sleep(opencity.BroadcastInterval + 100*time.Millisecond) })
	options := answering("MSG", func(b *broken, path machine.Path, frame *opencity.Frame) {
		stall()
		b.Send(path, frame.Append(nil))
	})
	options.Sockets, options.Speed = true, MaxSpeed
	result := append(packets, other).replay(t, options)
	skipped := slices.ContainsFunc(result.Sessions, func(s *Session) bool { return strings.Contains(s.Reason, "too busy") })
	if result.Count(Diverged) > 0 || !skipped {
		t.Error(asJSON(t, result))
	}
}

func TestTargetLoadsAtItsOwnPace(t *testing.T) {
	t.Parallel()
	m := newMatch(t, 1, 0)
	m.join(1)
	m.start(2)
	packets := m.end()

	network := machine.NewSockets(t.Context())
	t.Cleanup(network.Stop)
	const loading = 600 * time.Millisecond
	slow := breaking(func(b *broken, path machine.Path, data []byte) {
		if isControl(path, data, postal.StartRealm) {
			b.sendAfter(loading, path, data)
		} else {
			b.Send(path, data)
		}
	})
	var host *lockstep.Host
	for err, tries := error(nil), 0; host == nil || err != nil; tries++ {
		if tries == 100 {
			t.Fatal(err)
		}
		base := netip.AddrPortFrom(loopback, uint16(20000+basesUsed.Add(1)%500*20))
		host = lockstep.NewHost(lockstep.HostConfig{Listen: base, Player: lockstep.PlayerConfig{Name: "Operator", FrameTime: -1}})
		err = network.Add(slow.wrap(host))
	}
	m.must(network.Wait(t.Context(), host.Player().Joined))
	result := packets.replay(t, Options{Target: host.Address(), Speed: MaxSpeed, Tolerance: loading / 2, OnWait: func(what string) {
		network.Do(func() { _ = operate(host, what) })
	}})
	for _, d := range result.Sessions[0].Differences {
		if d.Message == "START_REALM" || d.Kind != Late { // the tolerance is too small for a busy machine
			t.Error(d)
		}
	}
	if result.Sessions[0].Verdict == Skipped {
		t.Error(result.Sessions[0].Reason)
	}
}
