package timeline

import (
	"slices"

	"playtap/cmd/playtap/internal/games/describe"
	"playtap/dissector"
)

const (
	maxPoints   = 64  // of one transfer
	maxFollowed = 256 // transfers of one lane; later ones get only their two ends
)

// progress samples every 1<<thinned-th piece of one transfer.
type progress struct {
	packet          int64 // of the request
	points          []describe.Point
	latest          describe.Point
	pieces, thinned int
}

type transfers struct {
	all []*progress
	// download is what the client asked for, and upload what the server did.
	download, upload *progress
}

// start takes the request for a transfer.
func (t *transfers) start(m *dissector.Message) {
	var begun *progress
	if len(t.all) < maxFollowed {
		first := describe.Point{Time: m.At.Time}
		begun = &progress{packet: m.At.Packet, points: []describe.Point{first}, latest: first}
		t.all = append(t.all, begun)
	}
	if m.FromServer {
		t.upload = begun
	} else {
		t.download = begun
	}
}

// add takes a piece, which travels the other way from its request.
func (t *transfers) add(m *dissector.Message, size int64) {
	running := t.upload
	if m.FromServer {
		running = t.download
	}
	if running != nil {
		running.add(describe.Point{Time: m.At.Time, Bytes: running.latest.Bytes + size})
	}
}

func (p *progress) add(point describe.Point) {
	p.latest = point
	p.pieces++
	if p.pieces>>p.thinned == maxPoints {
		for i := range maxPoints / 2 {
			p.points[i] = p.points[2*i]
		}
		p.points, p.thinned = p.points[:maxPoints/2], p.thinned+1
	}
	if p.pieces>>p.thinned == len(p.points) {
		p.points = append(p.points, point)
	}
}

// progressOf runs from 0 to the bytes that the report says were received.
func (t *transfers) progressOf(mark *describe.Mark) []describe.Point {
	received := mark.Transfer.Received
	// Pieces that trail in after a transfer has timed out are not part of it.
	points := slices.DeleteFunc(t.pointsOf(mark.Packet), func(p describe.Point) bool { return p.Bytes > received })
	if len(points) == 0 {
		points = []describe.Point{{Time: mark.Start}}
	}
	if points[len(points)-1].Bytes < received {
		points = append(points, describe.Point{Time: mark.End, Bytes: received})
	}
	return points
}

// pointsOf gives the progress of the transfer that a packet asked for, or nil.
func (t *transfers) pointsOf(packet int64) []describe.Point {
	for _, p := range t.all {
		if p.packet == packet {
			return slices.Compact(append(slices.Clone(p.points), p.latest))
		}
	}
	return nil
}
