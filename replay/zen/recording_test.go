package zen_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// tape is a capture in memory.
type tape []byte

func (c tape) analyze(t *testing.T, options dissector.Options) *report.Report {
	reader, err := capture.NewReader(bytes.NewReader(c))
	must(t, err)
	result, err := dissector.Analyze(t.Context(), reader, options)
	must(t, err)
	return result
}

func (c tape) recording(t *testing.T, session *report.Session) (*zen.Recording, error) {
	return zen.NewRecording(session, func(options dissector.Options) error {
		c.analyze(t, options)
		return nil
	})
}

// film captures what happens in a scene. A last foreign packet shows that time has passed.
func film(t *testing.T, config zen.Config, action func(*scene)) tape {
	var file bytes.Buffer
	s := newScene(t, config)
	s.Tap = machine.NewRecorder(&file, time.Unix(1_700_000_000, 0)).Record
	action(s)
	s.Tap(machine.Event{Time: s.Now(), From: address("10.9.9.9:53"), To: address("10.9.9.8:53"), Data: []byte{0}})
	return file.Bytes()
}

// verdict is a session's findings, but for those about the capture, and its transfers.
func verdict(session *report.Session) (lines []string) {
	for _, finding := range session.Findings {
		if !strings.HasPrefix(string(finding.Code), "capture.") {
			lines = append(lines, string(finding.Code))
		}
	}
	for _, transfer := range session.Transfers {
		if transfer.Status != report.Holed { // whose count is a guess
			lines = append(lines, fmt.Sprint(transfer.Status, " ", transfer.Received))
		}
	}
	slices.Sort(lines)
	return lines
}

// repeatClient does what a session's client did, at the same times.
func (c tape) repeatClient(t *testing.T, s *scene, session *report.Session) {
	dialect := opencity.Dialect{LittleEndian: session.ByteOrder == "little", Padded: session.Framing == "padded"}
	client, start := s.stranger(session.Transport == "tcp", dialect), time.Duration(-1)
	// A client that reacts to the server must not get ahead of it.
	const reaction = time.Millisecond
	wait := func(at capture.Moment) {
		if start < 0 {
			start = at.Clock
		}
		s.Run(max(at.Clock-start, s.Now())+reaction, nil)
	}
	result := c.analyze(t, dissector.Options{
		OnMessage: func(m *dissector.Message) {
			if m.Session == session.ID && !m.FromServer {
				wait(m.At)
				padding := 0
				if dialect.Padded {
					padding = max(0, opencity.PaddedSize-len(m.Data))
				}
				client.write(slices.Concat(m.Data, make([]byte, padding)))
			}
		},
		OnConnection: func(c dissector.Connection) {
			if c.Session == session.ID && !c.ByServer {
				if wait(c.At); c.Closed {
					client.network.Close(client.path)
				}
			}
		},
	})
	s.Run(time.Duration(*result.Duration*float64(time.Second))-max(start, 0)+10*reaction, nil)
}

func TestARecordedClientMeetsTheSameFindingsAgain(t *testing.T) {
	paths, err := filepath.Glob("../../pcaps/opencity/*.pcap")
	must(t, err)
	compared := 0
	for _, path := range paths {
		file, err := os.ReadFile(path)
		must(t, err)
		original := tape(file)
		for _, session := range original.analyze(t, dissector.Options{}).Sessions {
			name := fmt.Sprint(filepath.Base(path), " #", session.Number)
			recording, err := original.recording(t, session)
			if holed := strings.Contains(name, "hole"); holed != (err != nil) {
				t.Errorf("%s: %v", name, err)
			}
			if err != nil || strings.Contains(name, "midstream") { // whose client never joins
				continue
			}
			again := film(t, zen.Config{Recording: recording}, func(s *scene) { original.repeatClient(t, s, session) })
			got := again.analyze(t, dissector.Options{}).Sessions[0]
			if compared++; !slices.Equal(verdict(got), verdict(session)) {
				t.Errorf("%s: got %q, want %q", name, verdict(got), verdict(session))
			}
		}
	}
	if compared < 20 {
		t.Errorf("compared only %d sessions", compared)
	}
}

// visit does what a client can: it asks, fetches the map, talks, idles and leaves. A second
// client listens. meanwhile happens once both have joined.
func visit(s *scene, tcp bool, dialect opencity.Dialect, meanwhile func(*puppet)) {
	client, listener := s.stranger(tcp, dialect).hello(), s.stranger(tcp, dialect).hello()
	stay := func(length time.Duration) {
		for range length / time.Second {
			s.pass(time.Second)
			for _, p := range []*puppet{client, listener} {
				if bytes.Contains(p.unread, []byte("PIN\x00")) {
					p.send(opencity.PON, "")
				}
				p.unread = nil
			}
		}
	}
	stay(2 * time.Second)
	meanwhile(client)
	client.send(opencity.NFO, "")
	stay(5 * time.Second)
	client.send(opencity.MAP, "")
	stay(time.Second)
	client.send(opencity.ACK, string(dialect.Uint32(visitedMap))).say(everyone, "hello")
	stay(20 * time.Second)
	client.send(opencity.DNT, "")
	stay(5 * time.Second)
}

const visitedMap = 3000

func TestAnyClientMeetsTheRecordedFaults(t *testing.T) {
	type bug struct {
		config    zen.Config
		meanwhile func(*puppet)
	}
	nothing := func(*puppet) {}
	bugs := map[string]bug{
		"none":  {meanwhile: nothing},
		"close": {meanwhile: func(p *puppet) { must(t, p.scene.server.Drop(p.path.Local)) }},
		"mute":  {zen.Config{Impairment: &machine.Impairment{Freezes: []machine.Freeze{{Length: time.Hour}}}}, nothing},
		"late":  {zen.Config{Impairment: &machine.Impairment{Freezes: []machine.Freeze{{At: 27 * time.Second, Length: 4 * time.Second}}}}, nothing},
	}
	for _, fault := range zen.Faults() {
		bugs[fault.Name] = bug{zen.Config{Faults: []string{fault.Name}}, nothing}
	}
	seen := map[string]bool{}
	for name, bug := range bugs {
		for _, tcp := range []bool{false, true} {
			bug.config.Map = randomMap(visitedMap)
			original := film(t, bug.config, func(s *scene) { visit(s, tcp, dialects[0], bug.meanwhile) })
			session := original.analyze(t, dissector.Options{}).Sessions[0]
			recording, err := original.recording(t, session)
			if err != nil {
				t.Errorf("%s, TCP %v: %v", name, tcp, err)
				continue
			}
			want := verdict(session)
			for _, line := range want {
				seen[line] = true
			}
			for _, dialect := range dialects {
				again := film(t, zen.Config{Recording: recording}, func(s *scene) { visit(s, tcp, dialect, nothing) })
				if got := verdict(again.analyze(t, dissector.Options{}).Sessions[0]); !slices.Equal(got, want) {
					t.Errorf("%s, TCP %v, %+v: got %q, want %q", name, tcp, dialect, got, want)
				}
			}
		}
	}
	for _, code := range []report.Code{
		report.TransferShort, report.TransferOverrun, report.RequestUnanswered, report.ProtocolMalformed,
		report.DisconnectAbrupt, report.DisconnectUnanswered, report.KeepaliveNotSent, report.ProtocolOversize, report.ProtocolUnknownCommand,
	} {
		if !seen[string(code)] {
			t.Errorf("no recording had %s", code)
		}
	}
}

func TestWhatARecordingLacksIsAnsweredCorrectly(t *testing.T) {
	original := film(t, zen.Config{Map: randomMap(visitedMap), Faults: []string{"short-map"}}, func(s *scene) {
		s.member(false, dialects[0]).send(opencity.MAP, "").send(opencity.NFO, "") // and the capture ends
	})
	recording, err := original.recording(t, original.analyze(t, dissector.Options{}).Sessions[0])
	must(t, err)
	s := newScene(t, zen.Config{Recording: recording})
	client := s.member(false, dialects[3])
	for range 2 {
		client.send(opencity.MAP, "").expect("ACK DAT DAT DAT DAT DAT")
	}
	client.say(everyone, "hi").expect("MSG")
	client.send(opencity.DNT, "").expect("ACK")
	if s.Add(&puppet{path: machine.Path{TCP: true, Remote: home}}) == nil {
		t.Error("it listens on TCP, and was recorded on UDP")
	}
}

func TestAnUnknownFaultListsTheNames(t *testing.T) {
	_, err := zen.Listen(zen.Config{Faults: []string{"short-map", "nope"}})
	for _, fault := range zen.Faults() {
		if err == nil || !strings.Contains(err.Error(), fault.Name) || !strings.Contains(err.Error(), `"nope"`) {
			t.Fatalf("%v does not name %s", err, fault.Name)
		}
	}
}

func TestAServerThatNeverAnsweredStaysSilent(t *testing.T) {
	onBoth(t, func(t *testing.T, tcp bool) {
		knock := func(s *scene) {
			s.stranger(tcp, dialects[0]).hello()
			s.pass(5 * time.Second)
		}
		original := film(t, zen.Config{Faults: []string{"no-welcome"}}, knock)
		recording, err := original.recording(t, original.analyze(t, dissector.Options{}).Sessions[0])
		must(t, err)
		again := film(t, zen.Config{Recording: recording}, func(s *scene) {
			knock(s)
			s.stranger(tcp, dialects[0]).hello().send(opencity.NFO, "").expect("")
		})
		if got := verdict(again.analyze(t, dissector.Options{}).Sessions[0]); !slices.Equal(got, []string{string(report.ConnectTimeout)}) {
			t.Errorf("got %q", got)
		}
	})
}
