package text

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"playtap/dissector/report"
)

// crowdedBoard has matches of 16 in which only the very last player is at fault.
func crowdedBoard(matches int, now time.Time) *Board {
	board := new(Board)
	for id := 1; id <= matches; id++ {
		board.Follow(&report.Session{ID: id, Protocol: report.ProtocolPostal, Ended: report.EndOpen, Postal: &report.Postal{HostName: "\x1b[2J"}})
		pulse := new(report.Pulse)
		for player := range 16 {
			pulse.Players = append(pulse.Players, report.PlayerPulse{ID: player, Name: fmt.Sprint("\x1b[H界", player)})
		}
		if id == matches {
			pulse.Players[15] = report.PlayerPulse{ID: 15, Name: "Hob", Cause: report.CauseSlow, Certain: true}
		}
		board.Add(id, pulse, now)
	}
	return board
}

func TestBoardFitsAndLeadsWithTheOneAtFault(t *testing.T) {
	now := time.Now()
	for _, matches := range []int{1, 2, 9, 40} {
		board := crowdedBoard(matches, now)
		for height := 4; height < 30; height++ {
			for _, width := range []int{5, 47, 77} {
				lines := board.Lines(width, height, now)
				if len(lines) > height || !strings.HasPrefix(lines[2], "Hob") || width > 5 && !strings.HasSuffix(lines[2], "AT FAULT: slow") {
					t.Fatalf("%d matches at %dx%d: %q", matches, width, height, lines)
				}
				for _, line := range lines {
					if uniseg.StringWidth(line) > width || strings.Contains(line, "\x1b") {
						t.Fatalf("at width %d: %q", width, line)
					}
				}
			}
		}
	}
}

func TestBoardShowsNoStaleFigures(t *testing.T) {
	now := time.Now()
	if lines := crowdedBoard(1, now).Lines(77, 20, now.Add(7*time.Second)); len(lines) != 1 || !strings.HasSuffix(lines[0], "no play seen for 7s") {
		t.Errorf("got %q", lines)
	}
}

func TestSixteenPlayersFitASmallTerminalAndAreWiped(t *testing.T) {
	var out strings.Builder
	status := NewStatus(&out, func() (int, int) { return 80, 24 }, "eth0")
	status.Board = crowdedBoard(1, time.Now())
	status.Show(1)
	shown := out.String()
	status.Clear()
	above := strings.Count(shown, "\n")
	if strings.Count(shown, "界") != 15 || !strings.Contains(out.String()[len(shown):], fmt.Sprintf("\x1b[%dA\x1b[J", above)) {
		t.Errorf("got %q", out.String())
	}
}
