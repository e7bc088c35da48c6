package opencityrules

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/opencity"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

var address = netip.MustParseAddrPort("127.0.0.1:48879")

func builtIn(config zen.Config) *zen.Server {
	config.Listen = address
	if config.Map == nil {
		config.Map = zen.DefaultMap()
	}
	return zen.NewServer(config)
}

func try(t *testing.T, network *machine.Virtual, server machine.Machine, suite check.Suite, quick bool) (*check.Result, error) {
	t.Helper()
	if err := network.Add(server); err != nil {
		t.Fatal(err)
	}
	result, err := check.RunVirtual(network, suite, check.Options{Server: address, Quick: quick})
	if took := network.Now(); took > time.Minute || quick && took > 5*time.Second {
		t.Errorf("it took %v", took)
	}
	return result, err
}

func run(t *testing.T, server machine.Machine, suite check.Suite, quick bool) *check.Result {
	t.Helper()
	result, err := try(t, &machine.Virtual{}, server, suite, quick)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// want holds the rules with a verdict to exactly those names.
func want(t *testing.T, result *check.Result, verdict check.Verdict, names ...string) {
	t.Helper()
	var got, texts []string
	for _, rule := range result.Rules {
		if rule.Verdict == verdict {
			got, texts = append(got, rule.Name), append(texts, rule.Text)
		}
	}
	if !slices.Equal(got, names) {
		t.Errorf("%s: got %v, want %v\n%s", verdict, got, names, strings.Join(texts, "\n"))
	}
}

func TestTheBuiltInServerPassesInEveryDialect(t *testing.T) {
	for _, d := range usualDialects {
		for _, tcp := range []bool{false, true} {
			result := run(t, builtIn(zen.Config{Capacity: 10}), Suite(Options{OnlyTCP: tcp, Dialect: &d.Dialect}), false)
			want(t, result, check.Fail)
			want(t, result, check.Skip)
		}
	}
}

func TestASmallCapacitySkipsOnlyWhatNeedsMoreClients(t *testing.T) {
	timers := []string{"keepalive.probe", "keepalive.early", "keepalive.keep", "keepalive.drop"}
	for _, tcp := range []bool{false, true} {
		for capacity := 1; capacity <= 4; capacity++ {
			var skipped []string
			if capacity == 1 {
				skipped = []string{"chat.broadcast", "chat.unicast", "chat.text", "chat.limit", "flood.allowed"}
			}
			for quick, skipped := range map[bool][]string{false: skipped, true: slices.Concat(skipped, timers)} {
				result := run(t, builtIn(zen.Config{Capacity: capacity}), Suite(Options{OnlyTCP: tcp}), quick)
				want(t, result, check.Fail)
				want(t, result, check.Skip, skipped...)
			}
		}
	}
}

func TestADistantServerPasses(t *testing.T) {
	for seed := range uint64(12) {
		link := machine.Link{Delay: time.Duration(seed) * 12 * time.Millisecond, Jitter: 5 * time.Millisecond}
		network := &machine.Virtual{Seed: seed, Link: func(_, _ netip.Addr) machine.Link { return link }}
		result, err := try(t, network, builtIn(zen.Config{}), Suite(Options{OnlyTCP: seed%2 == 0}), seed%3 == 0)
		if err != nil {
			t.Fatal(err)
		}
		want(t, result, check.Fail)
	}
}

func TestALostPieceIsNotTheServersFault(t *testing.T) {
	pieces := 0
	network := &machine.Virtual{Impair: func(e machine.Event) (time.Duration, bool) {
		if bytes.HasPrefix(e.Data, []byte("DAT")) {
			pieces++
			return 0, pieces == 7
		}
		return 0, false
	}}
	result, err := try(t, network, builtIn(zen.Config{Capacity: 10}), Suite(Options{}), false)
	if err != nil {
		t.Fatal(err)
	}
	want(t, result, check.Fail)
	want(t, result, check.Skip)
}

func TestAServerThatCannotBeTestedIsAnError(t *testing.T) {
	for _, suite := range []check.Suite{Suite(Options{}), LegacySuite()} {
		if _, err := check.RunVirtual(&machine.Virtual{}, suite, check.Options{Server: address}); err == nil {
			t.Errorf("%s: no error though nothing listens", suite.Protocol)
		}
	}
	_, err := try(t, &machine.Virtual{}, builtIn(zen.Config{MinVersion: 9}), Suite(Options{Version: 4}), true)
	if err == nil || !strings.Contains(err.Error(), "too old") {
		t.Errorf("got %v, want the server's reason", err)
	}
}

// altered is a server whose way out is changed.
type altered struct {
	machine.Machine
	machine.Network
	send      func(data []byte) []byte
	keepsOpen bool
}

func (a *altered) Start(network machine.Network) error {
	a.Network = network
	return a.Machine.Start(a)
}

func (a *altered) Send(path machine.Path, data []byte) {
	if data = a.send(bytes.Clone(data)); len(data) > 0 {
		a.Network.Send(path, data)
	}
}

func (a *altered) Close(path machine.Path) {
	if !a.keepsOpen {
		a.Network.Close(path)
	}
}

func TestSilenceAndGarbageFailOneRule(t *testing.T) {
	for rule, send := range map[string]func([]byte) []byte{
		"connect.answer": func([]byte) []byte { return nil },
		"frame.header":   func([]byte) []byte { return []byte("220 mail.example ESMTP ready\r\n") },
		"frame.length":   func(data []byte) []byte { return data[:min(len(data), opencity.HeaderSize+1)] },
	} {
		for _, options := range []Options{{}, {OnlyTCP: true}} {
			want(t, run(t, &altered{Machine: builtIn(zen.Config{}), send: send}, Suite(options), true), check.Fail, rule)
		}
	}
}

func TestACheckEndsWhateverIsSpoiled(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		spoil := func(data []byte) []byte {
			if len(data) > 0 && random.IntN(40) == 0 {
				data[random.IntN(min(len(data), opencity.HeaderSize+4))] = byte(random.Int())
			}
			return data
		}
		server := &altered{Machine: builtIn(zen.Config{Capacity: 1 + random.IntN(20)}), send: spoil}
		result, err := try(t, &machine.Virtual{}, server, Suite(Options{OnlyTCP: seed%2 == 0}), seed%3 > 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range result.Rules {
			if rule.Text == "" || rule.Verdict == check.Fail && (rule.Sent.Text == "" || rule.Got.Text == "") {
				t.Errorf("seed %d: %+v lacks its reason", seed, rule)
			}
		}
	}
}

func TestTheLegacyRules(t *testing.T) {
	same := func(data []byte) []byte { return data }
	legacy := func(capacity int) machine.Machine { return builtIn(zen.Config{Legacy: true, Capacity: capacity}) }
	result := run(t, legacy(1), LegacySuite(), false)
	want(t, result, check.Fail)
	want(t, result, check.Skip)
	for _, c := range []struct {
		server altered
		fails  []string
	}{
		{altered{Machine: legacy(1), send: func([]byte) []byte { return nil }}, []string{"greeting.first"}},
		{altered{Machine: legacy(1), send: func(data []byte) []byte { return data[:1024] }}, []string{"greeting.size"}},
		{altered{Machine: legacy(1), send: func(data []byte) []byte { return append(data, 0) }}, []string{"greeting.size"}},
		{altered{Machine: legacy(1), send: func(data []byte) []byte { data[5] = 0; return data }}, []string{"greeting.length"}},
		{altered{Machine: legacy(1), send: func(data []byte) []byte { slices.Reverse(data[:4]); slices.Reverse(data[4:8]); return data }}, nil},
		{altered{Machine: legacy(2), send: same}, []string{"full.refuse"}},
		{altered{Machine: legacy(1), send: same, keepsOpen: true}, []string{"full.close", "leave.close"}},
	} {
		want(t, run(t, &c.server, LegacySuite(), true), check.Fail, c.fails...)
	}
}

func FuzzReader(f *testing.F) {
	for i, d := range allDialects {
		frame := opencity.Frame{Command: opencity.ACK, Data: []byte("hello"), Dialect: d.Dialect}
		f.Add(bytes.Repeat(d.onWire(frame.Append(nil)), 2), uint8(i), uint8(30))
	}
	f.Fuzz(func(t *testing.T, data []byte, which, piece uint8) {
		r, framed := reader{dialect: allDialects[int(which)%len(allDialects)]}, 0
		for part := range slices.Chunk(data, int(piece)+1) {
			if r.read(part, func(m *message) { framed += len(m.raw) }) != nil {
				break
			}
		}
		if framed > len(data) || len(r.rest) > opencity.MaxOversize+opencity.PaddedSize {
			t.Errorf("%d bytes gave %d in frames, and %d are kept", len(data), framed, len(r.rest))
		}
	})
}
