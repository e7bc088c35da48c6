package lockstep

import (
	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// sendRound produces the inputs that are due, and sends everyone the latest.
func (p *Player) sendRound() {
	self := p.peers[p.id]
	for self.next <= min(p.frame+p.lag, p.halt) {
		input := p.config.Input(self.next)
		if p.config.Width == postal.Narrow {
			input = postal.Input(uint32(input))
		}
		if input == postal.Missing {
			input = postal.Idle
		}
		p.store(self, self.next, postal.Entry{Input: input, FrameMS: p.frameMS})
	}
	p.fill(p.roundStart(), false)
	for id, other := range p.peers {
		if id != p.id && other != nil && other.present {
			p.sendDatagram(other)
		}
	}
}

// roundStart reaches back as far as a peer can be behind, and at the highest lag
// as far as the game accepts.
func (p *Player) roundStart() int64 {
	return max(0, p.frame-p.lag-1, p.peers[p.id].next-postal.MaxEntries)
}

func (p *Player) sendRequests() {
	p.fill(p.roundStart(), true)
	for _, other := range p.peers {
		if p.awaits(other) && other.present {
			p.sendDatagram(other)
		}
	}
}

// fill prepares a datagram with the player's own inputs from a frame on.
func (p *Player) fill(first int64, request bool) {
	self, d := p.peers[p.id], &p.datagram
	d.PeerHeader = postal.PeerHeader{Sender: uint8(p.id), First: postal.Seq(first), Request: request}
	if request {
		d.Wanted = postal.Seq(p.frame)
	}
	d.Width, d.Entries = p.config.Width, d.Entries[:0]
	for frame := first; self.has(frame) && len(d.Entries) < postal.MaxEntries; frame++ {
		d.Entries = append(d.Entries, self.at(frame).Entry)
	}
}

func (p *Player) sendDatagram(to *peer) {
	p.counter++
	p.datagram.ID = p.counter
	p.out = p.datagram.Append(p.out[:0])
	p.net.Send(machine.Path{Local: p.socket, Remote: to.address}, p.out)
}

func (p *Player) receiveDatagram(data []byte) {
	d := &p.datagram
	if !p.joined || d.PeerHeader.Decode(data) != nil || int(d.Sender) == p.id {
		return
	}
	from := p.peers[d.Sender]
	if from == nil || !from.present {
		return
	}
	// The game reads another build's inputs as garbage, and plays on out of sync.
	if width := p.config.Width; d.Decode(data, width) != nil || !width.Plausible(data) && postal.GuessWidth(data) != width {
		if !from.warned {
			from.warned = true
			p.log.Warn("ignoring datagrams that do not hold inputs of this width", "from", from.name, "bits", width)
		}
		return
	}
	if len(d.Entries) > postal.MaxEntries {
		return
	}
	from.heard = p.net.Now()
	first := d.First.Unwrap(p.frame)
	for i, entry := range d.Entries {
		p.store(from, first+int64(i), entry)
	}
	if d.Request {
		wanted := d.Wanted.Unwrap(p.frame)
		if p.peers[p.id].has(wanted) {
			from.asking.note(wanted, from.heard)
		}
		p.fill(wanted, false)
		p.sendDatagram(from)
	}
	p.step()
}
