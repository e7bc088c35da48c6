package replay

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// maxLead is how far the injected inputs may run ahead of the host's player.
const maxLead = postal.MaxEntries / 2

// peers is the lockstep side of a replay. The host's player is fed the datagrams
// of all the others, and must run the recorded inputs on the recorded frames.
type peers struct {
	width       postal.Width // the host's
	lag         int64
	tracks      [postal.MaxPlayers]track
	syncs       []int64 // the frames at which the host's player must stand still
	passed      int     // syncs
	halt        *int64  // as far as scripting has got
	needed      int64   // the host's inputs that a datagram waits for
	promised    int64   // the most frames that a step waits for
	complete    int64   // frames that are known to have everyone's inputs
	leavers     int     // whose drops have not ended
	ended       bool
	seenFrame   int64
	targetWidth postal.Width

	listening map[netip.AddrPort]bool
	sockets   [postal.MaxPlayers]*guest
	hostNext  int64 // the first frame for which the host has sent no input
	operated  int64 // the recorded packet of the latest action of a target's operator
	desynced  bool
}

func (r *matchReplay) surveyPeers() {
	for id := range r.tracks {
		r.tracks[id] = track{feed: -1, lastFed: math.MaxInt64, mark: math.MaxInt64, width: postal.Wide}
	}
	for _, sender := range r.member.Senders {
		r.tracks[sender.ID].width = cmp.Or(postal.Width(sender.InputBits), postal.Wide)
	}
	r.width = r.tracks[r.hostID].width
	if r.member.InputBits == 0 && len(r.member.Senders) > 1 {
		note(&r.session.KnownBugs, "32- and 64-bit builds misread each other's inputs; they are passed on as they were meant")
	}
	for _, link := range r.member.Links {
		if t := &r.tracks[link.From]; t.feed < 0 || link.To == r.hostID {
			t.feed = link.To
		}
	}
	for _, e := range r.group.events {
		if e.peer() {
			r.tracks[e.from].add(e)
		}
	}
}

func (r *matchReplay) scriptDatagram(e *event) {
	t := &r.tracks[e.from]
	if e.from == r.hostID || e.to != t.feed || r.own == nil || r.ended {
		return
	}
	r.seenFrame = max(r.seenFrame, e.frame)
	if r.present[e.from] == nil {
		return
	}
	r.limitLead(e)
	r.do(e, nil, func() {
		if datagram := t.decode(e); datagram != nil {
			t.injected = max(t.injected, e.frame+int64(len(datagram.Entries)))
			t.lastID = datagram.ID
			r.inject(e.from, datagram, e.frame, true)
		}
	})
}

// limitLead holds a datagram back until the host's player can store its inputs.
// That player stands still between levels and in a drop, and a target's may do so
// at another frame than the recorded one.
func (r *matchReplay) limitLead(e *event) {
	// A frame beyond those that everyone reached is a stray, and worth no wait.
	needed := r.covered(e.frame - maxLead)
	if needed <= r.needed || r.phase != lockstep.Playing || r.underWay > 0 {
		return
	}
	r.needed = needed
	caughtUp := func() bool { return r.hostNext >= needed || r.operated > e.at.Packet || r.desynced }
	r.await(e, r.whole, caughtUp, func() Difference { return r.hostStuck(needed) })
}

func (r *matchReplay) hostStuck(frame int64) Difference {
	r.desynced = true
	got := r.hostNext
	if r.host != nil {
		got = r.host.Player().Frame()
	}
	return Difference{Kind: Different, To: "the other players", Message: "PEER_INPUT", Field: "postal.first_frame",
		Want: fmt.Sprint("the host's player to reach frame ", frame), Got: fmt.Sprint("it stopped at ", got)}
}

func (r *matchReplay) peerAddress(ip netip.Addr, id int) netip.AddrPort {
	return netip.AddrPortFrom(ip, r.engine.server.Port()+postal.PeerPortOffset+uint16(id))
}

// listen opens a player's UDP port, unless it is open from before.
func (r *matchReplay) listen(ip netip.Addr, id int) (netip.AddrPort, error) {
	address := r.peerAddress(ip, id)
	if !r.listening[address] {
		if _, err := r.net.ListenUDP(address); err != nil {
			return address, err
		}
		r.listening[address] = true
	}
	return address, nil
}

// reserve takes the guests' ports beside a built-in host whose base port the system
// has chosen. The host's player would otherwise send to whoever holds them.
func (r *matchReplay) reserve() error {
	for id := 1; id < postal.MaxPlayers && r.host != nil && r.options.realTime(); id++ {
		if _, err := r.listen(loopback, id); err != nil {
			return fmt.Errorf("%w: %w", errPortTaken, err)
		}
	}
	return nil
}

// inject sends a datagram to the host's player, never to a recorded address.
func (r *matchReplay) inject(from int, datagram *postal.Peer, first int64, impaired bool) {
	g := r.sockets[from]
	t := &r.tracks[from]
	// A target would misread inputs of another width, so it must show its own first.
	if g == nil || r.host == nil && r.targetWidth == 0 {
		return
	}
	if t.lastFed < first+int64(len(datagram.Entries)) {
		datagram.Entries = datagram.Entries[:max(t.lastFed+1-first, 0)]
	}
	datagram.Sender = uint8(r.ids[from])
	datagram.Width = cmp.Or(r.targetWidth, r.width)
	host := r.engine.server.Addr()
	if r.host != nil {
		host = r.own.path.Local.Addr()
	}
	path := machine.Path{Local: g.socket, Remote: r.peerAddress(host, r.ids[r.hostID])}
	if impaired {
		r.sendDatagram(r.net, path, datagram.Append(nil))
	} else {
		r.net.Send(path, datagram.Append(nil))
	}
}

// supply sends a player's inputs for some frames, which no recorded datagram does.
func (r *matchReplay) supply(from int, first, end int64, impaired bool) {
	t := &r.tracks[from]
	datagram := &postal.Peer{PeerHeader: postal.PeerHeader{ID: t.lastID, First: postal.Seq(first)}}
	for frame := first; frame < min(end, first+postal.MaxEntries); frame++ {
		entry := postal.Entry{Input: postal.Idle, FrameMS: 33}
		if t.has(frame) {
			entry = t.entries[frame].Entry
		} else if r.host != nil {
			break
		}
		datagram.Entries = append(datagram.Entries, entry)
	}
	if len(datagram.Entries) > 0 {
		r.inject(from, datagram, first, impaired)
	}
}

// hearHost takes a datagram from the host's player, and answers a request for what
// the recording has delivered. A target plays to its own operator's timing, so it
// gets whatever it asks for.
func (r *matchReplay) hearHost(to *guest, data []byte) {
	var datagram postal.Peer
	if datagram.Decode(data, cmp.Or(r.targetWidth, postal.GuessWidth(data))) != nil {
		return
	}
	if len(datagram.Entries) > 0 {
		r.hostNext = max(r.hostNext, datagram.First.Unwrap(r.hostNext)+int64(len(datagram.Entries)))
		if r.host == nil {
			r.targetWidth = cmp.Or(r.targetWidth, datagram.Width)
		}
	}
	if wanted := datagram.Wanted.Unwrap(r.hostNext); datagram.Request && r.host != nil {
		r.supply(to.id, wanted, r.tracks[to.id].injected, true)
	} else if datagram.Request {
		r.supply(to.id, wanted, max(r.tracks[to.id].injected, wanted+r.lag+2), true)
	}
}

func (r *matchReplay) hostInput(frame int64) postal.Input {
	r.hostNext = frame + 1
	if t := &r.tracks[r.hostID]; t.has(frame) {
		return t.entries[frame].Input
	}
	return postal.Idle
}

func (r *matchReplay) checkFrame(frame int64, inputs *[postal.MaxPlayers]postal.Input) {
	r.session.Frames++
	for id := range r.tracks {
		t := &r.tracks[id]
		if r.desynced || !t.has(min(frame, t.mark)) || ignores(r.options.Ignore, "postal.input") {
			continue
		}
		want := t.entries[min(frame, t.mark)]
		if frame > t.mark {
			want.Input = postal.Idle | postal.Suicide
		} else if r.width == postal.Narrow {
			want.Input = postal.Input(uint32(want.Input))
		}
		if inputs[id] != want.Input {
			r.desynced = true
			r.differ(r.whole, Difference{
				Kind: Different, Packet: want.packet, To: "the host's player", Message: "PEER_INPUT", Field: "postal.input",
				Want: fmt.Sprintf("%#x from %s in frame %d", want.Input, r.member.PlayerLabel(id), frame), Got: fmt.Sprintf("%#x", inputs[id]),
			})
		}
	}
}
