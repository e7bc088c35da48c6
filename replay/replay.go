// Package replay turns a capture into a regression test. It sends what the
// recorded clients sent to a server, and compares the server's answers with the
// recorded ones, field by field.
//
// By default the server is the built-in one, on a virtual clock, so that its
// timers are exercised in milliseconds. Nothing is ever sent to an address that
// comes from a capture: only to the built-in server or to [Options.Target].
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/machine"
	"playtap/replay/zen"
)

// Defaults for Options.
const (
	DefaultTimeout   = 5 * time.Second
	DefaultTolerance = 2 * time.Second
	// DefaultOperatorTimeout is how long a target's operator gets for an action.
	DefaultOperatorTimeout = time.Minute
)

// MaxSpeed sends each step as soon as the answers before it have come.
var MaxSpeed = math.Inf(1)

// ErrUnreachable is wrapped by the error for a target that nothing listens at.
var ErrUnreachable = errors.New("the target is unreachable")

// Options say how to replay. The zero value uses the built-in server on a
// virtual clock.
type Options struct {
	// Target is the server to test. For POSTAL it is the base address.
	Target netip.AddrPort
	// Sockets runs the built-in server on real loopback sockets, in real time.
	Sockets bool
	// Only, if set, skips the sessions of other protocols.
	Only report.Protocol
	// Speed multiplies the pace in real time; 0 means 1. Any other pace turns off
	// the checks of OpenCity's keepalive timers.
	Speed float64
	// Timeout is how long after its time an answer counts as missing, and
	// Tolerance how long as late. If Timeout is set, it also holds for operators.
	Timeout, Tolerance time.Duration
	// Ignore names fields that are not compared. [Fields] lists the names.
	Ignore []string
	// Impair makes the injected datagrams suffer.
	Impair Impairment
	// Server overrides what the built-in server would take from the recording.
	Server ServerSettings
	// Write, if set, receives the replayed traffic as a pcapng capture.
	Write io.Writer
	// OnWait, if set, is told of long pauses and of awaited operator actions.
	OnWait func(what string)

	// wrap lets tests break the built-in server.
	wrap func(machine.Machine) machine.Machine
}

// ServerSettings override the built-in server's. Zero values leave them as the
// recording suggests.
type ServerSettings struct {
	Capacity    int
	MinVersion  opencity.Version
	Mode        *zen.Mode
	Map         []byte
	Description string
	HostName    string // POSTAL
}

func (o *Options) targeted() bool { return o.Target.IsValid() }
func (o *Options) realTime() bool { return o.Sockets || o.targeted() }

func (o *Options) fillDefaults() {
	if o.Speed = cmp.Or(o.Speed, 1); !o.realTime() {
		o.Speed = 1
	}
	o.Tolerance = cmp.Or(o.Tolerance, DefaultTolerance)
}

// Validate reports the error that Run would give for the options.
func (o *Options) Validate() error {
	switch {
	case !slices.Contains([]report.Protocol{"", report.ProtocolOpenCity, report.ProtocolLegacy, report.ProtocolPostal}, o.Only):
		return fmt.Errorf("there is no protocol %q", o.Only)
	case o.Server.Capacity < 0:
		return errors.New("the capacity cannot be negative")
	case !(o.Speed >= 0):
		return errors.New("the speed must be above 0")
	case o.Timeout < 0 || o.Tolerance < 0 || o.Impair.Delay < 0 || o.Impair.Jitter < 0:
		return errors.New("a timeout, tolerance, delay or jitter cannot be negative")
	case !(o.Impair.Loss >= 0 && o.Impair.Loss <= 1):
		return errors.New("the loss must be between 0 and 100%")
	}
	return checkIgnored(o.Ignore)
}

// File replays a capture file.
func File(ctx context.Context, path string, options Options) (*Result, error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := Run(ctx, file, options)
	if result != nil {
		result.File = path
	}
	return result, err
}

// Run reads source to its end, and then replays its sessions: those that shared
// a server together, and one server after another. If ctx ends during the
// replay, Run returns what was compared until then, with ctx's error.
func Run(ctx context.Context, source capture.Source, options Options) (*Result, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.fillDefaults()
	recorded, err := load(ctx, source)
	if err != nil {
		return nil, err
	}
	result := newResult(recorded.report, &options)
	var traffic trafficLog
	for _, group := range recorded.groups(result, options.Only) {
		e := newEngine(&options, result, group)
		if ctx.Err() == nil {
			err = e.run(ctx, traffic.tap(e))
		}
		e.conclude()
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	if options.Write != nil {
		if err := traffic.write(options.Write, cmp.Or(recorded.report.Start, new(time.Unix(0, 0)))); err != nil {
			return result, fmt.Errorf("writing the replayed traffic: %w", err)
		}
	}
	return result, ctx.Err()
}

// trafficLog gathers the traffic of all servers, to be written in order of time.
type trafficLog struct {
	events []machine.Event
	end    time.Duration
}

// tap keeps virtual runs at their recorded times. Real ones may share a target,
// so they follow each other.
func (l *trafficLog) tap(e *engine) func(machine.Event) {
	if e.options.Write == nil {
		return nil
	}
	offset := e.origin
	if e.options.realTime() {
		offset = l.end
	}
	return func(event machine.Event) {
		event.Time, event.Data = event.Time+offset, slices.Clone(event.Data)
		l.events, l.end = append(l.events, event), max(l.end, event.Time)
	}
}

func (l *trafficLog) write(out io.Writer, epoch *time.Time) error {
	slices.SortStableFunc(l.events, func(a, b machine.Event) int { return cmp.Compare(a.Time, b.Time) })
	recorder := machine.NewRecorder(out, *epoch)
	for _, event := range l.events {
		recorder.Record(event)
	}
	return recorder.Err()
}
