package postalsim

import (
	"bytes"
	"encoding/binary"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// drawTime is how long a healthy machine takes for a frame.
const drawTime = 33500 * time.Microsecond

// program gives a built-in player the habits that the recordings show of the game.
// It reads nothing while it draws a frame, sends the frame's round afterwards, and
// opens a level by asking everyone for its first frame.
type program struct {
	machine.Machine
	machine.Network
	table *table
	id    int

	counter   postal.Seq
	drawing   bool
	drawnFrom time.Duration
	drawnAt   time.Duration
	reading   bool
	inbox     []packet
	round     []packet
}

type packet struct {
	path machine.Path
	data []byte
}

func (p *program) Start(network machine.Network) error {
	p.Network = network
	return p.Machine.Start(p)
}

// Now stands still while the inbox is read, so that no frame runs before it is empty.
func (p *program) Now() time.Duration {
	if p.reading {
		return p.drawnFrom
	}
	return p.Network.Now()
}

func (p *program) draw(int64, *[postal.MaxPlayers]postal.Input) {
	took := drawTime
	if fault := &p.table.Fault; fault.Kind == Slow && fault.Player == p.id {
		took = fault.Length
	}
	p.drawing = true
	p.drawnFrom = p.Now()
	p.drawnAt = p.Now() + took
}

func (p *program) frozenFor() time.Duration { return p.table.Fault.frozenFor(p.id, p.table.played()) }

func (p *program) cutIndoors(from, to int) bool {
	return p.table.Fault.Indoors && p.table.Fault.cuts(from, to, p.table.played())
}

func (p *program) Received(path machine.Path, data []byte) {
	if !path.TCP && p.cutIndoors(idOf(path.Remote.Addr()), p.id) && p.id == p.table.Fault.Player {
		return
	}
	if p.drawing || len(p.inbox) > 0 || p.frozenFor() > 0 {
		p.inbox = append(p.inbox, packet{path, bytes.Clone(data)})
		return
	}
	p.Machine.Received(path, data)
}

func (p *program) Deadline() time.Duration {
	due := p.Machine.Deadline()
	if p.drawing {
		due = p.drawnAt
	} else if len(p.inbox) > 0 {
		due = 0
	}
	if frozen := p.frozenFor(); frozen > 0 {
		return max(due, p.Now()+frozen)
	}
	return due
}

func (p *program) Tick() {
	if p.frozenFor() > 0 {
		return
	}
	p.drawing = false
	for _, out := range p.round {
		p.transmit(out.path, out.data)
	}
	p.round = p.round[:0]
	p.reading = true
	for _, in := range p.inbox {
		p.Machine.Received(in.path, in.data)
	}
	p.inbox = p.inbox[:0]
	p.reading = false
	p.Machine.Tick()
}

func (p *program) Send(path machine.Path, data []byte) {
	var header postal.PeerHeader
	switch {
	case path.TCP || header.Decode(data) != nil:
		p.Network.Send(path, data)
	case p.drawing:
		p.round = append(p.round, packet{path, bytes.Clone(data)})
	case p.counter == 0 && len(data) > postal.PeerHeaderSize:
		p.askEveryone(path)
		p.transmit(path, data)
	default:
		p.transmit(path, data)
	}
}

func (p *program) askEveryone(like machine.Path) {
	request := postal.Peer{PeerHeader: postal.PeerHeader{Sender: uint8(p.id), Request: true}}
	for id := range p.table.Players {
		if id != p.id {
			like.Remote = peerAddress(id)
			p.transmit(like, request.Append(nil))
		}
	}
}

func (p *program) transmit(path machine.Path, data []byte) {
	p.counter++
	binary.BigEndian.PutUint16(data[1:], uint16(p.counter))
	if p.id != p.table.Fault.Player || !p.cutIndoors(p.id, idOf(path.Remote.Addr())) {
		p.Network.Send(path, data)
	}
}
