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

// The game's shipped settings.
const (
	DefaultFrameTime    = 33 * time.Millisecond
	DefaultRequestAfter = 100 * time.Millisecond
	DefaultMaxFrame     = 100 * time.Millisecond
	DefaultLag          = 2
)

// Why a player's match ended. After the host's own abort, or Leave, Err is nil.
var (
	ErrRefused = errors.New("the host refused the player")
	ErrDropped = errors.New("the host dropped the player")
	ErrAborted = errors.New("the host aborted the match because of an error")
	ErrLost    = errors.New("the host closed the connection")
	ErrTimeout = errors.New("the host did not answer")
)

// PlayerConfig sets up a Player.
type PlayerConfig struct {
	Server    netip.AddrPort // the host's base address
	From      netip.Addr     // the address to play from; zero lets the route choose
	Name      string
	Color     uint8
	Bandwidth postal.Bandwidth
	Width     postal.Width // zero means postal.Wide
	// FrameTime is the least time between frames. Zero means DefaultFrameTime, and
	// a negative value no pause.
	FrameTime time.Duration
	// RequestAfter is how long to wait for an input before asking for it, again
	// and again. Zero means DefaultRequestAfter.
	RequestAfter time.Duration
	// Input gives the player's controls for a frame, and is asked once for each.
	// Without it, the player is a bot that wanders and fires.
	Input func(frame int64) postal.Input
	// OnFrame gets every frame that is run, with each player's input by id. Ids
	// that nobody has played under hold 0.
	OnFrame func(frame int64, inputs *[postal.MaxPlayers]postal.Input)
	// OnMessage gets the bytes of each control message from the host, and nil when
	// the host closes the connection.
	OnMessage func([]byte)
	// Manual leaves connecting, LOGIN, JOIN_REQ and READY_REALM to the caller, who
	// uses Connect and Send.
	Manual bool
	Log    *slog.Logger // nil discards
}

// Player joins a match and plays it.
type Player struct {
	config  PlayerConfig
	log     *slog.Logger
	net     machine.Network
	control machine.Path
	socket  netip.AddrPort
	bindAll bool
	inbox   []byte
	out     []byte

	id       int
	joined   bool
	answerBy time.Duration // of LOGIN and JOIN_REQ
	done     bool
	err      error

	game
}

// NewPlayer returns a player that connects when it is added to a network.
func NewPlayer(config PlayerConfig) *Player {
	config.Width = cmp.Or(config.Width, postal.Wide)
	config.FrameTime = max(cmp.Or(config.FrameTime, DefaultFrameTime), 0)
	config.RequestAfter = cmp.Or(max(config.RequestAfter, 0), DefaultRequestAfter)
	if config.Input == nil {
		config.Input = botInput(config.Name)
	}
	p := &Player{config: config, log: logOrDiscard(config.Log), id: -1, answerBy: machine.Never}
	p.halt, p.limit, p.next = math.MaxInt64, math.MaxInt64, machine.Never
	return p
}

// ID is the player's id, or -1 before the host has given one.
func (p *Player) ID() int { return p.id }

// Joined reports whether the host has accepted the player.
func (p *Player) Joined() bool { return p.joined }

// Done reports whether the match is over for the player, and Err says why.
func (p *Player) Done() bool { return p.done }

// Err is nil unless the match ended badly.
func (p *Player) Err() error { return p.err }

// Start implements [machine.Machine].
func (p *Player) Start(net machine.Network) error {
	if p.net = net; p.config.Manual {
		return nil
	}
	if _, err := p.Connect(); err != nil {
		return err
	}
	p.answerBy = net.Now() + DefaultTimeout
	p.Send(&postal.Control{Type: postal.Login, Magic: postal.Magic, Version: postal.NetVersion})
	return nil
}

// Connect opens the control connection of a Manual player.
func (p *Player) Connect() (_ machine.Path, err error) {
	if !p.config.Server.Addr().Is4() {
		return machine.Path{}, fmt.Errorf("cannot connect to %s: POSTAL speaks only IPv4", p.config.Server)
	}
	want := machine.Path{TCP: true, Remote: p.config.Server}
	if p.config.From.IsValid() {
		want.Local = netip.AddrPortFrom(p.config.From, 0)
	}
	p.control, err = p.net.Dial(want)
	return p.control, err
}

// Send sends any control message to the host.
func (p *Player) Send(message *postal.Control) {
	p.out = message.Append(p.out[:0])
	p.net.Send(p.control, p.out)
}

// Say sends a line of chat, as the game words it, to the players whose bits are
// set in mask.
func (p *Player) Say(mask uint16, text string) {
	p.Send(&postal.Control{Type: postal.ChatReq, Mask: mask, Text: "[" + p.config.Name + "] " + text})
}

// Leave quits the match.
func (p *Player) Leave() {
	if !p.done {
		p.Send(&postal.Control{Type: postal.DropReq})
		p.end(nil)
	}
}

// SawLeave reports whether the host has finished dropping a player. The game's host
// hangs if another leaves before that.
func (p *Player) SawLeave(id int) bool {
	if id < 0 || id >= postal.MaxPlayers || p.peers[id] == nil {
		return true
	}
	return !p.peers[id].present && !p.paused
}

func (p *Player) end(err error) {
	if p.done {
		return
	}
	p.done, p.err, p.playing, p.answerBy, p.next = true, err, false, machine.Never, machine.Never
	p.net.Close(p.control)
	if p.socket.IsValid() {
		p.net.Close(machine.Path{Local: p.socket})
	}
}

func (p *Player) bind(net machine.Network, address netip.AddrPort) (err error) {
	if p.socket.Port() == address.Port() {
		return nil
	}
	if p.socket.IsValid() {
		net.Close(machine.Path{Local: p.socket})
	}
	if p.socket, err = net.ListenUDP(address); err != nil {
		p.socket = netip.AddrPort{}
	}
	return err
}

// Opened implements [machine.Machine]. A player accepts no connection.
func (p *Player) Opened(machine.Path) {}

// Closed implements [machine.Machine].
func (p *Player) Closed(path machine.Path) {
	if path == p.control {
		p.tell(nil)
		p.end(ErrLost)
	}
}

func (p *Player) tell(message []byte) {
	if p.config.OnMessage != nil {
		p.config.OnMessage(message)
	}
}

// Deadline implements [machine.Machine].
func (p *Player) Deadline() time.Duration { return min(p.answerBy, p.next) }

// Tick implements [machine.Machine].
func (p *Player) Tick() {
	if p.net.Now() >= p.answerBy {
		p.end(ErrTimeout)
	}
	p.step()
}

// Received implements [machine.Machine].
func (p *Player) Received(path machine.Path, data []byte) {
	if p.done {
		return
	}
	if !path.TCP {
		p.receiveDatagram(data)
		return
	}
	p.inbox = append(p.inbox, data...)
	var message postal.Control
	rest := p.inbox
	for !p.done {
		size, err := message.Decode(rest)
		if err == postal.ErrShort {
			break
		} else if err != nil {
			p.end(fmt.Errorf("the host sent the invalid message type %d", rest[0]))
			break
		}
		p.tell(rest[:size])
		rest = rest[size:]
		p.handle(&message)
	}
	p.inbox = append(p.inbox[:0], rest...)
	p.step()
}
