package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"playtap/internal/prose"
	"playtap/internal/safe"
)

const (
	// maxWaiting lines outlast a reader's short pause, such as a terminal that scrolls.
	maxWaiting = 4096
	// flushPatience is how long a command that ends waits for a reader.
	flushPatience = 500 * time.Millisecond
)

// Log is a [slog.Handler] that writes events as lines for people. It never makes its
// caller wait: when the reader falls behind, lines are left out and counted.
type Log struct {
	*logQueue
	attrs []slog.Attr
}

type logQueue struct {
	entries chan logEntry
	lost    atomic.Int64
}

// logEntry is a line, or else a request to hear when all before it are written.
type logEntry struct {
	line    string
	written chan struct{}
}

// NewLog starts a goroutine that writes to out for as long as the program runs.
func NewLog(out io.Writer) *Log {
	q := &logQueue{entries: make(chan logEntry, maxWaiting)}
	go q.write(out)
	return &Log{logQueue: q}
}

func (q *logQueue) write(out io.Writer) {
	for entry := range q.entries {
		if entry.written == nil {
			fmt.Fprintln(out, entry.line)
		}
		if len(q.entries) == 0 && q.lost.Load() > 0 {
			fmt.Fprintf(out, "playtap: %s left out, because the log was not read in time\n", prose.Count(q.lost.Swap(0), "event"))
		}
		if entry.written != nil {
			close(entry.written)
		}
	}
}

// Flush waits a moment for the lines so far, and reports whether they were written.
func (l *Log) Flush() bool {
	patience, written := time.After(flushPatience), make(chan struct{})
	select {
	case l.entries <- logEntry{written: written}:
	case <-patience:
		return false
	}
	select {
	case <-written:
		return true
	case <-patience:
		return false
	}
}

// Enabled implements [slog.Handler].
func (l *Log) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

// WithAttrs implements [slog.Handler].
func (l *Log) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &Log{l.logQueue, slices.Concat(l.attrs, attrs)}
}

// WithGroup implements [slog.Handler]. A line has no groups.
func (l *Log) WithGroup(string) slog.Handler { return l }

// Handle implements [slog.Handler].
func (l *Log) Handle(_ context.Context, record slog.Record) error {
	record = record.Clone()
	record.AddAttrs(l.attrs...)
	select {
	case l.entries <- logEntry{line: safe.Text(lineOf(record))}:
	default:
		l.lost.Add(1)
	}
	return nil
}

// lineOf words an event as: time, who, what (details): why.
func lineOf(record slog.Record) string {
	what, why := record.Message, ""
	var details []string
	for attr := range record.Attrs {
		value, label := attr.Value.Resolve(), strings.ReplaceAll(attr.Key, "_", " ")
		switch value.Kind() {
		case slog.KindBool:
			if value.Bool() {
				details = append(details, label)
			}
			continue
		case slog.KindDuration:
			value = slog.StringValue(prose.Duration(value.Duration()))
		}
		switch attr.Key {
		case "client", "server":
			what = fmt.Sprint(value, " ", what)
		case "address":
			what += fmt.Sprint(" address=", value) // scripts read the port from it
		case "reason", "error":
			why += fmt.Sprint(": ", value)
		case "text", "name", "description":
			details = append(details, fmt.Sprintf("%s %q", attr.Key, value))
		default:
			details = append(details, fmt.Sprint(label, " ", value))
		}
	}
	if len(details) > 0 {
		what += " (" + strings.Join(details, ", ") + ")"
	}
	if record.Level >= slog.LevelWarn {
		what = "warning: " + what
	}
	return record.Time.Format("15:04:05.000  ") + what + why
}
