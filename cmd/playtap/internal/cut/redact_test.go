package cut

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/synth"
)

const (
	// marker has a space, which can pass for a message's type, and capitals, which can
	// pass for a command.
	marker = "qzjx QZJXvkwy"
	// recognisable is the shortest part of it that must not survive.
	recognisable = 4
)

func markerIn(data []byte) string {
	for i := range len(marker) {
		if part := (marker + marker)[i : i+recognisable]; bytes.Contains(data, []byte(part)) {
			return part
		}
	}
	return ""
}

// marked loads a recording, with the marker in every personal field and in leftover memory.
func marked(t *testing.T, name string) []capture.Packet {
	packets := capturetest.Load(t, filepath.Join(recordings, name))
	planted := 0
	analyze(t, capturetest.PcapFile(packets[0].Link, packets), dissector.Options{OnMessage: func(m *dissector.Message) {
		data := bytes.Clone(m.Data)
		for value := range m.Layout.Values(data) {
			text := value.Raw
			if value.Kind == field.Latin1 {
				text = text[:len(text)-1]
			}
			if value.Role&field.Personal != 0 || value.Kind == field.Leftover {
				planted += copy(text, bytes.Repeat([]byte(marker), len(text)))
			}
		}
		for _, span := range m.Spans {
			copy(packets[span.Packet-1].Data[span.Offset:], data[:span.Length])
			data = data[span.Length:]
		}
	}})
	if planted == 0 {
		t.Fatal("the recording has no personal field")
	}
	return packets
}

// damaged cuts TCP segments anew, and then slices, drops, repeats and reorders packets.
func damaged(rng *rand.Rand, packets []capture.Packet) (out []capture.Packet) {
	rate := func() float64 { return []float64{0, 0.03, 0.2}[rng.IntN(3)] }
	split, slice, drop, repeat, reorder := 4*rate(), rate(), rate(), rate(), rate()
	add := func(at int64, s capture.Segment) {
		for again := true; again; again = rng.Float64() < repeat {
			s.ID++
			whole := synth.Ethernet(&s)
			p := capture.Packet{Data: whole, Length: uint32(len(whole)), Time: at, Link: capture.LinkEthernet}
			if rng.Float64() < slice {
				p.Data = whole[:len(whole)-rng.IntN(len(s.Payload)+1)]
			}
			if rng.Float64() >= drop {
				out = append(out, p)
			}
		}
	}
	var decoder capture.Decoder
	for _, p := range packets {
		var s capture.Segment
		decoder.Decode(&p, &s)
		for s.Kind == capture.TCP && len(s.Payload) > 1 && rng.Float64() < split {
			head, size := s, 1+rng.IntN(len(s.Payload)-1)
			head.Payload, head.Flags = s.Payload[:size], s.Flags&^capture.FIN
			add(p.Time, head)
			size -= rng.IntN(2) * rng.IntN(size) // an overlap
			s.Payload, s.Seq = s.Payload[size:], s.Seq+uint32(size)
		}
		add(p.Time, s)
	}
	for i := range out {
		if j := i + 1 + rng.IntN(3); j < len(out) && rng.Float64() < reorder {
			out[i], out[j] = out[j], out[i]
			out[i].Time, out[j].Time = out[j].Time, out[i].Time
		}
	}
	return out[rng.IntN(2)*rng.IntN(len(out)/2):]
}

func sessionsAndFindings(result *report.Report) (all []string) {
	for _, session := range result.Sessions {
		all = append(all, fmt.Sprint(session.Number, " ", session.Protocol))
		for _, f := range session.Findings {
			all = append(all, fmt.Sprint(f.Code, " ", f.Players))
		}
	}
	return all
}

func TestNoMarkerSurvivesDamage(t *testing.T) {
	for _, name := range []string{
		"postal/lobby.pcap", "postal/rare.pcap", "postal/cheat2.pcap", "opencity/clean-tcp.pcap", "opencity/clean-tcp6.pcap",
		"opencity/port-reuse-tcp.pcap", "opencity/faults-udp.pcap", "opencity/real-mtu576.pcap",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			packets, exposed := marked(t, name), 0
			for seed := range uint64(60) {
				file := capturetest.PcapFile(capture.LinkEthernet, damaged(rand.New(rand.NewPCG(seed, 18)), packets))
				if len(analyze(t, file, dissector.Options{}).Sessions) == 0 {
					continue
				}
				plain, before := cutBytes(t, file, Request{})
				if markerIn(plain) != "" {
					exposed++
				}
				redacted, after := cutBytes(t, file, Request{Redact: true})
				if part := markerIn(redacted); part != "" {
					t.Errorf("seed %d: %q survives", seed, part)
				}
				want, got := sessionsAndFindings(before.Report), sessionsAndFindings(after.Report)
				if changed := after.Changed; !slices.Equal(got, want) || len(changed.Gained)+len(changed.Lost) > 0 {
					t.Errorf("seed %d: %+v\n got %q\nwant %q", seed, changed, got, want)
				}
			}
			if exposed == 0 {
				t.Error("no plain cut holds the marker")
			}
		})
	}
}

func TestFindingsThatRedactionChangesAreNamed(t *testing.T) {
	ada, bram := report.PlayerSet(1), report.PlayerSet(2)
	before := claims{}
	before.note(&report.Session{ID: 1, Findings: []report.Finding{{Code: report.CaptureGap, Players: ada}, {Code: report.InputCheat, Players: ada}}})
	after := &report.Report{Sessions: []*report.Session{
		{ID: 1, Findings: []report.Finding{{Code: report.CaptureGap, Players: ada}, {Code: report.ProtocolMalformed, Players: bram}}},
	}}
	got := before.compare(after)
	if !slices.Equal(got.Gained, []report.Code{report.ProtocolMalformed}) || !slices.Equal(got.Lost, []report.Code{report.InputCheat}) {
		t.Errorf("got %+v", got)
	}
}

// Each of these captures has a secret where a decoder does not expect one, a hole
// whose blank could be taken for the server's fault, or a handshake out of order.
func TestDamagedCapturesKeepTheirFindingsAndNoSecret(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.pcap*")
	if len(files) == 0 {
		t.Fatal("no captures")
	}
	for _, name := range files {
		file, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		redacted, outcome := cutBytes(t, file, Request{Redact: true})
		if bytes.Contains(redacted, []byte("SECRET")) || outcome.Blanked.Bytes == 0 {
			t.Errorf("%s: the secret survives, or nothing is said to be blanked: %+v", name, outcome.Blanked)
		}
		if got, want := sessionsAndFindings(outcome.Report), sessionsAndFindings(analyze(t, file, dissector.Options{})); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}
