package dissector_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/postal"
)

const frameTime = 33 * ms

var (
	matchHost = host(10, postal.DefaultPort)
	anyone    = netip.MustParseAddrPort("255.255.255.255:61665")
)

// game is a POSTAL match in a scene. Its players follow the lockstep rules a
// millisecond at a time, and it keeps its own record of what befell them.
type game struct {
	*scene
	players      []*player
	lag          int
	requestAfter time.Duration
	width        postal.Width
	halt         int
	rng          *rand.Rand
	// fate, if set, decides what the network does with each datagram.
	fate func(from, to int) fate
}

type fate uint8

const (
	delivered  fate = iota
	lost            // before the capture point
	lostBeyond      // after it
	duplicated
	delayed
)

type player struct {
	id             int
	client, server *end
	playing, gone  bool
	frame, inputs  int // the next to run, and to produce
	has            [postal.MaxPlayers]map[int]bool
	inbox          []flight
	counter        postal.Seq
	busyUntil      time.Duration
	ranAt, askedAt time.Duration

	// The record.
	lost, unfollowed     [postal.MaxPlayers]int // by receiver
	duplicated           int
	longestWait, waitFor int // in ms, and the frame
	sent, shown          int
	reordered            int
	late                 []flight
}

// flight is a datagram on its way.
type flight struct {
	postal.Peer
	first, wanted int // unwrapped
	to, serial    int
	due           time.Duration
}

func (e *end) say(messages ...postal.Control) {
	var data []byte
	for _, message := range messages {
		data = message.Append(data)
	}
	e.write(data)
}

func bare(kind postal.Type) postal.Control { return postal.Control{Type: kind} }

func login(kind postal.Type, id int) postal.Control {
	return postal.Control{Type: kind, ID: uint8(id), Magic: postal.Magic, Version: postal.NetVersion}
}

func peerAddress(id int) netip.AddrPort {
	return host(10+id, postal.DefaultPort+postal.PeerPortOffset+uint16(id))
}

// lobby has players join a host, with the game's shipped settings.
func (s *scene) lobby(players int) *game {
	g := &game{scene: s, lag: 2, requestAfter: 100 * ms, width: postal.Wide, halt: 1 << 30, rng: rand.New(rand.NewPCG(1, uint64(len(s.packets))))}
	for id := range players {
		p := &player{id: id}
		for other := range players {
			p.has[other] = map[int]bool{}
		}
		p.client, p.server = s.dial(host(10+id, uint16(40000+len(s.packets)%20000)), matchHost)
		p.client.say(login(postal.Login, 0))
		p.server.say(login(postal.LoginAccept, id))
		p.client.say(postal.Control{Type: postal.JoinReq, Name: p.joined().Name})
		p.server.say(bare(postal.JoinAccept))
		g.players = append(g.players, p)
		g.announce(p.joined())
		for _, other := range g.players[:id] {
			p.server.say(other.joined())
		}
	}
	return g
}

func (p *player) joined() postal.Control {
	return postal.Control{Type: postal.Joined, ID: uint8(p.id), Name: fmt.Sprint("P", p.id), Address: peerAddress(p.id), Bandwidth: 7}
}

func (g *game) present() []*player {
	return slices.DeleteFunc(slices.Clone(g.players), func(p *player) bool { return p.gone })
}

func (g *game) announce(message postal.Control) {
	for _, p := range g.present() {
		p.server.say(message)
	}
}

func (g *game) start() *game {
	g.announce(postal.Control{Type: postal.StartGame, Lag: uint16(g.lag), MaxFrameMS: 100})
	g.load()
	return g
}

func (g *game) load() {
	for _, p := range g.present() {
		p.playing = false
		g.run(20 * ms)
		p.client.say(bare(postal.ReadyRealm))
	}
	g.resume()
}

func (g *game) resume() {
	g.announce(bare(postal.StartRealm))
	for _, p := range g.present() {
		p.playing, p.counter, p.unfollowed, p.ranAt, p.askedAt = true, 0, [postal.MaxPlayers]int{}, g.now, 0
		g.round(p)
	}
}

func (g *game) nextLevel(loading time.Duration) {
	g.halt = g.players[0].frame + g.lag + 2
	g.announce(postal.Control{Type: postal.NextRealm, Frame: postal.Seq(g.halt)})
	for slices.ContainsFunc(g.present(), func(p *player) bool { return p.playing }) {
		g.run(ms)
	}
	g.run(loading)
	g.halt = 1 << 30
	g.load()
}

// beginDrop announces a player's departure, which the others acknowledge.
func (g *game) beginDrop(id int) {
	g.announce(postal.Control{Type: postal.Dropped, ID: uint8(id), Context: postal.ContextGame})
	g.players[id].gone = true
	g.players[id].server.close()
	for _, p := range g.present() {
		p.playing = false
		p.client.say(bare(postal.DropAck))
	}
}

func (g *game) drop(id int) {
	g.beginDrop(id)
	g.run(40 * ms)
	g.announce(postal.Control{Type: postal.InputMark, ID: uint8(id)})
	g.resume()
}

func (g *game) abort() {
	g.announce(bare(postal.AbortGame))
	for _, p := range g.present() {
		p.playing = false
		p.server.close()
		p.client.close()
	}
}

// run plays for a time.
func (g *game) run(d time.Duration) {
	for until := g.now + d; g.now < until; g.now += ms {
		for _, p := range g.players {
			for len(p.late) > 0 && p.late[0].due <= g.now {
				g.carry(p, p.late[0])
				p.late = p.late[1:]
			}
			if !p.gone && g.now >= p.busyUntil {
				g.pass(p)
			}
		}
	}
}

// runWith is run, with the network dealing one fate to a sender's datagrams: to
// those for the given receivers, or else to all.
func (g *game) runWith(d time.Duration, dealt fate, sender int, receivers ...int) {
	usual := g.fate
	g.fate = func(from, to int) fate {
		if from == sender && (receivers == nil || slices.Contains(receivers, to)) {
			return dealt
		} else if usual != nil {
			return usual(from, to)
		}
		return delivered
	}
	g.run(d)
	g.fate = usual
}

func (g *game) pause(id int, d time.Duration) {
	g.players[id].busyUntil = g.now + d
	g.run(d)
	g.players[id].ranAt = g.now
}

// pass is one turn of a player's main loop, which reads only a few datagrams.
func (g *game) pass(p *player) {
	read := min(len(p.inbox), 2*len(g.players))
	for _, d := range p.inbox[:read] {
		for i := range d.Entries {
			p.has[d.Sender][d.first+i] = true
		}
		if d.Request && !g.players[d.Sender].gone {
			g.send(p, int(d.Sender), d.wanted, -1)
		}
	}
	if p.inbox = p.inbox[read:]; !p.playing {
		return
	}
	p.inputs = min(p.inputs+1, p.frame+g.lag+1, g.halt+1)
	var lacking []int
	for _, other := range g.players {
		if other != p && !other.gone && !p.has[other.id][p.frame] {
			lacking = append(lacking, other.id)
		}
	}
	switch {
	case lacking == nil:
		if waited := int((g.now - p.ranAt - frameTime) / ms); waited > p.longestWait {
			p.longestWait, p.waitFor = waited, p.frame
		}
		p.frame, p.ranAt, p.askedAt = p.frame+1, g.now, g.now
		p.playing, p.busyUntil = p.frame <= g.halt, g.now+frameTime-time.Duration(g.rng.IntN(2))*ms
		g.round(p)
	case g.now-p.askedAt >= g.requestAfter:
		p.askedAt = g.now
		for _, id := range lacking {
			g.send(p, id, g.oldest(p), p.frame)
		}
	}
}

// oldest is the first frame of a round. It is held at 0 after the wrap too.
func (g *game) oldest(p *player) int { return max(p.frame&^0xffff, p.frame-g.lag-1) }

func (g *game) round(p *player) {
	for _, other := range g.players {
		if other != p && !other.gone {
			g.send(p, other.id, g.oldest(p), -1)
		}
	}
}

// datagram is the player's next one. It is a request unless wanted is -1.
func (g *game) datagram(p *player, first, wanted int) postal.Peer {
	p.counter++
	d := postal.Peer{Width: g.width, PeerHeader: postal.PeerHeader{
		Sender: uint8(p.id), ID: p.counter, First: postal.Seq(first), Request: wanted >= 0, Wanted: postal.Seq(max(wanted, 0)),
	}}
	for frame := first; frame < p.inputs; frame++ {
		d.Entries = append(d.Entries, postal.Entry{Input: postal.Run | postal.Input((frame*7+p.id+int(p.client.addr.Port()))%720), FrameMS: 33})
	}
	return d
}

func (g *game) send(p *player, to, first, wanted int) {
	p.sent++
	d, dealt := flight{Peer: g.datagram(p, first, wanted), first: first, wanted: wanted, to: to, serial: p.sent}, delivered
	if g.fate != nil {
		dealt = g.fate(p.id, to)
	}
	switch dealt {
	case lost:
		p.unfollowed[to]++
		return
	case delayed:
		d.due = g.now + 60*ms
		p.late = append(p.late, d)
		return
	case duplicated:
		p.duplicated++
		g.carry(p, d)
	}
	if g.carry(p, d); dealt == lostBeyond {
		g.players[to].inbox = g.players[to].inbox[:len(g.players[to].inbox)-1]
	}
	for id, count := range p.unfollowed {
		p.lost[id], p.unfollowed[id] = p.lost[id]+count, 0
	}
}

func (g *game) carry(p *player, d flight) {
	if d.serial < p.shown {
		p.reordered++
	}
	p.shown = max(p.shown, d.serial)
	g.udp(peerAddress(p.id), peerAddress(d.to), d.Append(nil))
	g.players[d.to].inbox = append(g.players[d.to].inbox, d)
}
