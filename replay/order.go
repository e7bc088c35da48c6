package replay

import (
	"iter"
	"net/netip"
	"slices"
	"time"
)

// answerWindow is how soon an answer must follow to be put down to a request.
const answerWindow = 500 * time.Millisecond

// serialise moves each request down to just before its first answer. Requests
// that crossed on the wire then reach the server in the order in which the
// recorded server took them, because each waits for the answers before it.
func serialise(events []*event) []*event {
	for i, e := range events {
		e.place = 2*i + 1 // the even places are for those that move
	}
	deferCloses(events)
	type sender struct {
		tcp     bool
		address netip.AddrPort
	}
	requests := map[sender][]*event{}
	for _, e := range events {
		if !e.fromServer && !e.peer() {
			who := sender{e.tcp, e.client}
			requests[who] = append(requests[who], e)
		}
	}
	for _, own := range requests {
		deferRequests(own)
	}
	sorted := slices.Clone(events)
	slices.SortStableFunc(sorted, func(a, b *event) int { return a.place - b.place })
	return sorted
}

// deferCloses moves a client's close behind the answers that crossed it, so that
// they are heard.
func deferCloses(events []*event) {
	closing := map[netip.AddrPort]*event{}
	for _, e := range events {
		switch {
		case e.kind == openEvent:
			delete(closing, e.client)
		case e.kind == closeEvent && !e.fromServer:
			closing[e.client] = e
		case e.kind == messageEvent && e.tcp && e.fromServer:
			if crossed := closing[e.client]; crossed != nil && crossed.soonBefore(e) {
				crossed.place = e.place + 1
			}
		}
	}
}

// deferRequests keeps one sender's requests in order, and each before its answer.
func deferRequests(requests []*event) {
	latest := 0
	for _, e := range requests {
		if e.reply != nil && e.soonBefore(e.reply) {
			latest = max(latest, e.reply.place-1)
		}
		if e.overtaker != nil {
			latest = max(latest, e.overtaker.place+1)
		}
		e.place = max(e.place, latest)
		latest = e.place
	}
	for _, e := range slices.Backward(requests) {
		if e.reply != nil && e.reply.fromServer {
			latest = min(latest, e.reply.place-1)
		}
		e.place = min(e.place, latest)
	}
}

func (e *event) soonBefore(later *event) bool { return later.at.Clock-e.at.Clock < answerWindow }

// soonAfter yields those of the following events that could be answers to e.
func soonAfter(e *event, following []*event) iter.Seq[*event] {
	const most = 4096 // keeps the work linear when a capture's clock stands still
	return func(yield func(*event) bool) {
		for _, later := range following[:min(len(following), most)] {
			if !e.soonBefore(later) || !yield(later) {
				return
			}
		}
	}
}

func firstOf(events iter.Seq[*event], wanted func(*event) bool) *event {
	for e := range events {
		if wanted(e) {
			return e
		}
	}
	return nil
}
