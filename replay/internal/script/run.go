package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"playtap/capture"
	"playtap/dissector/report"
	"playtap/replay/machine"
)

// ErrUnreachable is wrapped by the error for a target that nothing listens at.
var ErrUnreachable = errors.New("the target is unreachable")

// Options are those of package replay that hold for every game, checked and with
// their defaults filled in.
type Options struct {
	Target    netip.AddrPort
	Sockets   bool
	Only      report.Protocol
	Transport string
	Sessions  []int
	Speed     float64
	// OperatorTimeout takes the place of Timeout where a target's operator must act.
	Timeout, OperatorTimeout, Tolerance time.Duration

	Ignore []string
	Impair Impairment
	Write  io.Writer
	OnWait func(what string)
	// Wrap lets tests break the built-in server.
	Wrap func(machine.Machine) machine.Machine
}

// Targeted reports whether the server is the user's, rather than the built-in one.
func (o *Options) Targeted() bool { return o.Target.IsValid() }

// RealTime reports whether the replay runs on sockets.
func (o *Options) RealTime() bool { return o.Sockets || o.Targeted() }

// Run reads source to its end, and then replays one server after another.
func Run(ctx context.Context, source capture.Source, games Games, options *Options) (*Result, error) {
	recorded, err := load(ctx, source, games)
	if err != nil {
		return nil, err
	}
	result := newResult(recorded, options)
	var traffic trafficLog
	answered := false
	for _, group := range recorded.groups(result, options) {
		e := newEngine(options, result, group)
		if ctx.Err() == nil && err == nil && !result.hung() {
			err = e.audited(ctx, traffic.tap(e))
		}
		e.conclude()
		answered = answered || e.answered
	}
	if errors.Is(err, ErrUnreachable) && !answered && ctx.Err() == nil {
		return nil, err
	} else if err != nil && ctx.Err() == nil {
		return result, err
	}
	if options.Write != nil && answered {
		epoch := cmp.Or(recorded.report.Start, new(time.Unix(0, 0)))
		if err := traffic.write(options.Write, *epoch); err != nil {
			return result, fmt.Errorf("writing the replayed traffic: %w", err)
		}
	}
	return result, ctx.Err()
}
