package zen_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"playtap/dissector/opencity"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	address  = netip.MustParseAddrPort
	home     = address("127.0.0.1:48879")
	everyone = address("0.0.0.0:0")
	dialects = []opencity.Dialect{{}, {Padded: true}, {LittleEndian: true}, {LittleEndian: true, Padded: true}}
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func randomMap(size int) []byte {
	city := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(city)
	return city
}

// scene is a server on a virtual network.
type scene struct {
	machine.Virtual
	t      *testing.T
	server *zen.Server
}

func newScene(t *testing.T, config zen.Config) *scene {
	if !config.Listen.IsValid() {
		config.Listen = home
	}
	s := &scene{t: t, server: zen.NewServer(config)}
	must(t, s.Add(config.Impairment.Wrap(s.server)))
	return s
}

func (s *scene) pass(d time.Duration) { s.Run(s.Now()+d, nil) }

// puppet is a client that sends what a test says, and keeps what it gets.
type puppet struct {
	scene   *scene
	network machine.Network
	path    machine.Path
	dialect opencity.Dialect
	unread  []byte
	closed  bool
}

func (p *puppet) Start(network machine.Network) (err error) {
	p.network = network
	p.path, err = network.Dial(p.path)
	return err
}

func (p *puppet) Received(_ machine.Path, data []byte) { p.unread = append(p.unread, data...) }
func (p *puppet) Closed(machine.Path)                  { p.closed = true }
func (p *puppet) Deadline() time.Duration              { return machine.Never }
func (p *puppet) Opened(machine.Path)                  {}
func (p *puppet) Tick()                                {}

func (s *scene) dial(path machine.Path, dialect opencity.Dialect) *puppet {
	p := &puppet{scene: s, path: path, dialect: dialect}
	must(s.t, s.Add(p))
	return p
}

func (s *scene) stranger(tcp bool, dialect opencity.Dialect) *puppet {
	return s.dial(machine.Path{TCP: tcp, Remote: home}, dialect)
}

// member joins, and sends a second frame so that its framing is known.
func (s *scene) member(tcp bool, dialect opencity.Dialect) *puppet {
	s.t.Helper()
	p := s.stranger(tcp, dialect)
	p.hello().expect("ACK")
	return p.send(opencity.PON, "")
}

func (p *puppet) write(data []byte) *puppet {
	p.network.Send(p.path, data)
	p.scene.pass(4 * machine.Latency)
	return p
}

func (p *puppet) encode(frame opencity.Frame) []byte {
	if frame.Dialect = p.dialect; !frame.Source.IsValid() {
		frame.Source = p.path.Local
	}
	return frame.Append(nil)
}

func (p *puppet) frame(command opencity.Command, data string) []byte {
	return p.encode(opencity.Frame{Command: command, Destination: home, Data: []byte(data)})
}

func (p *puppet) send(command opencity.Command, data string) *puppet {
	return p.write(p.frame(command, data))
}

func (p *puppet) version() string { return string(p.dialect.Uint32(4)) }
func (p *puppet) hello() *puppet  { return p.send(opencity.CNT, p.version()) }

func (p *puppet) say(to netip.AddrPort, text string) *puppet {
	return p.write(p.encode(opencity.Frame{Command: opencity.MSG, Destination: to, Data: []byte(text)}))
}

// take returns the frames that have come, which must be whole and in its dialect.
func (p *puppet) take() (frames []opencity.Frame) {
	t := p.scene.t
	t.Helper()
	for len(p.unread) > 0 {
		prefix, err := opencity.ParsePrefix(p.unread)
		size := p.dialect.FrameSize(prefix.DataLength)
		if err != nil || size > len(p.unread) || prefix.LittleEndian != p.dialect.LittleEndian {
			t.Fatalf("no frame in dialect %+v: %q", p.dialect, p.unread)
		}
		var frame opencity.Frame
		must(t, frame.Decode(p.unread[:size]))
		frames, p.unread = append(frames, frame), p.unread[size:]
	}
	return frames
}

// expect takes the frames that have come, and checks their commands.
func (p *puppet) expect(commands string) []opencity.Frame {
	p.scene.t.Helper()
	frames := p.take()
	var got []string
	for _, frame := range frames {
		got = append(got, frame.Spelling())
	}
	if strings.Join(got, " ") != commands {
		p.scene.t.Fatalf("at %v, got %q, want %q", p.scene.Now(), got, commands)
	}
	return frames
}

func (s *scene) expectClients(want int) {
	s.t.Helper()
	if got := s.server.Clients(); len(got) != want {
		s.t.Fatalf("at %v, %d clients have joined, want %d", s.Now(), len(got), want)
	}
}

// expectEnd checks that the server has forgotten the client, without a word.
func (p *puppet) expectEnd() {
	p.scene.t.Helper()
	if p.expect(""); !p.path.TCP {
		p.send(opencity.NFO, "").expect("NCK")
	} else if !p.closed {
		p.scene.t.Fatal("the connection is still open")
	}
}

func mapIn(frames []opencity.Frame) []byte {
	var city bytes.Buffer
	for _, frame := range frames {
		if frame.Command == opencity.DAT {
			city.Write(frame.Data)
		}
	}
	return city.Bytes()
}

func onBoth(t *testing.T, test func(t *testing.T, tcp bool)) {
	t.Run("udp", func(t *testing.T) { test(t, false) })
	t.Run("tcp", func(t *testing.T) { test(t, true) })
}
