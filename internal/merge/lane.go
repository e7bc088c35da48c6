package merge

import (
	"time"

	"playtap/capture"
)

const (
	// A capture's lanes are kept in laneSets sets of laneWays. One that was pushed out
	// is made again, and finds its route.
	laneSets = 1024
	laneWays = 4
	// maxRoutes in each of two generations outlast the look-ahead at 3000 new flows
	// a second.
	maxRoutes = 1 << 14
	// laneMemory is how many packets back a duplicate is recognised.
	laneMemory = 16
)

// lane is a stream in one capture. Its reader makes it, and afterwards reads only
// the stream and the channel; the rest belongs to the fold.
type lane struct {
	stream stream
	// channel is the same for the lanes that may carry one packet.
	channel uint64

	_ [64]byte // keeps what the fold writes out of the reader's cache line

	route    *route
	file     int
	end      capture.End
	from, to int           // the captures at its ends, or nowhere
	flow     capture.Flow  // as those know it, by the survey
	arrived  int64         // when the latest packet that has arrived was seen here
	delay    time.Duration // since the first sighting, of its last repeat
	next     uint8
	recent   [laneMemory]uint32 // the last datagrams that arrived
}

type laneTable struct {
	file   int
	places *places
	sets   [laneSets][laneWays]*lane
}

func (t *laneTable) find(s *capture.Segment) *lane {
	set := &t.sets[hashFlow(&s.Flow)%laneSets]
	for _, l := range set {
		if l != nil && l.stream.Flow == s.Flow && l.stream.kind == s.Kind {
			return l
		}
	}
	copy(set[1:], set[:])
	set[0] = t.newLane(stream{s.Flow, s.Kind})
	return set[0]
}

func (t *laneTable) newLane(s stream) *lane {
	p := t.places
	l := &lane{stream: s, file: t.file, end: p.end(t.file, s.Flow), arrived: capture.NoTime}
	l.channel = mix(hashAddress(p.site(s.Src.IP)), hashAddress(p.site(s.Dst.IP))+uint64(s.kind))
	from, to := spot{t.file, s.Src}, spot{t.file, s.Dst}
	if l.end != capture.Sender {
		from = p.home(t.file, s.Src, s.kind)
	}
	if l.end != capture.Receiver {
		to = p.home(t.file, s.Dst, s.kind)
	}
	l.from, l.to, l.flow = from.file, to.file, capture.Flow{Src: from.Endpoint, Dst: to.Endpoint}
	return l
}

// currentRoute follows the joins that were made since the lane's last packet.
func (l *lane) currentRoute() *route {
	for l.route.into != nil {
		l.route = l.route.into
	}
	return l.route
}

// route is a stream in all the captures that hold it.
type route struct {
	into    *route // that it has become part of
	seenBy  uint32 // a bit for each capture
	told    bool   // the flow has been delivered, and must not change
	flow    capture.Flow
	reverse *route
}

type routeTable struct{ recent, older map[stream]*route }

func (t *routeTable) attach(l *lane) {
	key := stream{l.flow, l.stream.kind}
	r := t.recent[key]
	if r == nil {
		if r = t.older[key]; r == nil {
			r = &route{flow: key.Flow, reverse: &route{flow: key.Reverse()}}
			r.reverse.reverse = r
		}
		if t.recent == nil || len(t.recent) >= 2*maxRoutes {
			t.older, t.recent = t.recent, map[stream]*route{}
		}
		t.recent[key.reverse()] = r.reverse
		t.recent[key] = r
	}
	l.route = r
	l.currentRoute().seenBy |= 1 << l.file
}

// join makes one route of two that a NAT has made differ in a way that the survey's
// samples missed. Packets pass upstream first.
func join(upstream, downstream *route) {
	if upstream.reverse == downstream {
		return
	}
	kept, gone := upstream, downstream
	switch {
	case upstream.told || upstream.reverse.told:
	case downstream.told || downstream.reverse.told:
		kept, gone = downstream, upstream
	default:
		kept.flow.Dst = downstream.flow.Dst
		kept.reverse.flow = kept.flow.Reverse()
	}
	kept.seenBy |= gone.seenBy
	kept.reverse.seenBy |= gone.reverse.seenBy
	gone.into, gone.reverse.into = kept, kept.reverse
}
