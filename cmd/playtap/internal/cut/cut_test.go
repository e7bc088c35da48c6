package cut

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
	"playtap/replay"
)

const recordings = "../../../../pcaps"

func sourceOf(tb testing.TB, file []byte) capture.Source {
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	return reader
}

func cutBytes(tb testing.TB, file []byte, request Request) ([]byte, *Outcome) {
	tb.Helper()
	var out bytes.Buffer
	outcome, err := Write(tb.Context(), &out, func() (capture.Source, func(), error) { return sourceOf(tb, file), func() {}, nil }, request)
	if err != nil {
		tb.Fatal(err)
	}
	return out.Bytes(), outcome
}

func analyze(tb testing.TB, file []byte, options dissector.Options) *report.Report {
	result, err := dissector.Analyze(tb.Context(), sourceOf(tb, file), options)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

func verdicts(tb testing.TB, file []byte) (all []replay.Verdict) {
	result, err := replay.Run(tb.Context(), sourceOf(tb, file), replay.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	for _, session := range result.Sessions {
		all = append(all, session.Verdict)
	}
	return all
}

func eachRecording(t *testing.T, test func(t *testing.T, file []byte)) {
	for _, recording := range truth.Recordings(t, recordings) {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			file, err := os.ReadFile(recording.Path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, file)
		})
	}
}

var (
	// place matches what depends on where a session lies in its file.
	place    = regexp.MustCompile(`"(number|packet|first_packet|last_packet|time)":[-0-9.e]+`)
	personal = regexp.MustCompile(`"(client|server|address|name|renamed_to|host_name|speaker|to|text|summary|advice)":"(\\.|[^"\\])*"|"chat":\[.*?\],"chat_lines"`)
)

func analysis(tb testing.TB, session *report.Session, masks ...*regexp.Regexp) string {
	text, err := json.Marshal(session)
	if err != nil {
		tb.Fatal(err)
	}
	for _, mask := range masks {
		text = mask.ReplaceAll(text, nil)
	}
	return string(text)
}

func TestCutSessionAnalyzesAndReplaysAsBefore(t *testing.T) {
	eachRecording(t, func(t *testing.T, file []byte) {
		replayed := verdicts(t, file)
		for i, session := range analyze(t, file, dissector.Options{}).Sessions {
			cut, _ := cutBytes(t, file, Request{Sessions: []int{session.Number}})
			after := analyze(t, cut, dissector.Options{})
			if len(after.Sessions) != 1 || len(after.Findings) != 0 {
				t.Fatalf("session %d: the cut has %d sessions and the findings %v", session.Number, len(after.Sessions), after.Findings)
			}
			if want, got := analysis(t, session, place), analysis(t, after.Sessions[0], place); got != want {
				t.Errorf("session %d:\n got %s\nwant %s", session.Number, got, want)
			}
			if got := verdicts(t, cut)[0]; got != replayed[i] {
				t.Errorf("session %d replays as %s, and before as %s", session.Number, got, replayed[i])
			}
		}
	})
}

func TestCutFindingIsStillFoundAndCommented(t *testing.T) {
	eachRecording(t, func(t *testing.T, file []byte) {
		for _, finding := range analyze(t, file, dissector.Options{}).Ranked() {
			cut, outcome := cutBytes(t, file, Request{Finding: finding.Number})
			after := analyze(t, cut, dissector.Options{})
			if !slices.ContainsFunc(after.Ranked(), func(f report.Ranked) bool { return f.Text == finding.Text }) || outcome.Lost != nil {
				t.Errorf("%q is not found in its cut", finding.Text)
			}
			if !bytes.Contains(cut, []byte(fmt.Sprintf("%s (%s): %s", finding.Code, finding.Severity, finding.Text))) {
				t.Errorf("%q is no comment in its cut", finding.Text)
			}
			if after.Sessions[0].Worst() > finding.Session.Worst() {
				t.Errorf("the cut of %q shows a new fault: %v", finding.Text, after.Sessions[0].Findings)
			}
			if finding.Code == report.LockstepStall && after.Packets > outcome.Original.Packets*2/3 {
				t.Errorf("the cut of a stall keeps %d of %d packets", after.Packets, outcome.Original.Packets)
			}
		}
	})
}

// secrets lists the names, texts, addresses and leftover bytes in a capture.
func secrets(tb testing.TB, file []byte) (all [][]byte) {
	seen := map[string]bool{"": true}
	add := func(secret []byte) {
		if len(secret) >= 4 && !seen[string(secret)] && len(bytes.Trim(secret, "\x00\xff")) > 0 {
			seen[string(secret)], all = true, append(all, bytes.Clone(secret))
		}
	}
	address := func(a netip.Addr) {
		if add([]byte(a.String() + ":")); a.Is4() {
			add(a.AsSlice())
		}
	}
	analyze(tb, file, dissector.Options{OnMessage: func(m *dissector.Message) {
		address(m.Flow.Src.AddrPort().Addr())
		for value := range m.Layout.Values(m.Data) {
			switch text := field.BeforeNUL(value.Raw); {
			case value.Kind == field.IPv4:
				address(netip.AddrFrom4([4]byte(value.Raw)))
			case value.Kind == field.Leftover && bytes.Count(value.Raw, []byte{0}) < len(value.Raw)-4:
				add(value.Raw)
			case value.Role&field.Personal != 0:
				add(text)
				fallthrough
			case value.Kind == field.Latin1 && value.Name != "command":
				add(bytes.Trim(value.Raw[len(text):], "\x00"))
			}
		}
	}})
	return all
}

func checkRedaction(t *testing.T, file []byte) (redacted []byte) {
	t.Helper()
	redacted, _ = cutBytes(t, file, Request{Redact: true})
	before, after := analyze(t, file, dissector.Options{}), analyze(t, redacted, dissector.Options{})
	if len(after.Sessions) != len(before.Sessions) {
		t.Fatalf("%d sessions became %d", len(before.Sessions), len(after.Sessions))
	}
	for i := range before.Sessions {
		if want, got := analysis(t, before.Sessions[i], place, personal), analysis(t, after.Sessions[i], place, personal); got != want {
			t.Errorf("session %d:\n got %s\nwant %s", i+1, got, want)
		}
	}
	// Times, sequence numbers and checksums can hold any four bytes by chance.
	packets, _ := capturetest.ReadAll(t, sourceOf(t, redacted))
	var content []byte
	for _, packet := range packets {
		var segment capture.Segment
		new(capture.Decoder).Decode(&packet, &segment)
		content = append(append(append(content, segment.Flow.Src.IP[:]...), segment.Flow.Dst.IP[:]...), segment.Payload...)
	}
	for _, secret := range secrets(t, file) {
		if bytes.Contains(content, secret) || len(secret) > 4 && bytes.Contains(redacted, secret) && string(secret) != "unknown command" { // our comment says that too
			t.Errorf("%q is still there", secret)
		}
	}
	return redacted
}

func TestRedactionKeepsTheAnalysisAndNoSecret(t *testing.T) {
	eachRecording(t, func(t *testing.T, file []byte) {
		if len(secrets(t, file)) == 0 {
			t.Fatal("the recording has nothing to redact")
		}
		if want, got := verdicts(t, file), verdicts(t, checkRedaction(t, file)); !slices.Equal(got, want) {
			t.Errorf("it replays as %v, and before as %v", got, want)
		}
	})
}

func TestRedactionReachesIntoTunnelsFragmentsAndSlices(t *testing.T) {
	for _, name := range []string{"postal/lobby.pcap", "postal/rare.pcap", "opencity/port-reuse-tcp.pcap", "opencity/real-connect-quit.pcap", "opencity/clean-udp.pcap"} {
		packets := capturetest.Load(t, filepath.Join(recordings, name))
		for seed := range uint64(4) {
			file, description := capturetest.Rewrap(rand.New(rand.NewPCG(seed, 8)), packets)
			t.Run(name+" "+description, func(t *testing.T) { checkRedaction(t, file) })
		}
		t.Run(name+" sliced", func(t *testing.T) {
			redacted := checkRedaction(t, capturetest.PcapFile(capture.LinkEthernet, capturetest.Slice(packets, 120)))
			for _, secret := range secrets(t, capturetest.PcapFile(capture.LinkEthernet, packets)) {
				if len(secret) > 4 && bytes.Contains(redacted, secret[:min(len(secret), 8)]) && secret[0] > ' ' {
					t.Errorf("the start of %q is still there", secret)
				}
			}
		})
	}
}

func TestWiresharkShowsTheComments(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil && os.Getenv("PLAYTAP_FULL") == "" {
		t.Skip("needs tshark")
	}
	file, err := os.ReadFile(filepath.Join(recordings, "postal/stall3.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	for _, redact := range []bool{false, true} {
		cut, outcome := cutBytes(t, file, Request{Finding: 1, Redact: redact})
		tshark := exec.CommandContext(t.Context(), "tshark", "-r", "-", "-T", "fields", "-e", "frame.number", "-e", "frame.comment")
		tshark.Stdin = bytes.NewReader(cut)
		out, err := tshark.Output()
		if err != nil {
			t.Fatal(err)
		}
		stall := outcome.Report.Ranked()[0]
		want := fmt.Sprintf("\n%d\tlockstep.stall (warning): %s.\n", stall.Packet, stall.Text)
		if lines := strings.Count(string(out), "\n"); !strings.Contains(string(out), want) || int64(lines) != outcome.Report.Packets {
			t.Errorf("tshark shows %d of %d packets, or lacks %q", lines, outcome.Report.Packets, want)
		}
	}
}
