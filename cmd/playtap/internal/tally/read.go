package tally

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/cmd/playtap/internal/input"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
)

// maxReaders bounds the memory of analyses that run side by side.
const maxReaders = 3

// account is what one capture, or one merge, says of a session.
type account struct {
	Session
	file      *file
	sketch    *sketch
	fromStart bool  // the capture holds the start of play
	lastFrame int64 // or 0

	packet int64           // the first
	time   *report.Seconds // in the capture
}

func readAll(ctx context.Context, files []*file) error {
	step, clear := input.Count("reading files", len(files))
	defer clear()
	queue := make(chan *file)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			for f := range queue {
				if !f.skipped && f.problem.Kind == "" && ctx.Err() == nil {
					f.read(ctx, len(files) > 1)
				}
				step()
			}
		})
	}
	for _, f := range files {
		queue <- f
	}
	close(queue)
	readers.Wait()
	if ctx.Err() != nil {
		return input.ErrInterrupted
	}
	return nil
}

func (f *file) read(ctx context.Context, amongOthers bool) {
	result, accounts, err := analyze(ctx, input.Files{f.path}, amongOthers)
	if errors.Is(err, input.ErrInterrupted) {
		return
	} else if err != nil {
		f.fail(err)
		return
	}
	f.accounts, f.worst = accounts, result.Worst()
	for _, a := range accounts {
		a.file, f.worst = f, max(f.worst, a.Worst)
	}
	damage := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Code == report.CaptureDamaged })
	switch {
	case damage >= 0:
		f.note(Damaged, summary.Sentence(&result.Findings[damage]))
	case len(accounts) == 0:
		f.note(NoGame, summary.Verdict(result))
	case result.Worst() > report.Note:
		f.note(Flawed, summary.Sentence(result.Ranked()[0].Finding))
	}
}

// analyze keeps only an account of each session, so its report lists none.
func analyze(ctx context.Context, from input.Capture, noProgress bool) (*report.Report, []*account, error) {
	var accounts []*account
	sketches := newSketcher()
	result, err := from.Analyze(ctx, input.Pass{
		Options: dissector.Options{
			OnMessage: sketches.note,
			OnSession: func(s *report.Session) { accounts = append(accounts, newAccount(s, sketches.end(s.ID))) },
			Forget:    true,
		},
		AfterBatch: sketches.resolve, NoProgress: noProgress, NoWarnings: true,
	})
	if err != nil {
		return nil, nil, err
	}
	sketches.flush()
	result.Sessions = nil
	slices.SortStableFunc(accounts, func(a, b *account) int { return cmp.Compare(a.packet, b.packet) })
	for _, a := range accounts {
		a.doubted = a.doubted || slices.ContainsFunc(result.Findings, summary.CastsDoubt)
		if result.Start != nil && a.time != nil {
			a.Start = new(result.Start.Add(describe.Duration(*a.time)).Round(time.Microsecond))
		}
	}
	return result, accounts, nil
}

func newAccount(s *report.Session, sketch *sketch) *account {
	d := games.Describe(s)
	a := &account{
		Session: Session{
			Protocol: s.Protocol, Server: s.Server, Who: d.Who(), Duration: s.Duration, Ended: s.Ended, Worst: s.Worst(), Blame: []Blame{},
			traits: games.TraitsOf(s), seats: seatsOf(s), doubted: slices.ContainsFunc(s.Findings, summary.CastsDoubt),
		},
		sketch: sketch, fromStart: d.Playing(), lastFrame: lastFrameOf(s), packet: s.FirstPacket, time: s.Time,
	}
	for _, b := range d.Blame() {
		blame := Blame{Cause: b.Cause, Players: []string{}, Certain: b.Certain, LostMS: b.LostMS, Summary: b.Summary, Advice: b.Advice, ids: b.Players}
		for _, id := range b.Players {
			blame.Players = append(blame.Players, a.seat(id).label())
		}
		a.Blame = append(a.Blame, blame)
		a.LostMS += b.LostMS
	}
	return a
}
