package timeline

import (
	"slices"

	"playtap/dissector"
)

const (
	maxPoints   = 64  // of one transfer
	maxFollowed = 256 // transfers of one lane; later ones get only their two ends
)

// progress samples every 1<<thinned-th piece of one transfer.
type progress struct {
	packet          int64 // of the MAP
	points          []Point
	latest          Point
	pieces, thinned int
}

type transfers struct {
	all []*progress
	// download is what the client asked for, and upload what the server did.
	download, upload *progress
}

// add returns the map bytes that the message carries.
func (t *transfers) add(m *dissector.Message) int64 {
	switch m.Layout.Name {
	case "MAP":
		var begun *progress
		if start := (Point{Time: m.At.Time}); len(t.all) < maxFollowed {
			begun = &progress{packet: m.At.Packet, points: []Point{start}, latest: start}
			t.all = append(t.all, begun)
		}
		if m.FromServer {
			t.upload = begun
		} else {
			t.download = begun
		}
	case "DAT":
		data, _ := m.Layout.Find(m.Data, "data")
		running := t.upload
		if m.FromServer {
			running = t.download
		}
		if running != nil {
			running.add(Point{m.At.Time, running.latest.Bytes + int64(len(data.Raw))})
		}
		return int64(len(data.Raw))
	}
	return 0
}

func (p *progress) add(point Point) {
	p.latest = point
	if p.pieces++; p.pieces>>p.thinned == maxPoints {
		for i := range maxPoints / 2 {
			p.points[i] = p.points[2*i]
		}
		p.points, p.thinned = p.points[:maxPoints/2], p.thinned+1
	}
	if p.pieces>>p.thinned == len(p.points) {
		p.points = append(p.points, point)
	}
}

// pointsOf gives the progress of the transfer that a packet asked for, or nil.
func (t *transfers) pointsOf(packet int64) []Point {
	for _, p := range t.all {
		if p.packet == packet {
			return slices.Compact(append(slices.Clone(p.points), p.latest))
		}
	}
	return nil
}
