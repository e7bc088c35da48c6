// Package html writes a report as one page that needs nothing else: no network,
// no other file and no script.
//
// Charts place things by percentages and give text a fixed size, so that they fit
// any width and stay readable. The templates pass all captured text through safe.
package html

import (
	"cmp"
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
	maxServers    = 5  // that get charts for their clients
	maxClients    = 32 // that get a lane, over all servers

	finestBucket = 5 * time.Millisecond
	maxBuckets   = 320
)

// Collector gathers what the charts need while a capture is read. It holds a
// timeline for each session that is under way, and for the worst that are over.
type Collector struct {
	open                map[int]*timeline.Builder // by session ID
	standalone, clients []candidate               // worst first
}

// candidate is a session that competes for a place among the charts.
type candidate struct {
	id          int
	firstPacket int64
	badness     summary.Badness
	builder     *timeline.Builder
}

// compare puts the worse first, and of equals the earlier.
func (c candidate) compare(other candidate) int {
	return cmp.Or(c.badness.Compare(other.badness), cmp.Compare(c.firstPacket, other.firstPacket))
}

// NewCollector returns a Collector for one capture.
func NewCollector() *Collector { return &Collector{open: map[int]*timeline.Builder{}} }

// Options are the callbacks that the analysis must run with.
func (c *Collector) Options() dissector.Options {
	return dissector.Options{OnMessage: c.add, OnSession: c.finish}
}

func (c *Collector) add(m *dissector.Message) {
	if m.Session != 0 {
		c.builder(m.Session).Add(m)
	}
}

func (c *Collector) builder(id int) *timeline.Builder {
	builder := c.open[id]
	if builder == nil {
		builder = timeline.New(finestBucket, maxBuckets)
		c.open[id] = builder
	}
	return builder
}

func (c *Collector) finish(s *report.Session) {
	next := candidate{s.ID, s.FirstPacket, summary.BadnessOf(s), c.builder(s.ID)}
	delete(c.open, s.ID)
	if games.TraitsOf(s).Roster == nil {
		c.standalone = admit(c.standalone, next, maxStandalone)
	} else {
		c.clients = admit(c.clients, next, maxClients)
	}
}

func admit(worst []candidate, next candidate, limit int) []candidate {
	at, _ := slices.BinarySearchFunc(worst, next, candidate.compare)
	worst = slices.Insert(worst, at, next)
	return slices.Delete(worst, min(limit, len(worst)), len(worst))
}

// charted is a session that gets charts.
type charted struct {
	session *report.Session
	line    *timeline.Timeline
}

// groups has one group for each session that stands alone, and one for each server's
// clients. The worst group is first, as is the worst session within one.
func (c *Collector) groups(r *report.Report) (groups [][]charted) {
	byID := map[int]*report.Session{}
	for _, s := range r.Sessions {
		byID[s.ID] = s
	}
	kept := slices.Concat(c.standalone, c.clients)
	slices.SortStableFunc(kept, candidate.compare)
	servers := 0
	for _, each := range kept {
		s := byID[each.id]
		if s == nil {
			continue
		}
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
		groups[at] = append(groups[at], charted{s, each.builder.Timeline(s)})
	}
	return groups
}
