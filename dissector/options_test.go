package dissector_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/capturetest"
	"playtap/internal/truth"
)

func TestSpansHoldTheMessage(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		rewrapped, _ := capturetest.Rewrap(rand.New(rand.NewPCG(7, uint64(len(packets)))), packets)
		plain := capturetest.PcapFile(capture.LinkEthernet, packets)
		for _, file := range [][]byte{plain, rewrapped} {
			packets, _ := capturetest.ReadAll(t, must(capture.NewReader(bytes.NewReader(file))))
			analyzeBatch(decode(packets), dissector.Options{OnMessage: func(m *dissector.Message) {
				rest := m.Data
				for _, span := range m.Spans {
					if p := packets[span.Packet-1]; span.Offset >= 0 {
						if !bytes.HasPrefix(rest, p.Data[span.Offset:][:span.Length]) || span.Position != p.Offset+int64(span.Offset) {
							t.Fatalf("%s in packet %d: %+v holds other bytes", m.Layout.Name, m.At.Packet, span)
						}
					}
					rest = rest[span.Length:]
				}
				if len(rest) > 0 {
					t.Fatalf("%s in packet %d: %d bytes are in no span", m.Layout.Name, m.At.Packet, len(rest))
				}
			}})
		}
	})
}

func TestCallbacksAgreeWithTheReport(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		batch := decode(packets)
		messages, owners, announced, hashes, ended := map[string]int{}, map[int64]int{}, map[string]bool{}, map[string]bool{}, map[int]int{}
		got := analyzeBatch(batch, dissector.Options{
			OnMessage: func(m *dissector.Message) { messages[m.Layout.Name]++ },
			OnPacket: func(session int, packet int64) {
				if owners[packet] != 0 {
					t.Errorf("packet %d is claimed twice", packet)
				}
				owners[packet] = session
			},
			OnFinding: func(session int, f report.Finding) { announced[fmt.Sprint(session, f.Code)] = true },
			OnMap:     func(_ int, _ report.Transfer, data []byte) { hashes[fmt.Sprintf("%x", sha256.Sum256(data))] = true },
			OnSession: func(s *report.Session) { ended[s.ID]++ },
		})
		if diff := cmp.Diff(jsonOf(t, analyze(packets)), jsonOf(t, got)); diff != "" {
			t.Errorf("callbacks change the report:\n%s", diff)
		}
		for _, s := range got.Sessions {
			for name, count := range s.Messages {
				messages[name] -= count
			}
			if ended[s.ID] != 1 || owners[s.FirstPacket] != s.ID || owners[s.LastPacket] != s.ID {
				t.Errorf("session %d ended %d times, and its first and last packets went to %d and %d", s.ID, ended[s.ID], owners[s.FirstPacket], owners[s.LastPacket])
			}
			for _, f := range s.Findings {
				if f.Severity > report.Note && !announced[fmt.Sprint(s.ID, f.Code)] {
					t.Errorf("%s was not announced", f.Code)
				}
			}
			if s.OpenCity != nil && slices.ContainsFunc(s.Transfers, func(x report.Transfer) bool { return x.SHA256 != "" && !hashes[x.SHA256] }) {
				t.Errorf("OnMap did not get the bytes of %+v", s.Transfers)
			}
		}
		if maps.DeleteFunc(messages, func(_ string, surplus int) bool { return surplus == 0 }); len(messages) > 0 {
			t.Errorf("OnMessage's counts differ from the report's by %v", messages)
		}
		for i, segment := range batch.Segments {
			if game := segment.Kind == capture.TCP || segment.Kind == capture.UDP; game != (owners[int64(i+1)] != 0) {
				t.Errorf("packet %d (%s) went to session %d", i+1, segment.Kind, owners[int64(i+1)])
			}
		}
	})
}

func TestSnapshotChangesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ truth.Recording, packets []capture.Packet) {
		batch, analyzer := decode(packets), dissector.NewAnalyzer(dissector.Options{})
		var halfway *report.Report
		var asTaken string
		for i := range packets {
			analyzer.Add(part(batch, i, i+1))
			if snapshot := analyzer.Snapshot(); i == len(packets)/2 {
				halfway, asTaken = snapshot, jsonOf(t, snapshot)
			}
		}
		if diff := cmp.Diff(jsonOf(t, analyze(packets)), jsonOf(t, analyzer.Finish())); diff != "" {
			t.Errorf("snapshots change the report:\n%s", diff)
		}
		if diff := cmp.Diff(asTaken, jsonOf(t, halfway)); diff != "" {
			t.Errorf("later packets change a snapshot:\n%s", diff)
		}
	})
}

func TestForgetKeepsOnlyOpenSessions(t *testing.T) {
	v := new(scene).visit(true, opencity.Dialect{}).play(join + ">FIN <FIN 5s SYN " + join)
	var events []string
	got := analyzeBatch(decode(v.packets), dissector.Options{
		Forget:    true,
		OnSession: func(s *report.Session) { events = append(events, fmt.Sprint(s.ID, " is ", s.Ended)) },
		OnConnection: func(c dissector.Connection) {
			events = append(events, fmt.Sprint(c.Session, c.Flow.Src, c.Closed, c.ByServer))
		},
	})
	want := "1 10.0.0.2:40001 false false, 1 10.0.0.2:40001 true false, 1 10.0.0.2:40001 true true, 1 is closed, 2 10.0.0.2:40001 false false, 2 is open"
	if strings.Join(events, ", ") != want {
		t.Errorf("events: %q", events)
	}
	if len(got.Sessions) != 1 || got.Sessions[0].Number != 2 {
		t.Errorf("got %s, want only session 2", outline(got))
	}
}

func TestIdleTimePassesDeadlines(t *testing.T) {
	batch := decode(new(scene).visit(false, opencity.Dialect{}).play(join + "<PIN").packets)
	batch.Idle = epoch + int64(3*second)
	wantOutline(t, analyzeBatch(batch, dissector.Options{}), "[keepalive.no-reply]")
}

func TestCancelledAnalysisStillReports(t *testing.T) {
	file := must(capture.Open("../pcaps/postal/stall3.pcap"))
	defer file.Close()
	ctx, cancel := context.WithCancel(t.Context())
	got, err := dissector.Analyze(ctx, file, dissector.Options{OnMessage: func(*dissector.Message) { cancel() }})
	if cancel(); !errors.Is(err, context.Canceled) || len(got.Sessions) != 1 {
		t.Errorf("got %s and error %v", outline(got), err)
	}
}
