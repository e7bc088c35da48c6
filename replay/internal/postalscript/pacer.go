package postalscript

import (
	"cmp"

	"playtap/dissector/postal"
	"playtap/replay/internal/script"
	"playtap/replay/lockstep"
)

// maxLead is how far the script may run ahead of the host's player. Inputs beyond
// the lag are held back meanwhile.
const maxLead = postal.MaxEntries / 2

// pacer keeps the host's player in step with the recording.
//
// A level's halt frame and a drop's last frames come from where the host's player
// stands. So that the built-in one computes what the recorded one did, it runs
// freely only up to the next such point, and is brought exactly there first.
type pacer struct {
	*match
	state *serverState

	syncs     []int64 // the frames at which the host's player must stand still
	passed    int     // how many of them the run has passed
	halt      *int64  // as far as scripting has got
	needed    int64   // the host's inputs that a datagram waits for
	promised  int64   // the most frames that a step waits for
	complete  int64   // frames that are known to have everyone's inputs
	leavers   int     // whose drops have not ended
	seenFrame int64   // the latest in a datagram, by which frame numbers are unwrapped
	ended     bool
}

func (p *pacer) scriptDatagram(e *script.Event) {
	t := &p.peers.tracks[e.From]
	if e.From == p.hostID || e.To != t.feed || p.own == nil || p.ended {
		return
	}
	p.seenFrame = max(p.seenFrame, e.Frame)
	if p.state.present[e.From] == nil {
		return
	}
	p.limitLead(e)
	p.Do(e, nil, func() {
		if datagram := t.decode(e); datagram != nil {
			t.injected = max(t.injected, e.Frame+int64(len(datagram.Entries)))
			t.lastID = datagram.ID
			p.peers.inject(e.From, datagram, e.Frame, true)
		}
	})
}

// limitLead holds a datagram back until the host's player can store its inputs.
// That player stands still between levels and in a drop, and a target's may do so
// at another frame than the recorded one.
func (p *pacer) limitLead(e *script.Event) {
	// A frame beyond those that everyone reached is a stray, and worth no wait.
	needed := p.covered(e.Frame - maxLead)
	if needed <= p.needed || p.state.phase != lockstep.Playing || p.state.underWay > 0 {
		return
	}
	p.needed = needed
	caughtUp := func() bool { return p.peers.hostNext >= needed || p.operated > e.At.Packet || p.peers.desynced }
	p.Await(e, p.whole, caughtUp, func() script.Difference { return p.peers.hostStuck(needed) })
}

func (p *pacer) nextLimit() int64 {
	if p.passed < len(p.syncs) {
		return p.syncs[p.passed]
	}
	return 0
}

// syncing reports whether there is a built-in player whose frames matter.
func (p *pacer) syncing() bool {
	return !p.Options.Targeted() && p.own != nil && !p.ended && !p.Abrupt && p.state.phase != lockstep.Lobby
}

// covered is how many frames the capture holds everyone's inputs for, up to a limit.
func (p *pacer) covered(limit int64) int64 {
	for ; p.complete < limit; p.complete++ {
		for id, g := range p.state.present {
			if g != nil && !p.peers.tracks[id].has(p.complete) {
				return p.complete
			}
		}
	}
	return limit
}

// bringTo waits until the host's player has run some frames. It first supplies
// what was lost on the way, or had not passed the capture point yet.
func (p *pacer) bringTo(frames int64, e *script.Event) {
	frames = p.covered(frames)
	present := p.state.present
	p.Do(e, nil, func() {
		for id, g := range present {
			t := &p.peers.tracks[id]
			frame := p.host.Player().Frame()
			if g != nil && g != p.own && frame < frames {
				t.injected = max(t.injected, frames)
				p.peers.supply(id, frame, frames, false)
			}
		}
	})
	p.promised = max(p.promised, frames)
	p.Await(e, p.whole, func() bool { return p.host.Player().Frame() >= frames || p.peers.desynced }, func() script.Difference { return p.peers.hostStuck(frames) })
}

// passSync lets the host's player run on to the next point.
func (p *pacer) passSync(e *script.Event) {
	if p.syncing() {
		p.Do(e, nil, func() {
			p.passed++
			p.host.Player().Limit(p.nextLimit())
		})
	}
}

func (p *pacer) syncBeforeHalt(halt postal.Seq, e *script.Event) {
	p.halt = new(halt.Unwrap(p.seenFrame))
	if p.syncing() {
		// Where the recorded host's player stood when its operator ended the level.
		frames := *p.halt - p.peers.lag - lockstep.HaltMargin
		p.syncs = append(p.syncs, frames)
		p.bringTo(frames, e)
	}
}

// syncAtHalt comes before the host's READY_REALM.
func (p *pacer) syncAtHalt(e *script.Event) {
	if p.halt != nil && p.syncing() {
		p.bringTo(*p.halt+1, e)
	}
	p.halt = nil
}

func (p *pacer) syncBeforeDrop(leaver *guest, e *script.Event) {
	if !p.syncing() {
		return
	}
	t := &p.peers.tracks[leaver.id]
	frames, known := p.dropFrames(t, leaver.id, e.Name() == "DROPPED")
	if !known {
		p.syncAtEnd(e) // the capture ends with the leaver's own connection
		return
	}
	if p.leavers > 0 {
		frames = p.syncs[len(p.syncs)-1] // the player is paused already
	}
	p.syncs = append(p.syncs, frames)
	p.bringTo(frames, e)
	p.Do(e, nil, func() { p.peers.supply(leaver.id, max(frames-1, 0), min(t.lastFed, frames+postal.MaxEntries)+1, false) })
	p.Until(e, func() bool { return len(p.peers.unread) == 0 }) // or the drop could overtake those inputs
	p.leavers++
}

// dropFrames finds how many frames the recorded host had run at a drop: from its
// DROP_ACK, or else from what the server concluded.
func (p *pacer) dropFrames(t *track, leaver int, begun bool) (frames int64, known bool) {
	for e, message := range p.state.restOfDrop() {
		frame := message.Frame.Unwrap(p.seenFrame)
		about := int(message.ID) == leaver
		switch {
		case message.Type == postal.Dropped && about:
			begun = true
		case !begun:
		case message.Type == postal.DropAck && p.conns[e] == p.own && !known:
			frames = frame + 1
			known = true
			t.lastFed = message.LastInput.Unwrap(p.seenFrame)
		case message.Type == postal.InputReq && about && !known:
			frames = frame
			known = true
			t.lastFed = frame - 1
		case message.Type == postal.InputMark && about:
			t.mark = frame
			if !known {
				frames = frame + 1
			}
			return frames, true
		}
	}
	return frames, known
}

// resumeAfterDrop comes with the START_REALM that ends one or more drops.
func (p *pacer) resumeAfterDrop(e *script.Event) {
	for ; p.leavers > 0; p.leavers-- {
		p.passSync(e)
	}
}

// syncAtEnd checks that the host's player gets as far as the recorded one surely did.
func (p *pacer) syncAtEnd(e *script.Event) {
	if p.syncing() && p.leavers == 0 {
		frames := int64(len(p.peers.tracks[p.hostID].entries)) - 1 - p.peers.lag
		if p.halt != nil || p.state.phase == lockstep.Loading {
			frames = min(frames, *cmp.Or(p.halt, new(p.complete-1))+1)
		}
		p.syncs = append(p.syncs, max(p.covered(frames), p.promised))
		p.bringTo(frames, e)
	}
	p.ended = true
}
