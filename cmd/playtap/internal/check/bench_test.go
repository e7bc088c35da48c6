package check

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"playtap/replay/machine"
)

func TestEachRuleSaysWhyItWasSkipped(t *testing.T) {
	broken, slow, unreached := &Rule{Name: "broken", Wants: "a greeting"}, &Rule{Slow: true}, &Rule{}
	blocked := &Rule{Needs: []*Rule{{Needs: []*Rule{broken}}}}
	unwound := false
	suite := Suite{Rules: []*Rule{broken, blocked, slow, unreached}, Run: func(t *Task) error {
		defer func() { unwound = true }()
		t.Pass(broken, "so far")
		t.Fail(broken, Exhibit{"hello", []byte{1, 2}}, Sayf("nothing"))
		t.Pass(broken, "too late")
		t.Sleep(time.Hour)
		t.Pass(unreached, "too late")
		return nil
	}}
	var network machine.Virtual
	result, err := RunVirtual(&network, suite, Options{Quick: true})
	if err != nil || !unwound || network.Now() >= 5*time.Second {
		t.Fatalf("error %v, unwound %v, after %v", err, unwound, network.Now())
	}
	for i, want := range []string{"Sent hello [0102]. The rule: a greeting. Got nothing.", "failure of broken", "--quick", "ran out"} {
		if got := result.Rules[i]; !strings.Contains(got.Text, want) || (got.Verdict == Fail) != (i == 0) {
			t.Errorf("rule %d: %+v lacks %q", i, got, want)
		}
	}
}

// clock is a network on which only time passes.
type clock struct {
	machine.Network
	now time.Duration
}

func (c *clock) Now() time.Duration { return c.now }

func TestAStallDoesNotUseUpTheServersTime(t *testing.T) {
	bench := NewBench(Suite{Run: func(t *Task) error {
		t.Await(time.Second, func() bool { return false })
		return nil
	}}, Options{Server: netip.MustParseAddrPort("127.0.0.1:1")})
	var network clock
	if err := bench.Start(&network); err != nil {
		t.Fatal(err)
	}
	for network.now = 3 * time.Second; !bench.Done(); network.now += beat {
		bench.Tick()
	}
	if waited := network.now - 3*time.Second; waited != time.Second {
		t.Errorf("it waited %v after the stall, want all of its second", waited)
	}
}
