package cut

import (
	"fmt"
	"slices"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// How far a cut reaches after its finding, and at most before it.
const (
	firstReach = 300 * time.Millisecond
	lastReach  = time.Minute
	maxLead    = 2 * time.Second
)

// finding keeps the start of the finding's session and ever more around its packet,
// until the cut shows the same sentence and nothing false.
func (in *original) finding(number int) (kept stream, lost *report.Finding, err error) {
	all := in.report.Ranked()
	if number < 1 || number > len(all) {
		return kept, nil, fmt.Errorf("there is no finding %d; the capture has %s", number, prose.Count(len(all), "finding"))
	}
	finding := all[number-1]
	if finding.Packet == 0 {
		return kept, nil, fmt.Errorf("finding %d, %s, belongs to no packet", number, finding.Code)
	}
	packet := in.sightings.first(finding.Packet)
	owner := in.owners[packet]
	if finding.Session != nil {
		owner = int32(finding.Session.ID)
	}
	own := func(p *capture.Packet) bool {
		return p.Number == packet || owner != 0 && in.owners[p.Number] == owner
	}
	if finding.Session != nil && finding.Time != nil {
		game := games.Of(finding.Session.Protocol)
		at := in.report.Start.UnixNano() + int64(*finding.Time*1e9)
		for reach := firstReach; reach < lastReach; reach *= 2 {
			from, to := at-int64(min(reach/2, maxLead)), at+int64(reach)
			kept, err = in.selection(func(p *capture.Packet, s *capture.Segment) bool {
				return own(p) && p.Time <= to && (p.Time >= from || !game.IsBulk(s))
			})
			kept.end = min(kept.end, to)
			if err != nil || shows(kept, finding) {
				return kept, nil, err
			}
		}
	}
	kept, err = in.selection(func(p *capture.Packet, _ *capture.Segment) bool { return own(p) })
	lacking := func() bool {
		return err == nil && !slices.ContainsFunc(findingsOf(kept), func(f report.Ranked) bool { return f.Code == finding.Code })
	}
	if !lacking() {
		return kept, nil, err
	}
	alone := kept
	if kept, err = in.around(finding, packet); lacking() {
		return alone, finding.Finding, nil
	}
	return kept, nil, err
}

// around keeps what a finding needs beyond its own packets: the other sessions of its
// server, or the connection of one that has no session.
func (in *original) around(finding report.Ranked, packet int64) (stream, error) {
	if finding.Session != nil {
		wanted := map[int32]bool{}
		for _, session := range in.report.Sessions {
			wanted[int32(session.ID)] = session.Server == finding.Session.Server
		}
		return in.selection(func(p *capture.Packet, _ *capture.Segment) bool { return wanted[in.owners[p.Number]] })
	}
	var flow capture.Flow
	err := in.eachPacket(func(p *capture.Packet, s *capture.Segment) error {
		if p.Number == packet {
			flow = s.Flow
		}
		return nil
	})
	if err != nil {
		return stream{}, err
	}
	return in.selection(func(_ *capture.Packet, s *capture.Segment) bool {
		return (s.Kind == capture.TCP || s.Bounced()) && (s.Flow == flow || s.Flow == flow.Reverse())
	})
}

func findingsOf(kept stream) []report.Ranked {
	result, _ := kept.analyze(dissector.Options{}, nil) // the next pass reports any error
	return result.Ranked()
}

func shows(kept stream, finding report.Ranked) (found bool) {
	for _, f := range findingsOf(kept) {
		found = found || f.Text == finding.Text
		if !slices.ContainsFunc(finding.Session.Findings, func(known report.Finding) bool { return known.Code == f.Code }) && f.Session != nil {
			return false
		}
	}
	return found
}
