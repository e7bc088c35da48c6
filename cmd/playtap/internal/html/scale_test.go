package html

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/postal"
	"playtap/dissector/report"
)

// crowdedMatch is an hour of sixteen players, captured by each, with as many stalls, findings and
// chat lines as the analyzer keeps. It has one datagram and one PING per player
// every five seconds, which fills every bucket as a real match does.
func crowdedMatch() (*Collector, *report.Report) {
	const seconds = 3600
	s := &report.Session{Number: 1, ID: 1, Protocol: report.ProtocolPostal, Server: "192.0.2.1:61663",
		Time: new(0.0), Duration: new(float64(seconds)), Ended: report.EndHost, Postal: &report.Postal{}}
	var everyone []int
	for id := range postal.MaxPlayers {
		everyone = append(everyone, id)
		s.Players = append(s.Players, report.Player{ID: id, Name: fmt.Sprint("Postmaster Gen. ", id)})
		for to := range postal.MaxPlayers {
			if to != id {
				s.Links = append(s.Links, report.Link{From: id, To: to, Datagrams: 100_000, Lost: id * to * to * 9})
			}
		}
	}
	for i := range 10_000 {
		at, id := new(float64(i*7919%seconds)), i%postal.MaxPlayers
		s.ChatLines = append(s.ChatLines, report.ChatLine{Packet: int64(i), Time: at, Speaker: s.Players[id].Name, Text: strings.Repeat("chatter ", 8)})
		if i < len(everyone) {
			s.Blame = append(s.Blame, report.Blame{Cause: report.CauseUplink, Players: []int{id}, Certain: true, Packet: int64(200 - id), LostMS: 9000 - id})
		}
		if i < 1000 {
			s.Stalls = append(s.Stalls, report.Stall{Packet: int64(i + 1), Time: at, Player: id, MS: 500 + i, Cause: report.CauseNetwork, Blame: id, Waiting: slices.Delete(slices.Clone(everyone), id, id+1)})
		}
		if i < 200 {
			s.Findings = append(s.Findings, report.Finding{Code: report.LockstepStall, Severity: report.Warning, Packet: int64(i + 1), Time: at, Text: strings.Repeat("They waited. ", 12)})
		}
	}
	c := NewCollector()
	peer, data := new(postal.PeerHeader).Layout(postal.Wide), (&postal.Peer{Width: postal.Wide, Entries: make([]postal.Entry, 3)}).Append(nil)
	packet := int64(0)
	for second := 0; second < seconds; second += 5 {
		for id := range postal.MaxPlayers {
			packet++
			m := dissector.Message{At: capture.Moment{Packet: packet, Time: time.Duration(second) * time.Second}, Session: s.ID, Protocol: s.Protocol,
				Layout: peer, Data: data, From: id, To: (id + 1) % postal.MaxPlayers, Frame: int64(second*30 + id%3), Skipped: int(packet % 17 / 16)}
			c.add(&m)
			m.TCP, m.Layout, m.To = true, postal.Ping.Layout(), dissector.NoPlayer
			c.add(&m)
			m.FromServer, m.From, m.To, m.Request, m.Elapsed = true, dissector.NoPlayer, id, packet, time.Duration(20+int64(id)*9+packet%13)*time.Millisecond
			c.add(&m)
		}
	}
	// Every figure changes each second at every machine, which is the most to draw.
	r, random := &report.Report{Sessions: []*report.Session{s}}, rand.New(rand.NewPCG(1, 2))
	for machine, owner := range s.Players {
		r.Captures = append(r.Captures, report.Capture{File: owner.Name + ".pcap", Owner: owner.Name})
		for second := range seconds {
			pulse := report.Pulse{Time: float64(second), Length: 1, Capture: &machine, FrameRate: 30 * random.Float64()}
			for id := range everyone {
				pulse.Players = append(pulse.Players, report.PlayerPulse{ID: id, FrameRate: &pulse.FrameRate, RTTMS: new(300 * random.Float64()), Awaited: random.Float64()})
			}
			c.addPulse(s.ID, &pulse)
		}
	}
	c.finish(s)
	return c, r
}

func TestAnHourOfSixteenPlayersIsUnderTwoMegabytes(t *testing.T) {
	c, r := crowdedMatch()
	page := render(t, c, r, false)
	if t.Logf("%d bytes", len(page)); len(page) >= 2e6 {
		t.Errorf("the page has %d bytes", len(page))
	}
	// Thinning must keep the longest stall, and say that it left others out.
	for _, want := range []string{"Pace of play", "Round trips", "What each machine saw", "Frame progress", "Keepalive round trips", "Loss matrix", "for 1.5 s at frame 0 (uplink: Postmaster Gen. 7)", thinnedNote, "And 9,750 more", "Not shown: 197 lockstep.stall", `<a href="#mark-200">session 1`} {
		if !strings.Contains(page, want) {
			t.Errorf("no %q", want)
		}
	}
}

// manySessions has matches, of which the last stalled longest, and clients, of
// which every tenth has an error.
func manySessions(t *testing.T, count int) (*Collector, *report.Report) {
	c, r := NewCollector(), &report.Report{}
	for id := 1; id <= count; id++ {
		s := &report.Session{Number: id, ID: id, FirstPacket: int64(id), Server: "192.0.2.1:1", Time: new(float64(id))}
		finding := report.Finding{Packet: int64(id), Time: s.Time, Text: "Something"}
		if id%2 == 0 {
			s.Protocol, s.Postal = report.ProtocolPostal, &report.Postal{Blame: []report.Blame{{}}, Stalls: []report.Stall{{Time: s.Time, MS: 500 + id}}}
			finding.Code, finding.Severity = report.LockstepStall, report.Warning
		} else if s.Protocol, s.OpenCity = report.ProtocolOpenCity, (&report.OpenCity{Client: fmt.Sprint("192.0.2.2:", id)}); id%20 == 19 {
			finding.Code, finding.Severity = report.ChatFlood, report.Error
		}
		if finding.Code != "" {
			s.Findings = append(s.Findings, finding)
		}
		c.recording(id)
		c.finish(s)
		if held := len(c.open) + len(c.standalone) + len(c.clients); held > maxStandalone+maxClients {
			t.Fatalf("%d timelines are held after %d sessions", held, id)
		}
		r.Sessions = append(r.Sessions, s)
	}
	return c, r
}

func TestManySessionsDetailTheWorstAndListTheRest(t *testing.T) {
	const count = 1000
	c, r := manySessions(t, count)
	p := newPage(r, c.groups(r), false)
	var ids []string
	for _, s := range p.Sections {
		ids = append(ids, s.ID)
	}
	if want := []string{"session-19", "session-1000", "session-998", "session-996", "session-994", "session-992"}; !slices.Equal(ids, want) {
		t.Errorf("sections %q, want %q", ids, want)
	}
	for _, l := range p.Sections[0].Timeline.Lanes {
		if len(l.Pins)+len(l.Events) != 1 {
			t.Errorf("%s has a lane but no finding", l.Label)
		}
	}
	if got, want := len(p.Others.Rows), count-maxStandalone-maxClients; got != want {
		t.Errorf("%d other sessions, want %d", got, want)
	}
	for _, item := range p.Findings.Items {
		if !strings.HasPrefix(item.Target, "mark-") {
			t.Errorf("finding %d is listed without a mark, though others have one", item.Number)
		}
	}
	page := render(t, c, r, true)
	if got, want := strings.Count(page, `id="finding-`), len(r.Ranked()); got != want || !strings.Contains(page, `<a href="#session-2">session 2,`) {
		t.Errorf("all lists %d of %d findings, or does not link one to its session's row", got, want)
	}
}

func TestOnlyTheWorstServersGetCharts(t *testing.T) {
	c, r := manySessions(t, 140)
	for _, s := range r.Sessions {
		s.Server = fmt.Sprint("192.0.2.1:", s.Number)
	}
	p := newPage(r, c.groups(r), false)
	if charted := maxStandalone + maxServers; len(p.Sections) != charted || len(p.Others.Rows) != 140-charted || p.Sections[1].ID != "session-39" {
		t.Errorf("%d sections, the second of them %s, and %d other sessions", len(p.Sections), p.Sections[1].ID, len(p.Others.Rows))
	}
}

func TestASessionWithoutTimesHasNoTimeline(t *testing.T) {
	s := &report.Session{Number: 1, ID: 1, Protocol: report.ProtocolOpenCity, OpenCity: &report.OpenCity{},
		Findings: []report.Finding{{Code: report.ChatFlood, Severity: report.Error, Packet: 3}}}
	c := NewCollector()
	c.finish(s)
	page := render(t, c, &report.Report{Sessions: []*report.Session{s}}, false)
	if !strings.Contains(page, "there is no timeline") || !strings.Contains(page, `<a href="#session-1">session 1, packet 3</a>`) {
		t.Error("the page does not explain, or the finding does not link to its session")
	}
}
