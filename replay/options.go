package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"time"

	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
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

// minSpeed keeps a stretched recording within the range of a time.Duration.
const minSpeed = 0.001

// MaxSpeed sends each step as soon as the answers before it have come.
var MaxSpeed = math.Inf(1)

// Options say how to replay. The zero value uses the built-in server on a
// virtual clock.
type Options struct {
	// Target is the server to test. For POSTAL it is the base address.
	Target netip.AddrPort
	// Sockets runs the built-in server on real loopback sockets, in real time.
	Sockets bool
	// Only, if set, skips the sessions of other protocols.
	Only report.Protocol
	// Transport, if "udp" or "tcp", skips the sessions that use the other one.
	Transport string
	// Sessions, if set, skips those whose numbers it lacks.
	Sessions []int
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
	// Write, if set, receives the replayed traffic as a pcapng capture. It gets
	// nothing if the server never answered, since that would be no baseline.
	Write io.Writer
	// OnWait, if set, is told of long pauses and of awaited operator actions.
	OnWait func(what string)

	// wrap lets tests break the built-in server.
	wrap func(machine.Machine) machine.Machine
}

// Impairment is what happens to the datagrams that a replay injects. The same
// Seed gives the same fate to the same datagrams. TCP and POSTAL's discovery are
// left alone.
type Impairment struct {
	Loss   float64 // the share that is dropped, from 0 to 1
	Delay  time.Duration
	Jitter time.Duration // a further delay, uniform up to this
	Seed   uint64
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

// forScript fills in the defaults.
func (o *Options) forScript() *script.Options {
	options := &script.Options{
		Target:          o.Target,
		Sockets:         o.Sockets,
		Only:            o.Only,
		Transport:       o.Transport,
		Sessions:        o.Sessions,
		Speed:           cmp.Or(o.Speed, 1),
		Timeout:         cmp.Or(o.Timeout, DefaultTimeout),
		OperatorTimeout: cmp.Or(o.Timeout, DefaultOperatorTimeout),
		Tolerance:       cmp.Or(o.Tolerance, DefaultTolerance),
		Ignore:          o.Ignore,
		Impair:          script.Impairment(o.Impair),
		Write:           o.Write,
		OnWait:          o.OnWait,
		Wrap:            o.wrap,
	}
	if !options.RealTime() {
		options.Speed = 1 // a virtual clock takes no time at any speed
	}
	return options
}

// Validate reports the error that Run would give for the options.
func (o *Options) Validate() error {
	switch {
	case o.Only != "" && !games(o.Server).Speaks(o.Only):
		return fmt.Errorf("there is no protocol %q", o.Only)
	case o.Transport != "" && o.Transport != "udp" && o.Transport != "tcp":
		return fmt.Errorf("the transport is udp or tcp, not %q", o.Transport)
	case slices.ContainsFunc(o.Sessions, func(number int) bool { return number < 1 }):
		return errors.New("sessions are numbered from 1")
	case o.Target.IsValid() && o.Target.Port() == 0:
		return errors.New("the target needs a port")
	case o.Server.Capacity < 0:
		return errors.New("the capacity cannot be negative")
	case !(o.Speed == 0 || o.Speed >= minSpeed):
		return fmt.Errorf("the speed must be at least %v", minSpeed)
	case o.Timeout < 0 || o.Tolerance < 0 || o.Impair.Delay < 0 || o.Impair.Jitter < 0:
		return errors.New("a timeout, tolerance, delay or jitter cannot be negative")
	case !(o.Impair.Loss >= 0 && o.Impair.Loss <= 1):
		return errors.New("the loss must be between 0 and 100%")
	}
	return checkIgnored(o.Ignore)
}

// Fields lists the names that [Options.Ignore] takes. The protocol's prefix may
// be left out.
func Fields() []string { return games(ServerSettings{}).Fields() }

func checkIgnored(ignore []string) error {
	for _, name := range ignore {
		if !slices.ContainsFunc(Fields(), func(known string) bool { return script.Names(name, known) }) {
			return fmt.Errorf("there is no field %q to ignore; use the name that a difference shows", name)
		}
	}
	return nil
}
