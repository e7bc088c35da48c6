// Package html writes a report as one page that needs nothing else: no network,
// no other file, and no script except to zoom and filter.
//
// Charts place things by percentages and give text a fixed size, so that they fit
// any width and stay readable. The templates pass all captured text through safe.
package html

import (
	"cmp"
	"math"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	maxStandalone = 5  // sessions that get charts of their own
	maxCostliest  = 3  // that get them for the play time they lost, whatever errors others have
	maxServers    = 5  // that get charts for their clients
	maxClients    = 32 // that get a lane, over all servers

	finestBucket = 5 * time.Millisecond
	maxBuckets   = 320
)

// Collector gathers what the charts need while a capture is read. It holds a
// timeline for each session that is under way, and for the worst that are over.
type Collector struct {
	open                map[int]*recording // by session ID
	standalone, clients []candidate        // worst first
	costliest           []candidate
}

// recording is what the charts need of one session, beside its report.
type recording struct {
	*timeline.Builder
	views []*view
}

// candidate is a session that competes for a place among the charts.
type candidate struct {
	id          int
	firstPacket int64
	badness     summary.Badness
	recording   *recording
}

// compare puts the worse first, and of equals the earlier.
func (c candidate) compare(other candidate) int {
	return cmp.Or(c.badness.Compare(other.badness), cmp.Compare(c.firstPacket, other.firstPacket))
}

func (c candidate) compareCost(other candidate) int {
	return cmp.Or(cmp.Compare(other.badness.LostMS(), c.badness.LostMS()), cmp.Compare(c.firstPacket, other.firstPacket))
}

// NewCollector returns a Collector for one capture.
func NewCollector() *Collector { return &Collector{open: map[int]*recording{}} }

// Options are the callbacks that the analysis must run with.
func (c *Collector) Options() dissector.Options {
	return dissector.Options{OnMessage: c.add, OnPulse: c.addPulse, OnSession: c.finish}
}

func (c *Collector) add(m *dissector.Message) {
	if m.Session == 0 {
		return
	}
	r := c.recording(m.Session)
	if m.Peer() && !m.At.Untimed {
		r.StartPlay(m.At.Time)
	}
	r.Add(m)
}

func (c *Collector) addPulse(session int, pulse *report.Pulse) {
	if math.Abs(pulse.Time)+pulse.Length > farthest {
		return
	}
	r, capture := c.recording(session), notMerged
	if pulse.Capture != nil {
		capture = *pulse.Capture
	}
	at, found := slices.BinarySearchFunc(r.views, capture, func(v *view, capture int) int { return v.capture - capture })
	if !found {
		r.views = slices.Insert(r.views, at, &view{capture: capture, packet: pulse.Packet})
	}
	r.views[at].add(pulse)
}

func (c *Collector) recording(id int) *recording {
	r := c.open[id]
	if r == nil {
		r = &recording{Builder: timeline.New(finestBucket, maxBuckets)}
		c.open[id] = r
	}
	return r
}

func (c *Collector) finish(s *report.Session) {
	next := candidate{id: s.ID, firstPacket: s.FirstPacket, badness: summary.BadnessOf(s), recording: c.recording(s.ID)}
	delete(c.open, s.ID)
	if next.badness.LostMS() > 0 {
		c.costliest = admit(c.costliest, next, maxCostliest, candidate.compareCost)
	}
	if games.TraitsOf(s).Roster == nil {
		c.standalone = admit(c.standalone, next, maxStandalone, candidate.compare)
	} else {
		c.clients = admit(c.clients, next, maxClients, candidate.compare)
	}
}

func admit(worst []candidate, next candidate, limit int, compare func(a, b candidate) int) []candidate {
	at, _ := slices.BinarySearchFunc(worst, next, compare)
	worst = slices.Insert(worst, at, next)
	return slices.Delete(worst, min(limit, len(worst)), len(worst))
}

// charted is a session that gets charts.
type charted struct {
	session *report.Session
	line    *timeline.Timeline
	views   []*view
}

// groups has one group for each session that stands alone, and one for each server's
// clients. The verdict's session is first. Then the worst group is, as is the worst
// session within one.
func (c *Collector) groups(r *report.Report) (groups [][]charted) {
	byID := map[int]*report.Session{}
	for _, s := range r.Sessions {
		byID[s.ID] = s
	}
	kept := slices.Concat(c.standalone, c.clients, c.costliest)
	slices.SortStableFunc(kept, candidate.compare)
	kept = slices.CompactFunc(kept, func(a, b candidate) bool { return a.id == b.id })
	if len(c.costliest) > 0 {
		lead := c.costliest[0]
		kept = slices.Insert(slices.DeleteFunc(kept, func(each candidate) bool { return each.id == lead.id }), 0, lead)
	}
	// While some sessions with problems go without charts, healthy ones get none.
	troubled := 0
	for _, s := range r.Sessions {
		if isTroubled(s) {
			troubled++
		}
	}
	kept = slices.DeleteFunc(kept, func(each candidate) bool { return byID[each.id] == nil })
	worrying := slices.DeleteFunc(slices.Clone(kept), func(each candidate) bool { return !isTroubled(byID[each.id]) })
	if len(worrying) < troubled {
		kept = worrying
	}
	servers := 0
	for _, each := range kept {
		s := byID[each.id]
		at := slices.IndexFunc(groups, func(group []charted) bool { return games.SameRoster(group[0].session, s) })
		if at < 0 {
			if games.TraitsOf(s).Roster != nil {
				servers++
				if servers > maxServers {
					continue
				}
			}
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], charted{s, each.recording.Timeline(s), each.recording.views})
	}
	return groups
}

func isTroubled(s *report.Session) bool { return s.Worst() > report.Note }
