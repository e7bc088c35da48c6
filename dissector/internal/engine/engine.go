// Package engine takes packets to the games' trackers. It keeps the flows, puts TCP
// in order, holds connections until a game claims them, runs the timers, and
// watches the health of the capture. It knows no game.
package engine

import (
	"maps"
	"slices"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

const (
	// maxOpenSessions bounds the sessions that are under way at one time.
	maxOpenSessions = 1 << 16
	// crowd is how many open sessions make those that have ended leave early.
	crowd = 1 << 12
)

// Options are those of the public analyzer that concern no one game.
type Options struct {
	OnMessage    func(*Message)
	OnSignal     func(*Message)
	OnConnection func(Connection)
	OnPacket     func(session int, packet int64)
	OnFinding    func(session int, finding report.Finding)
	OnChange     func(*report.Session)
	OnSession    func(*report.Session)
	Forget       bool
}

// Engine analyzes one capture.
type Engine struct {
	options Options
	games   []Game
	clock   capture.Clock
	sink    sink
	health  health
	census  census
	crowded bool
	merge   merge
	recent  recent

	open     map[int]Tracker
	finished []*report.Session
	lastID   int

	tcp    tcpState
	routes flowTable[Route]

	// What is lent to a game or a listener, so that nothing is allocated per packet.
	datagram Datagram
	message  Message
	span     [1]Span
	order    []int
}

// sink is the trackers' way out.
type sink struct {
	track.Timers
	changed   []int // the sessions that have passed a milestone with this packet
	onFinding func(session int, finding report.Finding)
	// pointers are those of this packet's findings, if signals are wanted.
	pointers     []pointer
	wantsSignals bool
}

func (s *sink) Change(session int) { s.changed = append(s.changed, session) }
func (s *sink) Listening() bool    { return s.onFinding != nil }

func (s *sink) point(session int, packet int64) {
	if s.wantsSignals {
		s.pointers = append(s.pointers, pointer{session, packet})
	}
}

func (s *sink) Announce(session int, finding report.Finding) {
	s.point(session, finding.Packet)
	if s.onFinding != nil {
		s.onFinding(session, finding)
	}
}

// New returns an Engine that has seen no packet. New traffic is offered to the
// games in their order.
func New(options Options, games func(*Host) []Game) *Engine {
	e := &Engine{options: options, open: map[int]Tracker{}, census: census{}}
	e.health.fragments = fragmentLedger{}
	e.sink.onFinding = options.OnFinding
	e.sink.wantsSignals = options.OnSignal != nil
	e.health.Env.Sink = &e.sink
	e.health.clock = &e.clock
	e.games = games(&Host{e})
	return e
}

func (e *Engine) event() track.Event {
	return track.Event{Now: e.clock.Now, Drops: e.health.drops, Crowded: e.crowded}
}

// Add takes the next batch.
func (e *Engine) Add(batch *capture.Batch) {
	if batch.Vantages != nil {
		e.beginMerge(batch.Vantages)
	}
	if batch.Unmerged != "" {
		e.health.Raise(report.CaptureUnmerged, capture.MaxVantages, capture.Moment{Untimed: true}, "%s", batch.Unmerged)
	}
	e.health.resume(batch)
	if e.options.OnMessage != nil {
		e.recent.add(batch, e.sink.wantsSignals)
	}
	order := e.causalOrder(batch)
	for i := range batch.Packets {
		if order != nil {
			i = order[i]
		}
		e.add(&batch.Packets[i], &batch.Segments[i])
	}
	e.health.countBatch(batch, e.merge.vantages != nil)
	if batch.Idle != 0 && e.clock.Started {
		e.endCapturesBefore(batch.Idle)
		e.clock.Advance(e.clock.Now.Packet, batch.Idle)
		e.runTimers()
		e.reportChanges()
	}
	e.signalPointers()
}

// add is the one way that every packet takes.
func (e *Engine) add(packet *capture.Packet, segment *capture.Segment) {
	if e.merge.vantages != nil {
		e.enterMerged(packet)
	}
	step := e.clock.Advance(packet.Number, packet.Time)
	if step != 0 && len(e.open) > 0 {
		e.health.clockStep(step)
	}
	e.health.count(packet, segment)
	if e.lastID == 0 {
		e.census.count(segment)
	}
	e.runTimers()
	e.route(packet, segment)
	for next := segment.Next; next != nil; next = next.Next {
		if packet.Journey != nil { // a merge follows only the first packet of an aggregate
			e.health.countUnplaced(1)
			continue
		}
		e.health.inspect(packet, next)
		e.route(packet, next)
	}
	if len(e.sink.pointers) > 0 {
		e.signalPointers()
	}
	if len(e.sink.changed) > 0 {
		e.reportChanges()
	}
}

func (e *Engine) route(packet *capture.Packet, segment *capture.Segment) {
	switch segment.Kind {
	case capture.UDP:
		e.addDatagram(packet, segment)
	case capture.TCP:
		e.addSegment(packet, segment)
	case capture.ICMP:
		e.addBounce(segment)
	case capture.Copy:
		e.addCopy(packet, segment)
	}
}

func (e *Engine) addDatagram(packet *capture.Packet, segment *capture.Segment) {
	route := e.routes.get(&segment.Flow)
	d := e.lend(packet, segment)
	if route != nil {
		route.Datagram(d)
		return
	}
	for _, game := range e.games {
		if game.ClaimDatagram(d) {
			return
		}
	}
}

func (e *Engine) lend(packet *capture.Packet, segment *capture.Segment) *Datagram {
	d := &e.datagram
	d.Now = e.clock.Now
	d.Drops = e.health.drops
	d.Crowded = e.crowded
	d.Segment = segment
	d.packet = packet
	return d
}

func (e *Engine) runTimers() {
	for e.sink.Due(e.clock.Now.Clock) {
		e.sink.Next().Fire(e.event())
	}
}

func (e *Engine) reportChanges() {
	for _, id := range slices.Compact(e.sink.changed) {
		if session := e.open[id]; session != nil && e.options.OnChange != nil {
			e.options.OnChange(session.Report())
		}
	}
	e.sink.changed = e.sink.changed[:0]
}

// Sessions is the number of sessions so far, whether over or not.
func (e *Engine) Sessions() int { return e.lastID }

// Snapshot reports on what has been added so far, and changes nothing.
func (e *Engine) Snapshot() *report.Report {
	out := e.health.report()
	out.Captures = e.merge.report()
	out.Sessions = make([]*report.Session, 0, len(e.finished)+len(e.open))
	for _, session := range e.finished {
		out.Sessions = append(out.Sessions, new(*session))
	}
	for _, session := range e.open {
		out.Sessions = append(out.Sessions, session.Report())
	}
	slices.SortFunc(out.Sessions, report.CompareSessions)
	e.revise(out)
	if e.lastID == 0 {
		out.Contents = e.census.report(out.Packets)
	}
	if !e.options.Forget {
		for i, session := range out.Sessions {
			session.Number = i + 1
		}
	}
	return out
}

// Finish ends the capture and returns the report.
func (e *Engine) Finish() *report.Report {
	e.finishTCP()
	for _, game := range e.games {
		game.Finish(e.event())
	}
	// What is still open belongs in the last report of even an endless run.
	for _, id := range slices.Sorted(maps.Keys(e.open)) {
		e.finished = append(e.finished, e.conclude(e.open[id]))
	}
	out := e.Snapshot()
	e.signalFindings(0, out.Findings)
	return out
}

func (e *Engine) conclude(session Tracker) *report.Session {
	common := session.Common()
	common.Enter(e.event())
	session.Finish()
	e.sink.Stop(&common.Timer)
	result := session.Report()
	e.signalFindings(common.ID, result.Findings)
	delete(e.open, common.ID)
	if e.options.OnSession != nil {
		revised := *result
		e.reviseSession(&revised, e.doubts())
		e.options.OnSession(&revised)
	}
	return result
}

// claim tells OnPacket of the packet in hand.
func (e *Engine) claim(session int, segment *capture.Segment) {
	if e.merge.journey != nil {
		e.noteVantages(session)
	}
	if e.options.OnPacket != nil {
		e.claimAll(session, e.appendPackets(nil, segment))
	}
}

func (e *Engine) claimAll(session int, packets []int64) {
	for _, packet := range packets {
		e.options.OnPacket(session, packet)
	}
}

// appendPackets appends the packets that made up the segment in hand, if anyone
// will ask for them.
func (e *Engine) appendPackets(packets []int64, segment *capture.Segment) []int64 {
	if e.options.OnPacket == nil {
		return nil
	}
	if segment.Fragments != nil {
		packets = append(packets, segment.Fragments.Packets...)
	}
	return append(packets, e.clock.Now.Packet)
}
