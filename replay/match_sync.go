package replay

import (
	"cmp"
	"time"

	"playtap/dissector/postal"
	"playtap/replay/lockstep"
)

// A level's halt frame and a drop's last frames come from where the host's player
// stands. So that the built-in one computes what the recorded one did, it runs
// freely only up to the next such point, and is brought exactly there first.

func (r *matchReplay) nextLimit() int64 {
	if r.passed < len(r.syncs) {
		return r.syncs[r.passed]
	}
	return 0
}

// syncing reports whether there is a built-in player whose frames matter.
func (r *matchReplay) syncing() bool {
	return !r.options.targeted() && r.own != nil && !r.ended && !r.abrupt && r.phase != lockstep.Lobby
}

// covered is how many frames the capture holds everyone's inputs for, up to a limit.
func (r *matchReplay) covered(limit int64) int64 {
	for ; r.complete < limit; r.complete++ {
		for id, g := range r.present {
			if g != nil && !r.tracks[id].has(r.complete) {
				return r.complete
			}
		}
	}
	return limit
}

// bringTo waits until the host's player has run some frames. It first supplies
// what was lost on the way, or had not passed the capture point yet.
func (r *matchReplay) bringTo(frames int64, e *event) {
	frames = r.covered(frames)
	present := r.present
	r.do(e, nil, func() {
		for id, g := range present {
			t := &r.tracks[id]
			frame := r.host.Player().Frame()
			if g != nil && g != r.own && frame < frames {
				t.injected = max(t.injected, frames)
				r.supply(id, frame, frames, false)
			}
		}
	})
	r.promised = max(r.promised, frames)
	r.await(e, r.whole, func() bool { return r.host.Player().Frame() >= frames || r.desynced }, func() Difference { return r.hostStuck(frames) })
}

// passSync lets the host's player run on to the next point.
func (r *matchReplay) passSync(e *event) {
	if r.syncing() {
		r.do(e, nil, func() {
			r.passed++
			r.host.Player().Limit(r.nextLimit())
		})
	}
}

func (r *matchReplay) syncBeforeHalt(halt postal.Seq, e *event) {
	r.halt = new(halt.Unwrap(r.seenFrame))
	if r.syncing() {
		r.syncs = append(r.syncs, *r.halt-r.lag-2)
		r.bringTo(*r.halt-r.lag-2, e)
	}
}

// syncAtHalt comes before the host's READY_REALM.
func (r *matchReplay) syncAtHalt(e *event) {
	if r.halt != nil && r.syncing() {
		r.bringTo(*r.halt+1, e)
	}
	r.halt = nil
}

func (r *matchReplay) syncBeforeDrop(leaver *guest, e *event) {
	if !r.syncing() {
		return
	}
	t := &r.tracks[leaver.id]
	frames, known := r.dropFrames(t, leaver.id, e.name() == "DROPPED")
	if !known {
		r.syncAtEnd(e) // the capture ends with the leaver's own connection
		return
	}
	if r.leavers > 0 {
		frames = r.syncs[len(r.syncs)-1] // the player is paused already
	}
	r.syncs = append(r.syncs, frames)
	r.bringTo(frames, e)
	supplied := r.do(e, nil, func() { r.supply(leaver.id, max(frames-1, 0), min(t.lastFed, frames+postal.MaxEntries)+1, false) })
	r.add(e, nil, &step{after: supplied, gap: time.Millisecond})
	r.leavers++
}

// dropFrames finds how many frames the recorded host had run at a drop: from its
// DROP_ACK, or else from what the server concluded.
func (r *matchReplay) dropFrames(t *track, leaver int, begun bool) (frames int64, known bool) {
	for e, message := range r.restOfDrop() {
		frame := message.Frame.Unwrap(r.seenFrame)
		about := int(message.ID) == leaver
		switch {
		case message.Type == postal.Dropped && about:
			begun = true
		case !begun:
		case message.Type == postal.DropAck && r.conns[e] == r.own && !known:
			frames = frame + 1
			known = true
			t.lastFed = message.LastInput.Unwrap(r.seenFrame)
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
func (r *matchReplay) resumeAfterDrop(e *event) {
	for ; r.leavers > 0; r.leavers-- {
		r.passSync(e)
	}
}

// syncAtEnd checks that the host's player gets as far as the recorded one surely did.
func (r *matchReplay) syncAtEnd(e *event) {
	if r.syncing() && r.leavers == 0 {
		frames := int64(len(r.tracks[r.hostID].entries)) - 1 - r.lag
		if r.halt != nil || r.phase == lockstep.Loading {
			frames = min(frames, *cmp.Or(r.halt, new(r.complete-1))+1)
		}
		r.syncs = append(r.syncs, max(r.covered(frames), r.promised))
		r.bringTo(frames, e)
	}
	r.ended = true
}
