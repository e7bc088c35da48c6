package lockstep

import (
	"math"
	"net/netip"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/machine"
)

const (
	// ringSize holds the frames ahead that the game stores, and as many behind.
	ringSize = 128
	// burst bounds the frames run in one step, so that an unpaced player that is
	// alone does not shut out everything else.
	burst = 64
)

// peer is one player of the match, the local one included.
type peer struct {
	name    string
	address netip.AddrPort
	present bool
	mark    int64 // the last frame in which its input counts
	next    int64 // the first frame without its input
	heard   time.Duration
	warned  bool // of its input width
	asking  asking
	ring    [ringSize]storedEntry
}

type storedEntry struct {
	postal.Entry
	tag int64 // its frame plus 1
}

func newPeer(joined *postal.Control) *peer {
	return &peer{name: joined.Name, address: joined.Address, present: true, mark: math.MaxInt64}
}

func (p *peer) at(frame int64) *storedEntry { return &p.ring[frame&(ringSize-1)] }
func (p *peer) has(frame int64) bool        { return frame >= 0 && p.at(frame).tag == frame+1 }

// game is a player's lockstep state.
type game struct {
	peers   [postal.MaxPlayers]*peer
	started bool // START_GAME has come
	playing bool // within a level
	paused  bool // by a drop
	lag     int64
	frame   int64 // the next to run
	halt    int64
	limit   int64

	counter     postal.Seq
	ranAt       time.Duration
	frameMS     uint8
	frameDue    time.Duration
	requestDue  time.Duration
	next        time.Duration
	hashes      [ringSize]uint64
	datagram    postal.Peer
	frameInputs [postal.MaxPlayers]postal.Input
}

// Frame is the next frame to run, which is also the number of frames run.
func (p *Player) Frame() int64 { return p.frame }

// Hash sums up the inputs of all players in the first frames frames. Players who
// are in sync agree on it. It is known for the last hundred frames.
func (p *Player) Hash(frames int64) (hash uint64, known bool) {
	return p.hashes[frames&(ringSize-1)], frames >= 0 && frames <= p.frame && p.frame-frames < ringSize
}

// Limit makes the player stop after that many frames, until the limit is raised.
// It still answers requests.
func (p *Player) Limit(frames int64) {
	p.limit = frames
	p.step()
}

func (p *Player) setHalt(frame int64) {
	if p.playing {
		p.halt = frame
	}
}

// startRealm either ends a drop or starts a level. A drop may fall between levels.
func (p *Player) startRealm() {
	if !p.started {
		return
	}
	if p.counter = 0; p.paused {
		p.paused = false
	} else if !p.playing {
		p.playing, p.halt = true, math.MaxInt64
	}
	if now := p.net.Now(); p.playing {
		p.ranAt, p.frameDue, p.requestDue, p.frameMS = now, now, now+p.config.RequestAfter, uint8(DefaultMaxFrame.Milliseconds())
		for _, other := range p.peers {
			if other != nil {
				other.asking = asking{}
			}
		}
		p.sendRound()
	}
}

// step runs the frames that can run, asks for what holds up the next, and sets
// the time to look again.
func (p *Player) step() {
	p.next = machine.Never
	for ran := 0; p.playing && !p.paused; ran++ {
		now := p.net.Now()
		switch {
		case p.frame > p.halt:
			p.playing = false
			p.announceReady()
		case p.frame >= p.limit:
			p.requestDue = now + p.config.RequestAfter
			return
		case p.lacksInput():
			if now >= p.requestDue {
				p.sendRequests()
				p.requestDue = now + p.config.RequestAfter
			}
			p.next = p.requestDue
			return
		case now < p.frameDue || ran == burst:
			p.next = max(p.frameDue, now)
			return
		default:
			p.runFrame(now)
		}
	}
}

func (p *Player) awaits(other *peer) bool {
	return other != nil && p.frame <= other.mark && !other.has(p.frame)
}

func (p *Player) lacksInput() bool {
	for _, other := range p.peers {
		if p.awaits(other) {
			return true
		}
	}
	return false
}

func (p *Player) runFrame(now time.Duration) {
	hash := p.hashes[p.frame&(ringSize-1)]
	for id, other := range p.peers {
		if other == nil {
			continue
		}
		input := postal.Suicide // what the game runs for a leaver, without the idle turn
		if p.frame <= other.mark {
			input = other.at(p.frame).Input
		}
		p.frameInputs[id], hash = input, mix(hash^uint64(input)^uint64(id)<<56)
	}
	if p.config.OnFrame != nil {
		p.config.OnFrame(p.frame, &p.frameInputs)
	}
	p.frame++
	p.hashes[p.frame&(ringSize-1)] = hash
	p.frameMS = uint8(max(min(now-p.ranAt, DefaultMaxFrame).Milliseconds(), 1))
	// A late frame is made up for, but a stall is not.
	p.frameDue = max(p.frameDue, now-p.config.FrameTime/2) + p.config.FrameTime
	p.ranAt, p.requestDue = now, max(now, p.frameDue-p.config.FrameTime)+p.config.RequestAfter
	p.sendRound()
}

// store keeps the first value that comes for a frame within the game's window.
func (p *Player) store(from *peer, frame int64, entry postal.Entry) {
	if frame < p.frame || frame >= p.frame+postal.MaxEntries || from.has(frame) {
		return
	}
	*from.at(frame) = storedEntry{entry, frame + 1}
	for from.has(from.next) {
		from.next++
	}
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// botInput changes its mind about twice a second. Each name plays differently,
// and the same way every time.
func botInput(name string) func(int64) postal.Input {
	var seed uint64
	for _, r := range name {
		seed = mix(seed ^ uint64(r))
	}
	return func(frame int64) postal.Input {
		choice := postal.Input(mix(seed ^ uint64(frame/16)))
		return choice&(postal.Forward|postal.Fire|postal.Run) | (postal.Idle - 5 + choice>>32%11)
	}
}
