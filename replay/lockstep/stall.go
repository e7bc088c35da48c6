package lockstep

import (
	"time"

	"playtap/dissector/postal"
)

// blockedAfter is longer than any round trip at which the game can be played.
const blockedAfter = 2 * time.Second

// asking is a peer's run of requests for one input that was sent to it.
type asking struct {
	frame       int64
	first, last time.Duration
}

func (a *asking) note(frame int64, now time.Duration) {
	if a.frame != frame || a.first == 0 {
		a.frame, a.first = frame, now
	}
	a.last = now
}

// holdUp tells, of a player who holds up the game, how long it has sent nothing and
// how long it has asked for an input that was sent to it.
func (p *Player) holdUp(id int, now time.Duration) (silent, deaf time.Duration) {
	other := p.peers[id]
	if !p.playing || p.paused || !p.awaits(other) {
		return 0, 0
	}
	// Its inputs run the lag ahead of its frame, so older requests have been met.
	if other.asking.frame+p.lag+1 >= other.next {
		deaf = other.asking.last - other.asking.first
	}
	return now - max(other.heard, p.ranAt), deaf
}

// watchStall names a guest whose datagrams do not get through, and in the end drops
// it. It relies on the player's ticks, which go on while it waits.
func (h *Host) watchStall(now time.Duration) {
	for id, s := range h.seats {
		if s == nil || s.state != joined || h.drop != nil {
			continue
		}
		silent, deaf := h.player.holdUp(id, now)
		switch timeout := h.config.Timeout; {
		case timeout > 0 && silent > timeout:
			h.remove(s, "it sent no datagram for "+timeout.String())
		case timeout > 0 && deaf > timeout:
			h.remove(s, "it got none of the host's datagrams for "+timeout.String())
		case s.warned:
		case deaf > blockedAfter:
			s.warned = true
			h.log.Warn("the host's datagrams do not reach a player; a firewall or NAT may block its UDP port",
				"id", id, "name", s.look.Name, "port", offset(h.address, postal.PeerPortOffset+id).Port())
		case silent > blockedAfter && h.player.peers[id].heard == 0 && !h.player.peers[id].warned:
			s.warned = true
			h.log.Warn("no datagram has come from a player; a firewall or NAT may block the host's UDP port",
				"id", id, "name", s.look.Name, "port", h.player.socket.Port())
		}
	}
}
