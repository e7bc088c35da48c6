package games

import (
	"cmp"
	"fmt"
	"slices"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// postalLinksInOrder is the links of four players. The text report cuts a table at
// 16 rows, so with more players the worst links must come first.
const postalLinksInOrder = 4 * 3

func (d postalSession) Tables() []describe.Table {
	own := []describe.Table{d.blameTable(), d.playerTable(), d.stallTable(), d.linkTable(), d.departureTable(), d.cheatTable()}
	return append(own, d.Plain.Tables()...)
}

func (d postalSession) playerTable() describe.Table {
	s := d.Session
	t := describe.NewTable("Players", describe.Numbers("ID"), describe.Names("Name", "Address"))
	if len(s.Senders) > 0 {
		t.Columns = append(t.Columns, describe.Numbers("Sent", "Lost", "Dup", "Late", "Asks", "Rate")...)
	}
	for _, p := range s.Players {
		name := cmp.Or(p.Alias, p.Name, describe.Unknown)
		if p.RenamedTo != "" {
			name += ", then " + p.RenamedTo
		}
		if p.Host {
			name += " (host)"
		}
		row := []string{fmt.Sprint(p.ID), name, p.Address}
		// Datagrams are counted by id, and go to the id's latest owner.
		latest := s.PlayerLabel(p.ID) == p.Label()
		index := slices.IndexFunc(s.Senders, func(sender report.Sender) bool { return sender.ID == p.ID })
		if index >= 0 && latest {
			sender := s.Senders[index]
			row = append(row, d.sent(sender), describe.Optional(sender.Lost, prose.Number), prose.Number(sender.Duplicated),
				prose.Number(sender.Reordered), prose.Number(sender.Requests), describe.Rate(sender.BytesPerSecond))
			if sender.Lost == nil {
				t.Note = "Lost is - where some of the player's links are not in the capture."
			}
		}
		for len(row) < len(t.Columns) {
			row = append(row, describe.Unknown)
		}
		t.Add(row...)
	}
	return t
}

// sent counts the lost datagrams too, as the finding on loss does.
func (d postalSession) sent(sender report.Sender) string {
	seen := sender.Datagrams - sender.Duplicated
	if sender.Lost != nil {
		return prose.Number(seen + *sender.Lost)
	}
	lost := 0
	for _, link := range d.Session.Links {
		if link.From == sender.ID {
			lost += link.Lost
		}
	}
	return prose.Number(seen + lost)
}

// linkTable is in order of ids while it is short, and otherwise worst first.
func (d postalSession) linkTable() describe.Table {
	s := d.Session
	t := describe.NewTable("Links", describe.Names("From", "To"), describe.Numbers("Sent", "Lost", "Repaired", "RTT", "Jitter", "Max silence"))
	links := slices.Clone(s.Links)
	if len(links) > postalLinksInOrder {
		t.Title = "Links, worst first"
		silence := func(l report.Link) float64 { return *cmp.Or(l.LongestSilenceMS, new(0.0)) }
		slices.SortStableFunc(links, func(a, b report.Link) int {
			return cmp.Or(cmp.Compare(b.Lost, a.Lost), cmp.Compare(silence(b), silence(a)))
		})
	}
	loss := describe.LossOf(links)
	for _, link := range links {
		if link.Lost > 0 || loss.SomeExact {
			t.Note = loss.Legend() + " Repaired inputs came in a later datagram."
		}
		lost := loss.Mark(link) + prose.Number(link.Lost)
		t.Add(s.PlayerLabel(link.From), s.PlayerLabel(link.To), prose.Number(describe.Sent(link)), lost, prose.Number(link.Repaired),
			describe.Milliseconds(link.RTTMS), describe.Milliseconds(link.JitterMS), describe.Milliseconds(link.LongestSilenceMS))
	}
	return t
}

func (d postalSession) blameTable() describe.Table {
	t := describe.NewTable("Blame", describe.Numbers("Lost", "Times"), describe.Words("Cause"), describe.Prose("Because of"))
	for _, b := range d.Session.Blame {
		t.Add(describe.WholeMilliseconds(b.LostMS), prose.Number(b.Count), postalCause(b), d.culprits(b))
		if !b.Certain {
			t.Note = "? marks the likeliest cause, where the capture cannot decide."
		}
	}
	return t
}

func postalCause(b report.Blame) string {
	if b.Certain || b.Cause == report.CauseUnknown {
		return string(b.Cause)
	}
	return string(b.Cause) + "?"
}

// culprits names those at fault, and marks mere suspects as such.
func (d postalSession) culprits(b report.Blame) string {
	var names []string
	for _, id := range b.Players {
		names = append(names, d.Session.PlayerLabel(id))
	}
	switch {
	case !b.Certain:
		return "perhaps " + prose.Join(names, "or")
	case b.Cause == report.CausePath:
		return "the way between " + prose.List(names)
	}
	return prose.List(names)
}

// stallCause says in a few words what was behind a stall. It names those at fault,
// and not the player whose input was awaited.
func (d postalSession) stallCause(stall *report.Stall) string {
	b := d.Session.Blame[stall.Blame]
	return postalCause(b) + ": " + d.culprits(b)
}

func (d postalSession) stallTable() describe.Table {
	t := describe.NewTable("Stalls", describe.Numbers("Began", "Frame", "Length", "First request"), describe.Prose("Cause"))
	for _, stall := range d.Session.Stalls {
		length := describe.WholeMilliseconds(stall.MS)
		if stall.Unresolved {
			length = "over " + length
		}
		t.Add(describe.Time(stall.Time), fmt.Sprint(stall.Frame), length, fmt.Sprint("packet ", stall.Packet), d.stallCause(&stall))
	}
	return t
}

func (d postalSession) departureTable() describe.Table {
	t := describe.NewTable("Departures", describe.Numbers("Time", "Packet"), describe.Names("Player"), describe.Words("From", "How"))
	for _, drop := range d.Session.Drops {
		from := "the lobby"
		if drop.InGame {
			from = "the game"
		}
		how := describe.Optional(drop.Asked, func(asked bool) string {
			if asked {
				return "left"
			}
			return "kicked or timed out"
		})
		t.Add(describe.Time(drop.Time), fmt.Sprint(drop.Packet), d.leaver(drop), from, how)
	}
	return t
}

// leaver is the owner at the time, since the id may have passed to another player.
func (d postalSession) leaver(drop report.Drop) string {
	return d.Session.Owner(drop.Player, drop.Packet).Label()
}

func (d postalSession) cheatTable() describe.Table {
	t := describe.NewTable("Cheats", describe.Numbers("Time", "Packet", "Frame"), describe.Names("Player"), describe.Words("Cheat"))
	for _, cheat := range d.Session.Cheats {
		what := fmt.Sprintf("%s (%d)", cheat.Name, cheat.Selector)
		t.Add(describe.Time(cheat.Time), fmt.Sprint(cheat.Packet), fmt.Sprint(cheat.Frame), d.Session.PlayerLabel(cheat.Player), what)
	}
	return t
}
