package dissector_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
)

// withoutCopiesNote removes the note on copies, and reports whether there was one.
func withoutCopiesNote(r *report.Report) bool {
	before := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Code == report.CaptureCopies })
	return len(r.Findings) < before
}

// essence is what does not depend on where the traffic was captured.
func essence(r *report.Report) (lines []string) {
	for _, s := range r.Sessions {
		lines = append(lines, fmt.Sprint(s.Protocol, s.Messages))
		var alarms []string
		for _, f := range s.Findings {
			if f.Severity != report.Note {
				alarms = append(alarms, string(f.Code))
			}
		}
		slices.Sort(alarms)
		lines = append(lines, strings.Join(slices.Compact(alarms), " "))
		if s.OpenCity != nil {
			for _, transfer := range s.Transfers {
				lines = append(lines, fmt.Sprint(transfer.Status, transfer.SHA256))
			}
		} else if s.Postal != nil {
			for _, sender := range s.Senders {
				lines = append(lines, fmt.Sprint(sender.ID, sender.Datagrams, sender.Duplicated))
			}
			lines = append(lines, fmt.Sprint(len(s.Stalls), " stalls"))
		}
	}
	return lines
}

func TestPacketsSeenTwiceCountOnce(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		clean := analyze(packets)
		if withoutCopiesNote(clean) {
			t.Error("the recording itself is said to hold copies")
		}
		for i, way := range capturetest.Doublings {
			got := analyze(way.Apply(rand.New(rand.NewPCG(uint64(i), uint64(len(packets)))), packets))
			if diff := gocmp.Diff(essence(clean), essence(got)); diff != "" {
				t.Errorf("%s:\n%s", way.Name, diff)
			}
			if !withoutCopiesNote(got) {
				t.Errorf("%s: no note says what was folded", way.Name)
			}
		}
	})
}

func TestTheNetworksDuplicatesStillCount(t *testing.T) {
	packets := capturetest.Load(t, "../pcaps/postal/clean4.pcap")
	rng, segments := rand.New(rand.NewPCG(1, 2)), decode(packets).Segments
	var duplicated []capture.Packet
	want := 0
	for i, p := range packets {
		duplicated = append(duplicated, p)
		if i > len(packets)/4 && i < len(packets)*3/4 && segments[i].Kind == capture.UDP && rng.IntN(10) == 0 {
			duplicated, want = append(duplicated, p), want+1
		}
	}
	count := func(packets []capture.Packet) (n int) {
		for _, s := range decode(packets).Segments {
			if s.Kind == capture.UDP {
				n++
			}
		}
		return n
	}
	if got := count(duplicated) - count(packets); got != want {
		t.Errorf("%d of %d duplicates count", got, want)
	}
	for _, way := range capturetest.Doublings {
		if got := count(way.Apply(rng, duplicated)) - count(packets); got != want {
			t.Errorf("%s: %d of %d duplicates count", way.Name, got, want)
		}
	}
}

// twoTaps puts what the first packet's receiver sends ahead by lead. With restamp, that
// is in the times too.
func twoTaps(packets []capture.Packet, lead time.Duration, restamp bool) []capture.Packet {
	batch := decode(packets)
	server := batch.Segments[0].Flow.Dst.IP
	tapTime := func(p capture.Packet) int64 {
		if batch.Segments[p.Number-1].Flow.Src.IP == server {
			return p.Time - int64(lead)
		}
		return p.Time
	}
	slices.SortStableFunc(batch.Packets, func(a, b capture.Packet) int { return cmp.Compare(tapTime(a), tapTime(b)) })
	for i := range batch.Packets {
		if restamp {
			batch.Packets[i].Time = tapTime(batch.Packets[i])
		}
	}
	return batch.Packets
}

func TestAnswersBeforeTheirRequests(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording truth.Recording, packets []capture.Packet) {
		want := essence(analyze(packets))
		for _, lead := range []time.Duration{300 * time.Microsecond, 2 * time.Millisecond, -time.Millisecond} {
			for _, restamp := range []bool{false, true} {
				// Neither their times nor their bytes would put these datagrams in order.
				if restamp && strings.HasPrefix(recording.Name, "opencity") && !strings.Contains(recording.Name, "tcp") {
					continue
				}
				if diff := gocmp.Diff(want, essence(analyze(twoTaps(packets, lead, restamp)))); diff != "" {
					t.Errorf("%v ahead, restamped %t:\n%s", lead, restamp, diff)
				}
			}
		}
	})
}

func TestAKeepaliveProbeStartsNoStream(t *testing.T) {
	const ipLength, seq, flags = 16, 38, 47
	for name, start := range map[string]int{"postal/clean4": 1000, "opencity/tcp-midstream": 0} {
		packets := capturetest.Load(t, "../pcaps/"+name+".pcap")
		packets = packets[start:]
		var probed []capture.Packet
		begun := map[capture.Flow]bool{}
		for i, s := range decode(packets).Segments {
			if s.Kind == capture.TCP && s.Flags&capture.SYN == 0 && !begun[s.Flow] {
				probe := packets[i]
				probe.Data = append(bytes.Clone(probe.Data[:s.Offset]), 0)
				binary.BigEndian.PutUint16(probe.Data[ipLength:], uint16(len(probe.Data)-14))
				binary.BigEndian.PutUint32(probe.Data[seq:], s.Seq-1)
				probe.Data[flags], probe.Length = byte(capture.ACK), uint32(len(probe.Data))
				probed = append(probed, probe)
			}
			probed, begun[s.Flow] = append(probed, packets[i]), true
		}
		want := essence(analyze(packets))
		if diff := gocmp.Diff(want, essence(analyze(probed))); diff != "" || len(want) == 0 || len(probed) == len(packets) {
			t.Errorf("%s, with %d probes:\n%s", name, len(probed)-len(packets), diff)
		}
	}
}
