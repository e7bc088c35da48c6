package replay

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
	"playtap/replay/zen"
)

const (
	// maxMadeUp bounds the bytes that fill up maps of which only a part was recorded.
	maxMadeUp = 32 << 20
	// streaming is the longest pause in which a map counts as still on its way.
	streaming = 100 * time.Millisecond
)

// mapLayout stands for all the DATs of a transfer, which are compared as a whole.
var mapLayout = field.Layout{Prefix: "opencity", Name: "DAT"}

// download is the map that the server is sending.
type download struct {
	declared int64
	received []byte
	active   bool
	surplus  bool // DATs outside a transfer have been reported
}

// cityMaps are the maps that the built-in server is given. Equal sizes are taken
// for the same map, so that a damaged copy is measured against a whole one.
type cityMaps struct {
	mapsBySize map[int64][]byte
	madeUp     int64
}

// mapScript is a client's place in its recorded maps.
type mapScript struct {
	nextMap     int   // the first that is not scripted
	scripted    int64 // bytes of that
	strayPieces bool
	lastPiece   *event
	// interrupted holds the last pieces of transfers that the client did not wait out.
	interrupted map[int64]bool // by packet
	gaveUp      bool           // on the latest map, whose pieces may still come
}

func (r *cityReplay) collectMaps() {
	r.mapsBySize = map[int64][]byte{}
	for _, member := range slices.Backward(r.group.members) {
		for _, m := range slices.Backward(member.maps) {
			if m.Status == report.Complete {
				r.mapsBySize[m.Received] = m.data
			}
		}
	}
}

func (c *cityClient) observeTransfer(e *event) {
	switch name := e.name(); {
	case e.fromServer && name == "DAT":
		c.lastPiece = e
	case e.fromServer || c.lastPiece == nil:
	case e.kind == closeEvent || name == "DNT" || name == "MAP":
		c.interrupted[c.lastPiece.at.Packet] = e.at.Clock-c.lastPiece.at.Clock < streaming
		c.lastPiece = nil
	}
}

// servedMap is the map that the recorded server had at a request.
func (r *cityReplay) servedMap(c *cityClient, request *event) (served []byte, taken string) {
	maps := c.recorded.maps
	index, found := slices.BinarySearchFunc(maps, request.at.Packet, func(m recordedMap, packet int64) int { return cmp.Compare(m.Packet, packet) })
	if !found || maps[index].Declared == nil {
		return nil, "the map's withdrawal"
	}
	own := maps[index].data
	size := *maps[index].Declared
	served = r.mapsBySize[size]
	if served == nil {
		served = make([]byte, min(size, int64(len(own))+maxMadeUp-r.madeUp))
		r.madeUp += int64(len(served) - copy(served, own))
		r.mapsBySize[size] = served
	}
	return served, "the map of " + prose.Count(size, "byte")
}

// scriptPiece expects the whole map where its last piece was recorded.
func (r *cityReplay) scriptPiece(c *cityClient, e *event) {
	index := c.nextMap
	for ; index < len(c.recorded.maps) && c.recorded.maps[index].Received == 0; index++ {
	}
	c.nextMap = index
	if index == len(c.recorded.maps) || e.at.Packet < c.recorded.maps[index].Packet {
		if !c.strayPieces && !c.gaveUp {
			c.strayPieces = true
			r.expect(e, c.client, &answer{message: message{layout: &mapLayout}})
		}
		return
	}
	want := c.recorded.maps[index]
	c.scripted += e.size
	if c.scripted < want.Received {
		return
	}
	c.scripted = 0
	c.nextMap = index + 1
	c.gaveUp = want.Status == report.Short && !want.Confirmed && c.interrupted[e.at.Packet]
	r.expect(e, c.client, &answer{
		message: message{&mapLayout, want.data}, floating: true, partial: c.gaveUp || want.Unfinished && want.Status != report.Complete && want.Status != report.Overrun,
		due: func() time.Duration { return c.activity },
		onMissing: func(d *Difference) {
			d.Field = "opencity.map"
			d.Want = prose.Count(len(want.data), "byte")
			d.Got = prose.Count(len(c.received), "byte") + ", and then " + d.Got
		},
	})
}

func (c *cityClient) compareSize(want, got *opencity.Frame) []Difference {
	wanted := want.Sizes()
	sizes := got.Sizes()
	if len(wanted) == 0 {
		return nil
	} else if len(sizes) == 0 {
		return []Difference{{Field: "opencity.size", Want: fmt.Sprint(wanted[0]), Got: "no size"}}
	}
	c.download = download{declared: sizes[0], active: true}
	if common := slices.IndexFunc(sizes, func(size int64) bool { return slices.Contains(wanted, size) }); common >= 0 {
		c.declared = sizes[common]
		return nil
	}
	return []Difference{{Field: "opencity.size", Want: fmt.Sprint(wanted[0]), Got: fmt.Sprint(sizes[0])}}
}

func (c *cityClient) receivePiece(frame *opencity.Frame, got message) {
	r := c.replay
	if !c.compared() {
		return
	}
	if !c.active {
		if !c.surplus {
			c.surplus = true
			c.remember(exchanged{message: got})
			r.extra(c.client, got.name(), describe(got))
		}
		return
	}
	c.received = append(c.received, frame.Data...)
	if int64(len(c.received)) < min(c.declared, zen.MaxMap) {
		return
	}
	received := c.received
	c.download = download{}
	if a := c.nextFloating(mapLayout.Name); a != nil {
		a.step.done = true
		c.packet = a.step.packet
		c.session.Compared++
		r.report(a, compareMaps(a.data, received, a.partial)...)
	} else {
		r.extra(c.client, got.name(), "a map of "+prose.Count(len(received), "byte"))
	}
}

func compareMaps(want, got []byte, partial bool) []Difference {
	if partial {
		got = got[:min(len(got), len(want))]
	}
	if bytes.Equal(want, got) {
		return nil
	}
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	describe := func(data []byte) string {
		sum := sha256.Sum256(data)
		return fmt.Sprintf("%s with SHA-256 %x", prose.Count(len(data), "byte"), sum[:6])
	}
	return []Difference{{Field: "opencity.map", Want: describe(want), Got: fmt.Sprintf("%s, different from offset %d", describe(got), same)}}
}
