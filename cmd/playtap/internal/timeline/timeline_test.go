package timeline

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/field"
	"playtap/dissector/report"
)

const recordings = "../../../../pcaps/"

// build returns the timeline and the report of each session.
func build(t *testing.T, path string, start func() *Builder) (lines []*Timeline, sessions []*report.Session) {
	t.Helper()
	file, err := capture.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	builders := map[int]*Builder{}
	builder := func(id int) *Builder {
		if builders[id] == nil {
			builders[id] = start()
		}
		return builders[id]
	}
	result, err := dissector.Analyze(t.Context(), file, dissector.Options{OnMessage: func(m *dissector.Message) { builder(m.Session).Add(m) }})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range result.Sessions {
		lines = append(lines, builder(s.ID).Timeline(s))
	}
	return lines, result.Sessions
}

func whole() *Builder { return New(time.Millisecond, 100) }

func marksOf(lane Lane, kind describe.Kind) []describe.Mark {
	return slices.DeleteFunc(slices.Clone(lane.Marks), func(m describe.Mark) bool { return m.Kind != kind })
}

func total(lane Lane) (sum Bucket) {
	for _, bucket := range lane.Buckets {
		sum.absorb(bucket)
	}
	return sum
}

func TestLanesAgreeWithTheReport(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "*/*.pcap")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		lines, sessions := build(t, path, whole)
		for i, line := range lines {
			s, findings := sessions[i], 0
			for _, lane := range line.AllLanes() {
				if len(lane.Buckets) != line.Count || line.Count > 100 {
					t.Errorf("%s: %q has %d buckets of %d", path, lane.Label, len(lane.Buckets), line.Count)
				}
				findings += len(marksOf(lane, describe.Finding))
				for _, mark := range lane.Marks {
					if mark.Start < line.Start || mark.End >= line.End() {
						t.Errorf("%s: %q lies outside the buckets", path, mark.Text)
					}
				}
				for _, mark := range marksOf(lane, describe.Transfer) {
					if got := mark.Progress[len(mark.Progress)-1].Bytes; got != mark.Transfer.Received {
						t.Errorf("%s: progress ends at %d of %d bytes", path, got, mark.Transfer.Received)
					}
				}
			}
			if findings < len(s.Findings) {
				t.Errorf("%s: %d of %d findings are marked", path, findings, len(s.Findings))
			}
			if s.OpenCity != nil {
				if got := total(line.Lanes[0]).Messages; got != int64(s.MessageCount()) {
					t.Errorf("%s: %d of %d messages", path, got, s.MessageCount())
				}
				continue
			}
			for _, sender := range s.Senders {
				lane := line.Lanes[slices.IndexFunc(line.Lanes, func(l Lane) bool { return l.Player == sender.ID })]
				if got := int(total(lane).Requests); got < sender.Requests || got > sender.Requests+sender.Duplicated {
					t.Errorf("%s: %s made %d requests, want %d", path, lane.Label, got, sender.Requests)
				}
			}
		}
	}
}

func TestStallIsFlatAndBlamesItsCulprit(t *testing.T) {
	lines, _ := build(t, recordings+"postal/stall3.pcap", func() *Builder { return NewWindow(3500*time.Millisecond, 100*time.Millisecond, 12) })
	lanes := lines[0].Lanes
	if stalls := marksOf(lanes[2], describe.Stall); len(stalls) != 1 || stalls[0].Text != "Play stood still for 1.5 s at frame 81 (uplink: Hob)" {
		t.Errorf("Hob's stalls: %+v", stalls)
	}
	for _, lane := range lanes[:2] {
		if len(marksOf(lane, describe.Waiting)) != 1 || len(marksOf(lane, describe.Stall)) != 0 || total(lane).Requests == 0 {
			t.Errorf("%s is not shown waiting: %+v", lane.Label, lane.Marks)
		}
	}
	// Hob is silent in the whole window, so his frame comes from before it.
	if hob := lanes[2]; total(hob).Messages != 0 || hob.Buckets[0].Frame != 80 || hob.Buckets[11].Frame != 80 {
		t.Errorf("Hob's buckets: %+v", hob.Buckets)
	}
	if len(lines[0].Common.Marks) != 0 {
		t.Errorf("marks from outside the window: %+v", lines[0].Common.Marks)
	}
}

func TestKeepalivesAndTransfers(t *testing.T) {
	lines, _ := build(t, recordings+"opencity/faults-udp.pcap", whole)
	for session, want := range map[int]string{1: "PIN answered in 2.6 s", 2: "PIN not answered", 4: "Map short: 6,924 of 7,948 bytes in 1.1 ms, 1,024 missing", 8: "Map refused"} {
		if marks := lines[session-1].Lanes[0].Marks; !slices.ContainsFunc(marks, func(m describe.Mark) bool { return m.Text == want }) {
			t.Errorf("session %d lacks %q: %+v", session, want, marks)
		}
	}
	if short := lines[3]; short.Lanes[0].Buckets[short.Count-1].Transferred != 6924 {
		t.Errorf("the short map's buckets: %+v", short.Lanes[0].Buckets)
	}
}

func openCityMessage(name string, packet int64, at time.Duration) *dissector.Message {
	return &dissector.Message{
		At: capture.Moment{Packet: packet, Time: at}, Protocol: report.ProtocolOpenCity, From: dissector.NoPlayer, To: dissector.NoPlayer,
		Layout: &field.Layout{Name: name, Fields: []field.Spec{{Name: "data", Size: field.Rest, Kind: field.Bytes}}},
	}
}

func TestLongSessionStaysBoundedAndKeepsItsWorst(t *testing.T) {
	b := whole()
	b.Add(openCityMessage("MAP", 1, 0))
	for i := range int64(20_000) {
		at := time.Duration(i) * time.Second
		pon, dat := openCityMessage("PON", 3*i+3, at), openCityMessage("DAT", 3*i+4, at)
		if pon.Request, pon.Elapsed, dat.Data, dat.FromServer = 3*i+2, time.Millisecond, make([]byte, 5), true; i == 777 {
			pon.Elapsed = 3 * time.Second
		}
		b.Add(openCityMessage("PIN", 3*i+2, at))
		b.Add(pon)
		b.Add(dat)
	}
	lane := b.Timeline(&report.Session{Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{Transfers: []report.Transfer{{Packet: 1, Time: new(0.0), Received: 100_000}}}}).Lanes[0]
	probes := marksOf(lane, describe.Keepalive)
	if len(probes) > maxProbes+maxOutstanding || !slices.ContainsFunc(probes, func(m describe.Mark) bool { return m.Length() == 3*time.Second }) {
		t.Errorf("%d keepalives, or the slow one is gone", len(probes))
	}
	points := marksOf(lane, describe.Transfer)[0].Progress
	for _, point := range points[1:] {
		if point.Bytes != 5*int64(point.Time/time.Second+1) {
			t.Errorf("wrong point %+v", point)
		}
	}
	if len(points) < maxPoints/2 || len(points) > maxPoints+1 {
		t.Errorf("%d points", len(points))
	}
}

func TestMessagesLandInTheirBucketInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		b, spread := New(time.Millisecond, 4+random.IntN(30)), time.Duration(1)<<random.IntN(59)
		var times []time.Duration
		for range 50 {
			times = append(times, time.Duration(random.Int64N(int64(spread)))-spread/2)
			b.Add(openCityMessage("NFO", 1, times[len(times)-1]))
		}
		line := b.Timeline(&report.Session{Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{}})
		want := make([]int64, line.Count)
		for _, at := range times {
			want[(at-line.Start)/line.Width]++
		}
		for i, bucket := range line.Lanes[0].Buckets {
			if bucket.Messages != want[i] || line.Count > b.limit {
				t.Fatalf("bucket %d of %d holds %d messages, want %d", i, line.Count, bucket.Messages, want[i])
			}
		}
	}
}

// At Gus's seat, it is Gus's input that Hana awaits, and Hana's line that is at fault.
func TestAStallIsNotOnTheLaneOfWhoeverWasAwaited(t *testing.T) {
	lines, _ := build(t, recordings+"matches/downlink3/gus.pcap.gz", func() *Builder { return NewWindow(0, time.Second, 12) })
	for _, lane := range lines[0].Lanes {
		if stalls := marksOf(lane, describe.Stall); (len(stalls) == 1) != (lane.Label == "Hana") {
			t.Errorf("%s has the stalls %+v", lane.Label, stalls)
		}
	}
}
