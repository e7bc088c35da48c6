package text

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"playtap/dissector/report"
)

// fullMatch has 16 players, hours of play and a row in every table.
func fullMatch(name string) *report.Session {
	s := &report.Session{Number: 1, Protocol: report.ProtocolPostal, Server: "192.168.100.200:61663", Ended: report.EndHost, Postal: &report.Postal{
		HostName: name, Settings: &report.Settings{LevelName: name},
	}}
	late := new(35999.999)
	for id := range 16 {
		label := fmt.Sprintf("%s %02d", name, id)
		s.Players = append(s.Players, report.Player{ID: id, Name: label, Host: id == 0, Address: fmt.Sprintf("192.168.100.%d:%d", 200+id, 61666+id)})
		s.Senders = append(s.Senders, report.Sender{ID: id, Datagrams: 16e6, Lost: new(120_000), Duplicated: 1200, Reordered: 12_000, Requests: 12_000, BytesPerSecond: new(123e3)})
		for to := range 16 {
			if to != id {
				s.Links = append(s.Links, report.Link{From: id, To: to, Datagrams: 1e6, Lost: 10_000 + to, Repaired: 9000, JitterMS: new(12.0), LongestSilenceMS: new(200e3)})
			}
		}
		s.Stalls = append(s.Stalls, report.Stall{Packet: 2e8, Time: late, Player: id, Frame: 1e6, MS: 200e3, Cause: report.CausePaused, Blame: id, Unresolved: true})
		s.Blame = append(s.Blame, report.Blame{Cause: report.CauseLine, Players: []int{0, id}, LostMS: 200e3, Count: 1e3, Summary: label, Advice: label})
		s.Drops = append(s.Drops, report.Drop{Packet: 2e8, Time: late, Player: id, Asked: new(false)})
		s.Cheats = append(s.Cheats, report.Cheat{Packet: 2e8, Time: late, Player: id, Frame: 1e6, Name: "invincibility"})
		s.ChatLines = append(s.ChatLines, report.ChatLine{Time: late, Speaker: label, Text: strings.Repeat(name, 4), To: name})
		s.Findings = append(s.Findings, report.Finding{Code: report.ConnectVersionMismatch, Severity: report.Warning, Packet: 2e8, Time: late, Text: label + " was refused: " + name})
	}
	return s
}

func ipv6Sessions(count int) (sessions []*report.Session) {
	for i := range count {
		client := fmt.Sprintf("[2001:db8:1111:2222:3333:4444:5555:6666]:%d", 40001+i)
		sessions = append(sessions, &report.Session{
			Number: i + 1, Protocol: report.ProtocolOpenCity, Server: "[2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff]:48879",
			Duration: new(7000.0), Ended: report.EndDisconnected, Messages: map[string]int{"DAT": 1e6},
			ChatLines: []report.ChatLine{{Speaker: client, Text: "hello"}},
			Findings:  []report.Finding{{Code: report.ConnectRefused, Severity: report.Warning, Packet: int64(i + 1), Text: "The server refused " + client}},
			OpenCity: &report.OpenCity{Transport: "udp", Client: client, Transfers: []report.Transfer{{
				Time: new(35999.9), Status: report.Complete, Received: 2e8, Declared: new(int64(2e8)), Duration: new(200.0), BytesPerSecond: new(999e3), SHA256: strings.Repeat("ab", 32),
			}}},
		})
	}
	return sessions
}

func render(t *testing.T, style Style, file string, sessions ...*report.Session) string {
	t.Helper()
	var out strings.Builder
	r := &report.Report{File: file, Packets: 1213, Bytes: 121e3, Start: new(time.Unix(1e9, 0).UTC()), Duration: new(8.2), Sessions: sessions}
	if err := Report(&out, r, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReportFitsAndStaysText(t *testing.T) {
	const steering = "\x1b[2J\x1b]0;x\a\r\n\t\u009b\u202e\xff"
	for name, sessions := range map[string][]*report.Session{
		"long names":    {fullMatch("Maximiliana Featherstonehaugh")},
		"wide names":    {fullMatch("とても長いプレイヤーの名前です👨‍👩‍👧")},
		"escapes":       {fullMatch(steering)},
		"IPv6":          ipv6Sessions(3),
		"4000 sessions": append(ipv6Sessions(4000), fullMatch(steering)),
	} {
		for _, all := range []bool{false, true} {
			for line := range strings.SplitSeq(render(t, Style{All: all}, strings.Repeat(steering, 5), sessions...), "\n") {
				if uniseg.StringWidth(line) > Width || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e") {
					t.Fatalf("%s, all=%v: %q", name, all, line)
				}
			}
		}
	}
}

func TestManySessionsAreSummarisedWorstFirst(t *testing.T) {
	sessions := ipv6Sessions(4000)
	sessions[3998].Findings[0] = report.Finding{Code: report.ChatFlood, Severity: report.Error, Text: "A flood"}
	out := render(t, Style{}, "big.pcap", sessions...)
	for _, want := range []string{`A flood`, `Worst\n +3999 `, `Not shown: 3,996 connect.refused`, `And 3,984 more`, `Use --all`} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
	if lines := strings.Count(out, "\n"); lines > 60 {
		t.Errorf("%d lines", lines)
	}
	if all := render(t, Style{All: true}, "big.pcap", sessions...); strings.Count(all, "connect.refused") != 3999 || strings.Count(all, " 0/0 ") != 4000 {
		t.Error("All leaves out findings or sessions")
	}
}

func TestAllShowsWhatTablesClip(t *testing.T) {
	sessions := ipv6Sessions(2)
	if out := render(t, Style{}, "f", sessions...); !regexp.MustCompile(`….*:40002 `).MatchString(out) || !strings.Contains(out, "Use --all") {
		t.Errorf("a clipped address needs its port and a hint:\n%s", out)
	}
	out := render(t, Style{All: true}, "f", append(sessions, fullMatch("Maximiliana Featherstonehaugh"))...)
	if strings.Contains(out, "…") || strings.Contains(out, "--all") || strings.Count(out, "~10,0") != 240 {
		t.Errorf("something is left out:\n%s", out)
	}
}

func TestDateStaysOnOneLine(t *testing.T) {
	for length := 1; length < 2*Width; length++ {
		if out := render(t, Style{}, strings.Repeat("f", length)); !strings.Contains(out, "8.2 s from 2001-09-09 01:46:40 UTC\n") {
			t.Fatal(out)
		}
	}
}

func TestColorChangesNoText(t *testing.T) {
	match := fullMatch("Hob")
	plain, colored := render(t, Style{}, "f", match), render(t, Style{Color: true}, "f", match)
	if colored == plain || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != plain {
		t.Errorf("got\n%s\nwant it to be this in colour\n%s", colored, plain)
	}
}
