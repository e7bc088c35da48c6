package blame_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
)

const matches = "../../../../pcaps/matches"

// recordedMatch is the part of a match's truth.json that one capture can show.
type recordedMatch struct {
	Blame []report.Blame
	Files []struct{ File string }
	Links []struct {
		From, To, Lost int
		DelayMS        *float64 `json:"delay_ms"`
	}
	Players []struct {
		ID        int
		Name      string
		WaitedFor map[int]float64 `json:"waited_for"`
	}
}

func loadMatch(t *testing.T, folder string) (m recordedMatch) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, "truth.json"))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func eachCapture(t *testing.T, test func(t *testing.T, want recordedMatch, packets []capture.Packet)) {
	folders, _ := filepath.Glob(matches + "/*")
	if len(folders) == 0 {
		t.Fatal("no matches")
	}
	for _, folder := range folders {
		want := loadMatch(t, folder)
		for _, file := range want.Files {
			t.Run(filepath.Base(folder)+"/"+file.File, func(t *testing.T) {
				t.Parallel()
				test(t, want, capturetest.Load(t, filepath.Join(folder, file.File)))
			})
		}
	}
}

func analyzePackets(t *testing.T, packets []capture.Packet, options dissector.Options) *report.Session {
	t.Helper()
	return analyze(t, capturetest.PcapFile(capture.LinkEthernet, packets), options)
}

// agrees lets a line stand for one of its directions, which one capture may not tell.
func agrees(got, want report.Blame) bool {
	line := got.Cause == report.CauseLine && (want.Cause == report.CauseUplink || want.Cause == report.CauseDownlink)
	return got.Certain && (got.Cause == want.Cause || line) && slices.Equal(got.Players, want.Players)
}

func checkBlame(t *testing.T, got *report.Session, want []report.Blame) {
	t.Helper()
	if len(got.Blame) != len(want) || (got.Worst() > report.Note) != (len(want) > 0) {
		t.Fatalf("got the blame %+v and the findings %+v; want %+v", got.Blame, got.Findings, want)
	}
	for _, fault := range want {
		index := slices.IndexFunc(got.Blame, func(b report.Blame) bool { return agrees(b, fault) })
		if index < 0 {
			t.Errorf("%s of %v is not in %+v", fault.Cause, fault.Players, got.Blame)
		} else if b := got.Blame[index]; math.Abs(float64(b.LostMS-fault.LostMS)) > 0.15*float64(fault.LostMS) || b.Advice == "" {
			t.Errorf("%s cost %d ms, and has the advice %q; want %d ms", b.Cause, b.LostMS, b.Advice, fault.LostMS)
		}
	}
}

func TestEachSeatNamesTheFault(t *testing.T) {
	eachCapture(t, func(t *testing.T, want recordedMatch, packets []capture.Packet) {
		got := analyzePackets(t, packets, dissector.Options{})
		checkBlame(t, got, want.Blame)
		if !slices.IsSortedFunc(got.Blame, func(a, b report.Blame) int { return b.LostMS - a.LostMS }) {
			t.Errorf("the costliest is not first: %+v", got.Blame)
		}
	})
}

func TestClaimsAndAdviceNameNobodyElse(t *testing.T) {
	eachCapture(t, func(t *testing.T, want recordedMatch, packets []capture.Packet) {
		for _, b := range analyzePackets(t, packets, dissector.Options{}).Blame {
			for _, player := range want.Players {
				if named := strings.Contains(b.Summary+b.Advice, player.Name); named != slices.Contains(b.Players, player.ID) {
					t.Errorf("%s is named wrongly, or not at all, in %q and %q", player.Name, b.Summary, b.Advice)
				}
			}
		}
	})
}

// With the lobby and the first second cut away, neither the lag nor any round trip
// is given.
func TestACaptureThatStartsLateAccusesNobodyElse(t *testing.T) {
	eachCapture(t, func(t *testing.T, want recordedMatch, packets []capture.Packet) {
		for _, b := range analyzePackets(t, packets[len(packets)/6:], dissector.Options{}).Blame {
			if !slices.ContainsFunc(want.Blame, func(fault report.Blame) bool {
				return b.Certain && subset(b.Players, fault.Players) || !b.Certain && subset(fault.Players, b.Players)
			}) {
				t.Errorf("got %+v; the faults are %+v", b, want.Blame)
			}
		}
	})
}

func TestRoundTrips(t *testing.T) {
	eachCapture(t, func(t *testing.T, want recordedMatch, packets []capture.Packet) {
		for _, link := range analyzePackets(t, packets, dissector.Options{}).Links {
			var trip float64
			ways := 0
			for _, way := range want.Links {
				if way.DelayMS != nil && subset([]int{way.From, way.To}, []int{link.From, link.To}) {
					trip += *way.DelayMS
					ways++
				}
			}
			// A sample can include one frame's drawing, and the least of the jitter.
			if ways == 2 && (link.RTTMS == nil || *link.RTTMS < 0.85*trip-5 || *link.RTTMS > trip+40) {
				t.Errorf("link %d to %d: got %+v, want %.0f ms", link.From, link.To, link, trip)
			}
		}
	})
}

func TestWhoWasWaitedFor(t *testing.T) {
	for _, seat := range []string{"laggy3/nell", "slow3/kira", "stutter3/zita", "downlink3/gus", "nat3-host/bram"} {
		path := filepath.Join(matches, seat+".pcap.gz")
		got := analyzePackets(t, capturetest.Load(t, path), dissector.Options{})
		want := loadMatch(t, filepath.Dir(path))
		play := (*got.Time + *got.Duration - *got.Levels[0].Time) * 1000
		for _, player := range want.Players {
			if !strings.HasSuffix(seat, strings.ToLower(player.Name)) {
				continue
			}
			for id, share := range player.WaitedFor {
				if awaited := float64(got.Senders[id].AwaitedMS) / play; math.Abs(awaited-share) > 0.06 {
					t.Errorf("%s waited for player %d for %.2f of the time, want %.2f", seat, id, awaited, share)
				}
			}
		}
	}
}

func TestAdviceIsSpecific(t *testing.T) {
	for seat, want := range map[string]string{
		"laggy3/nell":    "set lag 6",
		"nat3-host/bram": "forwarding UDP port 61666 cannot help",
		"nat3-host/ada":  "let UDP port 61666 in",
	} {
		got := analyzePackets(t, capturetest.Load(t, filepath.Join(matches, seat+".pcap.gz")), dissector.Options{})
		if advice := got.Blame[0].Advice; !strings.Contains(advice, want) {
			t.Errorf("%s: %q lacks %q", seat, advice, want)
		}
	}
}

func TestNobodyIsBlamedWhereTheCaptureDroppedPackets(t *testing.T) {
	packets := capturetest.Load(t, matches+"/downlink3/gus.pcap.gz")
	packets[680].Dropped = 3
	analyzer := dissector.NewAnalyzer(dissector.Options{})
	batch := &capture.Batch{Packets: packets, Segments: make([]capture.Segment, len(packets))}
	for i := range packets {
		new(capture.Decoder).Decode(&packets[i], &batch.Segments[i])
	}
	analyzer.Add(batch)
	if got := analyzer.Finish().Sessions[0].Blame; len(got) != 1 || got[0].Certain || len(got[0].Players) != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestAListenerHearsTheVerdict(t *testing.T) {
	var heard []string
	options := dissector.Options{OnFinding: func(_ int, f report.Finding) { heard = append(heard, f.Text) }}
	analyzePackets(t, capturetest.Load(t, matches+"/downlink3/gus.pcap.gz"), options)
	if len(heard) != 2 || !strings.HasPrefix(heard[0], "Play stands still") || !strings.HasPrefix(heard[1], "Hana's downlink") {
		t.Errorf("heard %q", heard)
	}
}

// Hob's datagrams pass the capture point, and are lost after it.
func TestAPlayerWhoReachesNobodyIsWaitedFor(t *testing.T) {
	got := analyzePackets(t, capturetest.Load(t, matches+"/../postal/stall3.pcap"), dissector.Options{})
	stall := got.Stalls[0]
	if awaited := got.Senders[stall.Player].AwaitedMS; 10*awaited < 8*stall.MS || 10*awaited > 12*stall.MS {
		t.Errorf("awaited for %d ms in a stall of %d ms", awaited, stall.MS)
	}
}
