package lockstep_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"go.uber.org/goleak"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var base = netip.MustParseAddrPort("10.0.0.1:61663")

// table is a host and its guests on a virtual network, with the traffic recorded.
type table struct {
	testing.TB
	machine.Virtual
	host    *lockstep.Host
	players []*lockstep.Player // the host's comes first
	traffic bytes.Buffer
}

func newTable(tb testing.TB, config lockstep.HostConfig, bots int) *table {
	t := &table{TB: tb}
	t.Tap = machine.NewRecorder(&t.traffic, time.Unix(1_700_000_000, 0)).Record
	config.Listen, config.Name, config.Player.Name = base, "Table", "Host"
	t.host = lockstep.NewHost(config)
	t.must(t.Add(t.host))
	t.players = []*lockstep.Player{t.host.Player()}
	t.until("the host's player joins", t.host.Player().Joined)
	for range bots {
		t.until("a bot joins", t.addBot(config.Player).Joined)
	}
	t.pass(time.Millisecond)
	return t
}

func (t *table) addBot(config lockstep.PlayerConfig) *lockstep.Player {
	n := len(t.players)
	config.Server, config.From, config.Name = base, netip.AddrFrom4([4]byte{10, 0, 0, byte(1 + n)}), fmt.Sprint("Bot ", n)
	bot := lockstep.NewPlayer(config)
	t.must(t.Add(bot))
	t.players = append(t.players, bot)
	return bot
}

func (t *table) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *table) pass(d time.Duration) { t.Run(t.Now()+d, nil) }

func (t *table) until(what string, done func() bool) {
	t.Helper()
	if !t.Run(t.Now()+time.Hour, done) {
		t.Fatalf("waited in vain until %s; the host is at frame %d", what, t.host.Player().Frame())
	}
}

func (t *table) start(lag int) {
	t.Helper()
	t.must(t.host.StartGame(lockstep.Level{}, lag, lockstep.DefaultMaxFrame))
}

func (t *table) playTo(frame int64) {
	t.Helper()
	t.until(fmt.Sprint("frame ", frame), func() bool {
		return t.host.Player().Frame() >= frame && t.host.Phase() == lockstep.Playing && !t.host.Dropping()
	})
}

// finish ends the match, and checks that the players who are left ran the same inputs.
func (t *table) finish(survivors int) {
	t.Helper()
	var left []*lockstep.Player
	for _, player := range t.players {
		if !player.Done() {
			left = append(left, player)
		}
	}
	t.must(t.host.Finish())
	t.until("the match ends", t.host.Player().Done)
	t.pass(time.Second)
	frames := t.host.Player().Frame()
	want, _ := t.host.Player().Hash(frames)
	for _, player := range left {
		if got, _ := player.Hash(frames); player.Frame() != frames || got != want || !player.Done() || player.Err() != nil {
			t.Errorf("player %d ran %d frames with the hash %x and the error %v; the host ran %d with %x", player.ID(), player.Frame(), got, player.Err(), frames, want)
		}
	}
	if len(left) != survivors {
		t.Errorf("%d players were left, want %d", len(left), survivors)
	}
}

func (t *table) analysis() *report.Session {
	t.Helper()
	reader, err := capture.NewReader(bytes.NewReader(t.traffic.Bytes()))
	t.must(err)
	result, err := dissector.Analyze(t.Context(), reader, dissector.Options{})
	if t.must(err); len(result.Sessions) != 1 {
		t.Fatalf("the traffic makes %d sessions", len(result.Sessions))
	}
	return result.Sessions[0]
}

// sender is the id of the player who sent a peer datagram, or -1.
func sender(event machine.Event) int {
	var header postal.PeerHeader
	if event.TCP || header.Decode(event.Data) != nil {
		return -1
	}
	return int(header.Sender)
}

// raw is a client that sends literal bytes.
type raw struct {
	table  *table
	net    machine.Network
	path   machine.Path
	inbox  []byte
	closed bool
}

func (t *table) dial() *raw {
	c := &raw{table: t}
	t.must(t.Add(c))
	t.pass(time.Millisecond)
	return c
}

func (c *raw) Start(net machine.Network) (err error) {
	c.net = net
	c.path, err = net.Dial(machine.Path{TCP: true, Local: netip.MustParseAddrPort("10.0.0.99:0"), Remote: base})
	return err
}

func (c *raw) Opened(machine.Path)                  {}
func (c *raw) Received(_ machine.Path, data []byte) { c.inbox = append(c.inbox, data...) }
func (c *raw) Closed(machine.Path)                  { c.closed = true }
func (c *raw) Deadline() time.Duration              { return machine.Never }
func (c *raw) Tick()                                {}

// say sends bytes, and returns what the host has sent since the last call.
func (c *raw) say(data string) string {
	c.net.Send(c.path, []byte(data))
	c.table.pass(5 * time.Millisecond)
	got := string(c.inbox)
	c.inbox = nil
	return got
}

// names lists the messages in some bytes, with the player that each is about.
func names(data string) (list string) {
	var message postal.Control
	for rest := []byte(data); len(rest) > 0; {
		size, err := message.Decode(rest)
		if err != nil {
			return list + "garbage"
		}
		if list, rest = list+message.Type.String(), rest[size:]; message.Type == postal.Joined || message.Type == postal.Dropped {
			list += fmt.Sprint(":", message.ID)
		}
		list += " "
	}
	return list
}
