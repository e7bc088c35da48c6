package tally

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"playtap/dissector/report"
	"playtap/internal/postalsim"
)

const recordings = "../../../../pcaps"

func sum(t testing.TB, paths ...string) *Summary {
	t.Helper()
	s, err := Sum(t.Context(), paths)
	must(t, err)
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecordedMatchesAgreeWithTheirTruth(t *testing.T) {
	truths, _ := filepath.Glob(recordings + "/matches/*/truth.json")
	type total struct{ matches, lost, shared int }
	want := map[string]total{}
	for _, path := range truths {
		var truth struct {
			Players []report.Player
			Blame   []report.Blame
		}
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, json.Unmarshal(data, &truth))
		for _, p := range truth.Players {
			sum := want[p.Name]
			sum.matches++
			for _, b := range truth.Blame {
				if slices.Equal(b.Players, []int{p.ID}) {
					sum.lost += b.LostMS
				} else if slices.Contains(b.Players, p.ID) {
					sum.shared += b.LostMS
				}
			}
			want[p.Name] = sum
		}
	}
	s := sum(t, recordings+"/matches")
	if len(s.Sessions) != len(truths) || len(s.Players) != len(want) || len(s.Problems) > 0 {
		t.Fatalf("%d sessions, %d players and %v; want %d, %d and no problem", len(s.Sessions), len(s.Players), s.Problems, len(truths), len(want))
	}
	near := func(got, want int) bool { return math.Abs(float64(got-want)) <= 0.1*float64(want) }
	for _, p := range s.Players {
		if w := want[p.Name]; p.Matches != w.matches || !near(p.LostMS, w.lost) || !near(p.SharedMS, w.shared) {
			t.Errorf("got %+v, want %+v", *p, w)
		}
	}
}

// The recordings share their addresses, ports and many messages. Only a "oneside" is part of another.
func TestDifferentRecordingsStayApart(t *testing.T) {
	for _, session := range sum(t, recordings+"/opencity", recordings+"/postal").Sessions {
		names := slices.Clone(session.Files)
		for i := range names {
			names[i] = filepath.Base(names[i])
		}
		slices.Sort(names)
		wantPair := slices.Contains([]string{"clean4", "lossy4"}, names[0][:min(len(names[0]), 6)])
		if wantPair != (len(names) == 2) || len(names) > 2 {
			t.Errorf("%s is in %v", session.Who, names)
		}
	}
}

func TestSimulatedMatchesCountOnceEach(t *testing.T) {
	folder, matches := t.TempDir(), 0
	for seed := range uint64(2) {
		for _, kind := range []postalsim.Kind{postalsim.Healthy, postalsim.Uplink, postalsim.Freeze} {
			// Nothing but the jitter and the fault differs between these.
			match := postalsim.Match{
				Seed: uint64(matches), Lag: 2, Length: 6 * time.Second,
				Players: slices.Repeat([]postalsim.Player{{Delay: 10 * time.Millisecond, Jitter: 8 * time.Millisecond}}, 4),
				Fault:   postalsim.Fault{Kind: kind, Player: 2, Start: 2 * time.Second, Length: 1500 * time.Millisecond},
			}
			outcome, err := match.Play()
			must(t, err)
			// Without the host's capture, no TCP connection joins the others.
			for i, data := range outcome.Captures[seed:] {
				must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d-%d.pcapng", matches, i)), data, 0o600))
			}
			matches++
		}
	}
	s := sum(t, folder)
	if p := s.Players[0]; len(s.Sessions) != matches || p.Name != postalsim.Name(2) || p.Matches != matches || p.MatchesBlamed != 4 || s.Players[1].LostMS != 0 {
		t.Errorf("%d sessions, want %d; the costliest are %+v and %+v", len(s.Sessions), matches, *p, *s.Players[1])
	}
}

func TestWhoIsCharged(t *testing.T) {
	blame := func(cause report.Cause, certain bool, ms int, ids ...int) Blame {
		return Blame{Cause: cause, Certain: certain, LostMS: ms, ids: ids}
	}
	pair := []seat{{0, "Ann"}, {1, "Bo"}}
	var got []string
	for _, p := range players([]*Session{
		{Number: 1, seats: pair, Blame: []Blame{blame(report.CauseSlow, true, 9000, 0), blame(report.CauseGone, false, 700, 1)}},
		{Number: 2, seats: pair, Blame: []Blame{blame(report.CauseLine, true, 600, 0), blame(report.CausePath, true, 800, 0, 1)}},
		{Number: 3, seats: []seat{{0, "Bo"}, {1, "Ann"}}, Blame: []Blame{blame(report.CauseLine, true, 500, 1)}},
		{Number: 4, seats: []seat{{0, "Bo"}, {1, "Bo"}, {2, ""}, {3, ""}}, Blame: []Blame{blame(report.CausePaused, true, 900, 1), blame(report.CauseLine, true, 550, 2)}},
	}) {
		got = append(got, fmt.Sprint(p.label(), ": ", p.Matches, p.LostMS, p.SharedMS, " ", p.Cause))
	}
	want := []string{
		"Ann: 3 10100 800 line", "Bo (session 4, id 1): 1 900 0 paused", "player 2 (session 4, id 2): 1 550 0 line",
		"Bo: 3 0 800 ", "Bo (session 4, id 0): 1 0 0 ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSeatsGoByTheNameInPlay(t *testing.T) {
	got := seatsOf(&report.Session{Postal: &report.Postal{
		Players:   []report.Player{{ID: 0, Name: "New", RenamedTo: "Ann"}, {ID: 1, Name: "Early"}, {ID: 2, Name: "Left"}, {ID: 1, Name: "Bo"}},
		Drops:     []report.Drop{{Player: 1}, {Player: 2}, {Player: 1, InGame: true}},
		LastFrame: new(int64(100)),
	}})
	if want := []seat{{0, "Ann"}, {1, "Bo"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
