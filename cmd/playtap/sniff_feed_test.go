package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

func TestLongRunKeepsTheWorstAndNewestSessions(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "report"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	feed := newLiveFeed(out, "json")
	feed.status = text.NewStatus(io.Discard, nil, "test")
	for id := 1; id <= keptForJSON+1; id++ {
		session := &report.Session{ID: id, Number: id, FirstPacket: int64(id), Protocol: report.ProtocolOpenCity}
		if id == 2 {
			session.Findings = []report.Finding{{Severity: report.Warning}}
		}
		feed.sessionOver(session)
	}
	if err := feed.finish(new(report.Report)); err != nil {
		t.Fatal(err)
	}
	var got report.Report
	if err := json.NewDecoder(io.NewSectionReader(out, 0, 1<<30)).Decode(&got); err != nil {
		t.Fatal(err)
	}
	first, last := got.Sessions[0].Number, got.Sessions[len(got.Sessions)-1].Number
	if len(got.Sessions) > keptForJSON || first != 2 || last != keptForJSON+1 || len(got.Findings) != 1 || got.Findings[0].Code != report.CaptureLimit {
		t.Errorf("got %d sessions, from %d to %d, and %+v", len(got.Sessions), first, last, got.Findings)
	}
}

// recorded is a capture in the place of an interface.
type recorded struct{ capture.Source }

func (r recorded) Each(visit func(*capture.Batch) error) error {
	return capture.Each(context.Background(), r.Source, visit)
}

func TestSlowPlayIsPrintedWhileItLastsAndWhenItIsOver(t *testing.T) {
	for format, want := range map[string]string{
		"text":   `(?s)warning lockstep.slow: So far: Bea's machine.*over    lockstep.slow: Bea's machine`,
		"ndjson": `(?s)"players":\[2\][^\n]*"state":"ongoing","cause":"slow","certain":true.*"state":"over"`,
	} {
		file, err := capture.Open(filepath.Join(recordings, "matches/slow3/joss.pcap.gz"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		out, err := os.Create(filepath.Join(t.TempDir(), format))
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		flags := sniffFlags{format: format}
		if _, err := flags.analyze(recorded{file}, newLiveFeed(out, format)); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(out.Name()); !regexp.MustCompile(want).Match(got) || bytes.ContainsAny(got, "\x1b\r") {
			t.Errorf("got %s", got)
		}
	}
}

// soak plays short recordings over and over, each time between new addresses. The
// OpenCity server keeps its own: the capped table of servers would look like a leak
// until it was full.
type soak struct {
	packets   []capture.Packet
	rounds    int
	afterEach func(round int)
}

func (s *soak) Each(visit func(*capture.Batch) error) error {
	decoder, batch := new(capture.Decoder), &capture.Batch{Packets: s.packets, Segments: make([]capture.Segment, len(s.packets))}
	var number int64
	for round := 1; round <= s.rounds; round++ {
		for i := range s.packets {
			p := &s.packets[i]
			number++
			p.Number, p.Time = number, 1e18+number*int64(time.Millisecond)
			for _, address := range []int{26, 30} {
				if last := p.Data[address+3]; last != 255 && last != 1 {
					binary.BigEndian.PutUint16(p.Data[address+1:], uint16(round))
				}
			}
			decoder.Decode(p, &batch.Segments[i])
		}
		if err := visit(batch); err != nil {
			return err
		}
		s.afterEach(round)
	}
	return nil
}

// BenchmarkSoak runs 100,000 sessions through all of sniff but the interface, and
// reports the peak heap of the second and the last quarter.
func BenchmarkSoak(b *testing.B) {
	const sessions, perRound = 100_000, 5
	var packets []capture.Packet
	for _, name := range []string{"opencity/port-reuse.pcap", "opencity/port-reuse-tcp.pcap", "postal/rare.pcap"} {
		packets = append(packets, capturetest.Load(b, filepath.Join(recordings, name))...)
	}
	out, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer out.Close()
	for _, format := range []string{"text", "json", "ndjson"} {
		b.Run(format, func(b *testing.B) {
			var peaks [4]float64
			source := &soak{packets: packets, rounds: sessions / perRound}
			source.afterEach = func(round int) {
				if quarter := (round - 1) * 4 / source.rounds; round%250 == 0 {
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					peaks[quarter] = max(peaks[quarter], float64(stats.HeapAlloc)/1e6)
				}
			}
			for b.Loop() {
				flags, feed := sniffFlags{liveFlags: liveFlags{device: "soak"}, format: format, write: os.DevNull}, newLiveFeed(out, format)
				if _, err := flags.analyze(source, feed); err != nil || feed.status.Sessions != sessions {
					b.Fatalf("got %v after %s", err, feed.status)
				}
			}
			b.ReportMetric(peaks[1], "MB-by-50k")
			b.ReportMetric(peaks[3], "MB-by-100k")
			if peaks[3] > 1.1*peaks[1] {
				b.Errorf("the heap grows: %.1f MB in each quarter", peaks)
			}
		})
	}
}
