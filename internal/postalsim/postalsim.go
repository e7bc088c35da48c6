// Package postalsim plays POSTAL matches with scripted faults over a virtual
// network, and gives each player's capture. It is for tests.
package postalsim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// Match is the script of one match.
type Match struct {
	Seed    uint64
	Lag     int
	Players []Player // the first hosts
	Fault   Fault
	Length  time.Duration // of play
}

// Player is one machine and its line. A link's delay is that of both lines.
type Player struct {
	Delay, Jitter time.Duration
	Loss          float64       // of what it sends
	RequestAfter  time.Duration // zero means the shipped setting
}

// Outcome is what a match left behind.
type Outcome struct {
	// Captures has a pcapng from each player's machine or router, and Whole one
	// from a router in the middle that carries every link.
	Captures [][]byte
	Whole    []byte
	Frames   int64 // that the host ran
}

var epoch = time.Unix(1_800_000_000, 0)

// Name is a player's name.
func Name(id int) string { return fmt.Sprint("P", id, "x") }

func address(id int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(id), 1}) }

func peerAddress(id int) netip.AddrPort {
	return netip.AddrPortFrom(address(id), postal.DefaultPort+postal.PeerPortOffset+uint16(id))
}

func idOf(address netip.Addr) int { return int(address.As4()[2]) }

// table is a match being played.
type table struct {
	Match
	network   machine.Virtual
	startedAt time.Duration
}

// Play runs the match.
func (m Match) Play() (*Outcome, error) {
	t := &table{Match: m, startedAt: machine.Never}
	t.network.Seed = m.Seed
	t.network.Link = t.link
	taps := t.tap()
	host, err := t.gather()
	if err != nil {
		return nil, err
	}
	if err := host.StartGame(lockstep.Level{}, m.Lag, lockstep.DefaultMaxFrame); err != nil {
		return nil, err
	}
	if err := t.await(func() bool { return host.Phase() == lockstep.Playing }); err != nil {
		return nil, err
	}
	t.startedAt = t.network.Now()
	t.network.Run(t.startedAt+m.Length, nil)

	out := &Outcome{Frames: host.Player().Frame(), Whole: taps.whole()}
	for id := range m.Players {
		out.Captures = append(out.Captures, taps.lines[id].Bytes())
	}
	return out, nil
}

// taps record each player's line, and the router in the middle.
type taps struct {
	lines  []bytes.Buffer
	middle []machine.Event
}

func (t *table) tap() *taps {
	out := &taps{lines: make([]bytes.Buffer, len(t.Players))}
	var recorders []*machine.Recorder
	for id := range t.Players {
		recorders = append(recorders, machine.NewRecorder(&out.lines[id], epoch))
	}
	// What the host says to its own player crosses no interface.
	crosses := func(event machine.Event) bool { return event.From.Addr() != event.To.Addr() }
	t.network.Sent = func(event machine.Event) {
		if !crosses(event) {
			return
		}
		from := idOf(event.From.Addr())
		recorders[from].Record(event)
		event.Time += t.Players[from].Delay
		event.Data = bytes.Clone(event.Data)
		if event.TCP || t.Fault.Indoors || !t.Fault.cutsLineOf(from, event.Time-t.startedAt) {
			out.middle = append(out.middle, event)
		}
	}
	t.network.Tap = func(event machine.Event) {
		if crosses(event) {
			recorders[idOf(event.To.Addr())].Record(event)
		}
	}
	return out
}

func (t *taps) whole() []byte {
	var file bytes.Buffer
	recorder := machine.NewRecorder(&file, epoch)
	slices.SortStableFunc(t.middle, func(a, b machine.Event) int { return cmp.Compare(a.Time, b.Time) })
	for _, event := range t.middle {
		recorder.Record(event)
	}
	return file.Bytes()
}

// gather has the players join one by one, so that each gets its index as its id.
func (t *table) gather() (*lockstep.Host, error) {
	server := netip.AddrPortFrom(address(0), postal.DefaultPort)
	var host *lockstep.Host
	for id, settings := range t.Players {
		p := &program{table: t, id: id}
		config := lockstep.PlayerConfig{
			Server: server, From: address(id), Name: Name(id), Bandwidth: 7,
			FrameTime: time.Microsecond, RequestAfter: settings.RequestAfter, OnFrame: p.draw,
		}
		player := lockstep.NewPlayer(config)
		p.Machine = player
		if id == 0 {
			host = lockstep.NewHost(lockstep.HostConfig{Listen: server, Player: config, Timeout: -1})
			player = host.Player()
			p.Machine = host
		}
		if err := t.network.Add(p); err != nil {
			return nil, err
		}
		if err := t.await(player.Joined); err != nil {
			return nil, err
		}
	}
	return host, nil
}

func (t *table) await(done func() bool) error {
	if !t.network.Run(t.network.Now()+time.Minute, done) {
		return errors.New("the lobby did not get on within a minute")
	}
	return nil
}

func (t *table) link(from, to netip.Addr) machine.Link {
	if from == to {
		return machine.Link{}
	}
	sender := t.Players[idOf(from)]
	receiver := t.Players[idOf(to)]
	link := machine.Link{Delay: sender.Delay + receiver.Delay, Jitter: sender.Jitter + receiver.Jitter, Loss: sender.Loss}
	if t.Fault.loses(idOf(from), idOf(to)) {
		link.Loss = t.Fault.Loss
	}
	// Lines fail where they meet the internet, which a datagram reaches after its sender's.
	if !t.Fault.Indoors && t.Fault.cuts(idOf(from), idOf(to), t.played()+sender.Delay) {
		link.Loss = 1
	}
	return link
}

// played is the time since the level started, and negative before.
func (t *table) played() time.Duration { return t.network.Now() - t.startedAt }
