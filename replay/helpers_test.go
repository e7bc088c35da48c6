package replay

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/replay/internal/script"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var loopback = script.Loopback

// decodeFrame is for bytes that are known to be a frame.
func decodeFrame(data []byte) *opencity.Frame {
	frame := new(opencity.Frame)
	_ = frame.Decode(data)
	return frame
}

// tape is a capture in memory.
type tape []capture.Packet

// recorded loads a recording by a name such as "postal/lobby".
func recorded(tb testing.TB, name string) tape {
	tb.Helper()
	paths, _ := filepath.Glob("../pcaps/" + name + ".pcap*")
	if len(paths) != 1 {
		tb.Fatalf("the recording %s is in %q", name, paths)
	}
	return capturetest.Load(tb, paths[0])
}

func recordingNames(tb testing.TB) (names []string) {
	paths, _ := filepath.Glob("../pcaps/*/*.pcap*")
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		names = append(names, filepath.Base(filepath.Dir(path))+"/"+name)
	}
	if len(names) == 0 {
		tb.Fatal("there are no recordings")
	}
	return names
}

func eachRecording(t *testing.T, test func(t *testing.T, name string, packets tape)) {
	for _, name := range recordingNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, recorded(t, name))
		})
	}
}

func reader(tb testing.TB, file []byte) capture.Source {
	tb.Helper()
	source, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	return source
}

func tapeOf(tb testing.TB, file []byte) tape {
	packets, _ := capturetest.ReadAll(tb, reader(tb, file))
	return packets
}

func (p tape) file() []byte { return capturetest.PcapFile(p[0].Link, p) }

func (p tape) replay(tb testing.TB, options Options) *Result {
	tb.Helper()
	result, err := Run(tb.Context(), reader(tb, p.file()), options)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

func (p tape) analyze(tb testing.TB, options dissector.Options) *report.Report {
	tb.Helper()
	analysis, err := dissector.Analyze(tb.Context(), reader(tb, p.file()), options)
	if err != nil {
		tb.Fatal(err)
	}
	return analysis
}

func (p tape) messages(tb testing.TB) (messages []dissector.Message) {
	p.analyze(tb, dissector.Options{OnMessage: func(m *dissector.Message) {
		messages = append(messages, *m)
		kept := &messages[len(messages)-1]
		kept.Data, kept.Spans = slices.Clone(m.Data), slices.Clone(m.Spans)
	}})
	return messages
}

func (p tape) filter(keep func(*capture.Segment) bool) (kept tape) {
	var decoder capture.Decoder
	for i := range p {
		var segment capture.Segment
		if decoder.Decode(&p[i], &segment); keep(&segment) {
			kept = append(kept, p[i])
		}
	}
	return kept
}

// views returns what each client's machine would have captured. OpenCity's
// clients may share an address, so there each endpoint has a view.
func (p tape) views(tb testing.TB) map[string]tape {
	views := map[string]tape{}
	for _, m := range p.messages(tb) {
		client := m.Flow.Src.AddrPort()
		if m.FromServer {
			client = m.Flow.Dst.AddrPort()
		}
		place := netip.AddrPort.String
		if m.Protocol == report.ProtocolPostal {
			place = func(a netip.AddrPort) string { return a.Addr().String() }
		}
		if here := place(client); views[here] == nil {
			views[here] = p.filter(func(s *capture.Segment) bool {
				return place(s.Flow.Src.AddrPort()) == here || place(s.Flow.Dst.AddrPort()) == here
			})
		}
	}
	return views
}

// flipped returns a copy in which some bits of one byte of a message are inverted.
func (p tape) flipped(m *dissector.Message, offset int, bits byte) tape {
	changed := slices.Clone(p)
	for _, span := range m.Spans {
		if offset < int(span.Length) {
			packet := &changed[span.Packet-1]
			packet.Data = slices.Clone(packet.Data)
			packet.Data[int(span.Offset)+offset] ^= bits
			break
		}
		offset -= int(span.Length)
	}
	return changed
}

func asJSON(tb testing.TB, result *Result) string {
	data, err := json.MarshalIndent(result, "", " ")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// wantVerdicts checks that the sessions match, apart from the exceptions, which go
// by the client's port, or by 0 for a POSTAL match.
func wantVerdicts(tb testing.TB, result *Result, exceptions map[uint16]Verdict) {
	tb.Helper()
	if len(result.Sessions) == 0 {
		tb.Error("there is no session")
	}
	for _, s := range result.Sessions {
		client, _ := netip.ParseAddrPort(s.Client)
		want, excepted := exceptions[client.Port()]
		if !excepted {
			want = Match
		}
		if s.Verdict != want || (s.Reason == "") != (want == Match) {
			tb.Errorf("session %d %s: %s, want %s: %s\n\t%s", s.Number, s.Client, s.Verdict, want, s.Reason, strings.Join(s.Exchange, "\n\t"))
		}
	}
}

func firstDifference(tb testing.TB, result *Result) Difference {
	tb.Helper()
	for _, s := range result.Sessions {
		if s.Verdict == Diverged {
			return s.Differences[0]
		}
	}
	tb.Fatal("no session diverged")
	return Difference{}
}
