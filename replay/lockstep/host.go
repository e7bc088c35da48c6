// Package lockstep implements POSTAL's network game: a [Host] that runs the lobby
// and has a player of its own, a [Player] that joins and plays, and a [Browser]
// that finds hosts.
//
// All three are state machines for package machine, and not safe for concurrent
// use. On real sockets, call their methods inside [machine.Sockets.Do].
package lockstep

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// DefaultTimeout is what the game means its silence timeout to be.
const DefaultTimeout = 10 * time.Second

// HostConfig sets up a Host.
type HostConfig struct {
	// Listen is the base address. A zero address is loopback, and port 0 picks a
	// base with free ports after it.
	Listen netip.AddrPort
	Name   string // shown to browsers
	// Player is the host's own. Its Server is filled in.
	Player PlayerConfig
	// RecoverInputs lets a drop fetch the leaver's last inputs with INPUT_REQ. The
	// published game breaks on that, so without it such a drop aborts the match.
	RecoverInputs bool
	// Timeout drops a client that does not join, acknowledge a drop, or exchange
	// datagrams during a stall. Loading may take 12 times as long. Zero means
	// DefaultTimeout, and a negative value means never.
	Timeout time.Duration
	// HaltNotice is how long before a level's end the players are told, at the pace of
	// the host's player. Zero is the game's few frames, with which one lost TCP
	// segment lets the game run past the end and hang.
	HaltNotice time.Duration
	Log        *slog.Logger // nil discards
}

// Level is what the host's operator chooses.
type Level struct {
	Number  int16 // -1 means Name
	Name    string
	Options postal.Options
}

// Phase is where a match stands.
type Phase uint8

// The phases, in order. Loading and Playing alternate.
const (
	Lobby Phase = iota
	Loading
	Playing
	Ended
)

// ErrPhase means that an operator's action does not fit the match's phase.
var ErrPhase = errors.New("not possible at this point of the match")

// Host is the server of one match.
type Host struct {
	config    HostConfig
	log       *slog.Logger
	net       machine.Network
	address   netip.AddrPort
	discovery netip.AddrPort
	token     uint32
	player    *Player

	phase     Phase
	seats     [postal.MaxPlayers]*seat
	clients   map[machine.Path]*seat
	setup     *postal.Control
	nextSetup time.Duration
	finishing bool // abort once everyone has reached the halt frame
	drop      *drop
	leavers   []*seat // waiting for their turn to be dropped
	next      time.Duration
	out       []byte
}

// NewHost returns a host that starts listening when it is added to a network.
func NewHost(config HostConfig) *Host {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	h := &Host{config: config, log: logOrDiscard(config.Log), clients: map[machine.Path]*seat{}, next: machine.Never}
	h.player = NewPlayer(config.Player)
	return h
}

func logOrDiscard(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return log
}

// Address is the base address, once the host has started.
func (h *Host) Address() netip.AddrPort { return h.address }

// Player is the host's own player.
func (h *Host) Player() *Player { return h.player }

// Phase is where the match stands.
func (h *Host) Phase() Phase { return h.phase }

// Dropping reports whether a drop is under way, during which no level can end.
func (h *Host) Dropping() bool { return h.drop != nil }

// Start implements [machine.Machine].
func (h *Host) Start(net machine.Network) error {
	h.net, h.token = net, uint32(net.Now().Microseconds())+1
	listen := netip.AddrPortFrom(cmp.Or(h.config.Listen.Addr().Unmap(), loopback), h.config.Listen.Port())
	if !listen.Addr().Is4() {
		return fmt.Errorf("cannot listen on %s: POSTAL speaks only IPv4", listen)
	}
	err := h.listen(listen)
	for tries := 0; err != nil && listen.Port() == 0 && tries < 20; tries++ {
		err = h.listen(listen)
	}
	if err != nil {
		return err
	}
	h.log.Info("listening", "protocol", "postal", "address", h.address)
	h.player.config.Server, h.player.bindAll = h.address, listen.Addr().IsUnspecified()
	if h.player.bindAll {
		h.player.config.Server = netip.AddrPortFrom(loopback, h.address.Port())
	}
	return h.player.Start(net)
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func (h *Host) listen(address netip.AddrPort) (err error) {
	if h.address, err = h.net.ListenTCP(address); err != nil {
		return err
	}
	if h.address.Port() > math.MaxUint16-postal.PeerPortOffset-postal.MaxPlayers {
		err = fmt.Errorf("cannot listen on %s: POSTAL needs the 18 ports after it too", h.address)
	} else if h.discovery, err = h.net.ListenUDP(offset(h.address, postal.HostPortOffset)); err == nil {
		// The first player's port is taken now, so that a clash is an error at the start.
		if err = h.player.bind(h.net, offset(h.address, postal.PeerPortOffset)); err != nil {
			h.net.Close(machine.Path{Local: h.discovery})
		}
	}
	if err != nil {
		h.net.Close(machine.Path{TCP: true, Local: h.address})
	}
	return err
}

func offset(base netip.AddrPort, by int) netip.AddrPort {
	return netip.AddrPortFrom(base.Addr(), base.Port()+uint16(by))
}

// Received implements [machine.Machine].
func (h *Host) Received(path machine.Path, data []byte) {
	switch s := h.clients[path]; {
	case s != nil:
		h.read(s, data)
	case !path.TCP && path.Local == h.discovery:
		var browse postal.Discovery
		if browse.Decode(data) == nil && !browse.Reply && h.phase == Lobby {
			reply := postal.Discovery{Reply: true, HostToken: h.token, HostName: h.config.Name}
			h.net.Send(path, reply.Append(nil))
		}
	default:
		h.player.Received(path, data)
	}
}

// Closed implements [machine.Machine].
func (h *Host) Closed(path machine.Path) {
	if s := h.clients[path]; s != nil {
		h.remove(s, "its connection closed")
	} else {
		h.player.Closed(path)
	}
}

// Deadline implements [machine.Machine].
func (h *Host) Deadline() time.Duration { return min(h.next, h.player.Deadline()) }

// Tick implements [machine.Machine].
func (h *Host) Tick() {
	now := h.net.Now()
	if h.player.Deadline() <= now {
		h.player.Tick()
		h.watchStall(now)
	}
	if h.next > now {
		return
	}
	h.next = machine.Never
	h.expireSeats(now)
	if h.phase == Lobby && h.setup != nil {
		if h.nextSetup <= now {
			h.announceSetup()
		}
		h.next = min(h.next, h.nextSetup)
	}
}

func (h *Host) send(s *seat, message *postal.Control) {
	h.out = message.Append(h.out[:0])
	h.net.Send(s.path, h.out)
}

func (h *Host) broadcast(message *postal.Control) {
	for _, s := range h.joined() {
		h.send(s, message)
	}
}
