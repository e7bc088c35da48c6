package dissector

import (
	"context"

	"playtap/capture"
	"playtap/dissector/internal/engine"
	"playtap/dissector/report"
)

// Options are callbacks, all optional. They run on the goroutine that feeds the
// Analyzer. A session is identified by the ID of its [report.Session].
type Options struct {
	// OnMessage gets each decoded message, which is valid only during the call.
	OnMessage func(*Message)
	// OnSignal gets what is no message, in the same form but without Data: the SYNs,
	// FINs, resets and ICMP errors of sessions, and any other packet without a message
	// that a finding points at. Outside a session, Session and Protocol are zero. It
	// works only together with OnMessage.
	OnSignal func(*Message)
	// OnConnection hears when a session's TCP connections open and close.
	OnConnection func(Connection)
	// OnPacket names each packet that belongs to a session, handshakes and IP
	// fragments included. That can become clear only some packets later.
	OnPacket func(session int, packet int64)
	// OnFinding hears of a finding as it arises; session is 0 if it is about the
	// capture. It is provisional: later packets can refine or disprove it.
	// Trouble that lasts comes again when more is known, and when it is over.
	OnFinding func(session int, finding report.Finding)
	// OnPulse gets about each second of a match's play, stalls included. The pulse
	// is valid only during the call.
	OnPulse func(session int, pulse *report.Pulse)
	// OnMap gets each map transfer when it ends, with the bytes received.
	OnMap func(session int, transfer report.Transfer, data []byte)
	// OnMapRefused hears at once of a map for which the maps under way leave no room.
	// OnMap will get its transfer without bytes.
	OnMapRefused func(session int, reason error)
	// OnChange gets a snapshot of a session when it starts, when its match begins,
	// and when its ending becomes known.
	OnChange func(*report.Session)
	// OnSession gets each session once it is over, and stragglers have had their time.
	OnSession func(*report.Session)
	// Forget leaves sessions that are over out of the report, so that memory
	// stays flat in an endless run.
	Forget bool
}

// Analyzer analyzes one capture. It is not safe for concurrent use.
type Analyzer struct {
	engine *engine.Engine
}

// NewAnalyzer returns an Analyzer that has seen no packet.
func NewAnalyzer(options Options) *Analyzer {
	common := engine.Options{
		OnMessage: publishMessages(options.OnMessage), OnConnection: publishConnections(options.OnConnection), OnPacket: options.OnPacket,
		OnFinding: options.OnFinding, OnChange: options.OnChange, OnSession: options.OnSession, Forget: options.Forget,
	}
	if options.OnMessage != nil {
		common.OnSignal = publishMessages(options.OnSignal)
	}
	return &Analyzer{engine: engine.New(common, func(host *engine.Host) []engine.Game { return games(host, options) })}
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
func (a *Analyzer) Add(batch *capture.Batch) { a.engine.Add(batch) }

// Sessions is the number of sessions so far, whether over or not.
func (a *Analyzer) Sessions() int { return a.engine.Sessions() }

// Snapshot reports on what has been added so far, and changes nothing.
func (a *Analyzer) Snapshot() *report.Report { return a.engine.Snapshot() }

// Finish ends the capture and returns the report.
func (a *Analyzer) Finish() *report.Report { return a.engine.Finish() }
