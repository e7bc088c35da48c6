package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/text"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

// How many finished sessions the final report of a live run keeps. The others have
// been printed and released.
const (
	keptForText = 1000
	keptForJSON = 10_000
)

// liveFeed prints what happens, and gathers the final report.
type liveFeed struct {
	out     *os.File
	format  string
	style   text.Style
	status  *text.Status
	pending bytes.Buffer
	day     string // of the last line
	ending  bool   // the analyzer is closing the sessions that are still open

	kept     []*report.Session
	released int
	worst    report.Severity
}

func newLiveFeed(out *os.File, format string) *liveFeed {
	return &liveFeed{out: out, format: format, style: text.Style{Color: wantsColor(out)}}
}

// options has the analyzer tell what the format and the terminal have a use for.
func (f *liveFeed) options() dissector.Options {
	options := dissector.Options{Forget: true, OnSession: f.sessionOver}
	if f.format != "json" {
		options.OnChange, options.OnFinding = f.sessionChanged, f.finding
	}
	if board := f.status.Board; board != nil {
		options.OnChange = f.sessionChanged
		options.OnPulse = func(session int, pulse *report.Pulse) { board.Add(session, pulse, time.Now()) }
	}
	return options
}

// liveEvent is a line of -T ndjson.
type liveEvent struct {
	Event   string          `json:"event"`
	At      time.Time       `json:"at"`
	Number  int             `json:"session,omitempty"`
	Details *report.Session `json:"details,omitempty"`
	Report  *report.Report  `json:"report,omitempty"`
	*report.Finding
}

func (f *liveFeed) stream(event liveEvent) {
	event.At = time.Now().UTC()
	line, _ := json.Marshal(event) // plain data cannot fail
	f.pending.Write(append(safe.JSON(line), '\n'))
}

// dated heads each day's lines with its date, since they carry only the time.
func (f *liveFeed) dated(now time.Time) time.Time {
	if day := now.Format("2006-01-02 MST"); day != f.day {
		f.day = day
		fmt.Fprintln(&f.pending, day)
	}
	return now
}

func (f *liveFeed) sessionChanged(session *report.Session) {
	if f.status.Board != nil {
		f.status.Board.Follow(session)
	}
	switch f.format {
	case "ndjson":
		f.stream(liveEvent{Event: text.Milestone(session), Number: session.ID, Details: session})
	case "text":
		text.LiveSession(&f.pending, f.dated(time.Now()), session, f.style)
	}
}

func (f *liveFeed) finding(session int, finding report.Finding) {
	if f.format == "ndjson" {
		f.stream(liveEvent{Event: "finding", Number: session, Finding: &finding})
	} else {
		text.LiveFinding(&f.pending, f.dated(time.Now()), session, &finding, f.style)
	}
}

func (f *liveFeed) sessionOver(session *report.Session) {
	if f.status.Board != nil {
		f.status.Board.Remove(session.ID)
	}
	if f.worst = max(f.worst, session.Worst()); f.format == "ndjson" {
		f.stream(liveEvent{Event: "session", Number: session.ID, Details: session})
		return
	} else if f.ending {
		return // it is in the analyzer's last report
	}
	limit := keptForText
	if f.format == "json" {
		limit = keptForJSON
	}
	all := len(f.kept) + 1
	f.kept = summary.KeepWorst(f.kept, session, limit)
	f.released += all - len(f.kept)
}

func (f *liveFeed) flush() error {
	if f.pending.Len() == 0 {
		return nil
	}
	f.status.Clear()
	_, err := f.pending.WriteTo(f.out)
	return err
}

func (f *liveFeed) finish(result *report.Report) error {
	if f.format == "ndjson" {
		result.Sessions = []*report.Session{}
		f.stream(liveEvent{Event: "summary", Report: result})
	}
	f.status.Clear()
	if err := f.flush(); err != nil {
		return err
	}
	defer fmt.Fprintln(os.Stderr, "playtap:", f.status)
	if f.format == "ndjson" {
		return nil
	}
	result.Sessions = append(result.Sessions, f.kept...)
	slices.SortFunc(result.Sessions, report.CompareSessions)
	if f.released > 0 {
		result.Findings = append(result.Findings, report.Finding{
			Code: report.CaptureLimit, Severity: report.Warning, Count: 1,
			Text: "This report leaves out " + prose.Count(f.released, "finished session") + ", the mildest and oldest; -T ndjson streams them all",
		})
	} else if f.format == "json" {
		for i, session := range result.Sessions {
			session.Number = i + 1
		}
	}
	if f.day != "" {
		fmt.Fprintln(f.out)
	}
	return writeReport(f.out, result, f.format, false)
}
