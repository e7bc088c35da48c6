package opencitytrack

import (
	"fmt"

	"playtap/capture"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// lineAdvice goes with every finding that is the line's fault.
const lineAdvice = "Check the connection between client and server; neither program is at fault"

// datagrams counts those of one direction whose fate both captures show.
type datagrams struct {
	sent      int64
	lost      [opencity.Unknown + 1]int64
	firstLost capture.Moment
}

// Travel takes what merged captures show of a datagram, before its frame.
func (s *Session) Travel(from Side, command opencity.Command, journey *capture.Journey, at capture.Moment) {
	if s.line == nil || journey == nil {
		return
	}
	s.line.learn(from, journey)
	_, left := journey.At(capture.Sender)
	_, arrived := journey.At(capture.Receiver)
	d := &s.line.ways[from].datagrams
	if journey.Lost || left && arrived {
		d.sent++
	}
	if journey.Lost {
		if d.total() == 0 {
			d.firstLost = at
		}
		d.lost[command]++
	}
}

// found takes back the loss of datagrams that were answered after all: a capture
// may miss packets and not say so.
func (s *Session) found(from Side, command opencity.Command, count int) {
	s.line.ways[from].datagrams.lost[command] -= int64(count)
}

func (d *datagrams) total() (lost int64) {
	for _, count := range d.lost {
		lost += count
	}
	return lost
}

func (d *datagrams) report() *report.Loss {
	if d.sent == 0 {
		return nil
	}
	return &report.Loss{Sent: d.sent, Lost: d.total()}
}

// lossFindings sums up each direction that lost datagrams.
func (s *Session) lossFindings() (findings []report.Finding) {
	if !s.line.bothEnds() {
		return nil
	}
	for _, from := range []Side{s.client, s.client.other()} {
		d := &s.line.ways[from].datagrams
		var kinds []string
		for command, count := range d.lost {
			if count > 0 {
				kinds = append(kinds, prose.Number(count)+" "+opencity.Command(command).String())
			}
		}
		if kinds != nil {
			text := fmt.Sprintf("The line lost %s of %s from %s to %s: %s", prose.Number(d.total()), prose.Count(d.sent, "datagram"),
				s.name(from), s.name(from.other()), prose.List(kinds))
			findings = append(findings, s.New(report.SequenceLoss, d.firstLost, text))
		}
	}
	return findings
}
