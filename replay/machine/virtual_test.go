package machine_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/replay/machine"
)

func TestImpair(t *testing.T) {
	v := &machine.Virtual{Impair: func(event machine.Event) (time.Duration, bool) {
		return map[string]time.Duration{"a": time.Second}[string(event.Data)], string(event.Data) == "b"
	}}
	w := world{t: t, add: v.Add}
	for tcp, want := range map[bool]string{false: "cda", true: "abcd"} {
		server, at := w.listen(tcp, anyPort)
		server.echo = false
		client, path := w.dial(machine.Path{TCP: tcp, Remote: at})
		for _, letter := range []byte("abcd") {
			client.Send(path, []byte{letter})
		}
		if v.Run(machine.Never, nil); string(server.got) != want {
			t.Errorf("tcp %v: got %q, want %q", tcp, server.got, want)
		}
	}
}

func TestRunStopsAtItsLimit(t *testing.T) {
	var v machine.Virtual
	p := &probe{alarm: time.Hour}
	must(t, v.Add(p))
	ticked := func() bool { return len(p.ticks) > 0 }
	if v.Run(time.Minute, ticked) || v.Now() != time.Minute {
		t.Errorf("ticks %v by %v", p.ticks, v.Now())
	}
	if !v.Run(time.Hour, ticked) || v.Run(machine.Never, nil) || v.Now() != time.Hour {
		t.Errorf("ticks %v by %v", p.ticks, v.Now())
	}
}

func TestRedialSurvivesTheOldClose(t *testing.T) {
	w := virtualWorld(t, nil)
	_, at := w.listen(true, anyPort)
	client, first := w.dial(machine.Path{TCP: true, Remote: at})
	client.Close(first)
	second, err := client.Dial(first)
	must(t, err)
	client.Send(second, []byte("again"))
	if w.reach(nil); string(client.got) != "again" || len(client.closed) > 0 {
		t.Errorf("got %q, and %v closed", client.got, client.closed)
	}
	if third, err := client.Dial(first); third != first {
		t.Errorf("once it is free, %v gives %v, %v", first, third, err)
	}
}

func TestWildcardAnswersFromTheAddressCalled(t *testing.T) {
	w := virtualWorld(t, nil)
	w.listen(false, address("0.0.0.0:7"))
	client, path := w.dial(machine.Path{Local: address("10.0.0.2:0"), Remote: address("10.0.0.1:7")})
	client.Send(path, []byte("hi"))
	w.await("the echo", func() bool { return string(client.got) == "hi" })
}

func TestChosenPortsAreFree(t *testing.T) {
	_, first := virtualWorld(t, nil).listen(false, anyPort)
	w := virtualWorld(t, nil)
	w.listen(false, first)
	if _, next := w.listen(false, anyPort); next == first || next == (netip.AddrPort{}) {
		t.Errorf("got %v", next)
	}
}

func TestLinksDelayEverythingAndLoseOnlyDatagrams(t *testing.T) {
	const count = 200
	for _, tcp := range []bool{false, true} {
		link := machine.Link{Delay: time.Second, Jitter: time.Millisecond, Loss: 0.25}
		var sent int
		v := &machine.Virtual{Link: func(_, _ netip.Addr) machine.Link { return link }}
		v.Sent = func(event machine.Event) { sent += len(event.Data) }
		w := world{t: t, add: v.Add}
		server, at := w.listen(tcp, anyPort)
		server.echo = false
		client, path := w.dial(machine.Path{TCP: tcp, Remote: at})
		for i := range byte(count) {
			client.Send(path, []byte{i})
			link.Delay -= time.Microsecond
		}
		v.Run(link.Delay, nil)
		early := len(server.got)
		v.Run(machine.Never, nil)
		got := len(server.got)
		whole := got == count && slices.IsSorted(server.got)
		if early != 0 || sent != count || whole != tcp || !tcp && (got < count*0.65 || got > count*0.85) {
			t.Errorf("tcp %v: %d were sent, %d came early, and these in all: %v", tcp, sent, early, server.got)
		}
	}
}
