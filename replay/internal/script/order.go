package script

import (
	"iter"
	"net/netip"
	"slices"
	"time"
)

// AnswerWindow is how soon an answer must follow to be put down to a request.
const AnswerWindow = 500 * time.Millisecond

// Serialise moves each request down to just before its first answer. Requests
// that crossed on the wire then reach the server in the order in which the
// recorded server took them, because each waits for the answers before it.
func Serialise(events []*Event) []*Event {
	for i, e := range events {
		e.place = 2*i + 1 // the even places are for those that move
	}
	deferCloses(events)
	type sender struct {
		tcp     bool
		address netip.AddrPort
	}
	requests := map[sender][]*Event{}
	for _, e := range events {
		if !e.FromServer && !e.Peer() {
			who := sender{e.TCP, e.Client}
			requests[who] = append(requests[who], e)
		}
	}
	for _, own := range requests {
		deferRequests(own)
	}
	sorted := slices.Clone(events)
	slices.SortStableFunc(sorted, func(a, b *Event) int { return a.place - b.place })
	return sorted
}

// deferCloses moves a client's close behind the answers that crossed it, so that
// they are heard.
func deferCloses(events []*Event) {
	closing := map[netip.AddrPort]*Event{}
	for _, e := range events {
		switch {
		case e.Kind == OpenEvent:
			delete(closing, e.Client)
		case e.Kind == CloseEvent && !e.FromServer:
			closing[e.Client] = e
		case e.Kind == MessageEvent && e.TCP && e.FromServer:
			if crossed := closing[e.Client]; crossed != nil && crossed.soonBefore(e) {
				crossed.place = e.place + 1
			}
		}
	}
}

// deferRequests keeps one sender's requests in order, and each before its answer.
func deferRequests(requests []*Event) {
	latest := 0
	for _, e := range requests {
		if e.Reply != nil && e.soonBefore(e.Reply) {
			latest = max(latest, e.Reply.place-1)
		}
		if e.Overtaker != nil {
			latest = max(latest, e.Overtaker.place+1)
		}
		e.place = max(e.place, latest)
		latest = e.place
	}
	for _, e := range slices.Backward(requests) {
		if e.Reply != nil && e.Reply.FromServer {
			latest = min(latest, e.Reply.place-1)
		}
		e.place = min(e.place, latest)
	}
}

func (e *Event) soonBefore(later *Event) bool { return later.At.Clock-e.At.Clock < AnswerWindow }

// SoonAfter yields those of the following events that could be answers to e.
func SoonAfter(e *Event, following []*Event) iter.Seq[*Event] {
	const most = 4096 // keeps the work linear when a capture's clock stands still
	return func(yield func(*Event) bool) {
		for _, later := range following[:min(len(following), most)] {
			if !e.soonBefore(later) || !yield(later) {
				return
			}
		}
	}
}

// FirstOf returns the first wanted event, or nil.
func FirstOf(events iter.Seq[*Event], wanted func(*Event) bool) *Event {
	for e := range events {
		if wanted(e) {
			return e
		}
	}
	return nil
}
