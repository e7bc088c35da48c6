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

// recentPackets is how many packets' senders are remembered: several batches, since
// a finding can come some packets after the one that it points at.
const recentPackets = 1 << 13

// Fault says when a finding of the analyzer is the server's doing.
type Fault struct {
	Code report.Code
	// Lapse is set for a duty that replay's clients cannot have failed in. Any other
	// finding is the doing of whoever sent its packet.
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
	packet int64
	flow   capture.Flow
	at     time.Duration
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
	recent := make([]passage, recentPackets)
	latest := map[int]passage{} // of each session
	pointedAt := map[int64]passage{}
	analyzer := dissector.NewAnalyzer(dissector.Options{
		Forget:   true,
		OnPacket: func(session int, packet int64) { latest[session] = recent[packet%recentPackets] },
		OnFinding: func(session int, f report.Finding) {
			if p := recent[f.Packet%recentPackets]; p.packet == f.Packet {
				pointedAt[f.Packet] = p
			} else if _, known := pointedAt[f.Packet]; !known {
				pointedAt[f.Packet] = latest[session] // which tells the client, though not the sender
			}
		},
		OnSession: func(s *report.Session) {
			for _, f := range s.Findings {
				if f.Severity >= report.Warning && slices.ContainsFunc(faults, func(fault Fault) bool { return fault.Code == f.Code }) {
					a.faults = append(a.faults, sighting{f, pointedAt[f.Packet]})
				}
			}
			delete(latest, s.ID)
		},
	})
	err = capture.Each(context.Background(), source, func(batch *capture.Batch) error {
		for i, p := range batch.Packets {
			recent[p.Number%recentPackets] = passage{p.Number, batch.Segments[i].Flow, time.Duration(p.Time)}
		}
		analyzer.Add(batch)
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
	if !fault.Lapse && s.packet != s.Packet {
		return
	} else if c == nil && fault.Lapse {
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
