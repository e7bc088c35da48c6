package cut

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"playtap/capture"
	"playtap/cmd/playtap/internal/games"
	"playtap/cmd/playtap/internal/summary"
	"playtap/dissector"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/internal/safe"
)

// maxTail is how long after its last packet a cut is said to go on: past every
// deadline, and short of a clock step.
const maxTail = time.Minute

// Request says what to keep. With neither sessions nor a finding, that is all game
// traffic. Both are numbered from 1, as in the report.
type Request struct {
	Sessions []int
	Finding  int
	Redact   bool
}

// Outcome describes the written file.
type Outcome struct {
	// Original lacks its sessions after redaction.
	Original, Report *report.Report
	Comments         int
	// Lost is a requested finding that the cut does not show.
	Lost    *report.Finding
	Blanked Blanked
	Changed Changed
	// LeftOut has phrases for the input's notes that an unredacted cut lacks.
	LeftOut []string
}

// original is the input, with what the analyzer made of each packet.
type original struct {
	ctx     context.Context
	open    Opener
	report  *report.Report
	owners  []int32 // the session ID of each packet, by number
	packets int64   // that the survey saw
	// sharing has the pairs of sessions with packets in one aggregated 802.11 frame.
	sharing map[[2]int32]bool
	end     int64
	notes   *capture.Notes
	digest  digest

	merged
	sightings sightings
}

// Write cuts the input down and writes it as pcapng, with each finding as a comment
// on its packet.
func Write(ctx context.Context, out io.Writer, open Opener, request Request) (*Outcome, error) {
	var standIns *aliases
	if request.Redact {
		standIns = newAliases()
	}
	in, err := survey(ctx, open, standIns)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Original: in.report}
	var kept stream
	if request.Finding != 0 {
		kept, outcome.Lost, err = in.finding(request.Finding)
	} else {
		kept, err = in.sessions(request.Sessions)
	}
	var redaction *redactor
	if err == nil && request.Redact {
		in.owners, in.report.Sessions = nil, nil // they have done their job, and take the most room
		if redaction, err = newRedactor(standIns); err != nil {
			return nil, err
		}
		defer redaction.close()
		kept, err = redaction.redact(kept)
	}
	if err == nil {
		// The comments come from the cut itself, so they hold no redacted name.
		outcome.Report, err = kept.analyze(dissector.Options{}, nil)
	}
	if err != nil {
		return nil, err
	}
	if redaction != nil {
		outcome.Blanked = redaction.blanked
		outcome.Changed = redaction.claims.compare(outcome.Report)
	}
	comments := map[int64][]string{}
	for _, finding := range outcome.Report.Ranked() {
		if packet := min(finding.Packet, outcome.Report.Packets); packet > 0 {
			text := fmt.Sprintf("%s (%s): %s", finding.Code, finding.Severity, summary.Sentence(finding.Finding))
			comments[packet], outcome.Comments = append(comments[packet], safe.Text(text)), outcome.Comments+1
		}
	}
	if request.Redact {
		return outcome, write(out, kept, new(capture.Notes), comments)
	}
	err = write(out, kept, in.notes, comments)
	outcome.LeftOut = in.notes.LeftOut()
	return outcome, err
}

// survey also tells standIns, if there are any, of the original names and addresses.
func survey(ctx context.Context, open Opener, standIns *aliases) (*original, error) {
	in := &original{ctx: ctx, open: open, owners: []int32{0}, sharing: map[[2]int32]bool{}}
	options := dissector.Options{OnPacket: in.own}
	if standIns != nil {
		options.OnMessage = standIns.noteMessage
	}
	analyzer := dissector.NewAnalyzer(options)
	in.notes = NewNotes()
	var unfinished int64
	err := open.each(ctx, func(batch *capture.Batch) error {
		in.owners, in.end = append(in.owners, make([]int32, len(batch.Packets))...), max(in.end, batch.Idle)
		if batch.Vantages != nil {
			in.vantages = batch.Vantages
		}
		in.dropped += batch.Dropped
		in.notes.Collect(batch)
		for i := range batch.Packets {
			in.end = max(in.end, batch.Packets[i].Time)
			in.digest.add(&batch.Packets[i])
			unfinished += opened(&batch.Segments[i])
			in.sightings.add(&batch.Packets[i], &batch.Segments[i])
			if standIns != nil {
				standIns.noteFlow(&batch.Segments[i].Flow)
			}
		}
		analyzer.Add(batch)
		return nil
	})
	in.report, in.packets = analyzer.Finish(), int64(len(in.owners)-1)
	// The cut leaves stray fragments out, and must still know that it lacks their datagrams.
	if slices.ContainsFunc(in.report.Findings, func(f report.Finding) bool { return f.Code == report.CaptureFragments }) {
		in.dropped += unfinished
	}
	return in, err
}

func (in *original) own(session int, packet int64) {
	if earlier := in.owners[packet]; earlier != 0 && earlier != int32(session) {
		in.sharing[[2]int32{earlier, int32(session)}] = true
	}
	in.owners[packet] = int32(session)
}

// addSharing adds the sessions that share a frame with a wanted one. A part of such a
// session would look as if it had failed.
func (in *original) addSharing(wanted map[int32]bool) {
	for grew := true; grew; {
		grew = false
		for pair := range in.sharing {
			if wanted[pair[0]] != wanted[pair[1]] {
				wanted[pair[0]], wanted[pair[1]], grew = true, true, true
			}
		}
	}
}

// opened is the change that a segment makes to the number of unfinished datagrams.
func opened(s *capture.Segment) (change int64) {
	if s.Opens {
		change++
	}
	if s.Fragments != nil {
		change -= int64(len(s.Fragments.Opened))
	}
	return change
}

func (in *original) sessions(numbers []int) (stream, error) {
	if len(in.report.Sessions) == 0 {
		return stream{}, fmt.Errorf("there is no %s traffic to keep. %s", games.AnyName(), summary.Contents(in.report)+summary.Hiding(in.report))
	}
	wanted := map[int32]bool{}
	for _, number := range numbers {
		if number < 1 || number > len(in.report.Sessions) {
			return stream{}, fmt.Errorf("there is no session %d; the capture has %s", number, prose.Count(len(in.report.Sessions), "session"))
		}
		wanted[int32(in.report.Sessions[number-1].ID)] = true
	}
	in.addSharing(wanted)
	return in.selection(func(p *capture.Packet, _ *capture.Segment) bool {
		return in.owners[p.Number] != 0 && (len(numbers) == 0 || wanted[in.owners[p.Number]])
	})
}

// selection keeps the packets that wanted takes, and carries drop counts over. In
// merged captures, a packet's first sighting decides for the others.
func (in *original) selection(wanted func(*capture.Packet, *capture.Segment) bool) (stream, error) {
	taken := make([]bool, len(in.owners))
	last := capture.NoTime
	err := in.eachPacket(func(p *capture.Packet, s *capture.Segment) error {
		taken[p.Number] = wanted(p, s)
		if taken[in.sightings.first(p.Number)] {
			last = p.Time
		}
		return nil
	})
	kept := stream{merged: in.merged, each: func(visit func(*capture.Packet) error) error {
		dropped := drops{merged: in.vantages != nil}
		return in.eachPacket(func(p *capture.Packet, _ *capture.Segment) error {
			if !taken[in.sightings.first(p.Number)] {
				dropped.leave(p)
				return nil
			}
			dropped.keep(p)
			return visit(p)
		})
	}}
	if last != capture.NoTime && last < in.end {
		kept.end = min(in.end, last+int64(maxTail))
	}
	return kept, err
}

func (in *original) eachPacket(visit func(*capture.Packet, *capture.Segment) error) error {
	var read digest
	err := in.open.each(in.ctx, func(batch *capture.Batch) error {
		for i := range batch.Packets {
			// A file that is still being written has grown since the survey.
			if batch.Packets[i].Number > in.packets {
				break
			}
			read.add(&batch.Packets[i])
			in.notes.Select(batch, i)
			if err := visit(&batch.Packets[i], &batch.Segments[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && read != in.digest {
		return errChanged
	}
	return err
}

func write(out io.Writer, kept stream, notes *capture.Notes, comments map[int64][]string) error {
	writer, err := notes.NewWriter(out, kept.vantages)
	if err != nil {
		return err
	}
	var number int64
	err = kept.each(func(p *capture.Packet) error {
		number++
		return writer.WritePacket(p, comments[number]...)
	})
	if err == nil && kept.dropped > 0 {
		err = writer.MarkDropped(kept.dropped)
	}
	if err != nil || kept.end == 0 {
		return err
	}
	return writer.MarkEnd(kept.end)
}
