// Package dissector finds OpenCity and POSTAL sessions in packets, decodes their
// messages and says what went wrong.
//
// Games are recognised by content, on any port. The analysis streams: it reads
// no clock but the capture's, and keeps no packet. [AnalyzeFile] does the whole
// job; [Options] has callbacks for those who want each message too.
package dissector

import (
	"context"
	"maps"
	"slices"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
)

const (
	// maxOpenSessions bounds the sessions that are under way at one time.
	maxOpenSessions = 1 << 16
	crowd           = 1 << 12
)

// Options are callbacks, all optional. They run on the goroutine that feeds the
// Analyzer. A session is identified by the ID of its [report.Session].
type Options struct {
	// OnMessage gets each decoded message, which is valid only during the call.
	OnMessage func(*Message)
	// OnConnection hears when a session's TCP connections open and close.
	OnConnection func(Connection)
	// OnPacket names each packet that belongs to a session, handshakes and IP
	// fragments included. That can become clear only some packets later.
	OnPacket func(session int, packet int64)
	// OnFinding hears of a finding as it arises; session is 0 if it is about the
	// capture. It is provisional: later packets can refine or disprove it.
	OnFinding func(session int, finding report.Finding)
	// OnMap gets each OpenCity transfer when it ends, with the bytes received.
	OnMap func(session int, transfer report.Transfer, data []byte)
	// OnChange gets a snapshot of a session when it starts, when its match begins,
	// and when its ending becomes known.
	OnChange func(*report.Session)
	// OnSession gets each session once it is over, and stragglers have had their time.
	OnSession func(*report.Session)
	// Forget leaves sessions that are over out of the report, so that memory
	// stays flat in an endless run.
	Forget bool
}

// tracker is either game's state of one session.
type tracker interface {
	Common() *track.Session
	Finish()
	Report() *report.Session
}

// Analyzer analyzes one capture. It is not safe for concurrent use.
type Analyzer struct {
	options Options
	env     track.Env
	health  health

	open     map[int]tracker
	finished []*report.Session
	lastID   int

	tcp     tcpState
	udp     flowTable[route]
	links   linkCache
	city    cityState
	matches matchState

	// Scratch space, so that nothing is allocated per packet.
	message Message
	spans   []Span
}

// NewAnalyzer returns an Analyzer that has seen no packet.
func NewAnalyzer(options Options) *Analyzer {
	a := &Analyzer{options: options, open: map[int]tracker{}, matches: newMatchState()}
	a.env.OnFinding = options.OnFinding
	a.health.Env = &a.env
	return a
}

// Analyze reads source to its end. If that fails or ctx ends first, it returns
// the error together with the report of what was read.
func Analyze(ctx context.Context, source capture.Source, options Options) (*report.Report, error) {
	a := NewAnalyzer(options)
	err := capture.Each(ctx, source, func(batch *capture.Batch) error {
		a.Add(batch)
		return nil
	})
	return a.Finish(), err
}

// AnalyzeFile analyzes a capture file. Damage is a finding, not an error.
func AnalyzeFile(path string) (*report.Report, error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := Analyze(context.Background(), file, Options{})
	result.File = path
	return result, err
}

// Add takes the next batch, which must be decoded as [capture.Each] does it.
func (a *Analyzer) Add(batch *capture.Batch) {
	a.health.resume(batch)
	listened := a.options.OnMessage != nil || a.options.OnPacket != nil
	for start := 0; start < len(batch.Packets); start += lookahead {
		end := min(start+lookahead, len(batch.Packets))
		packets, segments := batch.Packets[start:end], batch.Segments[start:end]
		a.links.lookAhead(segments, len(a.open) > lookahead)
		for i := 0; i < len(packets); i++ {
			if a.links.ahead[i] != nil && !listened {
				if i = a.steadyRun(packets, segments, i); i == len(packets) {
					break
				}
			}
			a.add(i, &packets[i], &segments[i])
		}
	}
	a.health.countBatch(batch)
	if batch.Idle != 0 && a.env.Started {
		a.env.Advance(a.env.Now.Packet, batch.Idle)
		a.env.RunTimers()
		a.reportChanges()
	}
}

func (a *Analyzer) add(i int, packet *capture.Packet, segment *capture.Segment) {
	if step := a.env.Advance(packet.Number, packet.Time); step != 0 && len(a.open) > 0 {
		a.health.clockStep(step)
	}
	if a.health.count(packet, segment); troubled(packet, segment) {
		a.health.countTrouble(packet, segment)
	}
	if a.env.Due() {
		a.env.RunTimers()
	}
	switch segment.Kind {
	case capture.UDP:
		a.datagram(a.routeOf(i, &segment.Flow), packet, segment)
	case capture.TCP:
		a.segment(packet, segment)
	}
	if len(a.env.Changed) > 0 {
		a.reportChanges()
	}
}

// steadyRun does what add would for the packets from i on, for as long as each is
// just the next round of a steady link. It returns the index of the first that is not.
func (a *Analyzer) steadyRun(packets []capture.Packet, segments []capture.Segment, i int) int {
	for segments = segments[:len(packets)]; i < len(packets); i++ {
		packet, segment := &packets[i], &segments[i]
		link := a.links.get(i, &segment.Flow)
		// It does no harm that add may then move the clock to the same packet again.
		if link == nil || troubled(packet, segment) || !a.env.Step(packet.Number, packet.Time) || a.env.Due() ||
			!link.NextRound(segment.Payload, &a.env.Now) {
			break
		}
		a.health.count(packet, segment)
	}
	return i
}

func (a *Analyzer) reportChanges() {
	for _, id := range slices.Compact(a.env.Changed) {
		if session := a.open[id]; session != nil && a.options.OnChange != nil {
			a.options.OnChange(session.Report())
		}
	}
	a.env.Changed = a.env.Changed[:0]
}

// Sessions is the number of sessions so far, whether over or not.
func (a *Analyzer) Sessions() int { return a.lastID }

// Snapshot reports on what has been added so far, and changes nothing.
func (a *Analyzer) Snapshot() *report.Report {
	out := a.health.report()
	out.Sessions = make([]*report.Session, 0, len(a.finished)+len(a.open))
	for _, session := range a.finished {
		out.Sessions = append(out.Sessions, new(*session))
	}
	for _, session := range a.open {
		out.Sessions = append(out.Sessions, session.Report())
	}
	slices.SortFunc(out.Sessions, report.CompareSessions)
	if !a.options.Forget {
		for i, session := range out.Sessions {
			session.Number = i + 1
		}
	}
	return out
}

// Finish ends the capture and returns the report.
func (a *Analyzer) Finish() *report.Report {
	a.finishTCP()
	a.finishMatches()
	// What is still open belongs in the last report of even an endless run.
	for _, id := range slices.Sorted(maps.Keys(a.open)) {
		a.finished = append(a.finished, a.conclude(a.open[id]))
	}
	return a.Snapshot()
}

// admit starts the common part of a session, unless too many are open.
func (a *Analyzer) admit(protocol report.Protocol, first capture.Moment) (track.Session, bool) {
	if len(a.open) == maxOpenSessions {
		a.health.Raise(report.CaptureLimit, track.LimitSessions, a.env.Now,
			"More than %d sessions were open at once, so some were not analyzed", maxOpenSessions)
		return track.Session{}, false
	}
	a.lastID++
	return track.NewSession(&a.env, a.lastID, protocol, first), true
}

// watch keeps a session until it is over, and then calls release.
func (a *Analyzer) watch(session tracker, release func()) {
	common := session.Common()
	a.open[common.ID] = session
	common.Change()
	a.env.Crowded = len(a.open) > crowd
	common.OnDone = func() {
		release()
		if result := a.conclude(session); !a.options.Forget {
			a.finished = append(a.finished, result)
		}
	}
}

func (a *Analyzer) conclude(session tracker) *report.Session {
	session.Finish()
	a.env.Stop(&session.Common().Timer)
	delete(a.open, session.Common().ID)
	result := session.Report()
	if a.options.OnSession != nil {
		a.options.OnSession(result)
	}
	return result
}

// claim tells OnPacket of the packet in hand.
func (a *Analyzer) claim(session int, segment *capture.Segment) {
	if a.options.OnPacket != nil {
		a.claimAll(session, a.packetsOf(nil, segment))
	}
}

func (a *Analyzer) claimAll(session int, packets []int64) {
	for _, packet := range packets {
		a.options.OnPacket(session, packet)
	}
}

// packetsOf appends the packets that made up the segment in hand, if anyone
// will ask for them.
func (a *Analyzer) packetsOf(packets []int64, segment *capture.Segment) []int64 {
	if a.options.OnPacket == nil {
		return nil
	}
	if segment.Fragments != nil {
		packets = append(packets, segment.Fragments.Packets...)
	}
	return append(packets, a.env.Now.Packet)
}
