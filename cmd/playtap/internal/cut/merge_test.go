package cut

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/merge"
)

func mergeOf(tb testing.TB, paths ...string) Opener {
	var files []merge.File
	for _, path := range paths {
		files = append(files, merge.Path(path))
	}
	plan, err := merge.Survey(tb.Context(), files)
	if err != nil {
		tb.Fatal(err)
	}
	return func() (capture.Source, func(), error) {
		source, err := plan.Open()
		return source, func() { source.Close() }, err
	}
}

func cutMerge(tb testing.TB, open Opener, request Request) ([]byte, *Outcome) {
	tb.Helper()
	var out bytes.Buffer
	outcome, err := Write(tb.Context(), &out, open, request)
	if err != nil {
		tb.Fatal(err)
	}
	return out.Bytes(), outcome
}

func filesOf(match string) []string {
	paths, _ := filepath.Glob(filepath.Join(recordings, "matches", match, "*.pcap.gz"))
	return paths
}

func eachMatch(t *testing.T, test func(t *testing.T, paths []string)) {
	folders, err := os.ReadDir(filepath.Join(recordings, "matches"))
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if paths := filesOf(folder.Name()); len(paths) > 0 {
			t.Run(folder.Name(), func(t *testing.T) {
				t.Parallel()
				test(t, paths)
			})
		}
	}
}

// checkSightings wants a repeat for each later sighting, with the same bytes.
func checkSightings(t *testing.T, file []byte) {
	t.Helper()
	type datagram struct {
		flow    capture.Flow
		vantage int
		payload string
	}
	owed, repeats := map[datagram]int{}, 0
	packets, damage := capturetest.ReadAll(t, sourceOf(t, file))
	var decoder capture.Decoder
	for _, p := range packets {
		var s capture.Segment
		if decoder.Decode(&p, &s); s.Kind == capture.Copy {
			owed[datagram{s.Flow, int(p.Interface), string(s.Payload)}]--
			repeats++
		} else if s.Kind == capture.UDP {
			for _, later := range p.Journey.Sightings[1:] {
				owed[datagram{s.Flow, later.Vantage, string(s.Payload)}]++
			}
		}
	}
	for d, count := range owed {
		if count != 0 {
			t.Fatalf("capture %d lacks %d sightings of %x", d.vantage, count, d.payload)
		}
	}
	if damage != nil || repeats == 0 {
		t.Errorf("got %d repeats and %v", repeats, damage)
	}
}

func TestCutMergeReadsBackToTheSameResult(t *testing.T) {
	eachMatch(t, func(t *testing.T, paths []string) {
		for _, paths := range [][]string{paths, {paths[len(paths)-1], filepath.Join(recordings, "postal/lobby.pcap"), paths[0]}} {
			file, outcome := cutMerge(t, mergeOf(t, paths...), Request{})
			before, after := outcome.Original, analyze(t, file, dissector.Options{})
			if len(after.Captures) != len(paths) || !reflect.DeepEqual(after.Captures, before.Captures) || len(after.Sessions) != len(before.Sessions) || len(after.Findings) != len(before.Findings) {
				t.Fatalf("got %+v, want %+v", after, before)
			}
			for i := range before.Sessions {
				if want, got := analysis(t, before.Sessions[i], place), analysis(t, after.Sessions[i], place); got != want {
					t.Errorf("session %d:\n got %s\nwant %s", i+1, got, want)
				}
			}
			checkSightings(t, file)
			if again, _ := cutBytes(t, file, Request{}); !bytes.Equal(again, file) {
				t.Error("a cut of the cut differs from it")
			}
		}
	})
}

func TestCutFindingOfAMergeKeepsEverySighting(t *testing.T) {
	eachMatch(t, func(t *testing.T, paths []string) {
		whole, outcome := cutMerge(t, mergeOf(t, paths...), Request{})
		for _, finding := range outcome.Report.Ranked()[:min(2, outcome.Comments)] {
			file, _ := cutBytes(t, whole, Request{Finding: finding.Number})
			checkSightings(t, file)
			if !slices.ContainsFunc(analyze(t, file, dissector.Options{}).Ranked(), func(f report.Ranked) bool { return f.Text == finding.Text }) {
				t.Errorf("%q is not found in its cut", finding.Text)
			}
		}
	})
}

func TestRedactedMergeKeepsTheAnalysisAndNoSecret(t *testing.T) {
	eachMatch(t, func(t *testing.T, paths []string) {
		file, _ := cutMerge(t, mergeOf(t, append(paths, paths[0])...), Request{})
		redacted := checkRedaction(t, file)
		checkSightings(t, redacted)
		if bytes.Contains(redacted, []byte(".pcap")) || !bytes.Contains(file, []byte(paths[0])) {
			t.Error("the files' names must be there before redaction, and not after it")
		}
		// Each side of a NAT has addresses that the analysis never shows.
		packets, _ := capturetest.ReadAll(t, sourceOf(t, redacted))
		for _, p := range packets {
			flows := []capture.Flow{asCaptured(new(capture.Decoder), p).Flow}
			if p.Journey.Flow != nil {
				flows = append(flows, *p.Journey.Flow)
			}
			for _, flow := range flows {
				if !strings.HasPrefix(flow.Src.String(), "198.18.") || !strings.HasPrefix(flow.Dst.String(), "198.18.") && flow.Dst.IP[12] != 255 {
					t.Fatalf("packet %d shows %v", p.Number, flow)
				}
			}
		}
	})
}

func TestCutMergeKeepsDropsWithTheirCapture(t *testing.T) {
	paths := filesOf("duo2")
	packets := capturetest.Load(t, paths[1])
	foreign := capture.Packet{Data: make([]byte, 60), Time: packets[200].Time, Link: packets[200].Link, Dropped: 3}
	var dropping bytes.Buffer
	writer, err := capture.NewWriter(&dropping)
	for _, p := range slices.Insert(packets, 200, foreign) {
		err = errors.Join(err, writer.WritePacket(&p))
	}
	path := filepath.Join(t.TempDir(), "dropping.pcapng")
	if err := errors.Join(err, writer.MarkDropped(4), os.WriteFile(path, dropping.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, redact := range []bool{false, true} {
		file, _ := cutMerge(t, mergeOf(t, paths[0], path), Request{Redact: redact})
		var dropped [2]uint32
		kept, _ := capturetest.ReadAll(t, sourceOf(t, file))
		for _, p := range kept {
			dropped[p.Interface] += p.Dropped
		}
		findings := analyze(t, file, dissector.Options{}).Findings
		if dropped != [2]uint32{0, 3} || len(findings) != 1 || !strings.Contains(findings[0].Text, "dropped 7 packets") {
			t.Errorf("got %v and %v", dropped, findings)
		}
	}
}

func TestMergeThatWiresharkRewroteIsNotMisread(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil && os.Getenv("PLAYTAP_FULL") == "" {
		t.Skip("needs tshark")
	}
	paths := filesOf("duo2")
	file, _ := cutMerge(t, mergeOf(t, paths...), Request{})
	tshark := exec.CommandContext(t.Context(), "tshark", "-r", "-", "-Y", "frame.number != 1", "-w", "-")
	tshark.Stdin = bytes.NewReader(file)
	rewritten, err := tshark.Output()
	if err != nil {
		t.Fatal(err)
	}
	result := analyze(t, rewritten, dissector.Options{})
	if result.Captures != nil || len(result.Sessions) != 1 || len(result.Findings) != 1 || result.Findings[0].Code != report.CaptureUnmerged {
		t.Errorf("got %+v", result)
	}
}
