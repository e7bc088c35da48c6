package lockstep

import (
	"fmt"
	"net/netip"
	"time"

	"playtap/dissector/postal"
)

const setupInterval = 2 * time.Second

// HaltMargin is the fewest frames that [Host.NextLevel] adds to the host's frame and the
// lag. Nobody can run a frame without the host's input, which is sent the lag
// ahead, so nobody has passed the halt frame yet.
const HaltMargin = 2

// maxHaltLead keeps the halt frame less than 90 frames from that of a player who is
// the highest lag behind. The game cannot compare frames that are further apart.
const maxHaltLead = 50

// HaltLead is how many frames after the host's own [Host.NextLevel] ends a level.
func (h *Host) HaltLead() int64 {
	notice := int64(h.config.HaltNotice / max(h.player.config.FrameTime, time.Millisecond))
	return max(h.player.lag+HaltMargin, min(notice, maxHaltLead))
}

// Member is a player who has joined.
type Member struct {
	ID      int
	Name    string
	Address netip.AddrPort // of its control connection
}

// Members lists the joined players by id, the host's own included.
func (h *Host) Members() (members []Member) {
	for _, s := range h.joined() {
		members = append(members, Member{s.id, s.look.Name, s.path.Remote})
	}
	return members
}

// Setup shows the lobby a level, now and every two seconds.
func (h *Host) Setup(level Level) error {
	if h.phase != Lobby {
		return ErrPhase
	}
	h.setup = &postal.Control{Type: postal.SetupGame, Level: level.Number, LevelName: level.Name, Options: level.Options}
	h.announceSetup()
	return nil
}

func (h *Host) announceSetup() {
	h.broadcast(h.setup)
	h.nextSetup = h.net.Now() + setupInterval
	h.next = min(h.next, h.nextSetup)
}

// StartGame closes the lobby. lag is how many frames ahead inputs are sent, and
// maxFrame the longest time step that players are asked to use.
func (h *Host) StartGame(level Level, lag int, maxFrame time.Duration) error {
	if h.phase != Lobby || !h.player.joined {
		return ErrPhase
	}
	if lag < 0 || lag > postal.MaxLag {
		return fmt.Errorf("a lag of %d is not between 0 and %d", lag, postal.MaxLag)
	}
	h.log.Info("match starts", "players", len(h.joined()), "lag", lag)
	h.broadcast(&postal.Control{
		Type: postal.StartGame, ID: uint8(h.player.id), Level: level.Number, LevelName: level.Name, Options: level.Options,
		MaxFrameMS: int16(maxFrame.Milliseconds()), Lag: uint16(lag),
	})
	h.beginLoading()
	return nil
}

// NextLevel ends the level a few frames from now, at the same frame for everyone.
func (h *Host) NextLevel() error {
	if h.phase != Playing || h.drop != nil {
		return ErrPhase
	}
	halt := h.player.frame + h.HaltLead()
	// The host's player must not run ahead of its own copy of the message.
	h.player.setHalt(halt)
	h.log.Info("level ends", "halt_frame", halt)
	h.broadcast(&postal.Control{Type: postal.NextRealm, Frame: postal.Seq(halt)})
	h.beginLoading()
	return nil
}

// Finish ends the level as NextLevel does, and then the match. Everyone has run
// the same frames by then, which Abort does not ensure.
func (h *Host) Finish() error {
	err := h.NextLevel()
	h.finishing = h.finishing || err == nil
	return err
}

// Proceed tells everyone to move on from a screen between levels.
func (h *Host) Proceed() { h.broadcast(&postal.Control{Type: postal.Proceed}) }

// Abort ends the match with postal.AbortByHost or postal.AbortError.
func (h *Host) Abort(reason uint8) {
	if h.phase == Ended {
		return
	}
	if h.phase == Lobby {
		h.log.Info("lobby closes")
	} else {
		h.log.Info("match ends", "error", reason != postal.AbortByHost)
	}
	h.broadcast(&postal.Control{Type: postal.AbortGame, Reason: reason})
	h.phase, h.drop, h.leavers = Ended, nil, nil
	// Clients close when they have read it. This is for those that do not.
	for _, s := range h.clients {
		h.await(s, 1)
	}
}

// Kick drops a player as if it had asked to leave.
func (h *Host) Kick(id int) error {
	if id < 0 || id >= postal.MaxPlayers || h.seats[id] == nil || h.seats[id].state != joined || id == h.player.id {
		return fmt.Errorf("no guest has the id %d", id)
	}
	h.remove(h.seats[id], "kicked")
	return nil
}

func (h *Host) beginLoading() {
	h.phase = Loading
	for _, s := range h.joined() {
		s.ready = false
		h.await(s, loadingPatience)
	}
}

// startIfReady starts the level once everyone has loaded it.
func (h *Host) startIfReady() {
	if h.phase != Loading || h.drop != nil {
		return
	}
	for _, s := range h.joined() {
		if !s.ready {
			return
		}
	}
	if h.finishing {
		h.Abort(postal.AbortByHost)
		return
	}
	h.phase = Playing
	h.broadcast(&postal.Control{Type: postal.StartRealm})
}
