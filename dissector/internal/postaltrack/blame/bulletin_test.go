package blame_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/postalsim"
)

// news is a finding, and how long after the start of play a listener heard it.
type news struct {
	report.Finding
	after time.Duration
}

// listen feeds a capture as a live source would, and then some silence.
func listen(t *testing.T, file []byte, silence time.Duration) (heard []news, session *report.Session) {
	t.Helper()
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	var now, started int64
	analyzer := dissector.NewAnalyzer(dissector.Options{
		OnFinding: func(_ int, f report.Finding) {
			if f.State != "" {
				heard = append(heard, news{f, time.Duration(now - started)})
			}
		},
		OnPulse: func(int, *report.Pulse) {},
	})
	err = capture.Each(t.Context(), reader, func(batch *capture.Batch) error {
		for i := range batch.Packets {
			now = batch.Packets[i].Time
			if started == 0 && batch.Segments[i].Kind == capture.UDP {
				started = now
			}
			analyzer.Add(&capture.Batch{Packets: batch.Packets[i : i+1], Segments: batch.Segments[i : i+1]})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for end := now + int64(silence); now < end; now += int64(50 * time.Millisecond) {
		analyzer.Add(&capture.Batch{Idle: now})
	}
	beforeTheEnd := heard
	return beforeTheEnd, analyzer.Finish().Sessions[0]
}

func withCode(heard []news, code report.Code) []news {
	return slices.DeleteFunc(slices.Clone(heard), func(n news) bool { return n.Code != code })
}

func TestNoProvisionalVerdictNamesAnInnocentPlayer(t *testing.T) {
	for _, kind := range postalsim.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			tried := []uint64{46} // a lossy line whose first hitches fall on one path
			for seed := range *seeds / 2 {
				tried = append(tried, seed)
			}
			for _, seed := range tried {
				m := postalsim.Random(seed, kind)
				out := play(t, m)
				for seat, file := range append(out.Captures, out.Whole) {
					where := fmt.Sprintf("seed %d, seat %d of %d", seed, seat, len(m.Players))
					heard, got := listen(t, file, 0)
					for _, n := range heard {
						named := n.Players.IDs()
						switch {
						case n.Cause == "":
						case n.Certain && !subset(named, atFault(m)), !n.Certain && !slices.Contains(named, m.Fault.Player), kind == postalsim.Healthy:
							t.Errorf("%s, %s after %v: %s; the fault is %+v", where, n.State, n.after, n.Text, m.Fault)
						}
					}
					with, _ := json.Marshal(got)
					without, _ := json.Marshal(analyze(t, file, dissector.Options{}))
					if !bytes.Equal(with, without) {
						t.Errorf("%s: listening changes the report", where)
					}
				}
			}
		})
	}
}

func TestTroubleIsToldWithinFiveSecondsAndOnce(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		fault   postalsim.Fault
		code    report.Code
		certain bool
	}{
		{postalsim.Fault{Kind: postalsim.Slow, Length: 48 * ms}, report.LockstepSlow, true},
		{postalsim.Fault{Kind: postalsim.Slow, Length: 150 * ms}, report.LockstepSlow, true},
		{postalsim.Fault{Kind: postalsim.Stutter, Length: 350 * ms, Every: 300 * ms}, report.LockstepSlow, true},
		{postalsim.Fault{Kind: postalsim.Downlink, Start: 2 * time.Second, Length: time.Hour}, report.LockstepStall, false},
		{postalsim.Fault{Kind: postalsim.Freeze, Start: 2 * time.Second, Length: time.Hour}, report.LockstepStall, false},
		{postalsim.Fault{Kind: postalsim.LossyLine, Loss: 0.08}, report.SequenceLoss, false},
	} {
		c.fault.Player = 2
		heard, _ := listen(t, play(t, threePlayers(c.fault, 40*time.Second)).Captures[0], 0)
		heard = withCode(heard, c.code)
		first := slices.IndexFunc(heard, func(n news) bool { return slices.Contains(n.Players.IDs(), 2) && n.Certain == c.certain })
		if first < 0 || heard[first].after > c.fault.Start+5*time.Second || len(heard) > 3 ||
			slices.ContainsFunc(heard, func(n news) bool { return n.State != report.Ongoing || n.Cause == report.CauseGone }) {
			t.Errorf("%+v gives %+v", c.fault, heard)
		}
	}
}

func TestTroubleIsToldToBeOverOnASilentWire(t *testing.T) {
	for code, fault := range map[report.Code]postalsim.Fault{
		report.LockstepSlow:  {Kind: postalsim.Slow, Player: 1, Length: 100 * time.Millisecond},
		report.LockstepStall: {Kind: postalsim.Freeze, Player: 1, Start: 4 * time.Second, Length: 3700 * time.Millisecond},
		report.SequenceLoss:  {Kind: postalsim.LossyLine, Player: 1, Loss: 0.08},
	} {
		heard, _ := listen(t, play(t, threePlayers(fault, 8*time.Second)).Captures[0], 7*time.Second)
		heard = withCode(heard, code)
		over := slices.IndexFunc(heard, func(n news) bool { return n.State == report.Over })
		if over < 1 || over != len(heard)-1 || !slices.Contains(heard[over].Players.IDs(), 1) {
			t.Errorf("%s gives %+v", code, heard)
		}
	}
}

func TestAnOutageIsNotToldAsLoss(t *testing.T) {
	fault := postalsim.Fault{Kind: postalsim.Downlink, Start: 2 * time.Second, Length: 2 * time.Second}
	heard, _ := listen(t, play(t, threePlayers(fault, 12*time.Second)).Captures[0], 0)
	if len(withCode(heard, report.LockstepStall)) == 0 || len(withCode(heard, report.SequenceLoss)) != 0 {
		t.Errorf("heard %+v", heard)
	}
}
