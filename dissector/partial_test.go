package dissector_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
)

// seenBy keeps the packets that a capture on one machine would hold.
func seenBy(packets []capture.Packet, ip netip.Addr) (seen []capture.Packet) {
	for i, segment := range decode(packets).Segments {
		if segment.Flow.Src.IP == ip.As16() || segment.Flow.Dst.IP == ip.As16() {
			seen = append(seen, packets[i])
		}
	}
	return seen
}

// answersFor narrows the answers about a match to what one player can know.
func answersFor(whole truth.Object, id int) truth.Answers {
	own := truth.Object{}
	for _, key := range []string{"stalls", "cheats", "quiet", "has_findings", "input_bits", "links", "senders"} {
		if value, known := whole[key]; known {
			own[key] = value
		}
	}
	if links, known := own["links"].([]any); known {
		own["links"] = slices.DeleteFunc(slices.Clone(links), func(link any) bool {
			return link.(truth.Object)["from"] != float64(id) && link.(truth.Object)["to"] != float64(id)
		})
	}
	if senders, known := own["senders"].([]any); known {
		senders = slices.Clone(senders)
		for i, sender := range senders {
			if other := sender.(truth.Object)["id"]; other != float64(id) {
				senders[i] = truth.Object{"id": other}
			}
		}
		own["senders"] = senders
	}
	return truth.Answers{Sessions: []truth.Object{own}}
}

func TestEachPlayersOwnView(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording truth.Recording, packets []capture.Packet) {
		whole := analyze(packets)
		match := whole.Sessions[0]
		if match.Postal == nil || len(match.Senders) == 0 || strings.HasSuffix(recording.Name, "-oneside") {
			return
		}
		for _, player := range match.Players {
			seen := seenBy(packets, netip.MustParseAddrPort(player.Address).Addr())
			if len(seen) == len(packets) {
				continue // all players share the address
			}
			view, want := analyze(seen), answersFor(recording.Sessions[0], player.ID)
			if recording.Name == "postal/drop3" && !player.Host || recording.Name == "postal/drop3-inputreq" && player.ID != 0 {
				delete(want.Sessions[0], "has_findings") // they happened on other connections
			}
			if recording.Name == "postal/drop3-inputreq" && player.ID == 0 {
				delete(want.Sessions[0], "links") // nothing follows the losses on its dark link
			}
			for _, difference := range want.Differences(view) {
				t.Errorf("player %d: %s", player.ID, difference)
			}
			wantNoNewFault(t, fmt.Sprint("player ", player.ID), whole, view)
		}
	})
}

// wantNoNewFault checks that a part of a capture blames nobody for anything that
// the whole does not.
func wantNoNewFault(t *testing.T, name string, whole, partial *report.Report) {
	t.Helper()
	type fault struct {
		client string
		code   report.Code
	}
	faults := func(r *report.Report) map[fault]string {
		found := map[fault]string{}
		for _, f := range r.Ranked() {
			key := fault{code: f.Code}
			if f.Session != nil && f.Session.OpenCity != nil {
				key.client = f.Session.Client
			}
			if !strings.HasPrefix(string(f.Code), "capture.") && f.Code != report.BandwidthExceeded {
				found[key] = f.Text
			}
		}
		for _, session := range r.Sessions {
			if session.Postal != nil {
				for _, stall := range session.Stalls {
					found[fault{fmt.Sprint("player ", stall.Player), report.LockstepStall}] = fmt.Sprintf("%+v", stall)
					if stall.Cause != report.CauseUnknown {
						found[fault{string(stall.Cause), report.LockstepStall}] = fmt.Sprintf("%+v", stall)
					}
				}
			}
		}
		return found
	}
	added, real := faults(partial), faults(whole)
	maps.DeleteFunc(added, func(key fault, _ string) bool { _, found := real[key]; return found })
	for key, text := range added {
		t.Errorf("%s: false %s: %s", name, key.code, text)
	}
	if len(partial.Sessions) > len(whole.Sessions) {
		t.Errorf("%s: %d sessions, but the whole has %d", name, len(partial.Sessions), len(whole.Sessions))
	}
}

// cutPoints takes every packet of the first hundred, where the handshakes are,
// and a hundred of the rest.
func cutPoints(packets int) (points []int) {
	for at := 1; at < packets; at++ {
		if at < 100 || at%(packets/100|1) == 0 {
			points = append(points, at)
		}
	}
	return points
}

func TestLateStartAndEarlyEndBlameNobody(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		whole, batch := analyze(packets), decode(packets)
		for _, at := range cutPoints(len(packets)) {
			wantNoNewFault(t, fmt.Sprint("from packet ", at+1), whole, analyzeBatch(part(batch, at, len(packets)), dissector.Options{}))
			wantNoNewFault(t, fmt.Sprint("up to packet ", at), whole, analyzeBatch(part(batch, 0, at), dissector.Options{}))
		}
	})
}

func TestSlicingBlamesNobody(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		whole := analyze(packets)
		for _, snapLength := range []int{54, 68, 96, 128, 200} {
			sliced := analyze(capturetest.Slice(packets, snapLength))
			wantNoNewFault(t, fmt.Sprint("snap length ", snapLength), whole, sliced)
			cut := slices.ContainsFunc(packets, func(p capture.Packet) bool { return len(p.Data) > snapLength })
			if said := slices.Contains(codes(sliced.Findings), string(report.CaptureSliced)); said != cut {
				t.Errorf("snap length %d: capture.sliced is %t, want %t", snapLength, said, cut)
			}
			for _, f := range sliced.Ranked() {
				if f.Code == report.CaptureSliced && strings.Contains(f.Text, "--pkt-size 0") != (snapLength == 128) {
					t.Errorf("snap length %d: pktmon's flag goes with its default alone: %s", snapLength, f.Text)
				}
				if f.Code == report.CaptureGap && !strings.Contains(outline(whole), string(f.Code)) {
					t.Errorf("snap length %d: false gap: %s", snapLength, f.Text)
				}
			}
		}
	})
}

func TestKernelDropsBlameNobody(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		whole := analyze(packets)
		for i, at := range cutPoints(len(packets) - 1) {
			count := min([]int{1, 2, 5, 17}[i%4], len(packets)-1-at)
			rest := slices.Delete(slices.Clone(packets), at, at+count)
			rest[at].Dropped = uint32(count)
			wantNoNewFault(t, fmt.Sprintf("without %d from packet %d", count, at+1), whole, analyze(rest))
		}
	})
}

// wantWholeMessages checks that a capture without the packets from..to counts
// exactly the messages that had no byte in those.
func wantWholeMessages(t *testing.T, messages []dissector.Message, from, to int, partial *report.Report) {
	t.Helper()
	missing := map[string]int{}
	for _, m := range messages {
		if !slices.ContainsFunc(m.Spans, func(s dissector.Span) bool { return s.Packet > int64(from) && s.Packet <= int64(to) }) {
			missing[m.Layout.Name]++
		}
	}
	for _, session := range partial.Sessions {
		for name, count := range session.Messages {
			missing[name] -= count
		}
	}
	if from == 0 && missing["LOGOUT"] == 1 {
		delete(missing, "LOGOUT") // one byte and a reset, before any match is known
	}
	if maps.DeleteFunc(missing, func(_ string, count int) bool { return count == 0 }); len(missing) > 0 {
		t.Errorf("without packets %d to %d: too few by %v", from+1, to, missing)
	}
}

func TestWhatRemainsIsCounted(t *testing.T) {
	eachRecording(t, func(t *testing.T, recording truth.Recording, packets []capture.Packet) {
		// A resend holds a message that its spans place in another packet.
		resends := slices.Contains([]string{"opencity/tcp-retransmit", "opencity/tcp-hole", "postal/rare"}, recording.Name)
		var messages []dissector.Message
		batch := decode(packets)
		whole := analyzeBatch(batch, dissector.Options{OnMessage: func(m *dissector.Message) {
			messages = append(messages, dissector.Message{Layout: m.Layout, Spans: slices.Clone(m.Spans)})
		}})
		for _, at := range cutPoints(len(packets) * 3 / 4) {
			// Without its handshake, a legacy NCK is four bytes of evidence.
			if !resends && recording.Name != "opencity/real-refused" {
				wantWholeMessages(t, messages, 0, at, analyzeBatch(part(batch, at, len(packets)), dissector.Options{}))
			}
			if batch.Segments[at].Kind == capture.TCP {
				holed := analyze(slices.Delete(slices.Clone(packets), at, at+1))
				if wantNoNewFault(t, fmt.Sprint("without packet ", at+1), whole, holed); !resends {
					wantWholeMessages(t, messages, at, at+1, holed)
				}
			}
		}
	})
}
