package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// maxIdle is how many sockets may stay open for sessions that are over, to hear
	// extra answers, and how many may wait for the server's close. Both together
	// leave room for live sessions within macOS's default of 256 descriptors.
	maxIdle = 32
	// settle lets a target free a seat after it has closed the connection.
	settle = 50 * time.Millisecond
)

// shortages are the errors that come from this machine, whatever the server does.
var shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE}

// ownLimit words an error that is a shortage, and is nil for any other.
func ownLimit(err error) error {
	index := slices.IndexFunc(shortages, func(shortage error) bool { return errors.Is(err, shortage) })
	if index < 0 {
		return nil
	}
	return fmt.Errorf("this machine has no socket for another client (%w); raise ulimit -n, or replay fewer sessions", shortages[index])
}

// starved reports whether descriptors have run out, so that a built-in server cannot accept.
func (e *engine) starved() error {
	if !e.Options.RealTime() || e.Options.Targeted() {
		return nil
	}
	file, err := os.Open(os.DevNull)
	if err == nil {
		file.Close()
	}
	return ownLimit(err)
}

// retire takes a client whose step is done, and closes the socket that has been idle longest.
func (e *engine) retire(c *Client) {
	if c == nil || !c.Departs || c.retired || !e.Options.RealTime() || c.NextStep() != nil {
		return
	}
	c.retired = true
	e.idle = append(e.idle, c)
	if len(e.idle) > maxIdle {
		e.idle[0].HangUp()
		e.idle = e.idle[1:]
	}
}

// Connect adds a step that opens a client's path. If it needs the seat that an
// earlier step's close has freed, it waits until the server has closed its end too.
func (b *Builder) Connect(e *Event, c *Client, dial func() error, freed *Step) *Step {
	step := &Step{Act: dial}
	if b.Options.RealTime() {
		allowed := maxIdle
		if freed != nil {
			allowed = 0
		}
		engine := b.Net.engine
		closed := b.Until(e, func() bool { return engine.closing() <= allowed })
		if freed != nil {
			step.After, step.Gap = closed, settle
		}
	}
	return b.Add(e, c, step)
}
