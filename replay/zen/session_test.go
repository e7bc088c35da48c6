package zen

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
)

// stage is a network on which a test plays the server.
type stage struct {
	machine.Network
	*session
	now  time.Duration
	sent []opencity.Command
}

func (s *stage) Now() time.Duration                           { return s.now }
func (s *stage) Dial(path machine.Path) (machine.Path, error) { return path, nil }
func (s *stage) Close(machine.Path)                           {}

func (s *stage) Send(_ machine.Path, data []byte) {
	prefix, _ := opencity.ParsePrefix(data)
	s.sent = append(s.sent, prefix.Command)
}

func newStage(t *testing.T, config ClientConfig) *stage {
	s := &stage{session: &session{config: config.withDefaults(), server: netip.MustParseAddrPort("127.0.0.1:1")}}
	if err := s.Start(s); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *stage) serve(command opencity.Command, data string) {
	frame := opencity.Frame{Command: command, Data: []byte(data)}
	s.Received(s.path, frame.Append(nil))
}

func (s *stage) awaitDeadline() {
	if s.Deadline() != machine.Never {
		s.now = s.Deadline()
		s.Tick()
	}
}

func TestDownload(t *testing.T) {
	for _, test := range []struct {
		size    string
		pieces  []string
		problem string
	}{
		{"\x00\x00\x00\x04", []string{"ab", "cd"}, ""},
		{"4", []string{"abcd"}, ""},
		{"0004", []string{"abcd"}, ""},
		{"0", nil, ""},
		{"4", []string{"ab"}, "stopped at 2 of 4 bytes"},
		{"4", []string{"abc", "de"}, "sent more"},
		{"soon!", nil, "without a size"},
		{"\xff\xff\xff\xff", nil, "the limit is"},
	} {
		s := newStage(t, ClientConfig{})
		s.serve(opencity.ACK, "")
		r := s.ask(opencity.MAP, nil, time.Second)
		s.serve(opencity.ACK, test.size)
		for _, piece := range test.pieces {
			s.serve(opencity.DAT, piece)
		}
		s.awaitDeadline()
		confirmed := slices.Contains(s.sent, opencity.ACK)
		if test.problem == "" && (r.err != nil || !confirmed || string(r.data) != strings.Join(test.pieces, "")) ||
			test.problem != "" && (r.err == nil || confirmed || !strings.Contains(r.err.Error(), test.problem)) {
			t.Errorf("size %q: got %q, %v, confirmed %v", test.size, r.data, r.err, confirmed)
		}
	}
}

func TestAnswerAfterATimeout(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		s := newStage(t, ClientConfig{TCP: tcp})
		s.serve(opencity.ACK, "")
		first := s.ask(opencity.NFO, nil, time.Second)
		s.awaitDeadline()
		second := s.ask(opencity.NFO, nil, time.Second)
		if tcp {
			s.serve(opencity.ACK, "late")
		}
		if s.serve(opencity.ACK, "second"); !errors.Is(first.err, ErrTimeout) || string(second.data) != "second" {
			t.Errorf("tcp %v: got %v, and then %q", tcp, first.err, second.data)
		}
	}
}

func TestSessionAnswersTheServer(t *testing.T) {
	s := newStage(t, ClientConfig{})
	for _, command := range []opencity.Command{opencity.ACK, opencity.PIN, opencity.NFO, opencity.MAP, opencity.DAT, opencity.NCK} {
		s.serve(command, "x")
	}
	if want := []opencity.Command{opencity.CNT, opencity.PON, opencity.ACK, opencity.NCK}; !slices.Equal(s.sent, want) {
		t.Errorf("sent %v, want %v", s.sent, want)
	}
	s.serve(opencity.MSG, "oldest")
	for range maxInbox {
		s.serve(opencity.MSG, "newer")
	}
	if len(s.messages) != maxInbox || s.messages[0].Text != "newer" {
		t.Errorf("%d messages wait, from %q on", len(s.messages), s.messages[0].Text)
	}
}

// Whatever a server sends, no request is left waiting for ever.
func FuzzSession(f *testing.F) {
	answer := opencity.Frame{Command: opencity.ACK, Data: []byte("12")}
	f.Add(answer.Append(answer.Append(nil)), true, false)
	f.Add(answer.Append(nil), false, false)
	f.Add(legacyFrame(opencity.PIN), true, true)
	f.Fuzz(func(t *testing.T, data []byte, tcp, legacy bool) {
		s := newStage(t, ClientConfig{TCP: tcp, Legacy: legacy})
		requests := []*request{s.hello, s.ask(opencity.MAP, nil, time.Second), s.ask(opencity.MAP, nil, time.Second)}
		s.Received(s.path, data)
		for range requests {
			s.awaitDeadline()
		}
		for i, r := range requests {
			if !r.done {
				t.Errorf("request %d still waits", i)
			}
		}
	})
}
