package blame_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/merge"
	"playtap/internal/postalsim"
)

func analyzeMerged(t *testing.T, files [][]byte) *report.Report {
	t.Helper()
	messages := map[int64]bool{}
	options := dissector.Options{OnMessage: func(m *dissector.Message) { messages[m.At.Packet] = true }}
	var inputs []merge.File
	for index, file := range files {
		inputs = append(inputs, merge.File{Name: fmt.Sprint("capture ", index), Open: func() (capture.Source, func(), error) {
			reader, err := capture.NewReader(bytes.NewReader(file))
			return reader, func() {}, err
		}})
	}
	plan, err := merge.Survey(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	source, err := plan.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	result, err := dissector.Analyze(t.Context(), source, options)
	if err != nil || len(result.Sessions) != 1 || len(result.Findings) != 0 {
		t.Fatalf("got %d sessions, the findings %+v and the error %v", len(result.Sessions), result.Findings, err)
	}
	for _, b := range result.Sessions[0].Blame {
		if !messages[b.Packet] {
			t.Errorf("packet %d of %q is no message", b.Packet, b.Summary)
		}
	}
	return result
}

func packetsOf(t *testing.T, file []byte) []capture.Packet {
	t.Helper()
	reader, err := capture.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	packets, _ := capturetest.ReadAll(t, reader)
	return packets
}

// onRandomClock moves a capture by up to six hours, and lets it drift by up to 200 ppm.
func onRandomClock(t *testing.T, random *rand.Rand, file []byte) (moved []byte, ahead time.Duration) {
	ahead = time.Duration(random.NormFloat64() * float64(2*time.Hour))
	drift := (2*random.Float64() - 1) * 200e-6
	// A simulated handshake takes no time, so its answer would arrive before it leaves.
	packets := slices.DeleteFunc(packetsOf(t, file), func(p capture.Packet) bool {
		var segment capture.Segment
		new(capture.Decoder).Decode(&p, &segment)
		return segment.Kind == capture.TCP && segment.Flags == capture.SYN|capture.ACK
	})
	start := packets[0].Time
	for i := range packets {
		packets[i].Time += int64(ahead) + int64(drift*float64(packets[i].Time-start))
	}
	return capturetest.PcapFile(capture.LinkEthernet, packets), ahead
}

// exactCauses has the one cause that everyone's captures must give for a fault
// between the capture points, in a match of three or more.
var exactCauses = map[postalsim.Kind]report.Cause{
	postalsim.Uplink: report.CauseUplink, postalsim.Downlink: report.CauseDownlink, postalsim.Line: report.CauseLine,
	postalsim.Path: report.CausePath, postalsim.BothWays: report.CausePath, postalsim.Blocked: report.CauseBlocked,
	postalsim.Freeze: report.CausePaused, postalsim.Stutter: report.CausePaused, postalsim.Slow: report.CauseSlow,
}

func TestMergedSubsetsNeverKnowLess(t *testing.T) {
	for _, kind := range postalsim.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			var matches, decided [2]int // with some captures, and with all
			for seed := range *seeds / 2 {
				m := postalsim.Random(seed, kind)
				out := play(t, m)
				random := rand.New(rand.NewPCG(seed, 2))
				order := random.Perm(len(m.Players))
				for all, seats := range [][]int{order[:2+random.IntN(max(len(order)-2, 1))], order} {
					if named := checkMerged(t, random, m, out, seats); len(m.Players) > 2 {
						matches[all]++
						if named {
							decided[all]++
						}
					}
				}
			}
			t.Logf("%s: %d of %d subsets name the fault, and all captures do in %d of %d matches", kind, decided[0], matches[0], decided[1], matches[1])
		})
	}
}

// checkMerged fails on a false claim, and on one that is weaker than a capture's alone.
func checkMerged(t *testing.T, random *rand.Rand, m postalsim.Match, out *postalsim.Outcome, seats []int) (named bool) {
	t.Helper()
	where := fmt.Sprintf("seed %d, seats %v of %d", m.Seed, seats, len(m.Players))
	var files [][]byte
	var ahead []time.Duration
	namedAlone := false
	for _, seat := range seats {
		file, offset := onRandomClock(t, random, out.Captures[seat])
		files, ahead = append(files, file), append(ahead, offset)
		namedAlone = checkSimulated(t, where, m, analyze(t, file, dissector.Options{})) || namedAlone
	}
	result := analyzeMerged(t, files)
	got := result.Sessions[0]
	named = checkSimulated(t, where, m, got)
	if namedAlone && !named {
		t.Errorf("%s: one capture names %+v, and the merge gives %+v", where, m.Fault, got.Blame)
	}
	want, exact := exactCauses[m.Fault.Kind]
	if exact && len(seats) == len(m.Players) && len(seats) > 2 && !m.Fault.Indoors {
		if len(got.Blame) == 0 || !got.Blame[0].Certain || got.Blame[0].Cause != want {
			t.Errorf("%s: got %+v for %+v", where, got.Blame, m.Fault)
		}
	}
	for index, c := range result.Captures {
		off := math.Abs(*c.ClockAhead*1e9 - float64(ahead[index]-ahead[0]))
		// Two guests of whom one is blocked may share traffic in one direction only.
		clockRight := off < float64(15*time.Millisecond) || m.Fault.Kind == postalsim.Blocked && !slices.Contains(seats, 0)
		if c.Player == nil || *c.Player != seats[index] || !clockRight {
			t.Errorf("%s: capture %d is %q's, with a clock %v off", where, index, c.Owner, time.Duration(off))
		}
	}
	for _, link := range got.Links {
		if !slices.Contains(seats, link.From) || !slices.Contains(seats, link.To) {
			if link.LostFrom == "captures" {
				t.Errorf("%s: %+v is called exact", where, link)
			}
		} else if link.Duplicated != 0 {
			t.Errorf("%s: got %+v", where, link)
		}
	}
	return named
}

func TestMergedRecordingsAreExact(t *testing.T) {
	folders, _ := filepath.Glob(matches + "/*")
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			want := loadMatch(t, folder)
			var files [][]byte
			for _, file := range want.Files {
				if !strings.Contains(file.File, "-router") {
					files = append(files, capturetest.PcapFile(capture.LinkEthernet, capturetest.Load(t, filepath.Join(folder, file.File))))
				}
			}
			got := analyzeMerged(t, files).Sessions[0]
			checkBlame(t, got, want.Blame)
			for _, b := range got.Blame {
				if !slices.ContainsFunc(want.Blame, func(fault report.Blame) bool { return fault.Cause == b.Cause }) {
					t.Errorf("%s is not the exact cause", b.Cause)
				}
			}
			if len(got.Links) != len(want.Links) {
				t.Fatalf("got %d links, want %d", len(got.Links), len(want.Links))
			}
			for index, link := range got.Links {
				if way := want.Links[index]; link.Lost != way.Lost || link.LostFrom != "captures" {
					t.Errorf("got %+v, want %+v", link, way)
				}
			}
		})
	}
}

// A capture that is stopped or started in the middle of a stall sees only a part of
// it, and one that ends early may take a long outage for a player who is gone.
func TestCapturesThatStartLateOrEndEarly(t *testing.T) {
	fault := postalsim.Fault{Kind: postalsim.Line, Player: 2, Start: 3 * time.Second, Length: 8 * time.Second}
	out := play(t, threePlayers(fault, 15*time.Second))
	whole := analyze(t, out.Captures[0], dissector.Options{}).Blame[0]
	packets := packetsOf(t, out.Captures[1])
	for second := time.Duration(2); second < 14; second++ {
		cut := slices.IndexFunc(packets, func(p capture.Packet) bool { return p.Time > packets[0].Time+int64(second*time.Second) })
		for name, part := range map[string][]capture.Packet{"until": packets[:cut], "from": packets[cut:]} {
			got := analyzeMerged(t, [][]byte{out.Captures[0], capturetest.PcapFile(capture.LinkEthernet, part)}).Sessions[0]
			if len(got.Blame) != 1 || !agrees(got.Blame[0], whole) || len(got.Stalls) != 1 || 10*got.Blame[0].LostMS < 9*whole.LostMS {
				t.Errorf("with a capture %s second %d: got %+v, want %+v", name, second, got.Blame, whole)
			}
			for _, link := range got.Links {
				// The receiver's capture lacks seconds of play in either case.
				partial := link.To == 1 && link.From == 0 && second > 2 && second < 13
				if link.From != 2 && link.To != 2 && link.Lost != 0 || partial && link.LostFrom == "captures" {
					t.Errorf("with a capture %s second %d: got %+v", name, second, link)
				}
			}
		}
	}
}
