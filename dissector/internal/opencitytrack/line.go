package opencitytrack

import (
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

// dropOverlap is how far apart two captures may report having dropped the same packet.
const dropOverlap = 5 * time.Second

// passage is what is known of one frame's way. A single capture knows only one
// moment of it, which then stands for both ends.
type passage struct {
	sent, arrives time.Duration
	// left and arrived say that the sender's and the receiver's capture gave those times.
	left, arrived bool
	lost          bool
	// underway says that the receiver's capture still lacks a frame on TCP, which
	// ends at the sequence number end.
	underway bool
	end      uint32
}

// arrival is the moment of a frame, moved on to when it arrives.
func (p passage) arrival(at capture.Moment) capture.Moment {
	at.Clock = p.arrives
	return at
}

// line is what merged captures show of the way between a session's two sides.
type line struct {
	host  *engine.Host
	seats [2]seat
	ways  [2]way // by sender
	// drops has each capture's count of drops, and droppedAt when that last grew.
	drops     [capture.MaxVantages]uint32
	droppedAt [capture.MaxVantages]time.Duration
}

// seat is the capture that was taken at one side.
type seat struct {
	vantage int
	known   bool
}

// way is one direction of a line.
type way struct {
	transits transits
	datagrams
	segments
}

func newLine(host *engine.Host) *line {
	l := &line{host: host}
	for vantage := range host.Vantages() {
		l.drops[vantage] = host.DropsAt(vantage)
		l.droppedAt[vantage] = -track.Never
	}
	return l
}

// bothEnds reports whether each side has a capture of its own. A nil line has none.
func (l *line) bothEnds() bool {
	return l != nil && l.seats[0].known && l.seats[1].known && l.seats[0].vantage != l.seats[1].vantage
}

// watched reports whether a side's own capture has missed nothing since a time.
func (l *line) watched(side Side, since time.Duration) bool {
	if !l.bothEnds() {
		return false
	}
	vantage := l.seats[side].vantage
	return l.host.Running(vantage) && l.droppedAt[vantage] <= since
}

// covers takes news of drops, and reports whether one of the captures that hold the
// session has no part in them, so that the merge lacks nothing that it would show.
func (l *line) covers(holders uint32, now time.Duration) bool {
	news, intact := false, false
	for vantage := range l.host.Vantages() {
		holds := holders == 0 || holders&(1<<vantage) != 0
		if drops := l.host.DropsAt(vantage); drops != l.drops[vantage] {
			l.drops[vantage] = drops
			l.droppedAt[vantage] = now
			news = news || holds
		}
		intact = intact || holds && l.host.Running(vantage) && l.droppedAt[vantage] < now-dropOverlap
	}
	return intact || !news
}

// learn takes the first of a packet's sightings.
func (l *line) learn(from Side, journey *capture.Journey) {
	sender, left := journey.At(capture.Sender)
	receiver, arrived := journey.At(capture.Receiver)
	if left {
		l.seats[from] = seat{sender.Vantage, true}
	}
	if arrived {
		l.seats[from.other()] = seat{receiver.Vantage, true}
	} else if journey.Lost {
		l.seats[from.other()] = seat{journey.LostAt, true}
	}
	if left && arrived {
		l.ways[from].transits.add(receiver.After - sender.After)
	}
}

// passageOf describes the frame that is completed at a moment.
func (s *Session) passageOf(from Side, at capture.Moment) passage {
	p := passage{sent: at.Clock, arrives: at.Clock}
	if s.line == nil {
		return p
	}
	journey := s.line.host.Journey(at)
	if sender, seen := journey.At(capture.Sender); seen {
		p.sent += sender.After
		p.left = true
	}
	if receiver, seen := journey.At(capture.Receiver); seen {
		p.arrives += receiver.After
		p.arrived = true
	}
	p.lost = journey != nil && journey.Lost
	if s.start.TCP && s.line.watched(from.other(), at.Clock) {
		p.underway = true
		p.end = s.frameEnd
		s.land(from, &p)
	}
	return p
}

// transits keeps the latest times from sender to receiver. Each holds the error of
// the clocks, which cancels only in the sum of both directions.
type transits struct {
	latest [101]time.Duration
	count  int
}

func (t *transits) add(took time.Duration) {
	t.latest[t.count%len(t.latest)] = took
	t.count++
}

// median is the lower one, so that one late packet of two does not set it.
func (t *transits) median() time.Duration {
	sorted := slices.Sorted(slices.Values(t.latest[:min(t.count, len(t.latest))]))
	return sorted[(len(sorted)-1)/2]
}

func (s *Session) reportLine() *report.Line {
	if !s.line.bothEnds() {
		return nil
	}
	up, down := &s.line.ways[s.client], &s.line.ways[s.client.other()]
	out := &report.Line{Unit: report.LossInDatagrams, ToServer: up.datagrams.report(), ToClient: down.datagrams.report()}
	if s.start.TCP {
		out = &report.Line{Unit: report.LossInBytes, ToServer: up.segments.report(), ToClient: down.segments.report()}
	}
	if up.transits.count > 0 && down.transits.count > 0 {
		out.RTTMS = track.Milliseconds(max(up.transits.median()+down.transits.median(), 0))
	}
	return out
}

func (s *Session) nameOwners() {
	if !s.line.bothEnds() {
		return
	}
	for side, seat := range s.line.seats {
		role := "server "
		if Side(side) == s.client {
			role = "client "
		}
		s.line.host.NameOwner(seat.vantage, engine.Owner{Player: engine.NoPlayer, Name: role + s.endpoint(Side(side)).String(), Weight: s.Bytes})
	}
}
