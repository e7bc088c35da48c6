package replay

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

// exceptions are the sessions of the recordings that do not match.
var exceptions = map[string]map[uint16]Verdict{
	"opencity/faults-udp":    {40003: Diverged, 40004: Diverged, 40005: Diverged, 40011: Diverged},
	"opencity/tcp-hole":      {40001: Skipped},
	"opencity/tcp-midstream": {40001: Skipped},
	"opencity/udp-midstream": {40001: Skipped},
	"postal/wrap2-32768":     {0: Skipped},
	"postal/wrap2-65536":     {0: Skipped},
}

func TestRecordings(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		result := packets.replay(t, Options{})
		wantVerdicts(t, result, exceptions[name])
		if asJSON(t, packets.replay(t, Options{})) != asJSON(t, result) {
			t.Error("a second run gave another result")
		}
		if last := packets.analyze(t, dissector.Options{}).Sessions[0].Postal; last != nil && last.LastFrame != nil && exceptions[name] == nil {
			// Inputs are sent ahead, so the last few are never run.
			if ran := result.Sessions[0].Frames; ran < *last.LastFrame-8 || ran > *last.LastFrame+1 {
				t.Errorf("ran %d frames of a match with inputs up to frame %d", ran, *last.LastFrame)
			}
		}
	})
}

func TestOneSidedViews(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		if strings.HasSuffix(name, "oneside") {
			return
		}
		for place, view := range packets.views(t) {
			// Some other packet shows how long the capture went on.
			other := packets[len(packets)-1]
			other.Data = make([]byte, 60)
			t.Run(place, func(t *testing.T) { wantVerdicts(t, append(view, other).replay(t, Options{}), exceptions[name]) })
		}
	})
}

// A capture may be stopped at any moment, even between a request and its answer.
func TestCapturesThatStopEarly(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		if exceptions[name] != nil {
			return
		}
		for i, m := range packets.messages(t) {
			if bulk := m.Peer() || m.Layout.Name == "DAT"; bulk && i%97 != 0 {
				continue
			}
			for _, s := range packets[:m.At.Packet].replay(t, Options{}).Sessions {
				if s.Verdict == Diverged {
					t.Errorf("the first %d packets: %s", m.At.Packet, s.Reason)
				}
			}
		}
	})
}

func TestFileThatIsCutInsideAPacket(t *testing.T) {
	for _, name := range []string{"opencity/clean-udp", "opencity/clean-tcp", "postal/drop3"} {
		file := recorded(t, name).file()
		for size := 3001; size < len(file); size += len(file) / 23 {
			result, err := Run(t.Context(), reader(t, file[:size]), Options{})
			if err != nil || result.Count(Diverged) > 0 || result.Count(Match) == 0 {
				t.Fatalf("%s cut to %d bytes: %v %s", name, size, err, asJSON(t, result))
			}
		}
	}
}

func TestSlicedCaptureIsSkipped(t *testing.T) {
	for _, s := range tape(capturetest.Slice(recorded(t, "opencity/clean-udp"), 200)).replay(t, Options{}).Sessions {
		if s.Verdict != Skipped || !strings.Contains(s.Reason, "snap length") {
			t.Errorf("%s: %s", s.Verdict, s.Reason)
		}
	}
}

func TestKnownBugsAreNamed(t *testing.T) {
	for name, want := range map[string]string{"postal/rare": "CHANGED", "postal/drop3-inputreq": "INPUT_DATA", "postal/mixed2": "64-bit", "postal/drop3": ""} {
		if got := strings.Join(recorded(t, name).replay(t, Options{}).Sessions[0].KnownBugs, ";"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s has the known bugs %q, want %q", name, got, want)
		}
	}
}

func warnings(analysis *report.Report) (codes []report.Code) {
	findings := slices.Clone(analysis.Findings)
	for _, session := range analysis.Sessions {
		findings = append(findings, session.Findings...)
	}
	for _, finding := range findings {
		if finding.Severity >= report.Warning {
			codes = append(codes, finding.Code)
		}
	}
	return codes
}

func checkBaseline(t *testing.T, packets tape, options Options, exceptions map[uint16]Verdict) {
	t.Helper()
	var written bytes.Buffer
	options.Write = &written
	result := packets.replay(t, options)
	wantVerdicts(t, result, exceptions)
	if result.Count(Skipped) == len(result.Sessions) {
		if written.Len() > 0 {
			t.Errorf("%d bytes were written, and nothing replayed", written.Len())
		}
		return
	}
	baseline := tapeOf(t, written.Bytes())
	known := warnings(packets.analyze(t, dissector.Options{}))
	if options.forScript().RealTime() {
		known = append(known, report.LockstepStall) // a busy machine can cause one
	}
	for _, code := range warnings(baseline.analyze(t, dissector.Options{})) {
		if !slices.Contains(known, code) {
			t.Errorf("the baseline has the new finding %s", code)
		}
	}
	t.Run("baseline", func(t *testing.T) { wantVerdicts(t, baseline.replay(t, Options{}), nil) })
}

func TestWrittenTrafficIsABaseline(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) { checkBaseline(t, packets, Options{}, exceptions[name]) })
}

func TestImpairment(t *testing.T) {
	eachRecording(t, func(t *testing.T, name string, packets tape) {
		if !strings.HasPrefix(name, "postal") || exceptions[name] != nil {
			return
		}
		traffic := func(impairment Impairment) string {
			var written bytes.Buffer
			result := packets.replay(t, Options{Impair: impairment, Write: &written})
			wantVerdicts(t, result, nil)
			if result.Sessions[0].Frames == 0 {
				t.SkipNow() // there is little to impair in a lobby
			}
			return written.String()
		}
		first := Impairment{Loss: 0.3, Delay: 20 * time.Millisecond, Jitter: 150 * time.Millisecond, Seed: 1}
		second := first
		second.Seed++
		if once := traffic(first); once != traffic(first) || once == traffic(second) {
			t.Error("the seed alone should decide the traffic")
		}
	})
}

func TestLossReachesOpenCity(t *testing.T) {
	got := firstDifference(t, recorded(t, "opencity/clean-udp").replay(t, Options{Impair: Impairment{Loss: 1}}))
	if got.Kind != Missing || got.Packet != 2 {
		t.Errorf("without any CNT: %v", got)
	}
	wantVerdicts(t, recorded(t, "opencity/clean-udp").replay(t, Options{Impair: Impairment{Delay: 30 * time.Millisecond, Jitter: 20 * time.Millisecond}}), nil)
	wantVerdicts(t, recorded(t, "opencity/clean-tcp").replay(t, Options{Impair: Impairment{Loss: 1}}), nil)
}
