package zen

import (
	"errors"
	"fmt"

	"playtap/dissector/opencity"
)

// Errors that callers can branch on, with errors.Is.
var (
	ErrNoClient = errors.New("no such client has joined")
	ErrTooLong  = fmt.Errorf("a message holds at most %d bytes", opencity.MaxChat)
	ErrTimeout  = errors.New("timed out")
	ErrClosed   = errors.New("the connection is closed")
	ErrServing  = errors.New("the node runs a server already")
	// ErrNoVersion is no fault of the server's: a description is free text.
	ErrNoVersion = errors.New("the server's description gives no version")
)

var errLegacy = fmt.Errorf("the legacy protocol can only connect and disconnect: %w", errors.ErrUnsupported)

// RefusedError is an NCK.
type RefusedError struct {
	Request opencity.Command
	Reason  string // as the server wrote it; may be empty
}

func (e *RefusedError) Error() string {
	what := e.Request.String()
	if e.Request == opencity.CNT {
		what = "the connection" // the legacy protocol sends no CNT
	}
	if e.Reason == "" {
		return "the server refused " + what
	}
	return fmt.Sprintf("the server refused %s: %q", what, e.Reason)
}
