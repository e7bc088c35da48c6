package postalscript

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// peers is the lockstep side of a replay. The host's player is fed the datagrams
// of all the others, and must run the recorded inputs on the recorded frames.
type peers struct {
	*match
	width  postal.Width // the recorded host's
	lag    int64
	tracks [postal.MaxPlayers]track

	// The state of the run.
	targetWidth postal.Width
	listening   map[netip.AddrPort]bool
	sockets     [postal.MaxPlayers]*guest
	hostNext    int64          // the first frame for which the host has sent no input
	hostLag     int64          // as its START_GAME says
	unread      map[int][]byte // each player's last supplied datagram, until the built-in host has it
	desynced    bool
}

func (p *peers) surveyPeers() {
	for id := range p.tracks {
		p.tracks[id] = track{feed: -1, lastFed: math.MaxInt64, mark: math.MaxInt64, width: postal.Wide}
	}
	for _, sender := range p.member.Senders {
		p.tracks[sender.ID].width = cmp.Or(postal.Width(sender.InputBits), postal.Wide)
	}
	p.width = p.tracks[p.hostID].width
	if p.member.InputBits == 0 && len(p.member.Senders) > 1 {
		script.Note(&p.outcome.KnownBugs, "32- and 64-bit builds misread each other's inputs; they are passed on as they were meant")
	}
	for _, link := range p.member.Links {
		if t := &p.tracks[link.From]; t.feed < 0 || link.To == p.hostID {
			t.feed = link.To
		}
	}
	for _, e := range p.Group.Events {
		if e.Peer() {
			p.tracks[e.From].add(e)
		}
	}
}

func (p *peers) hostStuck(frame int64) script.Difference {
	p.desynced = true
	got := p.hostNext
	if p.host != nil {
		got = p.host.Player().Frame()
	}
	return script.Difference{Kind: script.Different, To: "the other players", Message: "PEER_INPUT", Field: "postal.first_frame",
		Want: fmt.Sprint("the host's player to reach frame ", frame), Got: fmt.Sprint("it stopped at ", got)}
}

func (p *peers) peerAddress(ip netip.Addr, id int) netip.AddrPort {
	return netip.AddrPortFrom(ip, p.Net.Server().Port()+postal.PeerPortOffset+uint16(id))
}

// listen opens a player's UDP port, unless it is open from before.
func (p *peers) listen(ip netip.Addr, id int) (netip.AddrPort, error) {
	address := p.peerAddress(ip, id)
	if !p.listening[address] {
		if err := p.Net.ListenUDP(address); err != nil {
			return address, err
		}
		p.listening[address] = true
	}
	return address, nil
}

// reserve takes the guests' ports beside a built-in host whose base port the system
// has chosen. The host's player would otherwise send to whoever holds them.
func (p *peers) reserve() error {
	for id := 1; id < postal.MaxPlayers && p.host != nil && p.Options.RealTime(); id++ {
		if _, err := p.listen(script.Loopback, id); err != nil {
			return fmt.Errorf("%w: %w", script.ErrPortTaken, err)
		}
	}
	return nil
}

// inject sends a datagram to the host's player, never to a recorded address.
func (p *peers) inject(from int, datagram *postal.Peer, first int64, impaired bool) {
	g := p.sockets[from]
	t := &p.tracks[from]
	// A target would misread inputs of another width, so it must show its own first.
	if g == nil || p.host == nil && p.targetWidth == 0 {
		return
	}
	if t.lastFed < first+int64(len(datagram.Entries)) {
		datagram.Entries = datagram.Entries[:max(t.lastFed+1-first, 0)]
	}
	if !p.keepToLag(t, datagram, first) {
		return
	}
	datagram.Sender = uint8(p.ids[from])
	datagram.Width = cmp.Or(p.targetWidth, p.width)
	host := p.Net.Server().Addr()
	if p.host != nil {
		host = p.own.Path.Local.Addr()
	}
	path := machine.Path{Local: g.socket, Remote: p.peerAddress(host, p.ids[p.hostID])}
	data := datagram.Append(nil)
	if p.host != nil && !impaired {
		p.unread[from] = data
	}
	p.Net.SendDatagram(path, data, impaired)
}

// watchedHost is the built-in host, which tells the script what it has read.
type watchedHost struct {
	*lockstep.Host
	peers *peers
}

func (h watchedHost) Received(path machine.Path, data []byte) {
	maps.DeleteFunc(h.peers.unread, func(_ int, sent []byte) bool { return bytes.Equal(sent, data) })
	h.Host.Received(path, data)
}

// keepToLag cuts a datagram to the inputs that a player could send by now, who runs
// no frame without the host's input. It reports whether there is anything to send.
func (p *peers) keepToLag(t *track, datagram *postal.Peer, first int64) bool {
	lag := p.hostLag
	end := first + int64(len(datagram.Entries))
	if reach := p.hostNext + lag + 1; end > max(reach, first) {
		if t.heldFrom >= t.heldEnd {
			t.heldFrom = reach
		}
		t.heldEnd = max(t.heldEnd, min(end, int64(len(t.entries))))
		if first >= reach {
			return false
		}
		datagram.Entries = datagram.Entries[:reach-first]
	}
	// The lag also bounds a round's length. The host's player has run the frames that go.
	if surplus := len(datagram.Entries) - 2*int(lag+1); surplus > 0 {
		datagram.Entries = datagram.Entries[surplus:]
		datagram.First += postal.Seq(surplus)
	}
	return true
}

// release sends the inputs that were held back, as far as the host's player has come.
func (p *peers) release() {
	for id := range p.tracks {
		t := &p.tracks[id]
		if from, end := t.heldFrom, min(t.heldEnd, p.hostNext+p.hostLag+1); from < end {
			t.heldFrom = end
			p.supply(id, from, end, false)
		}
	}
}

// supply sends a player's inputs for some frames, which no recorded datagram does.
func (p *peers) supply(from int, first, end int64, impaired bool) {
	t := &p.tracks[from]
	datagram := &postal.Peer{PeerHeader: postal.PeerHeader{ID: t.lastID, First: postal.Seq(first)}}
	for frame := first; frame < min(end, first+postal.MaxEntries); frame++ {
		entry := postal.Entry{Input: postal.Idle, FrameMS: 33}
		if t.has(frame) {
			entry = t.entries[frame].Entry
		} else if p.host != nil {
			break
		}
		datagram.Entries = append(datagram.Entries, entry)
	}
	if len(datagram.Entries) > 0 {
		p.inject(from, datagram, first, impaired)
	}
}

// hearHost takes a datagram from the host's player, and answers a request for what
// the recording has delivered. A target plays to its own operator's timing, so it
// gets whatever it asks for.
func (p *peers) hearHost(to *guest, data []byte) {
	var datagram postal.Peer
	if datagram.Decode(data, cmp.Or(p.targetWidth, postal.GuessWidth(data))) != nil {
		return
	}
	if len(datagram.Entries) > 0 {
		p.hostNext = max(p.hostNext, datagram.First.Unwrap(p.hostNext)+int64(len(datagram.Entries)))
		if p.host == nil {
			p.targetWidth = cmp.Or(p.targetWidth, datagram.Width)
		}
		p.release()
	}
	if wanted := datagram.Wanted.Unwrap(p.hostNext); datagram.Request && p.host != nil {
		p.supply(to.id, wanted, p.tracks[to.id].injected, true)
	} else if datagram.Request {
		p.supply(to.id, wanted, max(p.tracks[to.id].injected, wanted+p.lag+2), true)
	}
}

func (p *peers) hostInput(frame int64) postal.Input {
	p.hostNext = frame + 1
	if t := &p.tracks[p.hostID]; t.has(frame) {
		return t.entries[frame].Input
	}
	return postal.Idle
}

func (p *peers) checkFrame(frame int64, inputs *[postal.MaxPlayers]postal.Input) {
	p.outcome.Frames++
	for id := range p.tracks {
		t := &p.tracks[id]
		if p.desynced || !t.has(min(frame, t.mark)) || p.Options.Ignores("postal.input") {
			continue
		}
		want := t.entries[min(frame, t.mark)]
		if frame > t.mark {
			want.Input = postal.Suicide
		} else if p.width == postal.Narrow {
			want.Input = postal.Input(uint32(want.Input))
		}
		if inputs[id] != want.Input {
			p.desynced = true
			p.whole.Differ(script.Difference{
				Kind: script.Different, Packet: want.packet, To: "the host's player", Message: "PEER_INPUT", Field: "postal.input",
				Want: fmt.Sprintf("%#x from %s in frame %d", want.Input, p.member.PlayerLabel(id), frame), Got: fmt.Sprintf("%#x", inputs[id]),
			})
		}
	}
}
