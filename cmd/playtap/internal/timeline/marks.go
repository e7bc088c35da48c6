package timeline

import (
	"cmp"
	"slices"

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
	b.track(dissector.NoPlayer)
	for _, p := range d.Players() {
		b.track(p.ID)
	}
	// Placing a mark may widen the buckets, so all are placed before any lane is made.
	marks := b.place(slices.Concat(b.gameMarks(d), b.keepaliveMarks(), commonMarks(s, d.Players())))

	out := &Timeline{Start: b.start, Width: b.width, Count: b.count}
	for i, t := range b.tracks {
		if t == nil {
			continue
		}
		player := i - 1
		lane := Lane{Player: player, Label: d.Label(player), Buckets: t.running(b.count), Marks: marks[t]}
		slices.SortStableFunc(lane.Marks, func(a, b describe.Mark) int { return cmp.Compare(a.Start, b.Start) })
		if player == dissector.NoPlayer && b.traits.MaxPlayers > 0 {
			out.Common = &lane
		} else {
			out.Lanes = append(out.Lanes, lane)
		}
	}
	return out
}

// place sorts marks into their tracks, and leaves out those outside the window.
func (b *Builder) place(marks []describe.Mark) map[*track][]describe.Mark {
	placed := map[*track][]describe.Mark{}
	for _, mark := range marks {
		// Even a mark that is left out gives its player a lane, so that lanes stay put
		// while a window moves.
		t := b.track(mark.Player)
		if b.touches(mark.Start, mark.End) {
			b.bucket(t, mark.Start)
			b.bucket(t, mark.End)
			placed[t] = append(placed[t], mark)
		}
	}
	return placed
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
	for i, t := range b.tracks {
		if t == nil {
			continue
		}
		for _, p := range slices.Concat(t.probes.kept, t.probes.recent) {
			marks = append(marks, p.mark(i-1, b.traits.SlowReply))
		}
	}
	return marks
}

// commonMarks come from the fields that the sessions of all games have.
func commonMarks(s *report.Session, players []report.Player) (marks describe.Marks) {
	for _, line := range s.ChatLines {
		text := cmp.Or(line.Speaker, "Someone") + `: "` + line.Text + `"`
		marks.Add(playerNamed(players, line.Speaker), line.Time, 0, describe.Mark{Kind: describe.ChatLine, Packet: line.Packet, Text: text})
	}
	for i := range s.Findings {
		f := &s.Findings[i]
		marks.Add(dissector.NoPlayer, f.Time, 0, describe.Mark{Kind: describe.Finding, Packet: f.Packet, Text: f.Text, Finding: f})
	}
	return marks
}

func playerNamed(players []report.Player, name string) int {
	if name == "" {
		return dissector.NoPlayer
	}
	for i := range players {
		p := &players[i]
		if p.Label() == name || p.RenamedTo == name {
			return p.ID
		}
	}
	return dissector.NoPlayer
}
