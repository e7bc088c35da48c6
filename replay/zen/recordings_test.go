package zen_test

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

type recorded struct {
	at         time.Duration
	session    int
	path       machine.Path // as the client sees it
	fromServer bool
	data       []byte
}

func loadRecording(t *testing.T, name string) (messages []recorded, city []byte) {
	file, err := capture.Open("../../pcaps/opencity/" + name + ".pcap")
	must(t, err)
	defer file.Close()
	_, err = dissector.Analyze(t.Context(), file, dissector.Options{
		OnMap: func(_ int, _ report.Transfer, data []byte) { city = bytes.Clone(data) },
		OnMessage: func(m *dissector.Message) {
			flow := m.Flow
			if m.FromServer {
				flow = flow.Reverse()
			}
			path := machine.Path{TCP: m.TCP, Local: flow.Src.AddrPort(), Remote: flow.Dst.AddrPort()}
			messages = append(messages, recorded{m.At.Time, m.Session, path, m.FromServer, bytes.Clone(m.Data)})
		},
	})
	must(t, err)
	return messages, city
}

// The recorded clients' bytes are sent at the recorded times, and the answers must
// be the recorded server's in everything but its description of itself.
func TestAnswersAsTheRecordedServerDid(t *testing.T) {
	for _, test := range []struct {
		name    string
		dialect opencity.Dialect
		only    []uint16 // the ports of the clients whose server made no scripted mistake
	}{
		{"clean-udp", opencity.Dialect{}, nil},
		{"clean-tcp", opencity.Dialect{LittleEndian: true, Padded: true}, nil},
		{"clean-tcp6", opencity.Dialect{}, nil},
		{"port-reuse", opencity.Dialect{Padded: true}, nil},
		{"port-reuse-tcp", opencity.Dialect{LittleEndian: true}, nil},
		{"faults-udp", opencity.Dialect{LittleEndian: true}, []uint16{40001, 40002, 40009, 40012, 40013, 40014, 40015, 40016}},
	} {
		t.Run(test.name, func(t *testing.T) {
			messages, city := loadRecording(t, test.name)
			s := newScene(t, zen.Config{Listen: messages[0].path.Remote, Map: city, Description: "ours"})
			clients, want := map[int]*puppet{}, map[int][]opencity.Frame{}
			for _, m := range messages {
				if test.only != nil && !slices.Contains(test.only, m.path.Local.Port()) {
					continue
				}
				var frame opencity.Frame
				must(t, frame.Decode(m.data))
				if s.Run(m.at, nil); clients[m.session] == nil {
					for _, earlier := range clients {
						if earlier.path == m.path {
							earlier.network.Close(m.path)
						}
					}
					clients[m.session] = s.dial(m.path, test.dialect)
				}
				if !m.fromServer {
					// The analyzer passes a first frame on before its padding has come.
					clients[m.session].write(append(m.data, make([]byte, test.dialect.FrameSize(len(frame.Data))-len(m.data))...))
					continue
				}
				if frame.Command == opencity.NFO {
					must(t, s.server.Query(m.path.Local))
				} else if bytes.HasPrefix(frame.Data, []byte("OpenCity ZeN")) {
					frame.Data = []byte("ours")
				}
				want[m.session] = append(want[m.session], frame)
			}
			s.pass(time.Second)
			if len(clients) < 2 {
				t.Fatalf("only %d sessions were played", len(clients))
			}
			for session, client := range clients {
				compareFrames(t, client.path.Local, client.take(), want[session])
				if client.closed != client.path.TCP {
					t.Errorf("%v: closed is %v after its DNT", client.path.Local, client.closed)
				}
			}
		})
	}
}

func compareFrames(t *testing.T, client netip.AddrPort, got, want []opencity.Frame) {
	if len(got) != len(want) {
		t.Errorf("%v got %d frames, want %d", client, len(got), len(want))
	}
	for i := range min(len(got), len(want)) {
		g, w := got[i], want[i]
		if g.Command != w.Command || g.Source != w.Source || g.Destination != w.Destination || !bytes.Equal(g.Data, w.Data) {
			t.Fatalf("%v, frame %d: got %v %v>%v %q, want %v %v>%v %q", client, i, g.Command, g.Source, g.Destination, g.Data, w.Command, w.Source, w.Destination, w.Data)
		}
	}
}

func TestLegacyAnswersAsTheShippedServerDid(t *testing.T) {
	messages, _ := loadRecording(t, "real-refused")
	greeting, refusal, goodbye := messages[0].data, messages[1].data, messages[2].data
	zeroed := func(frame []byte) []byte { return append(frame[:8:8], make([]byte, 1024)...) }

	s := newScene(t, zen.Config{Legacy: true})
	first, second := s.stranger(true, opencity.Dialect{}), s.stranger(true, opencity.Dialect{})
	s.pass(time.Hour)
	if !bytes.Equal(first.unread, zeroed(greeting)) || first.closed {
		t.Errorf("the first client got %x, closed: %v", first.unread, first.closed)
	}
	if !bytes.Equal(second.unread, zeroed(refusal)) || !second.closed {
		t.Errorf("the second client got %x, closed: %v", second.unread, second.closed)
	}
	first.unread = nil
	// The second half of this frame starts as a DNT does.
	ping := opencity.NewLegacyFrame(opencity.PIN)
	first.write(ping.Append(nil)[:516]).write(goodbye[:516]).write(goodbye[:100])
	s.expectClients(1)
	first.write(goodbye[100:]).expectEnd()

	third := s.stranger(true, opencity.Dialect{})
	s.pass(time.Millisecond)
	s.expectClients(1)
	third.network.Close(third.path)
	if datagram := s.stranger(false, opencity.Dialect{}).hello(); !datagram.closed {
		t.Error("the legacy server listens on UDP")
	}
	s.expectClients(0)
}
