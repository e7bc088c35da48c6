// Package relay carries a panic from a worker to the goroutine that started it.
// That one may have a terminal to restore, which a panic elsewhere would leave raw.
package relay

import (
	"fmt"
	"runtime/debug"
)

// Panic is a panic's cause, with the stack of the goroutine that it happened on.
type Panic struct {
	cause string
	stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("%s\n\n%s", p.cause, p.stack) }

// Catch runs work, and returns its panic or nil.
func Catch(work func()) (caught *Panic) {
	defer func() {
		cause := recover()
		if cause != nil {
			caught = &Panic{cause: fmt.Sprint(cause), stack: debug.Stack()}
		}
	}()
	work()
	return nil
}

// Cause is what the worker panicked with, without the stack.
func (p *Panic) Cause() string { return p.cause }

// Resume panics on the calling goroutine, unless p is nil.
func (p *Panic) Resume() {
	if p != nil {
		panic(p.Error())
	}
}
