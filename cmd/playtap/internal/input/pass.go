package input

import (
	"context"
	"errors"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
	"playtap/dissector"
	"playtap/dissector/report"
)

// ErrStop ends a pass early, and is no failure.
var ErrStop = errors.New("stop")

// Pass is one run of the analyzer over a capture.
type Pass struct {
	dissector.Options
	// OnMerge is given the files of a merge, before any of its messages.
	OnMerge func(files []string)
	// AfterBatch may end the pass early with ErrStop.
	AfterBatch func(*capture.Batch) error
	NoProgress bool // results stream to the terminal
	NoWarnings bool // another pass gives them
}

// Capture is what passes are made over: [Files], the copy of a pipe, or a merge.
type Capture interface {
	Open() (Source, error)
	Analyze(context.Context, Pass) (*report.Report, error)
	Rereadable() bool
}

// Job is a command's work on a capture.
type Job func(context.Context, Capture) error

// Analyze reads the capture. An interrupt is the normal end of a pipe, which may
// never end otherwise, and a failure for a file.
func (in Files) Analyze(ctx context.Context, p Pass) (*report.Report, error) {
	opened, err := OpenUnless(ctx.Done(), in)
	if err != nil {
		return nil, err
	}
	return in.analyzeSource(ctx, opened, p, !in.Rereadable())
}

func (in Files) analyzeSource(ctx context.Context, opened Source, p Pass, endless bool) (*report.Report, error) {
	defer opened.Close()
	analyzer := dissector.NewAnalyzer(p.Options)
	bar := newProgress("reading", opened.Size, p.NoProgress)
	err := capture.Each(ctx, opened, func(batch *capture.Batch) error {
		if batch.Vantages != nil {
			p.beginMerge(batch.Vantages)
		}
		analyzer.Add(batch)
		bar.advance(batch)
		if batch.Damage != nil && !p.NoWarnings {
			bar.clear()
			in.warnOfDamage(batch.Damage)
		}
		if p.AfterBatch != nil {
			return p.AfterBatch(batch)
		}
		return nil
	})
	bar.clear()
	switch {
	case ctx.Err() != nil && !endless:
		return nil, ErrInterrupted
	case err != nil && err != ErrStop && ctx.Err() == nil:
		return nil, err
	}
	result := analyzer.Finish()
	result.File = in.String()
	return result, nil
}

func (p Pass) beginMerge(vantages []capture.Vantage) {
	var files []string
	for _, vantage := range vantages {
		files = append(files, vantage.File)
		if vantage.LeftOut != "" && !p.NoWarnings {
			console.Warn("leaving out %s, because %s", vantage.File, vantage.LeftOut)
		}
	}
	if p.OnMerge != nil {
		p.OnMerge(files)
	}
}

func (in Files) warnOfDamage(damage *capture.Damage) {
	if damage.File != "" {
		console.Warn("%s; skipping the rest of that file", damage)
	} else {
		console.Warn("%s: %s; using the packets before that", in, damage)
	}
}

// WarnOfCapture repeats what is wrong with the capture itself, for commands whose
// output does not show findings.
func WarnOfCapture(result *report.Report) {
	for _, finding := range result.Findings {
		warned := finding.Code == report.CaptureDamaged || finding.Code == report.CaptureUnmerged && result.Captures != nil
		if finding.Severity >= report.Warning && !warned {
			console.Warn("%s: %s", result.File, finding.Text)
		}
	}
}
