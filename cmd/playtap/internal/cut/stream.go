// Package cut makes small, annotated and optionally redacted captures.
package cut

import (
	"context"

	"playtap/capture"
	"playtap/dissector"
	"playtap/dissector/report"
)

// Opener opens the input afresh, for each of several passes.
type Opener func() (source capture.Source, close func(), err error)

// stream is a run of packets that can be gone through again and again, so that a
// large capture is never held in memory.
type stream struct {
	each func(visit func(*capture.Packet) error) error
	// end is the time until which the capture went on after them, or 0.
	end int64
	merged
}

// merged is what a stream keeps of the captures that it came from.
type merged struct {
	vantages []capture.Vantage // nil unless they are merged
	// dropped counts packets that they missed at unknown moments. Without it, the
	// cut would call those lost.
	dropped int64
}

func (open Opener) each(ctx context.Context, visit func(*capture.Batch) error) error {
	source, closeSource, err := open()
	if err != nil {
		return err
	}
	defer closeSource()
	return capture.Each(ctx, source, visit)
}

// numbered counts from 1 again after a selection, as the written file will.
func (s stream) numbered(visit func(*capture.Packet, *capture.Segment) error) error {
	var decoder capture.Decoder
	var packet capture.Packet
	var segment capture.Segment
	return s.each(func(p *capture.Packet) error {
		number := packet.Number + 1
		packet = *p
		packet.Number = number
		decoder.Decode(&packet, &segment)
		return visit(&packet, &segment)
	})
}

// analyze gives the report that the written file will give. before, if set, sees
// each packet ahead of the analyzer.
func (s stream) analyze(options dissector.Options, before func(*capture.Packet, *capture.Segment)) (*report.Report, error) {
	analyzer := dissector.NewAnalyzer(options)
	analyzer.Add(&capture.Batch{Vantages: s.vantages})
	batch := capture.Batch{Packets: make([]capture.Packet, 1), Segments: make([]capture.Segment, 1)}
	err := s.numbered(func(p *capture.Packet, segment *capture.Segment) error {
		if before != nil {
			before(p, segment)
		}
		batch.Packets[0], batch.Segments[0] = *p, *segment
		analyzer.Add(&batch)
		return nil
	})
	analyzer.Add(&capture.Batch{Idle: s.end, Dropped: s.dropped})
	return analyzer.Finish(), err
}
