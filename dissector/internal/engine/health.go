package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"playtap/capture"
	"playtap/dissector/internal/track"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// health is what is known of the capture itself, whatever games it holds.
type health struct {
	track.Findings
	clock *capture.Clock
	// drops counts the times that the capture said it had missed packets.
	drops          uint32
	packets, bytes int64
	latest         time.Duration
	kinds          [capture.Kinds]int64
	sliced         tally
	snapLength     int
	brokeOff       bool
	dropped        tally
	unplaced       blindSpot
	fragments      fragmentLedger
	folded         folded
	unsupported    map[capture.LinkType]*tally
}

// tally counts packets, and remembers the first.
type tally struct {
	count int64
	first capture.Moment
}

func (t *tally) add(n int64, at capture.Moment) (first bool) {
	first = t.count == 0
	if first {
		t.first = at
	}
	t.count += n
	return first
}

func (h *health) count(packet *capture.Packet, segment *capture.Segment) {
	h.packets++
	h.bytes += int64(len(packet.Data))
	h.kinds[segment.Kind]++
	if segment.Fold != capture.NotFolded {
		h.countCopy(segment.Fold)
	}
	h.latest = max(h.latest, h.clock.Now.Time)
	if packet.Dropped > 0 {
		h.countDrops(int64(packet.Dropped))
	}
	h.inspect(packet, segment)
}

// inspect looks at each segment of a packet.
func (h *health) inspect(packet *capture.Packet, segment *capture.Segment) {
	if segment.Opens || segment.Fragments != nil {
		h.fragments.note(segment, h.clock.Now)
	}
	if segment.Missing > 0 || segment.Evicted || segment.Kind >= capture.Unreadable {
		h.countTrouble(packet, segment)
	}
}

func (h *health) countTrouble(packet *capture.Packet, segment *capture.Segment) {
	now := h.clock.Now
	if segment.Missing > 0 || segment.Kind == capture.Unreadable && int(packet.Length) > len(packet.Data) {
		h.snapLength = max(h.snapLength, len(packet.Data))
		if h.sliced.add(1, now) {
			h.Announce(h.slicedFinding())
		}
	}
	if segment.Evicted {
		h.Raise(report.CaptureLimit, track.LimitFragments, now, "Unfinished IP fragments filled %d MiB, so the oldest were forgotten", capture.MaxFragmentBytes>>20)
	}
	if segment.Kind == capture.UnsupportedLink {
		if h.unsupported == nil {
			h.unsupported = map[capture.LinkType]*tally{}
		}
		if h.unsupported[packet.Link] == nil {
			h.unsupported[packet.Link] = new(tally)
		}
		if h.unsupported[packet.Link].add(1, now) {
			h.Announce(h.unsupportedFinding(packet.Link))
		}
	}
}

func (h *health) countDrops(n int64) {
	if n > 0 {
		h.drops++
		if h.dropped.add(n, h.clock.Now) {
			h.Announce(h.droppedFinding())
		}
	}
}

func (h *health) countBatch(batch *capture.Batch, merged bool) {
	if batch.Dropped > 0 && !batch.DroppedLately {
		h.countUnplaced(batch.Dropped)
	}
	h.countDrops(batch.Dropped)
	if batch.Damage == nil {
		return
	}
	outcome := "Reading stopped after " + prose.Count(h.packets, "packet")
	if merged && batch.Damage.File != "" {
		outcome = "One capture ends early"
	}
	h.Raise(report.CaptureDamaged, uint64(batch.Damage.Offset)^uint64(h.packets)<<32, h.clock.Now, "%s because %s", outcome, batch.Damage)
	h.brokeOff = true
}

// resume precedes each batch. The next of several joined files carries on after
// unknown losses, whereas damage at the very end loses no more than any end does.
func (h *health) resume(batch *capture.Batch) {
	if h.brokeOff && len(batch.Packets) > 0 {
		h.brokeOff = false
		h.drops++
	}
}

func (h *health) clockStep(step time.Duration) {
	direction := "forward"
	if step < 0 {
		direction = "back"
	}
	h.Raise(report.CaptureClockStep, 0, h.clock.Now, "The capture's clock jumps %s by %s; no timeout is counted across the jump", direction, prose.Duration(step.Abs()))
}

// pktmonSnapLength is what Windows's pktmon keeps of a packet unless told otherwise.
const pktmonSnapLength = 128

func (h *health) slicedFinding() report.Finding {
	remedy := "tcpdump -s 0"
	if h.snapLength == pktmonSnapLength {
		remedy = "pktmon start --capture --pkt-size 0, or " + remedy
	}
	return h.New(report.CaptureSliced, h.sliced.first, fmt.Sprintf(
		"A snap length of %d bytes cut %s short, so messages are missing or incomplete; capture again with a full snap length (%s)",
		h.snapLength, prose.Count(h.sliced.count, "packet"), remedy))
}

func (h *health) droppedFinding() report.Finding {
	text := "The capturing machine dropped %s; what is missing at those moments is not held against any player"
	if h.unplaced.absent > 0 {
		text = "The capturing machine dropped %s and does not say when, so what is missing is not held against any player"
	}
	return h.New(report.CaptureDropped, h.dropped.first, fmt.Sprintf(text, prose.Count(h.dropped.count, "packet")))
}

func (h *health) unsupportedFinding(link capture.LinkType) report.Finding {
	t := h.unsupported[link]
	return h.New(report.CaptureUnsupportedLink, t.first, fmt.Sprintf("%s of link type %s could not be decoded", prose.Count(t.count, "packet"), link))
}

func (h *health) report() *report.Report {
	var derived []report.Finding
	if h.sliced.count > 0 {
		derived = append(derived, h.slicedFinding())
	}
	if h.folded.count > 0 {
		derived = append(derived, h.copiesFinding())
	}
	if h.dropped.count > 0 {
		derived = append(derived, h.droppedFinding())
	}
	for _, link := range slices.Sorted(maps.Keys(h.unsupported)) {
		derived = append(derived, h.unsupportedFinding(link))
	}
	out := &report.Report{Schema: report.Schema, Packets: h.packets, Bytes: h.bytes, Traffic: []report.Traffic{}, Findings: h.List(derived...)}
	if h.clock.Started {
		out.Start, out.Duration = new(time.Unix(0, h.clock.Start).UTC()), new(track.Seconds(max(h.latest, h.clock.Now.Clock)))
	}
	for kind, count := range h.kinds {
		if count > 0 {
			out.Traffic = append(out.Traffic, report.Traffic{Kind: capture.Kind(kind).String(), Packets: count})
		}
	}
	slices.SortStableFunc(out.Traffic, func(a, b report.Traffic) int { return cmp.Compare(b.Packets, a.Packets) })
	return out
}
