package lockstep

import (
	"playtap/dissector/postal"
	"playtap/replay/machine"
)

// drop is the procedure by which the survivors agree on the last frame in which
// a leaver's input counts.
type drop struct {
	leaver int
	mark   postal.Seq // the highest frame that a survivor has run
	first  postal.Seq // the lowest that one lacks the leaver's input for
	source *seat      // asked for those inputs
}

// queueDrop takes the leaver out of the survivors at once, so that a drop under
// way does not wait for it. Its seat stays taken.
func (h *Host) queueDrop(s *seat) {
	s.state, s.deadline, h.leavers = leaving, machine.Never, append(h.leavers, s)
	if h.drop == nil {
		h.nextDrop()
	} else if h.drop.source == nil || h.drop.source == s {
		h.drop.source = nil
		h.continueDrop()
	}
}

func (h *Host) nextDrop() {
	leaver := h.leavers[0]
	h.drop, h.leavers = &drop{leaver: leaver.id}, h.leavers[1:]
	for _, s := range h.seats {
		if s == leaver || s != nil && s.state == joined {
			h.send(s, &postal.Control{Type: postal.Dropped, ID: uint8(leaver.id), Context: postal.ContextGame})
		}
	}
	h.disconnect(leaver)
	for _, s := range h.joined() {
		s.ack = nil
		h.awaitAnswer(s)
	}
	h.continueDrop()
}

func (h *Host) dropAcknowledged(s *seat, ack *postal.Control) {
	if h.drop != nil && s.ack == nil {
		s.ack, s.deadline = new(*ack), machine.Never
		h.continueDrop()
	}
}

// continueDrop goes on once every survivor has said how far it got.
func (h *Host) continueDrop() {
	var furthest, neediest *seat
	for _, s := range h.joined() {
		if s.ack == nil {
			return
		}
		if furthest == nil || s.ack.Frame.AtLeast(furthest.ack.Frame) {
			furthest = s
		}
		if neediest == nil || neediest.ack.LastInput.After(s.ack.LastInput) {
			neediest = s
		}
	}
	if furthest == nil {
		h.Abort(postal.AbortByHost)
		return
	}
	d := h.drop
	d.mark, d.first = furthest.ack.Frame, neediest.ack.LastInput+1
	switch {
	case !d.mark.AtLeast(d.first):
		h.finishDrop()
	case h.config.RecoverInputs:
		d.source = furthest
		h.awaitAnswer(furthest)
		h.send(furthest, &postal.Control{Type: postal.InputReq, ID: uint8(d.leaver), Frame: d.first, Count: d.count()})
	default:
		h.log.Warn("a survivor lacks inputs of the leaver, and input recovery is off", "id", neediest.id, "frames", d.count())
		h.Abort(postal.AbortError)
	}
}

func (d *drop) count() int16 { return int16(d.mark - d.first + 1) }

func (h *Host) inputsRecovered(from *seat, data *postal.Control) {
	d := h.drop
	if d == nil || d.source != from {
		return
	}
	if int(data.ID) != d.leaver || data.Frame != d.first || data.Count != d.count() || wordWidth(data) == 0 {
		h.misbehaved(from)
		return
	}
	for _, s := range h.joined() {
		if d.mark.After(s.ack.LastInput) {
			h.send(s, data)
		}
	}
	h.finishDrop()
}

// wordWidth is the width of the inputs in an INPUT_DATA, or 0 if they have none.
func wordWidth(data *postal.Control) postal.Width {
	for _, width := range []postal.Width{postal.Narrow, postal.Wide} {
		if data.Count > 0 && len(data.Inputs) == int(data.Count)*int(width)/8 {
			return width
		}
	}
	return 0
}

func (h *Host) finishDrop() {
	h.broadcast(&postal.Control{Type: postal.InputMark, ID: uint8(h.drop.leaver), Frame: h.drop.mark})
	if len(h.leavers) > 0 {
		h.nextDrop()
		return
	}
	h.drop = nil
	h.broadcast(&postal.Control{Type: postal.StartRealm})
	for _, s := range h.joined() {
		if s.deadline = machine.Never; h.phase == Loading && !s.ready {
			h.await(s, loadingPatience)
		}
	}
	h.startIfReady()
}
