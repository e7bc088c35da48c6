package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// Timeline joins the messages so far with the session's report. The Builder can
// take more messages afterwards.
func (b *Builder) Timeline(s *report.Session) *Timeline {
	marks := markSet{builder: b, byPlayer: map[int][]Mark{}}
	b.track(dissector.NoPlayer)
	if s.Postal != nil {
		marks.addMatch(s)
	} else {
		marks.addCity(s)
	}
	marks.addCommon(s)

	out := &Timeline{Start: b.start, Width: b.width, Count: b.count}
	for i, t := range b.tracks {
		if t == nil {
			continue
		}
		lane := Lane{Player: i - 1, Buckets: t.running(b.count), Marks: marks.byPlayer[i-1]}
		slices.SortStableFunc(lane.Marks, func(a, b Mark) int { return cmp.Compare(a.Start, b.Start) })
		switch {
		case s.Postal == nil:
			lane.Label = s.Client
			out.Lanes = append(out.Lanes, lane)
			out.Common = Lane{Player: dissector.NoPlayer, Buckets: (&track{before: emptyBucket}).running(b.count)}
		case lane.Player == dissector.NoPlayer:
			lane.Label = "match"
			out.Common = lane
		default:
			lane.Label = s.PlayerLabel(lane.Player)
			out.Lanes = append(out.Lanes, lane)
		}
	}
	return out
}

type markSet struct {
	builder  *Builder
	byPlayer map[int][]Mark
}

// add places a mark, unless it has no time or lies outside the window.
func (ms markSet) add(player int, at *report.Seconds, length time.Duration, mark Mark) {
	if at != nil {
		mark.Start = Duration(*at)
		mark.End = mark.Start + length
		ms.place(player, mark)
	}
}

func (ms markSet) place(player int, mark Mark) {
	if player < 0 || player >= postal.MaxPlayers {
		player = dissector.NoPlayer
	}
	// Even a mark that is left out gives its player a lane, so that lanes stay put
	// while a window moves.
	t := ms.builder.track(player)
	if ms.builder.touches(mark.Start, mark.End) {
		ms.builder.bucket(t, mark.Start)
		ms.builder.bucket(t, mark.End)
		ms.byPlayer[player] = append(ms.byPlayer[player], mark)
	}
}

func (ms markSet) addCommon(s *report.Session) {
	for i, t := range ms.builder.tracks {
		if t != nil {
			for _, p := range slices.Concat(t.probes.kept, t.probes.recent) {
				ms.place(i-1, p.mark())
			}
		}
	}
	for _, line := range s.ChatLines {
		text := cmp.Or(line.Speaker, "Someone") + `: "` + line.Text + `"`
		ms.add(speakerOf(s, line), line.Time, 0, Mark{Kind: Chat, Packet: line.Packet, Text: text})
	}
	for i := range s.Findings {
		f := &s.Findings[i]
		ms.add(dissector.NoPlayer, f.Time, 0, Mark{Kind: Finding, Packet: f.Packet, Text: f.Text, Finding: f})
	}
}

func speakerOf(s *report.Session, line report.ChatLine) int {
	if s.Postal != nil && line.Speaker != "" {
		for i := range s.Players {
			if p := &s.Players[i]; p.Label() == line.Speaker || p.RenamedTo == line.Speaker {
				return p.ID
			}
		}
	}
	return dissector.NoPlayer
}

func (ms markSet) addMatch(s *report.Session) {
	for _, p := range s.Players {
		ms.builder.track(p.ID)
	}
	for i := range s.Stalls {
		ms.addStall(s, &s.Stalls[i])
	}
	for i, level := range s.Levels {
		text := fmt.Sprintf("Level %d starts at frame %d", i+1, level.FirstFrame)
		if level.LoadMS != nil {
			text += ", after loading for " + prose.Seconds(*level.LoadMS/1e3)
		}
		ms.add(dissector.NoPlayer, level.Time, 0, Mark{Kind: Level, Packet: level.Packet, Text: text})
	}
	for _, drop := range s.Drops {
		how := " was dropped"
		if drop.Asked != nil && *drop.Asked {
			how = " left"
		}
		ms.add(drop.Player, drop.Time, 0, Mark{Kind: Drop, Packet: drop.Packet, Text: cmp.Or(drop.Name, s.PlayerLabel(drop.Player)) + how})
	}
}

func (ms markSet) addStall(s *report.Session, stall *report.Stall) {
	length := time.Duration(stall.MS) * time.Millisecond
	took := prose.Duration(length)
	if stall.Unresolved {
		took = "over " + took
	}
	mark := Mark{Kind: Stall, Packet: stall.Packet, Open: stall.Unresolved, Stall: stall}
	mark.Text = fmt.Sprintf("Play stood still for %s at frame %d (%s)", took, stall.Frame, summary.StallCause(s, stall))
	// A mark on a player's lane accuses that player, so a suspect gets none.
	lanes := []int{dissector.NoPlayer}
	if blame := s.Blame[stall.Blame]; blame.Certain {
		lanes = blame.Players
	}
	for _, id := range lanes {
		ms.add(id, stall.Time, length, mark)
	}
	mark.Kind = Waiting
	for _, id := range stall.Waiting {
		if !slices.Contains(lanes, id) {
			mark.Text = fmt.Sprintf("%s waited %s at frame %d", s.PlayerLabel(id), took, stall.Frame)
			ms.add(id, stall.Time, length, mark)
		}
	}
}

func (ms markSet) addCity(s *report.Session) {
	for i := range s.Transfers {
		t := &s.Transfers[i]
		if t.Time == nil {
			continue
		}
		start := Duration(*t.Time)
		end := start + Duration(*cmp.Or(t.Duration, new(0.0)))
		points := ms.builder.tracks[0].transfers.pointsOf(t.Packet)
		// DATs that trail in after a transfer has timed out are not part of it.
		if points = slices.DeleteFunc(points, func(p Point) bool { return p.Bytes > t.Received }); points == nil {
			points = []Point{{start, 0}}
		}
		if points[len(points)-1].Bytes < t.Received {
			points = append(points, Point{end, t.Received})
		}
		ms.place(dissector.NoPlayer, Mark{Kind: Transfer, Start: start, End: end, Packet: t.Packet,
			Text: describeTransfer(t), Open: t.Unfinished, Transfer: t, Progress: points})
	}
	if s.Ended == report.EndDropped && s.Time != nil && s.Duration != nil {
		ms.add(dissector.NoPlayer, new(*s.Time+*s.Duration), 0, Mark{Kind: Drop, Packet: s.LastPacket, Text: "The last packet before the client was dropped"})
	}
}

func describeTransfer(t *report.Transfer) string {
	if t.Status == report.Refused {
		return "Map refused"
	}
	status, amount := string(t.Status), prose.Count(t.Received, "byte")
	if t.Unfinished && t.Status != report.Complete {
		status = "unfinished"
	}
	if t.Declared != nil && *t.Declared != t.Received {
		amount = prose.Number(t.Received) + " of " + prose.Count(*t.Declared, "byte")
	}
	if t.Duration != nil {
		amount += " in " + prose.Seconds(*t.Duration)
	}
	return "Map " + status + ": " + amount
}
