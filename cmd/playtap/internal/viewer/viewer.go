// Package viewer shows a capture in the terminal.
//
// One goroutine owns all state and draws every screen afresh after each event.
// Loading, filtering and other long work run as jobs, which post their results to it.
package viewer

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/gdamore/tcell/v2"

	"playtap/cmd/playtap/internal/index"
	"playtap/dissector/report"
	"playtap/internal/relay"
)

// gcPercent keeps garbage small beside the index, which costs nothing to collect.
const gcPercent = 30

// Options say what to show.
type Options struct {
	index.Input
	Name   string // of the file or the interface
	Size   int64  // that packet offsets lead up to, if known
	Filter string // to start with
	// MapName proposes a file name for a session's nth map, from 1.
	MapName func(session, ordinal int, transfer report.Transfer) string
	// CheckOutput refuses a path that must not be written.
	CheckOutput func(path string) error
}

// page is one of the screens.
type page interface {
	draw(area)
	// press reports whether the key means anything on this screen.
	press(key) bool
	hints() []hint
	status() string
}

type pageID int

const (
	overviewID pageID = iota
	messagesID
	timelineID
	sessionID
	pageCount
)

type viewer struct {
	Options
	screen tcell.Screen
	theme

	ctx     context.Context
	quit    context.CancelFunc
	posts   chan func()
	workers sync.WaitGroup
	failure error

	// state is what is shown, which falls behind latest while paused.
	state, latest *index.State
	paused        bool
	session       int // the ID of the session in hand, or 0 before one is chosen
	selection     selection

	overview overviewPage
	messages messagesPage
	timeline timelinePage
	details  sessionPage
	current  pageID
	cameFrom pageID // where Esc leads
	help     *helpPage
	prompt   *prompt
	filters  []string // as typed, oldest first
	notice   notice
	mouse    mouse

	loading, saving job
}

// Run shows the capture until the user quits or ctx ends. It takes an initialised
// screen, and releases it whatever happens.
func Run(ctx context.Context, screen tcell.Screen, options Options) error {
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	v := newViewer(ctx, screen, options)
	defer v.close()
	if err := v.open(); err != nil {
		return err
	}
	events := make(chan tcell.Event, 64)
	go screen.ChannelEvents(events, v.ctx.Done())
	for v.ctx.Err() == nil {
		v.draw()
		select {
		case <-v.ctx.Done():
		case apply := <-v.posts:
			apply()
		case event, open := <-events:
			if !open {
				return v.failure
			}
			v.handle(event)
		}
		// Keys that are already waiting must not each pay for a frame on a slow line.
		for range len(events) {
			v.layOut()
			v.handle(<-events)
		}
	}
	return v.failure
}

func newViewer(ctx context.Context, screen tcell.Screen, options Options) *viewer {
	v := &viewer{Options: options, screen: screen, theme: themeFor(screen), posts: make(chan func(), 4), state: index.Empty()}
	v.ctx, v.quit = context.WithCancel(ctx)
	v.latest = v.state
	v.overview.viewer, v.messages.viewer, v.timeline.viewer, v.details.viewer = v, v, v, v
	v.messages.tail = v.live()
	return v
}

func (v *viewer) open() error {
	if err := v.selection.setFilter(v.Filter); err != nil {
		return err
	}
	if v.selection.active() {
		v.filters, v.current = []string{v.Filter}, messagesID
	}
	v.screen.EnableMouse(tcell.MouseButtonEvents)
	v.start(&v.loading, func(ctx context.Context, post func(func())) {
		index.Load(ctx, v.Input, func(state *index.State) { post(func() { v.receive(state) }) })
	})
	return nil
}

func (v *viewer) close() {
	v.quit()
	v.screen.Fini()
	v.workers.Wait()
}

func (v *viewer) live() bool { return v.History > 0 }

// arriving reports whether packets still come from an interface or a pipe.
func (v *viewer) arriving() bool { return v.Size <= 0 && !v.latest.Done }

func (v *viewer) receive(state *index.State) {
	if v.latest = state; !v.paused {
		v.state = state
	}
	if v.live() && v.current != timelineID {
		// An old chart would keep its whole history in memory.
		v.timeline.job.stop()
		v.timeline.chart, v.timeline.ordered = nil, order{}
	}
	if state.Err != nil {
		v.fail("Reading stopped: %v", state.Err)
	}
}

func (v *viewer) page() page {
	if v.help != nil {
		return v.help
	}
	return [pageCount]page{&v.overview, &v.messages, &v.timeline, &v.details}[v.current]
}

// show turns to a screen, from which Esc leads back.
func (v *viewer) show(id pageID) {
	if v.help = nil; id != v.current {
		v.cameFrom, v.current = v.current, id
	}
}

// inHand is the session that the timeline and the session screen are about: the
// one last chosen, or else the worst. It is nil if there are none.
func (v *viewer) inHand() *report.Session {
	if s := v.state.Session(v.session); s != nil || len(v.state.Sessions) == 0 {
		return s
	}
	if len(v.state.Blame) > 0 {
		return v.state.Blame[0].Session
	}
	if all := v.state.Findings; len(all) > 0 && all[0].Session != nil {
		return all[0].Session
	}
	return v.state.Sessions[0]
}

// job is at most one piece of background work.
type job struct{ cancel context.CancelFunc }

func (j *job) running() bool { return j.cancel != nil }

// stop also discards whatever the job has posted and is not yet applied.
func (j *job) stop() {
	if j.running() {
		j.cancel()
		j.cancel = nil
	}
}

// start replaces a job's work. The work must not touch the viewer, other than in
// the functions that it posts.
func (v *viewer) start(j *job, work func(ctx context.Context, post func(func()))) {
	j.stop()
	ctx, cancel := context.WithCancel(v.ctx)
	j.cancel = cancel
	post := func(apply func()) {
		select {
		case <-ctx.Done():
		case v.posts <- func() {
			if ctx.Err() == nil {
				apply()
			}
		}:
		}
	}
	v.workers.Go(func() {
		crash := relay.Catch(func() { work(ctx, post) })
		if crash != nil {
			post(crash.Resume)
			return
		}
		post(j.stop)
	})
}
