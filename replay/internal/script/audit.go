package script

import (
	"bufio"
	"context"
	"io"
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/replay/machine"
)

// steadyEnough is the longest hold-up of this machine after which the traffic's
// times, and so its silences, still say something about the server.
const steadyEnough = time.Second

// Fault says when a finding of the analyzer is the server's doing.
type Fault struct {
	Code report.Code
	// Lapse is set for what only a server can leave undone. Any other finding is the
	// doing of whoever sent its packet.
	Lapse bool
	// Overlaps is set if comparing usually shows it too, and better.
	Overlaps bool
}

// audit analyzes the replayed traffic as it passes. That finds the faults which a
// comparison overlooks, since they lie in what may differ, such as a piece's size.
// A nil audit does nothing.
type audit struct {
	recorder *machine.Recorder
	buffer   *bufio.Writer
	pipe     *io.PipeWriter
	owners   map[netip.AddrPort][]owner // of the replay's endpoints, in order of time

	finished chan struct{} // closed once the rest may be read
	faults   []sighting
	err      error
}

type owner struct {
	*Client
	since time.Duration
}

// sighting is a finding with the packet that it points at.
type sighting struct {
	report.Finding
	passage
}

type passage struct {
	flow capture.Flow
	at   time.Duration
}

func newAudit(faults []Fault) *audit {
	in, out := io.Pipe()
	a := &audit{pipe: out, buffer: bufio.NewWriterSize(out, 64<<10), owners: map[netip.AddrPort][]owner{}, finished: make(chan struct{})}
	go func() {
		defer close(a.finished)
		defer in.Close()
		a.err = a.analyze(in, faults)
	}()
	a.recorder = machine.NewRecorder(a.buffer, time.Unix(0, 0))
	return a
}

func (a *audit) analyze(in io.Reader, faults []Fault) error {
	source, err := capture.NewReader(in)
	if err != nil {
		return err
	}
	// A finding points at the packet in hand, or at one of the latest of its session.
	var batch *capture.Batch
	latest := map[int]passage{}
	seen := map[int64]passage{}
	passageOf := func(session int, packet int64) passage {
		if batch != nil && len(batch.Packets) > 0 {
			if i := packet - batch.Packets[0].Number; i >= 0 && i < int64(len(batch.Packets)) {
				return passage{batch.Segments[i].Flow, time.Duration(batch.Packets[i].Time)}
			}
		}
		return latest[session]
	}
	analyzer := dissector.NewAnalyzer(dissector.Options{
		Forget:   true,
		OnPacket: func(session int, packet int64) { latest[session] = passageOf(session, packet) },
		OnFinding: func(session int, f report.Finding) {
			if _, known := seen[f.Packet]; !known {
				seen[f.Packet] = passageOf(session, f.Packet)
			}
		},
		OnSession: func(s *report.Session) {
			for _, f := range s.Findings {
				if f.Severity >= report.Warning && slices.ContainsFunc(faults, func(fault Fault) bool { return fault.Code == f.Code }) {
					a.faults = append(a.faults, sighting{f, seen[f.Packet]})
				}
			}
			delete(latest, s.ID)
		},
	})
	err = capture.Each(context.Background(), source, func(next *capture.Batch) error {
		batch = next
		analyzer.Add(next)
		batch = nil
		return nil
	})
	analyzer.Finish()
	return err
}

func (a *audit) own(local netip.AddrPort, c *Client, now time.Duration) {
	if a != nil {
		a.owners[local] = append(a.owners[local], owner{c, now})
	}
}

// ownerOf is nil for an endpoint that is not the replay's.
func (a *audit) ownerOf(end capture.Endpoint, at time.Duration) (c *Client) {
	for _, o := range a.owners[end.AddrPort()] {
		if c == nil || o.since <= at {
			c = o.Client
		}
	}
	return c
}

// audited runs the script, and adds the server's faults to the differences.
func (e *engine) audited(ctx context.Context, tap func(machine.Event)) error {
	faults := e.Group.game.Traits().Faults
	if !e.Options.Targeted() && e.Options.Wrap == nil {
		return e.run(ctx, tap)
	}
	a := newAudit(faults)
	e.audit = a
	err := e.run(ctx, func(event machine.Event) {
		a.recorder.Record(event)
		if tap != nil {
			tap(event)
		}
	})
	a.pipe.CloseWithError(a.buffer.Flush())
	<-a.finished
	members := map[*Outcome]*Member{}
	for _, m := range e.Group.Members {
		members[m.Outcome] = m
	}
	for _, s := range a.faults {
		e.charge(s, faults[slices.IndexFunc(faults, func(f Fault) bool { return f.Code == s.Code })], members)
	}
	if err != nil {
		return err
	}
	return a.err
}

// charge makes a difference of a finding, if the server caused it and the recorded one did not.
func (e *engine) charge(s sighting, fault Fault, members map[*Outcome]*Member) {
	c := e.audit.ownerOf(s.flow.Dst, s.at)
	if c == nil && fault.Lapse {
		c = e.audit.ownerOf(s.flow.Src, s.at)
	}
	if c == nil || e.Options.Ignores(string(s.Code)) || fault.Lapse && (e.cut || c.Lenient || e.held.longest > steadyEnough) {
		return
	}
	m := members[c.Outcome]
	if e.Group.game.Traits().ServerPerSession {
		m = e.Group.Members[0]
	}
	if m == nil || fault.Overlaps && len(m.Outcome.Differences) > 0 || m.serverDid(fault) {
		return
	}
	e.NewObserver(m.Outcome).Differ(Difference{
		Kind: Faulty, Packet: m.FirstPacket, To: c.Name, Field: string(s.Code), Want: "answers that analyze does not fault", Got: s.Text,
	})
}

// serverDid reports whether the recording has a fault, other than from a client.
func (m *Member) serverDid(fault Fault) bool {
	return slices.ContainsFunc(m.Findings, func(f report.Finding) bool {
		byClient := func(e *Event) bool { return e.At.Packet == f.Packet && !e.FromServer && !e.Peer() }
		return f.Code == fault.Code && (fault.Lapse || !slices.ContainsFunc(m.Events, byClient))
	})
}
