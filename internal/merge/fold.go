package merge

import (
	"cmp"
	"math"
	"math/bits"
	"time"

	"playtap/capture"
)

const (
	// lookAhead is how long a packet waits for its other sightings.
	lookAhead = 10 * time.Second
	// maxHeld bounds the bytes that wait. Each packet counts heldOverhead more.
	maxHeld      = 64 << 20
	heldOverhead = 256
	// clockSlack is how wrong a fitted clock may be.
	clockSlack = 250 * time.Millisecond
	// firstBuckets stay in the processor's cache. Traffic that finds no partner needs more.
	firstBuckets = 1 << 11
	// maxScan bounds the work for one packet among many that are alike.
	maxScan = 128
)

// entry is a packet that waits to be delivered. It fills one cache line.
type entry struct {
	record *record
	chunk  *chunk
	lane   *lane
	time   int64
	key    uint64
	// due is when a first sighting has waited long enough. A repeat waits for nothing, and
	// has here the time at which its packet was first seen.
	due    int64
	older  uint32 // the entry before it in its bucket
	seenBy uint32 // a bit for each capture
	next   uint32 // the distance to the packet's next sighting, or 0
	repeat bool
	listed bool // in a bucket
}

func (e *entry) after() time.Duration { return time.Duration(e.time - e.due) }

// fold puts the packets of all files in order, and finds those that are one.
type fold struct {
	plan   *Plan
	routes routeTable
	losses losses

	// ring holds the entries from head up to tail. Both count on past its length.
	ring       []entry
	head, tail uint32
	held       int
	now        int64

	// Each bucket leads to the newest of the first sightings with its keys.
	buckets []uint32
	listed  int
}

func newFold(plan *Plan) fold {
	// An empty bucket leads to entry 0, which must not be there.
	return fold{plan: plan, head: 1, tail: 1, buckets: make([]uint32, firstBuckets)}
}

func (f *fold) bucket(key uint64) *uint32 { return &f.buckets[key&uint64(len(f.buckets)-1)] }

// list lets later sightings find entry n.
func (f *fold) list(n uint32) {
	if f.listed++; f.listed > len(f.buckets)/2 {
		f.buckets = make([]uint32, 4*len(f.buckets))
		for earlier := f.head; earlier != n; earlier++ {
			if f.at(earlier).listed {
				f.link(earlier)
			}
		}
	}
	f.link(n)
}

func (f *fold) link(n uint32) {
	e := f.at(n)
	bucket := f.bucket(e.key)
	e.listed, e.older, *bucket = true, *bucket, n
}

func (f *fold) at(n uint32) *entry    { return &f.ring[n&uint32(len(f.ring)-1)] }
func (f *fold) waiting(n uint32) bool { return n-f.head < f.tail-f.head }

func (f *fold) grow() {
	ring := make([]entry, max(2*len(f.ring), 1024))
	for n := f.head; n != f.tail; n++ {
		ring[n&uint32(len(ring)-1)] = *f.at(n)
	}
	f.ring = ring
}

// add takes the next record in order of time.
func (f *fold) add(r *record, c *chunk) {
	if int(f.tail-f.head) == len(f.ring) {
		f.grow()
	}
	n, l := f.tail, r.lane
	e := f.at(n)
	*e = entry{record: r, chunk: c, lane: l, time: r.time, due: math.MinInt64}
	f.tail++
	f.now = r.time
	f.held += int(r.size) + heldOverhead
	if r.dropped > 0 || r.kind == illegible {
		f.losses.doubt(c.input.file, r.time)
	}
	if l == nil {
		return
	}
	if l.route == nil {
		f.routes.attach(l)
	}
	e.seenBy = 1 << l.file
	if f.plan.alone || r.kind == illegible {
		return
	}
	again := l.end == capture.Receiver && l.remember(r)
	if link, choices := f.findFirst(f.bucket(r.key), e, again); link != nil {
		f.addSighting(link, n, choices == 1 && !again)
		return
	}
	e.key, e.due = r.key, e.time+int64(lookAhead)
	f.list(n)
	if l.stream.kind == capture.UDP && l.end == capture.Receiver && l.from != nowhere && !again {
		f.losses.unsent = append(f.losses.unsent, n)
	}
}

// findFirst returns the link that leads to the first sighting of e's packet, or nil.
// Among several that are alike, the IPv4 id decides, and then the lane's last delay.
func (f *fold) findFirst(link *uint32, e *entry, again bool) (best *uint32, choices int) {
	r, l := e.record, e.lane
	least := time.Duration(math.MaxInt64)
	for scanned := 0; scanned < maxScan && f.waiting(*link); scanned++ {
		first := f.at(*link)
		if first.key == r.key && first.seenBy&e.seenBy == 0 && f.mayBeOne(first, e) {
			delay := time.Duration(e.time - first.time)
			transit := &f.plan.members[l.file].transit[first.lane.file]
			misfit := (delay - cmp.Or(l.delay, transit.usual)).Abs()
			choices++
			if first.record.id != r.id {
				misfit += 2 * lookAhead
			}
			if first.lane.route != l.route {
				misfit += 4 * lookAhead
			}
			// A duplicate must not stand in for an equal datagram that was lost long before.
			duplicate := again && first.time < first.lane.arrived && delay > transit.widened().slow
			if misfit < least && !duplicate {
				best, least = link, misfit
			}
		}
		link = &first.older
	}
	return best, choices
}

func (f *fold) mayBeOne(first, e *entry) bool {
	a, b := first.lane, e.lane
	sameID := first.record.id == e.record.id
	switch {
	case !first.record.body.mayEqual(e.record.body):
		return false
	case !sameID && f.plan.members[a.file].sameIDs&e.seenBy != 0:
		return false
	case position(b.end) < position(a.end) && !(sameID && e.record.id != 0) && e.time-first.time > int64(clockSlack):
		return false
	case a.currentRoute() == b.currentRoute():
		return true
	case differ(a.from, b.from) || differ(a.to, b.to):
		return false
	}
	// Sequence numbers and ids are evidence enough for a translation. Bytes are not.
	return a.stream.kind == capture.TCP || sameID && e.record.id != 0 ||
		a.route.seenBy&b.route.seenBy == 0 && a.stream.Dst.Port == b.stream.Dst.Port
}

func differ(a, b int) bool { return a != b && a != nowhere && b != nowhere }

// position orders the ends along a packet's way.
func position(end capture.End) int {
	return [...]int{capture.Sender: 0, capture.Between: 1, capture.Receiver: 2}[end]
}

// addSighting makes entry n a repeat of the one that link leads to. It is sure if
// no other was like it.
func (f *fold) addSighting(link *uint32, n uint32, sure bool) {
	last := *link
	first, e := f.at(last), f.at(n)
	e.repeat, e.due = true, first.time
	first.seenBy |= e.seenBy
	arrived := first.lane.end == capture.Receiver || e.lane.end == capture.Receiver
	for sighting := first; sighting.next != 0; {
		last += sighting.next
		sighting = f.at(last)
		arrived = arrived || sighting.lane.end == capture.Receiver
	}
	f.at(last).next = n - last
	if position(e.lane.end) < position(first.lane.end) {
		// Nothing arrives before it leaves, so the two change places.
		first.record, e.record = e.record, first.record
		first.chunk, e.chunk = e.chunk, first.chunk
		first.lane, e.lane = e.lane, first.lane
		e.due = e.time
	}
	from, to := first.lane, e.lane
	if sure {
		to.delay = e.after()
	}
	if from.route != to.route && from.currentRoute() != to.currentRoute() {
		join(from.route, to.route)
	}
	if to.end == capture.Receiver {
		if from.to = to.file; sure {
			from.arrived = max(from.arrived, first.time)
		}
	}
	if from.end != capture.Sender {
		return
	}
	if to.from != from.file {
		to.from = from.file
	}
	switch {
	case !arrived:
	case f.plan.places.onTheWay:
		first.due = e.time + int64(clockSlack)
	default:
		first.due, first.listed, *link = first.time+int64(e.after()), false, first.older
		f.listed--
	}
}

// settled reports whether the oldest entry has nothing more to wait for.
func (f *fold) settled() bool {
	e := f.at(f.head)
	return f.now >= e.due || f.held > maxHeld || e.lane.arrived > e.time+int64(overtaken)
}

// take removes the oldest entry, and describes it in j.
func (f *fold) take(j *capture.Journey) *entry {
	n := f.head
	e := f.at(n)
	l := e.lane
	*j = capture.Journey{Sightings: j.Sightings[:0], Repeat: e.repeat || e.record.kind == copied}
	if l != nil {
		if r := l.currentRoute(); r.flow != l.stream.Flow || e.record.renamed {
			j.Flow = &r.flow
		}
		l.route.told = true
		if e.repeat {
			j.Sightings = append(j.Sightings, capture.Sighting{Vantage: l.file, End: l.end, After: e.after()})
		} else {
			f.describe(j, n)
		}
	}
	f.auditUpTo(n)
	if e.listed {
		f.listed--
	}
	f.head++
	f.held -= int(e.record.size) + heldOverhead
	return e
}

// describe lists the sightings of a packet, and says whether it was lost.
func (f *fold) describe(j *capture.Journey, n uint32) {
	first := f.at(n)
	j.Sightings = append(j.Sightings, capture.Sighting{Vantage: first.lane.file, End: first.lane.end})
	if others := first.seenBy &^ (1 << first.lane.file); !first.listed && bits.OnesCount32(others) == 1 {
		// It is due when it arrived. That saves a look at the repeat, which is out of the cache.
		j.Sightings = append(j.Sightings, capture.Sighting{Vantage: bits.TrailingZeros32(others), End: capture.Receiver, After: time.Duration(first.due - first.time)})
		return
	}
	var after time.Duration
	for e := first; e.next != 0; {
		n += e.next
		e = f.at(n)
		after = max(after, e.after())
		j.Sightings = append(j.Sightings, capture.Sighting{Vantage: e.lane.file, End: e.lane.end, After: after})
	}
	if l := first.lane; l.to != nowhere && first.seenBy&(1<<l.to) == 0 && f.isLost(first) {
		j.Lost, j.LostAt = true, l.to
	}
}
