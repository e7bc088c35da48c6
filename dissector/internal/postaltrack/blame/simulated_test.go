package blame_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/postalsim"
)

var seeds = flag.Uint64("seeds", 24, "the number of simulated matches of each kind")

func analyze(t *testing.T, file []byte, options dissector.Options) *report.Session {
	t.Helper()
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	result, err := dissector.Analyze(t.Context(), reader, options)
	if err != nil || len(result.Sessions) != 1 {
		t.Fatalf("got %d sessions and the error %v", len(result.Sessions), err)
	}
	return result.Sessions[0]
}

func play(t *testing.T, m postalsim.Match) *postalsim.Outcome {
	t.Helper()
	out, err := m.Play()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func subset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(id int) bool { return !slices.Contains(all, id) })
}

var lineCauses = []report.Cause{report.CauseLine, report.CauseUplink, report.CauseDownlink}

// expectations has, for each kind of fault, the causes that are true of it, and the
// least share of seats in matches of three or more that must name one as certain.
var expectations = map[postalsim.Kind]struct {
	causes  []report.Cause
	decided float64
}{
	postalsim.Healthy:   {},
	postalsim.Uplink:    {[]report.Cause{report.CauseUplink, report.CauseLine}, 0.85},
	postalsim.Downlink:  {[]report.Cause{report.CauseDownlink, report.CauseLine}, 0.9},
	postalsim.Line:      {lineCauses, 0.75},
	postalsim.Path:      {[]report.Cause{report.CausePath}, 0.85},
	postalsim.BothWays:  {[]report.Cause{report.CausePath}, 0.3},
	postalsim.Blocked:   {[]report.Cause{report.CauseBlocked}, 1},
	postalsim.Freeze:    {[]report.Cause{report.CausePaused}, 0.95},
	postalsim.Stutter:   {[]report.Cause{report.CausePaused}, 0.9},
	postalsim.Dropouts:  {lineCauses, 0.5},
	postalsim.Slow:      {[]report.Cause{report.CauseSlow}, 0.9},
	postalsim.Distant:   {[]report.Cause{report.CauseLatency}, 0.8},
	postalsim.Gone:      {[]report.Cause{report.CauseGone}, 0.75},
	postalsim.LossyPath: {[]report.Cause{report.CausePath}, 0},
	postalsim.LossyLine: {lineCauses, 0},
}

// atFault is who may be named. Of two players, a line can only be told as the path.
func atFault(m postalsim.Match) []int {
	causes := expectations[m.Fault.Kind].causes
	switch {
	case len(causes) == 0:
		return nil
	case causes[0] == report.CausePath, len(m.Players) == 2 && slices.Contains(causes, report.CauseLine):
		return []int{m.Fault.Peer, m.Fault.Player}
	}
	return []int{m.Fault.Player}
}

func TestNoSeatNamesAnInnocentPlayer(t *testing.T) {
	for _, kind := range postalsim.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			var seats, decided float64
			for seed := range *seeds {
				m := postalsim.Random(seed, kind)
				out := play(t, m)
				for seat, file := range append(out.Captures, out.Whole) {
					got := analyze(t, file, dissector.Options{})
					where := fmt.Sprintf("seed %d, seat %d of %d", seed, seat, len(m.Players))
					if named := checkSimulated(t, where, m, got); len(m.Players) > 2 {
						seats++
						if named {
							decided++
						}
					}
				}
			}
			t.Logf("%.1f%% of %.0f captures name the fault", 100*decided/seats, seats)
			if want := expectations[kind].decided; decided < want*seats {
				t.Errorf("that is below %.0f%%", 100*want)
			}
		})
	}
}

// checkSimulated fails on a false claim, and reports whether the true one was made.
func checkSimulated(t *testing.T, where string, m postalsim.Match, got *report.Session) (named bool) {
	t.Helper()
	guilty := atFault(m)
	for _, b := range got.Blame {
		switch {
		case guilty == nil, b.Certain && !subset(b.Players, guilty):
			t.Errorf("%s: %s; the fault is %+v", where, b.Text, m.Fault)
		case !b.Certain && !slices.Contains(b.Players, m.Fault.Player):
			t.Errorf("%s: the suspects %v lack the player of %+v", where, b.Players, m.Fault)
		case b.Advice == "":
			t.Errorf("%s: no advice for %s", where, b.Text)
		}
		named = named || b.Certain && slices.Contains(expectations[m.Fault.Kind].causes, b.Cause)
	}
	return named
}

func threePlayers(fault postalsim.Fault, length time.Duration) postalsim.Match {
	line := postalsim.Player{Delay: 15 * time.Millisecond}
	return postalsim.Match{Lag: 2, Players: []postalsim.Player{line, line, line}, Fault: fault, Length: length}
}

func TestTheLagThatIsAdvisedCuresIt(t *testing.T) {
	m := threePlayers(postalsim.Fault{}, 20*time.Second)
	m.Players[1].Delay = 150 * time.Millisecond
	advice := analyze(t, play(t, m).Captures[0], dissector.Options{}).Blame[0].Advice
	_, rest, _ := strings.Cut(advice, "set lag ")
	if _, err := fmt.Sscanf(rest, "%d", &m.Lag); err != nil {
		t.Fatalf("%q: %v", advice, err)
	}
	if rate := *analyze(t, play(t, m).Captures[0], dissector.Options{}).FrameRate; rate < 29 {
		t.Errorf("lag %d gives %.1f frames/s", m.Lag, rate)
	}
	m.Lag -= 2
	if rate := *analyze(t, play(t, m).Captures[0], dissector.Options{}).FrameRate; rate > 28 {
		t.Errorf("even lag %d gives %.1f frames/s", m.Lag, rate)
	}
}

func TestThresholds(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		kind   postalsim.Kind
		length time.Duration
		want   report.Code
	}{
		{postalsim.Freeze, 500 * ms, ""}, // the others have over 50 ms in hand
		{postalsim.Freeze, 590 * ms, report.LockstepStall},
		{postalsim.Slow, 44 * ms, ""},
		{postalsim.Slow, 47 * ms, report.LockstepSlow},
	} {
		m := threePlayers(postalsim.Fault{Kind: c.kind, Player: 1, Start: 2 * time.Second, Length: c.length}, 6*time.Second)
		var got report.Code
		for _, finding := range analyze(t, play(t, m).Captures[0], dissector.Options{}).Findings {
			got = finding.Code
		}
		if got != c.want {
			t.Errorf("%s for %v gives %q, want %q", c.kind, c.length, got, c.want)
		}
	}
}

func TestAnOpenVerdictSaysWhatWouldSettleIt(t *testing.T) {
	m := threePlayers(postalsim.Fault{Kind: postalsim.Freeze, Player: 2, Start: 2 * time.Second, Length: time.Hour}, 4*time.Second)
	got := analyze(t, play(t, m).Captures[0], dissector.Options{}).Blame
	if len(got) != 1 || got[0].Certain || !slices.Equal(got[0].Players, []int{2}) || !strings.Contains(got[0].Advice, "capture from "+postalsim.Name(2)) {
		t.Errorf("a capture that ends 2 s into a silence gives %+v", got)
	}
}

// Players with no settings file ask only every 500 ms, which must not pass for a
// player that does not ask.
func TestMixedRequestIntervals(t *testing.T) {
	for _, kind := range []postalsim.Kind{postalsim.Uplink, postalsim.Downlink, postalsim.Line, postalsim.Path, postalsim.Freeze} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			for seed := range *seeds {
				m := postalsim.Random(seed, kind)
				for id := range m.Players {
					m.Players[id].Loss = 0 // which at this setting makes stalls of its own
					if (seed+1)>>(id%4)&1 != 0 {
						m.Players[id].RequestAfter = 500 * time.Millisecond
					}
				}
				for seat, file := range play(t, m).Captures {
					checkSimulated(t, fmt.Sprintf("seed %d, seat %d", seed, seat), m, analyze(t, file, dissector.Options{}))
				}
			}
		})
	}
}
