package zen

import (
	"time"

	"playtap/dissector/opencity"
)

// A transfer goes out in bursts of DATs. UDP has only the clock to slow it down.
// TCP has its queue, which a burst must not fill.
const (
	datagramBurst = 16
	streamBurst   = 128
	streamPause   = time.Millisecond
	streamBacklog = 64 << 10
	backlogPause  = 5 * time.Millisecond
)

type transfer struct {
	rest        []byte
	size        int
	next        time.Duration
	unconfirmed bool // all is sent, and the closing ACK is due
}

func (t *transfer) running() bool { return len(t.rest) > 0 }

// startTransfer gives up any earlier transfer, as the client has.
func (s *Server) startTransfer(p *peer, request *opencity.Frame) {
	city := s.config.Map
	if p.transfer = (transfer{next: p.transfer.next}); city == nil {
		s.refuse(p, request, "map not available")
		return
	} else if len(city) > MaxMap {
		s.refuse(p, request, "map too large")
		return
	}
	s.config.Log.Info("sending the map", "client", p.Address, "bytes", len(city))
	s.send(p, opencity.ACK, p.Dialect.Uint32(uint32(len(city))))
	// Asking again does not get round the pace.
	p.transfer = transfer{rest: city, size: len(city), next: max(p.transfer.next, s.network.Now()), unconfirmed: len(city) == 0}
}

func (s *Server) sendPieces(p *peer) {
	t := &p.transfer
	burst, pause := datagramBurst, datagramBurst*opencity.MaxData*time.Second/time.Duration(s.config.Rate)
	if p.TCP {
		burst, pause = streamBurst, streamPause
		if s.network.Queued(p.path) > streamBacklog || p.awaitsFraming() {
			burst, pause = 0, backlogPause
		}
	}
	for ; burst > 0 && t.running(); burst-- {
		size := min(len(t.rest), p.limits.piece)
		s.send(p, opencity.DAT, t.rest[:size])
		t.rest = t.rest[size:]
	}
	if t.next = s.network.Now() + pause; !t.running() {
		t.rest, t.unconfirmed = nil, true
	}
}
