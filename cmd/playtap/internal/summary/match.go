package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"playtap/dissector/report"
	"playtap/internal/prose"
)

func matchFacts(s *report.Session) (facts []string) {
	if settings := s.Settings; settings != nil {
		parts := []string{fmt.Sprint("Level ", settings.Level), fmt.Sprint("difficulty ", settings.Difficulty)}
		if settings.LevelName != "" {
			parts[0] = `Level "` + settings.LevelName + `"`
		}
		if settings.KillLimit > 0 {
			parts = append(parts, fmt.Sprint("kill limit ", settings.KillLimit))
		}
		if settings.TimeLimit > 0 {
			parts = append(parts, fmt.Sprintf("time limit %d min", settings.TimeLimit))
		}
		if settings.Lag != nil {
			parts = append(parts, fmt.Sprint("lag ", *settings.Lag))
		}
		facts = append(facts, strings.Join(parts, ", ")+".")
	}
	if s.LastFrame != nil {
		played := fmt.Sprint("Played to frame ", *s.LastFrame)
		if len(s.Levels) > 1 {
			played += " over " + prose.Count(len(s.Levels), "level")
		}
		if s.FrameRate != nil {
			played += fmt.Sprintf(" at %.1f frames/s", *s.FrameRate)
		}
		if s.InputBits != 0 {
			played += fmt.Sprintf(" with %d-bit inputs", s.InputBits)
		}
		facts = append(facts, played+".")
	}
	for i := range s.Players {
		if ping := s.Players[i].Ping; ping != nil {
			facts = append(facts, fmt.Sprintf("%s: %d of %s echoed, the slowest in %s.",
				s.Players[i].Label(), ping.Answered, prose.Count(ping.Pings, "PING"), milliseconds(ping.MaxRTTMS)))
		}
	}
	return facts
}

func players(s *report.Session) Table {
	t := newTable("Players", numberColumns("ID"), nameColumns("Name", "Address"))
	if len(s.Senders) > 0 {
		t.Columns = append(t.Columns, numberColumns("Sent", "Lost", "Dup", "Late", "Asks", "Rate")...)
	}
	for i, p := range s.Players {
		name := cmp.Or(p.Name, unknown)
		if p.RenamedTo != "" {
			name += ", then " + p.RenamedTo
		}
		if p.Host {
			name += " (host)"
		}
		row := []string{fmt.Sprint(p.ID), name, p.Address}
		latest := i == len(s.Players)-1 || s.Players[i+1].ID != p.ID
		if index := slices.IndexFunc(s.Senders, func(sender report.Sender) bool { return sender.ID == p.ID }); index >= 0 && latest {
			sender := s.Senders[index]
			row = append(row, prose.Number(sender.Datagrams), optional(sender.Lost, prose.Number), prose.Number(sender.Duplicated),
				prose.Number(sender.Reordered), prose.Number(sender.Requests), rate(sender.BytesPerSecond))
			if sender.Lost == nil {
				t.Note = "Lost is - where some of the player's links are not in the capture."
			}
		}
		t.add(append(row, slices.Repeat([]string{unknown}, len(t.Columns)-len(row))...)...)
	}
	return t
}

// links is in order of ids while it is short, and otherwise worst first.
func links(s *report.Session) Table {
	t := newTable("Links", nameColumns("From", "To"), numberColumns("Sent", "Lost", "Repaired", "RTT", "Jitter", "Max silence"))
	sorted := slices.Clone(s.Links)
	if len(sorted) > 12 {
		t.Title = "Links, worst first"
		silence := func(l report.Link) float64 { return *cmp.Or(l.LongestSilenceMS, new(0.0)) }
		slices.SortStableFunc(sorted, func(a, b report.Link) int {
			return cmp.Or(cmp.Compare(b.Lost, a.Lost), cmp.Compare(silence(b), silence(a)))
		})
	}
	for _, link := range sorted {
		if link.Lost > 0 {
			t.Note = "~ marks an estimate. Repaired inputs came in a later datagram."
		}
		t.add(s.PlayerLabel(link.From), s.PlayerLabel(link.To), prose.Number(link.Datagrams), Lost(link),
			prose.Number(link.Repaired), milliseconds(link.RTTMS), milliseconds(link.JitterMS), milliseconds(link.LongestSilenceMS))
	}
	return t
}

// Lost is a link's loss, marked as the estimate that it is.
func Lost(link report.Link) string {
	if link.Lost == 0 {
		return "0"
	}
	return "~" + prose.Number(link.Lost)
}

func blame(s *report.Session) Table {
	t := newTable("Blame", numberColumns("Lost", "Times"), textColumns("Cause"), []Column{{Name: "Because of", Wraps: true}})
	for _, b := range s.Blame {
		t.add(wholeMilliseconds(b.LostMS), prose.Number(b.Count), cause(b), culprits(s, b))
		if !b.Certain {
			t.Note = "? marks the likeliest cause, where the capture cannot decide."
		}
	}
	return t
}

func cause(b report.Blame) string {
	if b.Certain || b.Cause == report.CauseUnknown {
		return string(b.Cause)
	}
	return string(b.Cause) + "?"
}

// culprits names those at fault, and marks mere suspects as such.
func culprits(s *report.Session, b report.Blame) string {
	var names []string
	for _, id := range b.Players {
		names = append(names, s.PlayerLabel(id))
	}
	switch {
	case !b.Certain:
		return "perhaps " + prose.Join(names, "or")
	case b.Cause == report.CausePath:
		return "the way between " + prose.List(names)
	}
	return prose.List(names)
}

// StallCause says in a few words what was behind a stall. It names those at fault,
// and not the player whose input was awaited.
func StallCause(s *report.Session, stall *report.Stall) string {
	b := s.Blame[stall.Blame]
	return cause(b) + ": " + culprits(s, b)
}

func stalls(s *report.Session) Table {
	t := newTable("Stalls", numberColumns("Time", "Packet", "Frame", "Length"), []Column{{Name: "Cause", Wraps: true}})
	for _, stall := range s.Stalls {
		length := wholeMilliseconds(stall.MS)
		if stall.Unresolved {
			length = "over " + length
		}
		t.add(Time(stall.Time), fmt.Sprint(stall.Packet), fmt.Sprint(stall.Frame), length, StallCause(s, &stall))
	}
	return t
}

func departures(s *report.Session) Table {
	t := newTable("Departures", numberColumns("Time", "Packet"), nameColumns("Player"), textColumns("From", "How"))
	for _, drop := range s.Drops {
		from := "the lobby"
		if drop.InGame {
			from = "the game"
		}
		how := optional(drop.Asked, func(asked bool) string {
			if asked {
				return "left"
			}
			return "kicked or timed out"
		})
		t.add(Time(drop.Time), fmt.Sprint(drop.Packet), cmp.Or(drop.Name, s.PlayerLabel(drop.Player)), from, how)
	}
	return t
}

func cheats(s *report.Session) Table {
	t := newTable("Cheats", numberColumns("Time", "Packet", "Frame"), nameColumns("Player"), textColumns("Cheat"))
	for _, cheat := range s.Cheats {
		t.add(Time(cheat.Time), fmt.Sprint(cheat.Packet), fmt.Sprint(cheat.Frame), s.PlayerLabel(cheat.Player), fmt.Sprintf("%s (%d)", cheat.Name, cheat.Selector))
	}
	return t
}
