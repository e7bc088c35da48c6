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

	"playtap/cmd/playtap/internal/timeline"
	"playtap/dissector"
	"playtap/dissector/report"
)

const (
	maxMatches = 5  // that get charts
	maxServers = 5  // OpenCity servers that do
	maxClients = 32 // OpenCity sessions that get a lane, over all servers

	finestBucket = 5 * time.Millisecond
	maxBuckets   = 320
)

// Collector gathers what the charts need while a capture is read. It holds a
// timeline for each session that is under way, and for the worst that are over.
type Collector struct {
	open             map[int]*timeline.Builder // by session ID
	matches, clients []candidate               // worst first
}

type candidate struct {
	id      int
	badness badness
	builder *timeline.Builder
}

// badness orders sessions for a place among the charts.
type badness struct {
	severity     report.Severity
	aborted      int // 1 if the host aborted the match for an error
	longestStall int
	findings     int
	firstPacket  int64
}

func badnessOf(s *report.Session) badness {
	b := badness{severity: s.Worst(), findings: len(s.Findings), firstPacket: s.FirstPacket}
	if s.Ended == report.EndError {
		b.aborted = 1
	}
	if s.Postal != nil {
		for _, stall := range s.Stalls {
			b.longestStall = max(b.longestStall, stall.MS)
		}
	}
	return b
}

// compare puts the worse first, and of equals the earlier.
func (b badness) compare(other badness) int {
	return cmp.Or(cmp.Compare(other.severity, b.severity), cmp.Compare(other.longestStall, b.longestStall),
		cmp.Compare(other.aborted, b.aborted), cmp.Compare(other.findings, b.findings), cmp.Compare(b.firstPacket, other.firstPacket))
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
	next := candidate{s.ID, badnessOf(s), c.builder(s.ID)}
	delete(c.open, s.ID)
	if s.Postal != nil {
		c.matches = admit(c.matches, next, maxMatches)
	} else {
		c.clients = admit(c.clients, next, maxClients)
	}
}

func admit(worst []candidate, next candidate, limit int) []candidate {
	at, _ := slices.BinarySearchFunc(worst, next, func(a, b candidate) int { return a.badness.compare(b.badness) })
	worst = slices.Insert(worst, at, next)
	return slices.Delete(worst, min(limit, len(worst)), len(worst))
}

// charted is a session that gets charts.
type charted struct {
	session *report.Session
	line    *timeline.Timeline
}

// groups has one group for each match and one for each OpenCity server. The worst
// group is first, as is the worst session within one.
func (c *Collector) groups(r *report.Report) (groups [][]charted) {
	byID := map[int]*report.Session{}
	for _, s := range r.Sessions {
		byID[s.ID] = s
	}
	kept := slices.Concat(c.matches, c.clients)
	slices.SortStableFunc(kept, func(a, b candidate) int { return a.badness.compare(b.badness) })
	servers := 0
	for _, each := range kept {
		s := byID[each.id]
		if s == nil {
			continue
		}
		at := slices.IndexFunc(groups, func(group []charted) bool { return sameServer(group[0].session, s) })
		if at < 0 {
			if s.OpenCity != nil {
				if servers++; servers > maxServers {
					continue
				}
			}
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], charted{s, each.builder.Timeline(s)})
	}
	return groups
}

func sameServer(a, b *report.Session) bool {
	return a.OpenCity != nil && b.OpenCity != nil && a.Server == b.Server
}
