package postalrules

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"playtap/cmd/playtap/internal/check"
	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

var base = netip.MustParseAddrPort("127.0.0.1:61663")

// operator is what the host does of its own accord.
type operator struct {
	players int           // start with this many, the host's own included; 0 never
	pause   time.Duration // between having them and starting
	changes int64         // of level, every levelFrames
	aborts  bool          // after the last level
}

const levelFrames = 30

var (
	twoChanges = operator{players: 6, pause: 5 * time.Second, changes: 2}
	oneChange  = operator{players: 6, pause: 5 * time.Second, changes: 1}
	aborting   = operator{players: 6, pause: 5 * time.Second, changes: 1, aborts: true}
)

// meddler stands between the built-in host and the network, and operates it.
type meddler struct {
	*lockstep.Host
	machine.Network
	operator
	bug

	own     netip.AddrPort // the host's player's end of its connection
	ids     map[machine.Path]uint8
	joined  map[machine.Path]bool
	path    machine.Path // of the message at hand
	heard   postal.Type  // the latest from a guest
	count   int          // for a bug's own use
	fullAt  time.Duration
	changed int64
	beat    time.Duration
}

// bug changes what passes between the host and the guests. in and out return whether
// the message goes on.
type bug struct {
	in, out  func(*meddler, *postal.Control) bool
	rawIn    func(*meddler, []byte) []byte
	rawOut   func(*meddler, []byte) []byte
	keepOpen func(*meddler) bool
	// playerless hides the host's own player, as if the host had none.
	playerless bool
}

func (m *meddler) Start(network machine.Network) error {
	m.Network = network
	if err := m.Host.Start(m); err != nil {
		return err
	}
	return m.Setup(lockstep.Level{Number: -1, Name: "Yard"})
}

func (m *meddler) Dial(want machine.Path) (machine.Path, error) {
	path, err := m.Network.Dial(want)
	m.own = path.Local
	return path, err
}

func (m *meddler) isGuests(path machine.Path) bool {
	return path.Local == base && path.Remote != m.own || path.Local.Port() == base.Port()+postal.HostPortOffset
}

func (m *meddler) pass(data []byte, raw func(*meddler, []byte) []byte, whole func(*meddler, *postal.Control) bool) []byte {
	if data = bytes.Clone(data); raw != nil {
		data = raw(m, data)
	}
	var message postal.Control
	if size, err := message.Decode(data); whole == nil || !m.path.TCP || err != nil || size != len(data) {
		return data
	} else if !whole(m, &message) {
		return nil
	}
	return message.Append(nil)
}

func (m *meddler) Received(path machine.Path, data []byte) {
	if m.isGuests(path) {
		m.path, m.heard = path, postal.Type(data[0])
		data = m.pass(data, m.rawIn, m.in)
	} else if m.playerless && path.Remote == m.own && postal.Type(data[0]) == postal.DropAck {
		data = (&postal.Control{Type: postal.DropAck, LastInput: postal.MaxEntries}).Append(nil)
	}
	if len(data) > 0 {
		m.Host.Received(path, data)
	}
	m.operate()
}

func (m *meddler) Send(path machine.Path, data []byte) {
	if m.playerless && (path.Local.Port() == base.Port()+postal.PeerPortOffset || bytes.HasPrefix(data, []byte{byte(postal.Joined), 0})) {
		return
	}
	if m.isGuests(path) {
		if m.path = path; path.TCP && postal.Type(data[0]) == postal.LoginAccept {
			m.ids[path] = data[1]
		} else if path.TCP && postal.Type(data[0]) == postal.JoinAccept {
			m.joined[path] = true
		}
		data = m.pass(data, m.rawOut, m.out)
	}
	if len(data) > 0 {
		m.Network.Send(path, data)
	}
}

func (m *meddler) Close(path machine.Path) {
	if m.path = path; m.keepOpen == nil || !m.keepOpen(m) {
		m.Network.Close(path)
	}
}

// answer sends a message of the meddler's own in place of the host's answer.
func (m *meddler) answer(message postal.Control) bool {
	m.Network.Send(m.path, message.Append(nil))
	return false
}

func (m *meddler) hangUp() bool {
	path := m.path
	m.Network.Close(path)
	m.Host.Closed(path)
	return false
}

func (m *meddler) Deadline() time.Duration { return min(m.Host.Deadline(), m.beat) }

func (m *meddler) Tick() {
	m.beat = m.Now() + 10*time.Millisecond
	m.Host.Tick()
	m.operate()
}

func (m *meddler) operate() {
	switch levelOver := m.Phase() == lockstep.Playing && m.Player().Frame() >= (m.changed+1)*levelFrames; {
	case m.Phase() == lockstep.Lobby && (m.players == 0 || len(m.Members()) < m.players):
		m.fullAt = m.Now()
	case m.Phase() == lockstep.Lobby && m.Now() >= m.fullAt+m.pause:
		_ = m.StartGame(lockstep.Level{}, lockstep.DefaultLag, lockstep.DefaultMaxFrame)
	case levelOver && m.changed < m.changes && m.NextLevel() == nil:
		m.changed++
	case levelOver && m.changed == m.changes && m.aborts:
		m.Abort(postal.AbortByHost)
	}
}

// trial is one check of one host.
type trial struct {
	operator
	bug
	host   lockstep.HostConfig
	config Config
	quick  bool
	link   machine.Link
}

// run also holds every check to its time limit and to the given address.
func (c trial) run(t *testing.T) *check.Result {
	t.Helper()
	c.host.Listen = base
	host := &meddler{Host: lockstep.NewHost(c.host), operator: c.operator, bug: c.bug, ids: map[machine.Path]uint8{}, joined: map[machine.Path]bool{}}
	network := machine.Virtual{Link: func(_, _ netip.Addr) machine.Link { return c.link }}
	network.Sent = func(event machine.Event) {
		if event.To.Addr() != base.Addr() {
			t.Errorf("something was sent to %v", event.To)
		}
	}
	if err := network.Add(host); err != nil {
		t.Fatal(err)
	}
	network.Run(time.Second, host.Player().Joined)
	if c.config.Guests == 0 {
		c.config.Guests, c.config.Wait = DefaultGuests, DefaultWait
	}
	result, err := check.RunVirtual(&network, Suite(c.config), check.Options{Server: base, Quick: c.quick})
	if err != nil {
		t.Fatal(err)
	}
	if took := network.Now(); took > time.Minute || c.quick && took > 5*time.Second {
		t.Errorf("the check took %v", took)
	}
	return result
}
