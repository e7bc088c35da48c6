package filter

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

func endpoint(text string) capture.Endpoint { return capture.EndpointOf(netip.MustParseAddrPort(text)) }

var start = time.Date(2026, time.December, 26, 23, 59, 59, 0, time.UTC).UnixNano()

func control(c postal.Control) *Subject {
	return &Subject{Number: 1, Report: match, Message: &dissector.Message{
		Start: start, Delta: time.Millisecond,
		At: capture.Moment{Packet: 10, Time: 300 * time.Millisecond}, Protocol: report.ProtocolPostal, TCP: true,
		Flow:   capture.Flow{Src: endpoint("10.0.0.1:61663"), Dst: endpoint("10.0.1.2:5000")},
		Layout: c.Type.Layout(), Data: c.Append(nil), From: dissector.NoPlayer, To: 2,
	}}
}

// samples are named by one letter each.
func samples() map[rune]*Subject {
	request := postal.Peer{PeerHeader: postal.PeerHeader{Sender: 1, Request: true, First: 65535},
		Entries: []postal.Entry{{Input: postal.Idle | postal.Fire, FrameMS: 30}, {Input: postal.Idle | 12<<20, FrameMS: 40}}}
	unknown := opencity.Frame{Command: opencity.Unknown}
	city := func(protocol report.Protocol, m dissector.Message) *Subject {
		m.Protocol, m.From, m.To, m.At = protocol, dissector.NoPlayer, dissector.NoPlayer, capture.Moment{Packet: 30, Untimed: true}
		m.Delta = dissector.NoDelta
		m.Flow = capture.Flow{Src: endpoint("[2001:db8::1]:48879"), Dst: endpoint("[fe80::2]:48879")}
		return &Subject{Message: &m}
	}
	legacy := opencity.LegacyFrame{}
	all := map[rune]*Subject{
		'j': control(postal.Control{Type: postal.Joined, Name: `Zoë "Z"`, Color: 5, Address: netip.MustParseAddrPort("192.168.1.7:9")}),
		'd': control(postal.Control{Type: postal.Dropped, Context: postal.ContextLobby}),
		'a': control(postal.Control{Type: postal.AbortGame, Reason: 1}),
		'n': control(postal.Control{Type: postal.JoinDeny, Reason: 1}),
		'p': {Number: 2, Report: match, Message: &dissector.Message{
			Start: start, Delta: -time.Microsecond,
			At: capture.Moment{Packet: 20, Time: 2 * time.Second}, Protocol: report.ProtocolPostal,
			Flow:   capture.Flow{Src: endpoint("10.0.0.3:61667"), Dst: endpoint("10.0.0.3:61666")},
			Layout: request.Layout(postal.Wide), Data: request.Append(nil), From: 1, To: 0, Frame: 131071, Skipped: 3,
		}, Findings: []*report.Finding{
			{Code: report.InputCheat, Severity: report.Error, Text: "Hob cheated"}, {Code: report.SequenceLoss, Severity: report.Note},
		}},
		'u': city(report.ProtocolOpenCity, dissector.Message{Layout: unknown.Layout(opencity.Unknown),
			Data: slices.Concat([]byte("BLD"), make([]byte, 13), []byte{0, 0, 0, 3, 0, 0, 0, 2}, make([]byte, 40), []byte{0xaa, 0xbb})}),
		'l': city(report.ProtocolLegacy, dissector.Message{Layout: legacy.Layout(), Data: make([]byte, 1032), TCP: true}),
	}
	all['j'].Request, all['j'].Elapsed = 8, 2500*time.Microsecond
	return all
}

// meanings gives the samples that each expression matches.
var meanings = [][2]string{
	{"", "adjlnpu"}, {" \t", "adjlnpu"}, {"frame", "adjlnpu"},
	{"tcp", "adjln"}, {"udp", "pu"}, {"ip", "adjnp"}, {"ipv6", "lu"}, {"postal", "adjnp"}, {"opencity", "lu"}, {"opencity-legacy", "l"},
	{"protocol == opencity", "u"},

	{"udp || tcp && opencity", "lpu"}, {"(udp or tcp) and opencity", "lu"}, {"not udp and opencity", "l"}, {"!(udp&&opencity)", "adjlnp"},
	{"!!udp", "pu"}, {"udp AND NOT postal", "u"}, {"!frame.number == 10", "lpu"},

	{"frame.number == 20", "p"}, {"frame.number eq 0x14", "p"}, {"frame.number ne 10", "lpu"}, {"frame.number<20", "adjn"},
	{"frame.number le 20", "adjnp"}, {"frame.number gt 20", "lu"}, {"frame.number >= 20", "lpu"}, {"20 < frame.number", "lu"},
	{"frame.number lt 11", "adjn"}, {"frame.number ge 30", "lu"}, {"frame.len == 1032", "l"},
	{"time == 0.3", "adjn"}, {"frame.time_relative > 3e-1", "p"}, {"time >= -1", "adjnp"}, {"time in {1.5..2}", "p"}, {"!time", "lu"},
	{`frame.time >= "2026-12-27 00:00:01"`, "p"}, {"frame.time < 2026-12-27", "adjn"}, {"frame.time == 2026-12-26T23:59:59.3Z", "adjn"},
	{`frame.time == "Dec 27, 2026 00:00:01 UTC"`, "p"}, {`frame.time == "2026-12-27 01:00:01 +01:00"`, "p"}, {"!frame.time", "lu"},
	{"frame.time > 23:59", "adjn"}, {"frame.time in {00:00..00:00:01}", "p"}, {"frame.time > 19:00-05:00", "p"}, {"23:00 < frame.time", "adjn"},
	{"frame.time_epoch == 1798329599.3", "adjn"}, {"frame.time_delta == 1ms", "adjn"}, {"frame.time_delta < 0", "p"}, {"!frame.time_delta", "lu"},
	{"postal.from == Hob", "p"}, {"postal.to == Ann", "adjn"}, {"postal.to == Hob", ""}, {`postal.to == "Big Al" && postal.to == Al`, "p"},
	{"postal.to != Ann", "p"}, {"postal.player in {Ann, 1}", "adjnp"}, {"postal.player not in {Hob}", "adjn"}, {`postal.to == "2"`, ""},
	{"postal.player contains ig", "p"}, {`postal.to matches "^a.n$"`, "adjn"}, {`postal.from == "#1 Hob"`, "p"}, {`postal.from == "#2 Hob"`, ""},
	{"signal || message == FIN", ""},
	{"reply.request == 8 && reply.delay == 2.5ms", "j"}, {"reply.delay", "j"},

	{"port == 5000", "adjn"}, {"port != 5000", "lpu"}, {"port !== 5000", "adjlnpu"}, {"port === 48879", "lu"},
	{"tcp.port != 5000", "l"}, {"!(tcp.port == 5000)", "lpu"}, {"udp.srcport == 61667", "p"}, {"udp.dstport == 61667", ""},
	{"tcp.dstport == 5000", "adjn"}, {"port in {1 5000}", "adjn"}, {"port in {1,61666..61667}", "p"}, {"port not in {5000, 48879}", "p"},

	{"ip.addr == 10.0.1.2", "adjn"}, {"ip.src == 10.0.1.2", ""}, {"ip.dst == 10.0.0.77/24", "p"}, {"ip.addr != 10.0.1.0/24", "p"},
	{"ip.addr == 0.0.0.0/0", "adjnp"}, {"ip.src in {10.0.0.2..10.0.0.9}", "p"}, {"ip.src > 10.0.0.1", "p"}, {"ip.src == ip.dst", "p"},
	{"ipv6.src == 2001:db8::1", "lu"}, {"ipv6.dst == fe80::/10", "lu"}, {"ipv6.src == fe80::/10", ""}, {"ipv6.addr == ::/0", "lu"},
	{"postal.ip == 192.168.0.0/16", "j"}, {"postal.ip != ip.src", "j"},

	{"message == JOINED", "j"}, {`message == "joined"`, "j"}, {"message in {CNT DROPPED}", "dl"}, {`message ~ "^join"`, "jn"},
	{"message contains JOIN", "jn"}, {`postal.type == "JOINED"`, "j"}, {"postal.type == 10", "j"}, {"postal.type == PEER_REQUEST", "p"},
	{"postal.type != JOINED", "adnp"}, {"postal.type != 10", "adnp"}, {"postal.type in {JOIN_REQ..JOINED}", "jn"},
	{"opencity.command == CNT", "l"}, {`opencity.command == "BLD"`, "u"}, {"opencity.command == UNKNOWN", "u"}, {"opencity.command != NACK", "lu"},
	{"opencity.command contains LD", "u"}, {"opencity.opcode == CNT", "l"},

	{"postal.color == red", "j"}, {"postal.color == 5", "j"}, {"postal.color > green", "j"}, {"postal.reason == 1", "an"}, {"postal.reason == error", "a"},
	{`postal.reason == "too little bandwidth"`, "n"}, {`postal.reason contains "little"`, "n"},
	{"postal.context == -1", "d"}, {"postal.context < 0", "d"}, {"postal.context == lobby", "d"}, {"postal.context in {-2..0}", "d"},

	{`postal.name == "Zoë \"Z\""`, "j"}, {`postal.name == "Zo\u00eb \x22Z\042"`, "j"}, {"postal.name contains Zoë", "j"}, {"postal.name contains zo", ""},
	{`postal.name matches "^ZOË\s"`, "j"}, {`postal.name ~ r"\bz\b"`, "j"}, {`postal.name > "Z"`, "j"}, {`postal.name != ""`, "j"},
	{"opencity.data == aa:bb", "u"}, {`opencity.data == "\xaa\xbb"`, "u"}, {"opencity.data == aa", ""}, {"opencity.data contains bb", "u"},
	{"opencity.data == aabb", "u"}, {"frame contains aa-bb", "u"}, {`udp contains "BLD"`, "u"}, {`tcp contains "BLD"`, ""},

	{"postal.input.fire", "p"}, {"postal.input.fire == 1", "p"}, {"postal.input.fire == false", "p"}, {"postal.input.fire != 1", ""},
	{"postal.input.run == True", ""}, {"postal.input.selector == health", "p"}, {"postal.input == 0x20168", "p"},
	{"postal.input < 0xffffffffffffffff", "p"}, {"postal.frame_ms == 40", "p"}, {"postal.frame_ms === 40", ""},
	{"postal.frame == 131072", "p"}, {"postal.frame == 131073", ""}, {"postal.unwrapped_frame == 131071", "p"}, {"postal.missing_rounds", "p"},
	{"postal.from", "p"}, {"postal.to == 2", "adjn"}, {"postal.player == 0", "p"}, {"postal.player != 1", "adjn"},

	{"session == 2", "p"}, {"!session", "lu"}, {"finding", "p"}, {"finding == sequence.loss", "p"}, {"finding == chat.flood", ""},
	{`finding contains "input."`, "p"}, {"finding.severity >= warning", "p"}, {"finding.severity == warning", ""}, {"finding.text ~ hob", "p"},
}

func compile(tb testing.TB, text string) *Filter {
	tb.Helper()
	f, err := Compile(text)
	if err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return f
}

func matching(f *Filter, subjects map[rune]*Subject) string {
	var names []rune
	for name, s := range subjects {
		if f.Match(s) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return string(names)
}

// bare takes away what the filter says it does not need.
func bare(f *Filter, subjects map[rune]*Subject) map[rune]*Subject {
	out := map[rune]*Subject{}
	for name, s := range subjects {
		stripped := Subject{Message: new(*s.Message), Number: s.Number, Findings: s.Findings}
		if !f.NeedsData() {
			stripped.Data = nil
		}
		if !f.NeedsFindings() {
			stripped.Findings = nil
		}
		if f.NeedsNames() {
			stripped.Report = s.Report
		}
		if !f.NeedsReport() {
			stripped.Number = 0
		}
		out[name] = &stripped
	}
	return out
}

func TestMeanings(t *testing.T) {
	subjects := samples()
	var running sync.WaitGroup
	for _, meaning := range meanings {
		f := compile(t, meaning[0])
		for _, given := range []map[rune]*Subject{subjects, bare(f, subjects)} {
			running.Go(func() {
				if got := matching(f, given); got != meaning[1] {
					t.Errorf("%s matches %q, want %q", meaning[0], got, meaning[1])
				}
			})
		}
	}
	running.Wait()
}

func TestCheapFiltersNeedNothing(t *testing.T) {
	f := compile(t, "postal && tcp.port == 1 && postal.type == JOINED || opencity.command in {MAP DAT} || postal.from == 1 || time > 1")
	if f.NeedsData() || f.NeedsReport() {
		t.Errorf("needs data: %t, the report: %t", f.NeedsData(), f.NeedsReport())
	}
}

func TestMatchAllocatesNothing(t *testing.T) {
	subjects := samples()
	for _, meaning := range meanings {
		if strings.Contains(meaning[0], "~") || strings.Contains(meaning[0], "matches") {
			continue
		}
		f := compile(t, meaning[0])
		if n := testing.AllocsPerRun(2, func() {
			for _, s := range subjects {
				f.Match(&Subject{Message: s.Message, Number: s.Number, Findings: s.Findings})
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations", meaning[0], n)
		}
	}
}

func eachRecorded(tb testing.TB, name string, visit func(*dissector.Message)) {
	file, err := capture.Open("../../../../pcaps/" + name + ".pcap")
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	if _, err := dissector.Analyze(tb.Context(), file, dissector.Options{OnMessage: visit}); err != nil {
		tb.Fatal(err)
	}
}

// The pruned layouts must find what a walk of the whole layout finds.
func TestEveryRecordedFieldIsFound(t *testing.T) {
	for _, name := range []string{"postal/rare", "postal/lobby", "postal/input32", "opencity/faults-udp", "opencity/clean-tcp", "opencity/real-refused"} {
		eachRecorded(t, name, func(m *dissector.Message) {
			want := map[string][]Value{}
			for v := range m.Layout.Values(m.Data) {
				want[m.Layout.Prefix+"."+v.Name] = append(want[m.Layout.Prefix+"."+v.Name], decodedValue(&v))
			}
			if m.Layout.Name == "NCK" {
				want["opencity.command"] = []Value{{kind: text, raw: []byte("NCK")}} // also where it is spelled NACK
			}
			for name, values := range want {
				got := slices.Collect(fieldsByName()[name].Values(&Subject{Message: m}))
				if !slices.EqualFunc(got, values, func(a, b Value) bool { return a.compare(&b) == 0 }) {
					t.Fatalf("packet %d, %s: got %v, want %v", m.At.Packet, name, got, values)
				}
			}
		})
	}
}

func BenchmarkMatch(b *testing.B) {
	var subjects []*Subject
	eachRecorded(b, "postal/lossy4", func(m *dissector.Message) {
		kept := *m
		kept.Data = bytes.Clone(m.Data)
		subjects = append(subjects, &Subject{Message: &kept})
	})
	for _, text := range []string{"message == CHAT", "ip.addr == 10.0.0.0/8", `postal.text contains "lag"`, "postal.input.suicide == 1"} {
		b.Run(text, func(b *testing.B) {
			f := compile(b, text)
			for i := 0; b.Loop(); i++ {
				f.Match(subjects[i%len(subjects)])
			}
		})
	}
}
