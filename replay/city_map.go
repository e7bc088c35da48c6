package replay

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"playtap/dissector/field"
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/internal/prose"
)

// maxServedMap bounds a map that is made up from a declared size.
const maxServedMap = 256 << 20

// mapLayout stands for all the DATs of a transfer, which are compared as a whole.
var mapLayout = field.Layout{Prefix: "opencity", Name: "DAT"}

// download is the map that the server is sending.
type download struct {
	declared int64
	received []byte
	active   bool
	surplus  bool // DATs outside a transfer have been reported
}

// servedMap is the map that the recorded server had at a request. Equal sizes are
// taken for the same map, so that a damaged copy is measured against a whole one.
func (r *cityReplay) servedMap(c *cityClient, request *event) (served []byte, taken string) {
	index := slices.IndexFunc(c.recorded.maps, func(m recordedMap) bool { return m.Packet == request.at.Packet })
	if index < 0 || c.recorded.maps[index].Declared == nil {
		return nil, "the map's withdrawal"
	}
	own := c.recorded.maps[index]
	size := int(min(*own.Declared, maxServedMap))
	if r.wholeMaps == nil {
		r.wholeMaps = map[int][]byte{}
		for _, member := range slices.Backward(r.group.order) {
			for _, m := range slices.Backward(member.maps) {
				if m.Status == report.Complete {
					r.wholeMaps[len(m.data)] = m.data
				}
			}
		}
	}
	if served = r.wholeMaps[size]; served == nil {
		served = make([]byte, size)
		copy(served, own.data)
		r.wholeMaps[size] = served
	}
	return served, "the map of " + prose.Count(size, "byte")
}

// scriptPiece expects the whole map where its last piece was recorded.
func (r *cityReplay) scriptPiece(c *cityClient, e *event) {
	index := c.nextMap
	for ; index < len(c.recorded.maps) && c.recorded.maps[index].Received == 0; index++ {
	}
	if c.nextMap = index; index == len(c.recorded.maps) || e.at.Packet < c.recorded.maps[index].Packet {
		if !c.strayPieces {
			c.strayPieces = true
			r.expect(e, c.client, &answer{message: message{layout: &mapLayout}})
		}
		return
	}
	want := c.recorded.maps[index]
	if c.scripted += e.size; c.scripted < want.Received {
		return
	}
	c.scripted, c.nextMap = 0, index+1
	r.expect(e, c.client, &answer{
		message: message{&mapLayout, want.data}, floating: true, partial: want.Unfinished,
		due: func() time.Duration { return c.activity },
		onMissing: func(d *Difference) {
			d.Field, d.Want, d.Got = "opencity.map", prose.Count(len(want.data), "byte"), prose.Count(len(c.received), "byte")+", and then "+d.Got
		},
	})
}

func (c *cityClient) compareSize(want, got *opencity.Frame) []Difference {
	wanted, sizes := want.Sizes(), got.Sizes()
	if len(sizes) == 0 {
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
	if c.session == nil || c.lenient {
		return
	}
	if !c.active {
		if !c.surplus {
			c.surplus = true
			c.remember(exchanged{message: got})
			r.extra(c.client, got)
		}
		return
	}
	if c.received = append(c.received, frame.Data...); int64(len(c.received)) < min(c.declared, maxServedMap) {
		return
	}
	c.active = false
	if a := c.nextFloating(mapLayout.Name); a != nil {
		a.step.done, c.packet = true, a.step.packet
		c.session.Compared++
		r.report(a, compareMaps(a.data, c.received, a.partial))
	} else if c.nextStep() != nil {
		r.extra(c.client, got) // unless the capture ended before the first piece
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
