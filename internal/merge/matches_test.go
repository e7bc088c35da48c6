package merge

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"playtap/capture"
)

type matchFile struct {
	File   string
	Player int
	Router bool
	Ahead  float64 `json:"clock_ahead_s"`
}

type matchTruth struct {
	folder string
	Files  []matchFile
	Links  []struct{ From, To, Sent, Lost int }
}

// recordedMatches reads the project's matches, or those in $PLAYTAP_MATCHES.
func recordedMatches(t *testing.T) (matches []matchTruth) {
	folder := os.Getenv("PLAYTAP_MATCHES")
	if folder == "" {
		folder = "../../pcaps/matches"
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*", "truth.json"))
	if len(paths) == 0 {
		t.Fatalf("no matches in %s", folder)
	}
	for _, path := range paths {
		m := matchTruth{folder: filepath.Dir(path)}
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &m)
		}
		if err != nil {
			t.Fatal(err)
		}
		matches = append(matches, m)
	}
	return matches
}

// seen is a packet of a merge.
type seen struct {
	capture.Journey
	time int64
	file int
	kind capture.Kind
	flow capture.Flow
	data string // the payload
}

// readAll also checks what holds for every merge.
func readAll(t testing.TB, files ...File) (vantages []capture.Vantage, packets []seen, damage []capture.Damage) {
	t.Helper()
	plan, err := Survey(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	source, err := plan.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	promised := 0
	err = capture.Each(t.Context(), source, func(b *capture.Batch) error {
		vantages = append(vantages, b.Vantages...)
		if b.Damage != nil {
			damage = append(damage, *b.Damage)
		}
		for i, p := range b.Packets {
			s := b.Segments[i]
			next := seen{*p.Journey, p.Time, int(p.Interface), s.Kind, s.Flow, string(s.Payload)}
			next.Sightings = slices.Clone(next.Sightings)
			if n := len(packets); p.Number != int64(n+1) || n > 0 && p.Time < packets[n-1].time && !plan.alone {
				t.Fatalf("packet %d is out of order", p.Number)
			}
			if len(next.Sightings) > 0 {
				if next.Sightings[0].Vantage != next.file {
					t.Fatalf("packet %d of file %d has the sightings %v", p.Number, next.file, next.Sightings)
				}
				if promised += len(next.Sightings) - 1; next.Repeat {
					promised--
				}
			}
			packets = append(packets, next)
		}
		return nil
	})
	if err != nil || promised != 0 || len(vantages) != len(files) {
		t.Fatalf("error %v, %d sightings without their packet, %d vantages", err, promised, len(vantages))
	}
	return vantages, packets, damage
}

// Every subset of two or more files must have the right clocks, ends and losses.
func TestRecordedMatches(t *testing.T) {
	for _, m := range recordedMatches(t) {
		t.Run(filepath.Base(m.folder), func(t *testing.T) {
			for subset := range 1 << len(m.Files) {
				var chosen []matchFile
				for i, file := range m.Files {
					if subset>>i&1 == 1 {
						chosen = append(chosen, file)
					}
				}
				if len(chosen) >= 2 {
					checkMatch(t, m, chosen)
				}
			}
		})
	}
}

func checkMatch(t *testing.T, m matchTruth, chosen []matchFile) {
	const firstPort = 61666 // each player has the next
	var files []File
	own := map[int]int{} // the file at each player
	for i, file := range chosen {
		files = append(files, Path(filepath.Join(m.folder, file.File)))
		if _, taken := own[file.Player]; !taken || !file.Router {
			own[file.Player] = i
		}
	}
	vantages, packets, _ := readAll(t, files...)
	lost, sent := map[[2]int]int{}, map[[2]int]int{}
	oneWay := true
	for _, p := range packets {
		if p.kind == capture.TCP && len(p.Sightings) > 1 {
			oneWay = false
		}
		to := int(p.flow.Dst.Port) - firstPort
		if p.kind != capture.UDP || to < 0 || to >= 16 {
			continue
		}
		if receiver, is := p.At(capture.Receiver); is && chosen[receiver.Vantage].Player != to {
			t.Fatalf("%v: %s is taken for player %d's", chosen, chosen[receiver.Vantage].File, to)
		}
		if sender, is := p.At(capture.Sender); is {
			link := [2]int{chosen[sender.Vantage].Player, to}
			if sent[link]++; p.Lost {
				lost[link]++
			}
		}
	}
	for i, v := range vantages {
		limit := 15 * time.Millisecond
		if oneWay {
			limit = 100 * time.Millisecond // the delay is not known
		}
		if want := chosen[i].Ahead - chosen[0].Ahead; v.LeftOut != "" || math.Abs(v.ClockAhead.Seconds()-want) > limit.Seconds() {
			t.Errorf("%v: want a clock %.3f s ahead, got %+v", chosen, want, v)
		}
	}
	for _, want := range m.Links {
		from, hasFrom := own[want.From]
		to, hasTo := own[want.To]
		link := [2]int{want.From, want.To}
		if hasFrom && hasTo && !chosen[from].Router && !chosen[to].Router {
			if oneWay && lost[link] >= want.Lost-3 {
				want.Lost = min(want.Lost, lost[link]) // the last may have been on their way
			}
			if sent[link] != want.Sent || lost[link] != want.Lost {
				t.Errorf("%v: want %+v, got %d sent and %d lost", chosen, want, sent[link], lost[link])
			}
		} else if lost[link] > want.Lost {
			t.Errorf("%v: want at most %+v, got %d lost", chosen, want, lost[link])
		}
	}
}
