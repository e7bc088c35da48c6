package replay

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// scene records machines on a virtual network.
type scene struct {
	machine.Virtual
	tb     testing.TB
	random *rand.Rand
	file   bytes.Buffer
}

func newScene(tb testing.TB, seed uint64) *scene {
	s := &scene{tb: tb, random: rand.New(rand.NewPCG(seed, 0))}
	s.Tap = machine.NewRecorder(&s.file, time.Unix(1e9, 0)).Record
	return s
}

func (s *scene) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

func (s *scene) pass(d time.Duration) { s.Run(s.Now()+d, nil) }

func (s *scene) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d) + 1))
}

func (s *scene) until(done func() bool) {
	s.tb.Helper()
	if !s.Run(s.Now()+time.Minute, done) {
		s.tb.Fatal("the scene is stuck")
	}
}

func (s *scene) tape() tape { return tapeOf(s.tb, s.file.Bytes()) }

// polling makes a machine look at its sockets only now and then, as a game's loop
// does, so that messages cross on the wire.
type polling struct {
	machine.Machine
	every                time.Duration
	net                  machine.Network
	due                  time.Duration
	queued               []func()
	conn                 machine.Path
	overlooksClose, gone bool
}

func (p *polling) Start(net machine.Network) error {
	p.net, p.due = net, machine.Never
	return p.Machine.Start(net)
}

func (p *polling) queue(event func()) {
	p.queued, p.due = append(p.queued, event), min(p.due, p.net.Now()+p.every)
}

func (p *polling) Opened(path machine.Path) { p.queue(func() { p.Machine.Opened(path) }) }

func (p *polling) Closed(path machine.Path) {
	if !p.overlooksClose {
		p.queue(func() { p.Machine.Closed(path) })
	}
}

func (p *polling) Deadline() time.Duration {
	if p.gone {
		return machine.Never
	}
	return min(p.due, p.Machine.Deadline())
}

// vanish ends a client as if it were killed.
func (p *polling) vanish() {
	p.gone = true
	p.net.Close(p.conn)
}

func (p *polling) Received(path machine.Path, data []byte) {
	if data = slices.Clone(data); path.TCP {
		p.conn = path
	}
	p.queue(func() { p.Machine.Received(path, data) })
}

func (p *polling) Tick() {
	if p.due <= p.net.Now() {
		for _, event := range p.queued {
			event()
		}
		p.queued, p.due = nil, machine.Never
	}
	if p.Machine.Deadline() <= p.net.Now() {
		p.Machine.Tick()
	}
}

// matchScene is a POSTAL match between bots.
type matchScene struct {
	*scene
	host    *lockstep.Host
	loop    *polling           // the host's
	loops   []*polling         // the players'
	players []*lockstep.Player // all who ever came, without the host's
	poll    time.Duration      // the longest pause of a machine's loop
}

func newMatch(tb testing.TB, seed uint64, poll time.Duration) *matchScene {
	m := &matchScene{scene: newScene(tb, seed), poll: poll}
	m.host = lockstep.NewHost(lockstep.HostConfig{
		Listen: netip.MustParseAddrPort("10.0.0.1:61663"), Name: "Bots", Player: lockstep.PlayerConfig{Name: "Host"}, RecoverInputs: true,
	})
	m.loop = &polling{Machine: m.host, every: m.upTo(poll)}
	m.must(m.Add(m.loop))
	m.must(m.host.Setup(lockstep.Level{Number: -1, Name: "The Yard"}))
	m.until(m.host.Player().Joined)
	return m
}

func (m *matchScene) join(n int) {
	for range n {
		number := len(m.players) + 2
		player := lockstep.NewPlayer(lockstep.PlayerConfig{
			Server: m.host.Address(), From: netip.AddrFrom4([4]byte{10, 0, 0, byte(number)}), Name: fmt.Sprint("Bot", number), Color: uint8(number % 8),
		})
		loop := &polling{Machine: player, every: m.upTo(m.poll)}
		m.players, m.loops = append(m.players, player), append(m.loops, loop)
		m.must(m.Add(loop))
		m.pass(m.upTo(30 * time.Millisecond))
	}
	m.pass(250 * time.Millisecond)
}

func (m *matchScene) start(lag int) {
	m.must(m.host.StartGame(lockstep.Level{Number: 3}, lag, lockstep.DefaultMaxFrame))
	m.play(10)
}

func (m *matchScene) play(frames int64) {
	m.tb.Helper()
	for range frames {
		frame := m.host.Player().Frame()
		m.until(func() bool {
			return m.host.Player().Frame() > frame && m.host.Phase() == lockstep.Playing && !m.host.Dropping()
		})
	}
}

func (m *matchScene) lose(share float64) {
	m.Impair = func(machine.Event) (time.Duration, bool) { return m.upTo(m.poll), m.random.Float64() < share }
}

func (m *matchScene) guests() []*lockstep.Player {
	return slices.DeleteFunc(slices.Clone(m.players), func(p *lockstep.Player) bool { return p.Done() })
}

func (m *matchScene) end() tape {
	m.host.Abort(postal.AbortByHost)
	m.pass(time.Second)
	return m.tape()
}

// leaveUnheard has a player leave whose last inputs did not reach one of the others.
func (m *matchScene) leaveUnheard(leaver *lockstep.Player, victim int) {
	before, port := m.Impair, m.host.Address().Port()+postal.PeerPortOffset+uint16(victim)
	m.Impair = func(e machine.Event) (time.Duration, bool) {
		return 0, int(e.Data[0]) == leaver.ID() && e.To.Port() == port
	}
	m.pass(300 * time.Millisecond)
	leaver.Leave()
	m.pass(100 * time.Millisecond)
	m.Impair = before
}

// improvise does one of the things that happen in a lobby or a match.
func (m *matchScene) improvise() {
	guests := m.guests()
	m.random.Shuffle(len(guests), func(i, j int) { guests[i], guests[j] = guests[j], guests[i] })
	lobby := m.host.Phase() == lockstep.Lobby
	switch choice := m.random.IntN(9); {
	case choice == 0:
		m.join(1)
	case choice == 1 && lobby:
		m.must(m.host.Setup(lockstep.Level{Number: int16(m.random.IntN(3))}))
	case choice == 1:
		m.must(m.host.NextLevel())
	case choice == 2:
		m.host.Player().Say(uint16(m.random.Uint32()), "hear me")
	case choice == 3 && lobby && len(guests) > 0:
		guests[0].Send(&postal.Control{Type: postal.ChangeReq, Name: fmt.Sprint("Alias", m.random.IntN(99)), Color: 2})
	case choice <= 4:
		for _, guest := range guests[:min(len(guests), 3)] {
			guest.Say(0xffff, "hello")
			m.pass(m.upTo(m.poll))
		}
	case len(guests) < 3:
	case choice == 5:
		m.must(m.host.Kick(guests[0].ID()))
	case choice == 6:
		guests[0].Leave()
	case choice == 7:
		guests[0].Leave()
		m.pass(m.upTo(m.poll))
		guests[1].Leave()
	case !lobby:
		m.leaveUnheard(guests[0], guests[1].ID()*m.random.IntN(2))
	}
	if m.pass(150*time.Millisecond + m.upTo(200*time.Millisecond)); !lobby {
		m.play(8)
	}
}

func improvisedPostal(tb testing.TB, seed uint64) tape {
	m := newMatch(tb, seed, time.Duration(seed%3)*15*time.Millisecond)
	m.join(1 + m.random.IntN(5))
	for range m.random.IntN(4) {
		m.improvise()
	}
	m.lose(float64(m.random.IntN(3)) / 10)
	m.start(1 + m.random.IntN(4))
	for range m.random.IntN(5) {
		m.improvise()
	}
	return m.end()
}
