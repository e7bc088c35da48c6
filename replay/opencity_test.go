package replay

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"playtap/dissector"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// openCityScene is an OpenCity server with scripted visitors.
type openCityScene struct {
	*scene
	server   *zen.Server
	net      machine.Network
	visitors map[machine.Path]*visitor
	count    int
}

type visitor struct {
	path    machine.Path
	dialect opencity.Dialect
	asleep  bool // it does not answer PIN
}

func newOpenCity(tb testing.TB, seed uint64, config zen.Config, wrap func(machine.Machine) machine.Machine) *openCityScene {
	config.Listen = netip.MustParseAddrPort("10.0.0.1:48879")
	c := &openCityScene{scene: newScene(tb, seed), server: zen.NewServer(config), visitors: map[machine.Path]*visitor{}}
	if wrap != nil {
		c.must(c.Add(wrap(c.server)))
	} else {
		c.must(c.Add(&polling{Machine: c.server, every: time.Duration(seed%3) * 5 * time.Millisecond}))
	}
	c.must(c.Add(c))
	return c
}

func (c *openCityScene) Start(net machine.Network) error { c.net = net; return nil }
func (c *openCityScene) Opened(machine.Path)             {}
func (c *openCityScene) Closed(machine.Path)             {}
func (c *openCityScene) Deadline() time.Duration         { return machine.Never }
func (c *openCityScene) Tick()                           {}

func (c *openCityScene) Received(path machine.Path, data []byte) {
	if v := c.visitors[path]; !v.asleep && isCommand(data, "PIN") {
		c.say(v, opencity.PON, path.Remote, nil)
	} else if isCommand(data, "NFO") {
		c.say(v, opencity.ACK, path.Remote, []byte("a visitor"))
	}
}

func (c *openCityScene) say(v *visitor, command opencity.Command, to netip.AddrPort, data []byte) {
	c.net.Send(v.path, (&opencity.Frame{Command: command, Source: v.path.Local, Destination: to, Data: data, Dialect: v.dialect}).Append(nil))
}

func (c *openCityScene) ask(v *visitor, command opencity.Command) {
	c.say(v, command, v.path.Remote, nil)
}

func (c *openCityScene) visit(tcp bool, version opencity.Version) *visitor {
	c.count++
	from := netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 1, byte(c.count >> 8), byte(c.count)}), 40000+uint16(c.count))
	path, err := c.net.Dial(machine.Path{TCP: tcp, Local: from, Remote: c.server.Address()})
	c.must(err)
	v := &visitor{path: path, dialect: opencity.Dialect{LittleEndian: c.random.IntN(2) == 0, Padded: c.random.IntN(2) == 0}}
	c.visitors[path] = v
	c.say(v, opencity.CNT, path.Remote, v.dialect.Uint32(uint32(version)))
	return v
}

func (c *openCityScene) joined() (visitors []*visitor) {
	for _, peer := range c.server.Clients() {
		visitors = append(visitors, c.visitors[machine.Path{TCP: peer.TCP, Local: peer.Address, Remote: c.server.Address()}])
	}
	return visitors
}

func (c *openCityScene) improvise() {
	joined, choice := c.joined(), c.random.IntN(14)
	if choice < 3 || len(joined) == 0 {
		c.visit(c.random.IntN(2) == 0, opencity.ProtocolVersion-opencity.Version(c.random.IntN(8)/7))
		c.pass(300 * time.Millisecond)
		return
	}
	v, other := joined[c.random.IntN(len(joined))], joined[c.random.IntN(len(joined))]
	line := fmt.Append(nil, "line ", c.random.IntN(3))
	switch choice {
	case 3:
		c.ask(v, opencity.NFO)
		c.ask(other, opencity.NFO)
	case 4:
		c.server.SetMap([][]byte{nil, bytes.Repeat([]byte("town"), 700), bytes.Repeat([]byte("city"), 1024)}[c.random.IntN(3)])
		c.ask(v, opencity.MAP)
	case 5:
		c.say(v, opencity.MSG, other.path.Local, line)
		c.say(other, opencity.MSG, v.path.Local, line)
	case 6, 7: // a flood, if it is the same visitor
		c.say(v, opencity.MSG, netip.AddrPort{}, line)
		c.pass(c.upTo(20 * time.Millisecond))
		c.say(other, opencity.MSG, netip.AddrPort{}, line)
		c.pass(time.Second)
	case 8:
		v.asleep = c.random.IntN(2) == 0
		c.pass(c.upTo(40 * time.Second))
	case 9:
		c.must(c.server.Query(v.path.Local))
	case 10:
		c.must(c.server.Broadcast("closing soon"))
	case 11:
		c.say(v, opencity.MSG, netip.AddrPort{}, bytes.Repeat(line, 30))
		c.pass(time.Second)
	default:
		if !v.path.TCP || choice == 12 {
			c.ask(v, opencity.DNT)
		}
		c.pass(c.upTo(20 * time.Millisecond))
		c.net.Close(v.path)
	}
	c.pass(50*time.Millisecond + c.upTo(time.Second))
}

func improvisedOpenCity(tb testing.TB, seed uint64) tape {
	c := newOpenCity(tb, seed, zen.Config{Capacity: 2 + int(seed%4), MinVersion: opencity.ProtocolVersion}, nil)
	for range 20 {
		c.improvise()
	}
	return c.tape()
}

func TestImprovisedOpenCity(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			wantMatchFromEverySide(t, improvisedOpenCity(t, seed))
		})
	}
}

func TestClientThatLeavesDuringItsMap(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		c := newOpenCity(t, 0, zen.Config{Map: bytes.Repeat([]byte("big city"), 1<<16)}, nil)
		v := c.visit(tcp, opencity.ProtocolVersion)
		c.ask(v, opencity.MAP)
		c.pass(4 * time.Millisecond)
		c.ask(v, opencity.DNT)
		c.pass(time.Second)
		if packets := c.tape(); packets.analyze(t, dissector.Options{}).Sessions[0].Transfers[0].Status != report.Short {
			t.Error("the map was not interrupted")
		} else {
			wantVerdicts(t, packets.replay(t, Options{}), nil)
		}
	}
}

// The recorded server is the broken one here, so the sound one must differ from it.
func TestRecordedServerWithWrongTimer(t *testing.T) {
	for want, delay := range map[string]time.Duration{
		"want it after 21.0 s of silence, got it after 15.0 s": 6 * time.Second,
		"extra PIN": time.Hour,
	} {
		slow := breaking(func(b *broken, path machine.Path, data []byte) {
			if isCommand(data, "PIN") {
				b.sendAfter(delay, path, data)
			} else {
				b.Send(path, data)
			}
		})
		c := newOpenCity(t, 0, zen.Config{}, slow.wrap)
		c.visit(false, opencity.ProtocolVersion).asleep = true
		c.pass(time.Minute)
		c.net.Send(machine.Path{Local: netip.MustParseAddrPort("10.9.9.9:9"), Remote: netip.MustParseAddrPort("10.9.9.8:9")}, []byte{0xff})
		c.pass(time.Second)
		if got := firstDifference(t, c.tape().replay(t, Options{})).String(); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// crowd has visitors come, chat with the one before, and leave once all are there.
func crowd(tb testing.TB, visitors int) tape {
	c := newOpenCity(tb, 0, zen.Config{Capacity: visitors, Map: []byte("a small town")}, nil)
	var all []*visitor
	for i := range visitors {
		all = append(all, c.visit(i%2 == 0, opencity.ProtocolVersion))
		c.ask(all[i], opencity.MAP)
		c.say(all[i], opencity.MSG, all[max(i-1, 0)].path.Local, []byte("hello"))
		c.pass(time.Millisecond)
	}
	c.pass(20 * time.Second)
	for _, v := range all {
		c.ask(v, opencity.DNT)
		c.pass(time.Millisecond)
	}
	return c.tape()
}

func TestCrowd(t *testing.T) {
	if result := crowd(t, 300).replay(t, Options{}); result.Count(Match) != 300 {
		wantVerdicts(t, result, nil)
	}
}
