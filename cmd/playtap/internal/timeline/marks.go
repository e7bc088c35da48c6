package timeline

import (
	"cmp"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/report"
)

// Timeline joins the messages so far with the session's report. The Builder can
// take more messages afterwards.
func (b *Builder) Timeline(s *report.Session) *Timeline {
	b.setGame(s.Protocol)
	d := games.Describe(s)
	// Placing a mark may widen the buckets, so all are placed before any lane is made.
	marks := slices.Concat(b.gameMarks(d), b.keepaliveMarks(), commonMarks(s, d))
	for i := range marks {
		b.place(&marks[i])
	}

	people := laneSet{described: d}
	people.at(dissector.NoPlayer, 0)
	for _, p := range d.Players()[:min(len(d.Players()), maxTracks)] {
		people.named(p.ID, p.Label())
	}
	for _, t := range b.tracks {
		if t.since != 0 {
			people.at(t.player, t.since)
		}
	}
	for _, mark := range marks {
		// Even a mark that is left out gives its player a lane, so that lanes stay put
		// while a window moves.
		lane := people.at(mark.Player, mark.Packet)
		if b.touches(mark.Start, mark.End) {
			lane.Marks = append(lane.Marks, mark)
		}
	}

	hasCommon := b.traits.MaxPlayers > 0
	out := b.fill(&people, hasCommon)
	if b.lobby != nil && b.lobby.count > 0 {
		for _, lane := range people.lanes {
			lane.Marks = nil
		}
		out.Lobby = b.lobby.fill(&people, hasCommon)
	}
	return out
}

// fill gives the lanes the Builder's buckets.
func (b *Builder) fill(people *laneSet, hasCommon bool) *Timeline {
	for _, lane := range people.lanes {
		lane.Buckets = slices.Repeat([]Bucket{emptyBucket}, b.count)
	}
	for _, t := range b.tracks {
		if t.since != 0 {
			lane := people.at(t.player, t.since)
			for i, bucket := range t.running(b.count) {
				lane.Buckets[i].absorb(bucket)
			}
		}
	}
	out := &Timeline{Start: b.start, Width: b.width, Count: b.count, Lanes: people.sorted()}
	if hasCommon {
		out.Common, out.Lanes = &out.Lanes[0], out.Lanes[1:]
	}
	return out
}

// place makes the buckets cover a mark, and takes an impossible id for no player.
func (b *Builder) place(mark *describe.Mark) {
	t := b.track(mark.Player)
	mark.Player = t.player
	if b.fixed {
		return
	}
	for _, at := range []time.Duration{mark.Start, mark.End} {
		if b.lobby != nil && at < b.playStart {
			b.lobby.cover(max(at, -farthest))
		} else {
			b.bucket(t, at)
		}
	}
}

// gameMarks adds the progress of transfers, which a report does not hold.
func (b *Builder) gameMarks(d describe.Session) []describe.Mark {
	marks := d.Marks()
	for i := range marks {
		mark := &marks[i]
		if mark.Kind == describe.Transfer {
			mark.Progress = b.track(mark.Player).transfers.progressOf(mark)
		}
	}
	return marks
}

func (b *Builder) keepaliveMarks() (marks []describe.Mark) {
	for _, t := range b.tracks {
		for _, p := range slices.Concat(t.probes.kept, t.probes.recent) {
			marks = append(marks, p.mark(t.player, b.traits.SlowReply))
		}
	}
	return marks
}

// commonMarks come from the fields that the sessions of all games have.
func commonMarks(s *report.Session, d describe.Session) (marks describe.Marks) {
	for _, line := range s.ChatLines {
		text := cmp.Or(line.Speaker, "Someone") + `: "` + line.Text + `"`
		marks.Add(playerNamed(d.Players(), line.Speaker), line.Time, 0, describe.Mark{Kind: describe.ChatLine, Packet: line.Packet, Text: text})
	}
	for i := range s.Findings {
		f := &s.Findings[i]
		subjects := d.Subjects(f)
		if len(subjects) == 0 {
			subjects = []int{dissector.NoPlayer}
		}
		for _, id := range subjects {
			marks.Add(id, f.Time, 0, describe.Mark{Kind: describe.Finding, Packet: f.Packet, Text: f.Text, Finding: f})
		}
	}
	return marks
}

func playerNamed(players []report.Player, name string) int {
	if name == "" {
		return dissector.NoPlayer
	}
	for i := range players {
		p := &players[i]
		if p.Label() == name || p.Name == name || p.RenamedTo == name {
			return p.ID
		}
	}
	return dissector.NoPlayer
}
