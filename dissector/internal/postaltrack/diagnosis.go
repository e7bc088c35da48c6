package postaltrack

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/internal/postaltrack/blame"
	"playtap/dissector/internal/postaltrack/players"
	"playtap/dissector/internal/track"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// lobbyFacts is the match as the diagnosis sees it.
type lobbyFacts struct{ *Match }

func (f lobbyFacts) Label(id int) string { return f.label(id) }

func (f lobbyFacts) Tell(finding report.Finding) { f.Announce(finding) }

func (f lobbyFacts) Seat(id int) blame.Seat {
	seat := blame.Seat{IP: f.roster.addresses[id], Port: f.peerPort(id), Host: id == f.roster.host}
	// JOINED gives the address from which the host reached itself.
	seat.Inside = seat.Host && f.Server.Port != 0 && f.roster.owners[id] != nil && seat.IP != f.Server.IP
	return seat
}

func (m *Match) peerPort(id int) uint16 { return m.Base + postal.PeerPortOffset + uint16(id) }

// stallDeadline is when a live listener should hear of a wait that goes on.
func (m *Match) stallDeadline() time.Duration {
	if len(m.plays) == 0 || !m.Env.Listening() {
		return track.Never
	}
	if deadline, waiting := m.plays[0].watch.Due(); waiting {
		return deadline
	}
	return track.Never
}

// announceStall names nobody as the cause, which shows only as the wait goes on.
func (m *Match) announceStall() {
	if !m.Env.Past(m.stallDeadline()) {
		return
	}
	wait := m.plays[0].watch.TakeDue()
	text := fmt.Sprintf("Play stands still: %s is waiting for input for frame %d", m.label(wait.Asker), wait.Frame)
	finding := m.Session.New(report.LockstepStall, wait.Request, text)
	finding.State = report.Ongoing
	m.panel.Waits(wait.Request)
	m.Announce(finding)
}

// reportBlame fills in the diagnosis, and returns the findings in it.
func (m *Match) reportBlame(out *report.Postal) []report.Finding {
	result := m.panel.Result()
	if m.variants != 0 {
		// Those who cannot be read would seem silent.
		out.Blame, out.Stalls = []report.Blame{}, []report.Stall{}
		return nil
	}
	out.Blame = result.Blame
	out.Stalls = result.Stalls
	for _, p := range m.plays {
		p.reportWaits(out)
	}
	if result.Unlisted != nil {
		text := fmt.Sprintf("Only the first %d stalls of this session are listed", track.MaxEvents)
		result.Findings = append(result.Findings, m.Session.New(report.CaptureLimit, *result.Unlisted, text))
	}
	return result.Findings
}

// reportWaits adds the round trips that are not yet known, and who was awaited.
func (p *play) reportWaits(out *report.Postal) {
	p.watch.RoundTrips(func(from, to int, trip time.Duration) {
		// The links are in order of sender, and then of receiver.
		index, found := slices.BinarySearchFunc(out.Links, report.Link{From: from, To: to}, func(a, b report.Link) int {
			return cmp.Or(a.From-b.From, a.To-b.To)
		})
		if found && out.Links[index].RTTMS == nil {
			out.Links[index].RTTMS = track.Milliseconds(trip)
		}
	})
	for i := range out.Senders {
		sender := &out.Senders[i]
		sender.AwaitedMS = max(sender.AwaitedMS, int(p.watch.Awaited(sender.ID).Milliseconds()))
	}
}

// about is the set of those ids for a finding. A negative id is unknown.
func about(ids ...int) (set report.PlayerSet) {
	for _, id := range ids {
		if id >= 0 && id < postal.MaxPlayers {
			set |= report.PlayerSet(players.Of(id))
		}
	}
	return set
}
