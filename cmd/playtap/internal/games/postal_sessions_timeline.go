package games

import (
	"fmt"
	"slices"
	"time"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

func (postalGame) Sample(m *dissector.Message) (sample describe.Sample) {
	switch {
	case m.Layout.Name == "PEER_REQUEST":
		sample.Role = describe.InputRequest
	case m.Layout.Name == "LOGIN_ACCEPT":
		sample.Role = describe.Admission
	case m.Layout.Name == "PING" && m.FromServer: // the host echoes it unchanged
		sample.Role = describe.Answer
	case m.Layout.Name == "PING":
		sample.Role = describe.Probe
	}
	if m.Peer() && len(m.Layout.Entry) > 0 {
		// After its header, a peer datagram that can be read has one entry for each frame.
		entrySize := 0
		for i := range m.Layout.Entry {
			entrySize += m.Layout.Entry[i].Size
		}
		sample.Frames = (len(m.Data) - postal.PeerHeaderSize) / entrySize
	}
	return sample
}

func (d postalSession) Marks() []describe.Mark {
	s := d.Session
	var marks describe.Marks
	for i := range s.Stalls {
		d.markStall(&marks, &s.Stalls[i])
	}
	for i, level := range s.Levels {
		mark := describe.Mark{Kind: describe.Level, Packet: level.Packet, Label: fmt.Sprint("level ", i+1)}
		mark.Text = fmt.Sprintf("Level %d starts at frame %d", i+1, level.FirstFrame)
		if level.LoadMS != nil {
			mark.Text += ", after loading for " + describe.Milliseconds(level.LoadMS)
		}
		marks.Add(dissector.NoPlayer, level.Time, 0, mark)
	}
	for _, drop := range s.Drops {
		how := " was dropped"
		if drop.Asked != nil && *drop.Asked {
			how = " left"
		}
		marks.Add(drop.Player, drop.Time, 0, describe.Mark{Kind: describe.Drop, Packet: drop.Packet, Text: d.leaver(drop) + how})
	}
	return marks
}

func (d postalSession) markStall(marks *describe.Marks, stall *report.Stall) {
	length := time.Duration(stall.MS) * time.Millisecond
	took := prose.Duration(length)
	if stall.Unresolved {
		took = "over " + took
	}
	mark := describe.Mark{Kind: describe.Stall, Packet: stall.Packet, Open: stall.Unresolved, Stall: stall}
	mark.Text = fmt.Sprintf("Play stood still for %s at frame %d (%s)", took, stall.Frame, d.stallCause(stall))
	// A mark on a player's lane accuses that player, so a suspect gets none.
	lanes := []int{dissector.NoPlayer}
	blame := d.Session.Blame[stall.Blame]
	if blame.Certain {
		lanes = blame.Players
	}
	for _, id := range lanes {
		marks.Add(id, stall.Time, length, mark)
	}
	mark.Kind = describe.Waiting
	for _, id := range stall.Waiting {
		if !slices.Contains(lanes, id) {
			mark.Text = fmt.Sprintf("%s waited %s at frame %d", d.Session.PlayerLabel(id), took, stall.Frame)
			marks.Add(id, stall.Time, length, mark)
		}
	}
}

func (d postalSession) Owner(id int, packet int64) *report.Player { return d.Session.Owner(id, packet) }

func (d postalSession) Subjects(f *report.Finding) []int {
	switch {
	case f.Sender != nil:
		return []int{*f.Sender}
	case (f.Code == report.LockstepStall || f.Code == report.LockstepSlow) && !d.certain(f):
		return nil
	}
	return f.Players.IDs()
}

// certain reports whether the verdict behind a stall or slow play is. Where several
// verdicts may be behind it, all must be.
func (d postalSession) certain(f *report.Finding) bool {
	matching, certain := 0, 0
	for _, b := range d.Session.Blame {
		if !slices.Equal(slices.Sorted(slices.Values(b.Players)), f.Players.IDs()) {
			continue
		}
		if b.Packet == f.Packet {
			return b.Certain
		}
		matching++
		if b.Certain {
			certain++
		}
	}
	return matching > 0 && certain == matching
}
