package zen

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/internal/prose"
	"playtap/replay/machine"
)

const (
	// A TCP connection that has not joined is closed after joinTimeout, or when it
	// is the oldest of more than maxStrangers. UDP strangers leave no state.
	joinTimeout  = 10 * time.Second
	maxStrangers = 1024

	portAttempts = 32
)

// Server is the server's state machine, a [machine.Machine]. It is not safe for
// concurrent use: see [Host].
type Server struct {
	config    Config
	described bool // config.Description is meant, even if empty
	conduct   conduct
	limits    limits // for each new peer
	network   machine.Network
	address   netip.AddrPort

	peers     map[machine.Path]*peer
	joined    []*peer // in order of joining
	strangers []*peer // the rest of peers, oldest first
	timers    timers
	buffer    []byte
}

// peer is a joined client, or one that might become one.
type peer struct {
	Peer
	path    machine.Path
	server  netip.AddrPort // our own address, for frames
	written netip.AddrPort // what the client gives as its source
	reader  reader
	framing framing
	limits  limits
	part    *part // only with a Recording

	reads   int // on TCP
	joined  bool
	leaving bool // it is closed as soon as its last frame is whole
	gone    bool

	opened, active time.Duration
	nextBroadcast  time.Duration
	pinged         bool // a PON is due
	pingedAt       time.Duration
	queries        int // unanswered NFOs
	queriedAt      time.Duration
	transfer       transfer

	due   time.Duration
	timer int // place in Server.timers
}

// NewServer returns a server that does nothing until a network starts it.
func NewServer(config Config) *Server {
	config = config.withDefaults()
	return &Server{config: config, described: config.Description != "", address: config.Listen, peers: map[machine.Path]*peer{}}
}

// Start implements [machine.Machine].
func (s *Server) Start(network machine.Network) error {
	if s.config.Capacity < 0 || s.config.Rate < 0 {
		return fmt.Errorf("neither the capacity (%d) nor the rate (%d) may be negative", s.config.Capacity, s.config.Rate)
	}
	if err := s.chooseConduct(); err != nil {
		return err
	}
	s.network = network
	tcp, udp, transports := true, true, "UDP and TCP"
	if recording := s.config.Recording; recording != nil || s.config.Legacy {
		tcp = s.config.Legacy || recording.tcp
		udp, transports = !tcp, transportName(tcp)
	}
	address, err := s.listen(tcp, udp)
	if err == nil {
		s.address = address
		s.config.Log.Info("listening", "address", address, "on", transports, "capacity", s.config.Capacity)
	}
	return err
}

// listen takes the same port on both transports, if both are wanted.
func (s *Server) listen(tcp, udp bool) (netip.AddrPort, error) {
	if !tcp {
		return s.network.ListenUDP(s.config.Listen)
	}
	for attempt := 1; ; attempt++ {
		address, err := s.network.ListenTCP(s.config.Listen)
		if err != nil || !udp {
			return address, err
		}
		if _, err = s.network.ListenUDP(address); err == nil {
			return address, nil
		}
		s.network.Close(machine.Path{TCP: true, Local: address})
		if s.config.Listen.Port() != 0 || attempt == portAttempts {
			return address, err
		}
	}
}

// Opened implements [machine.Machine].
func (s *Server) Opened(path machine.Path) {
	p := s.newPeer(path)
	s.addStranger(p)
	if !s.conduct.opened(p) && s.config.Legacy {
		s.greet(p)
	}
}

func (s *Server) addStranger(p *peer) {
	for len(s.strangers) >= maxStrangers {
		s.drop(s.strangers[0], "too many connections wait to join")
	}
	s.track(p)
	s.strangers = append(s.strangers, p)
}

// Received implements [machine.Machine].
func (s *Server) Received(path machine.Path, data []byte) {
	p := s.peers[path]
	switch {
	case !path.TCP:
		s.datagram(p, path, data)
	case p == nil:
	case s.config.Legacy:
		s.legacyBytes(p, data)
	default:
		s.streamBytes(p, data)
	}
}

// Closed implements [machine.Machine].
func (s *Server) Closed(path machine.Path) {
	if p := s.peers[path]; p != nil {
		s.drop(p, "the connection closed"+s.unfinished(p))
	}
}

// unfinished explains a TCP client that ends with its first word unsaid, or inside a frame.
func (s *Server) unfinished(p *peer) string {
	switch unread := len(p.reader.rest); {
	case unread > 0:
		return fmt.Sprintf(", after %s of a frame", prose.Count(unread, "byte"))
	case p.TCP && p.reads == 0 && !s.config.Legacy:
		return ", and it sent nothing; the released game waits for a greeting, and needs 'serve opencity-legacy'"
	}
	return ""
}

func (s *Server) datagram(p *peer, path machine.Path, data []byte) {
	var frame opencity.Frame
	if err := frame.Decode(data); err != nil {
		if flaw := opencity.FlawOf(data).Text; p != nil {
			s.drop(p, "it sent a datagram that is no frame: "+flaw)
		} else {
			s.config.Log.Warn("sent a datagram that is no frame", "client", path.Remote, "reason", flaw)
		}
		return
	}
	if p == nil {
		p = s.newPeer(path)
	}
	if len(frame.Data) < opencity.MaxData { // a full frame fits both framings
		p.Dialect.Padded = frame.Dialect.Padded
	}
	s.handle(p, &frame)
	s.schedule(p)
}

func (s *Server) streamBytes(p *peer, data []byte) {
	p.reads++
	p.framing.patience = s.network.Now() + framingPatience
	err := p.reader.stream(data, func(frame *opencity.Frame) bool {
		if s.learnFraming(p); !p.leaving && !p.gone {
			s.handle(p, frame)
		}
		return !p.gone
	})
	if s.learnFraming(p); err != nil {
		s.drop(p, "it sent bytes that are no frame: "+opencity.FlawOf(p.reader.rest).Text)
	}
	s.schedule(p)
}

func (s *Server) newPeer(path machine.Path) *peer {
	return &peer{
		Peer: Peer{Address: path.Remote, TCP: path.TCP},
		path: path, server: path.Local, opened: s.network.Now(), limits: s.limits,
		framing: framing{settled: !path.TCP || s.config.Legacy},
	}
}

// drop ends a session without a word to the client.
func (s *Server) drop(p *peer, why string) {
	if !p.gone && !p.leaving {
		s.config.Log.Warn("dropped", "client", p.Address, "reason", why)
	}
	s.forget(p)
}

// dismiss frees a client's place, and closes its connection behind the last frame.
func (s *Server) dismiss(p *peer) {
	if p.leaving = true; p.framing.settled {
		s.forget(p)
	} else if p.joined {
		s.unseat(p)
	}
}

func (s *Server) unseat(p *peer) {
	s.joined, s.strangers = without(s.joined, p), append(s.strangers, p)
	p.joined, p.transfer = false, transfer{}
}

func (s *Server) forget(p *peer) {
	p.gone = true
	if s.peers[p.path] != p {
		return
	}
	delete(s.peers, p.path)
	s.timers.remove(p)
	if p.joined {
		s.joined = without(s.joined, p)
	} else {
		s.strangers = without(s.strangers, p)
	}
	if p.joined = false; p.TCP {
		s.network.Close(p.path)
	}
}

func without(peers []*peer, p *peer) []*peer {
	if i := slices.Index(peers, p); i >= 0 {
		return slices.Delete(peers, i, i+1)
	}
	return peers
}
