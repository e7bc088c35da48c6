package engine

import (
	"fmt"
	"slices"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// This file takes back what rests on absent packets, where the capture turns out to
// lack some and no tracker could be told at the time.

// Doubter is a [Game] that can revise its reports.
type Doubter interface {
	// Senders lists the UDP endpoints that tell a session of this game from others.
	Senders(*report.Session) []string
	// Doubt revises a session of this game, given that the capture lacks up to so many
	// of its packets. It replaces what it changes, since an earlier report shares that.
	Doubt(session *report.Session, absent int64)
}

// blindSpot counts packets that the capture missed at some time before packet to.
type blindSpot struct{ absent, to int64 }

func (h *health) countUnplaced(n int64) {
	h.unplaced = blindSpot{h.unplaced.absent + n, h.clock.Now.Packet}
}

// doubts is what the capture lacks, beyond what the trackers were told of.
type doubts struct {
	dropped   blindSpot
	fragments map[string][]unfinished // by endpoint; "" for those of any session
}

func (e *Engine) doubts() doubts {
	return doubts{e.health.unplaced, e.health.fragments.overdue(e.clock.Now.Clock)}
}

// revise doubts the sessions of a report, and adds the finding on fragments.
func (e *Engine) revise(out *report.Report) {
	d := e.doubts()
	if d.dropped.absent == 0 && len(d.fragments) == 0 {
		return
	}
	relevant := map[capture.Flow]unfinished{}
	note := func(all []unfinished) {
		for _, u := range all {
			relevant[u.flow] = u
		}
	}
	for _, session := range out.Sessions {
		note(e.reviseSession(session, d))
	}
	if len(out.Sessions) == 0 {
		for _, all := range d.fragments {
			note(all)
		}
	}
	if d.dropped.absent > 0 {
		out.Findings = track.Withhold(out.Findings, func(f report.Finding) bool { return f.Packet <= d.dropped.to && track.RestsOnAbsence(f.Code) })
	}
	if len(relevant) > 0 {
		out.Findings = append(out.Findings, e.health.fragmentsFinding(relevant))
		slices.SortStableFunc(out.Findings, track.ComparePackets)
	}
}

// reviseSession returns the unfinished datagrams that may be the session's.
func (e *Engine) reviseSession(session *report.Session, d doubts) (its []unfinished) {
	var absent int64
	if session.FirstPacket <= d.dropped.to {
		absent = d.dropped.absent
	}
	for _, game := range e.games {
		doubter, ok := game.(Doubter)
		if !ok {
			continue
		}
		lacks := absent
		for _, endpoint := range append(doubter.Senders(session), "") {
			for _, u := range d.fragments[endpoint] {
				// A session's last datagram may be among them, so its end says nothing.
				if u.last.Packet >= session.FirstPacket {
					its, lacks = append(its, u), lacks+u.count
				}
			}
		}
		if lacks > 0 {
			doubter.Doubt(session, lacks)
		}
	}
	return its
}

func (h *health) fragmentsFinding(flows map[capture.Flow]unfinished) report.Finding {
	var all tally
	for _, u := range flows {
		if all.count += u.count; all.first.Packet == 0 || u.first.Packet < all.first.Packet {
			all.first = u.first
		}
	}
	return h.New(report.CaptureFragments, all.first, fmt.Sprintf(
		"The capture has the first IP fragment of %s but not all the others; what they held is not held against anyone", prose.Count(all.count, "datagram")))
}
