package merge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/internal/synth"
)

const (
	epoch       = int64(1_700_000_000 * time.Second)
	basePort    = 5000 // each machine has the next
	tcpPort     = 4999
	foreignPort = 443
	askedAgain  = 5 // times in a row, in the same bytes
	tick        = 33 * time.Millisecond
)

// machine is a player and its capture.
type machine struct {
	own, public netip.Addr
	// randomPorts says that its NAT changes the source ports of both directions.
	randomPorts bool
	delay       time.Duration // to the middle of the network
	ahead       time.Duration
	drift       float64
	from, until time.Duration // when it captures
	packets     []captured
}

type captured struct {
	at      time.Duration // the true time
	frame   []byte
	length  int
	dropped uint32
}

func (m *machine) clock(at time.Duration) int64 {
	return epoch + int64(at+m.ahead) + int64(m.drift*float64(at))
}

func (m *machine) record(at time.Duration, s capture.Segment) {
	if at < m.from || at > m.until {
		return
	}
	frame := synth.Ethernet(&s)
	if m.own.Is4() {
		binary.BigEndian.PutUint16(frame[18:], s.ID)
	}
	m.packets = append(m.packets, captured{at: at, frame: frame, length: len(frame)})
}

// world is a lockstep game in outline: each tick, each machine sends the same bytes
// to all the others. Machine 0 also has a TCP connection from each.
type world struct {
	random   *rand.Rand
	machines []*machine
	length   time.Duration
	jitter   time.Duration
	queue    func(from int, at time.Duration) time.Duration
	loss     float64
	repeats  float64 // the share of datagrams that arrive twice
	ids      bool
	ipv6     bool
	lastID   uint16
	sent     []datagram
}

type datagram struct {
	from, to     int
	payload      string
	left, due    time.Duration
	lost, double bool
}

// newWorld has clocks hours apart, and otherwise nothing difficult.
func newWorld(seed uint64, machines int, length time.Duration) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 1)), length: length, jitter: 2 * time.Millisecond, ids: true}
	w.lastID = uint16(w.random.Uint32())
	for i := range machines {
		ip := netip.AddrFrom4([4]byte{100, 64, byte(i), 1})
		w.machines = append(w.machines, &machine{own: ip, public: ip, delay: 10 * time.Millisecond, until: time.Hour,
			ahead: w.between(-5*time.Hour, 5*time.Hour)})
	}
	return w
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)+1))
}

func (w *world) endpoint(ip netip.Addr, port int) capture.Endpoint {
	e := capture.EndpointOf(netip.AddrPortFrom(ip, uint16(port)))
	if w.ipv6 {
		e.IP[0] = 0x20
	}
	return e
}

// send carries a segment between two ports, and returns when it is due.
func (w *world) send(at time.Duration, from, to, fromPort, toPort int, s capture.Segment, arrivals int) time.Duration {
	a, b := w.machines[from], w.machines[to]
	if w.lastID++; w.ids && !w.ipv6 {
		s.ID = w.lastID
	}
	srcSeen, dstSeen := fromPort, toPort
	if a.randomPorts && (s.Kind == capture.UDP || from != 0) {
		srcSeen += 20000 + 100*to
	}
	if b.randomPorts && s.Kind == capture.UDP {
		srcSeen += 10000
	} else if b.randomPorts && to != 0 {
		dstSeen += 20000 + 100*from
	}
	s.Flow = capture.Flow{Src: w.endpoint(a.own, fromPort), Dst: w.endpoint(b.public, dstSeen)}
	a.record(at, s)
	due := at + a.delay + b.delay + w.between(0, w.jitter)
	if w.queue != nil {
		due += w.queue(from, at)
	}
	s.Flow = capture.Flow{Src: w.endpoint(a.public, srcSeen), Dst: w.endpoint(b.own, toPort)}
	for n := range arrivals {
		b.record(due+time.Duration(n)*time.Millisecond, s)
	}
	return due
}

func (w *world) play() *world {
	if w.ipv6 {
		for _, m := range w.machines {
			m.own, m.public = netip.AddrFrom16(w.endpoint(m.own, 0).IP), netip.AddrFrom16(w.endpoint(m.public, 0).IP)
		}
	}
	for i := 1; i < len(w.machines); i++ {
		w.connect(i)
	}
	for from := range w.machines {
		for frame, at := 0, time.Second+w.between(0, tick); at < w.length; frame, at = frame+1, at+tick {
			payload := fmt.Sprintf("%d frame %d, and its inputs", from, frame)
			if frame%50 >= 50-askedAgain {
				payload = fmt.Sprintf("%d asks again", from)
			}
			for to := range w.machines {
				if to != from {
					w.sendDatagram(at+time.Duration(to)*10*time.Microsecond, from, to, payload)
				}
			}
		}
	}
	for _, m := range w.machines {
		m.sort()
	}
	return w
}

func (m *machine) sort() {
	slices.SortStableFunc(m.packets, func(a, b captured) int { return cmp.Compare(a.at, b.at) })
}

func (w *world) sendDatagram(at time.Duration, from, to int, payload string) {
	d := datagram{from: from, to: to, payload: payload, left: at, lost: w.random.Float64() < w.loss}
	arrivals := 1
	if d.lost {
		arrivals = 0
	} else if d.double = w.random.Float64() < w.repeats; d.double {
		arrivals = 2
	}
	d.due = w.send(at, from, to, basePort+from, basePort+to, capture.Segment{Kind: capture.UDP, Payload: []byte(payload)}, arrivals)
	w.sent = append(w.sent, d)
}

// connect has a handshake, and then a message each second until after the game.
func (w *world) connect(client int) {
	const answer = 30 * time.Microsecond
	port, up, down := 30000+w.random.IntN(1000), w.random.Uint32(), w.random.Uint32()
	out := func(at time.Duration, flags capture.TCPFlags, payload string) time.Duration {
		return w.send(at, client, 0, port, tcpPort, capture.Segment{Kind: capture.TCP, Seq: up, Ack: down, Flags: flags, Payload: []byte(payload)}, 1)
	}
	in := func(at time.Duration, flags capture.TCPFlags) time.Duration {
		return w.send(at, 0, client, tcpPort, port, capture.Segment{Kind: capture.TCP, Seq: down, Ack: up, Flags: flags}, 1)
	}
	at := in(out(w.between(0, tick), capture.SYN, "")+answer, capture.SYN|capture.ACK)
	up, down = up+1, down+1
	for at += answer; at < w.length+2*time.Second; at += time.Second {
		due := out(at, capture.ACK, "ping")
		up += 4
		in(due+answer, capture.ACK)
	}
}

func (m *machine) pcapng() []byte {
	var file bytes.Buffer
	writer, err := capture.NewWriter(&file)
	if err != nil {
		panic(err)
	}
	for _, p := range m.packets {
		packet := capture.Packet{Data: p.frame, Length: uint32(p.length), Time: m.clock(p.at), Link: capture.LinkEthernet, Dropped: p.dropped}
		if err := writer.WritePacket(&packet); err != nil {
			panic(err)
		}
	}
	return file.Bytes()
}

func inMemory(name string, data []byte) File {
	return File{Name: name, Open: func() (capture.Source, func(), error) {
		reader, err := capture.NewReader(bytes.NewReader(data))
		return reader, func() {}, err
	}}
}

func (w *world) files() (files []File) {
	for i, m := range w.machines {
		files = append(files, inMemory(fmt.Sprint("file", i), m.pcapng()))
	}
	return files
}
