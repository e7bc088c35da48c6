package opencityscript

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
	"playtap/replay/internal/script"
	"playtap/replay/zen"
)

const (
	// maxMadeUp bounds the bytes that fill up maps of which only a part was recorded.
	maxMadeUp = 32 << 20
	// streaming is the longest pause in which a map counts as still on its way.
	streaming = 100 * time.Millisecond
	// leastBuffered is how much of a map any system's UDP buffer holds while nobody reads.
	leastBuffered = 64 << 10
	// A map that keeps growing is awaited for mapAllowance, and a second more for
	// each slowestMap of its recorded bytes, which is less than a modem carries.
	mapAllowance = 20 * time.Second
	slowestMap   = 4 << 10
)

// mapLayout stands for all the DATs of a transfer, which are compared as a whole.
var mapLayout = field.Layout{Prefix: "opencity", Name: "DAT"}

// download is the map that the server is sending.
type download struct {
	declared int64
	received []byte
	began    time.Duration
	progress time.Duration // when it last grew
	active   bool
	surplus  bool // DATs outside a transfer have been reported
}

// servedMaps are the maps that the built-in server is given. Equal sizes are taken
// for the same map, so that a damaged copy is measured against a whole one.
type servedMaps struct {
	mapsBySize map[int64][]byte
	madeUp     int64
}

// mapScript is a client's place in its recorded maps.
type mapScript struct {
	nextMap     int   // the first that is not scripted
	scripted    int64 // bytes of that
	strayPieces bool
	lastPiece   *script.Event
	// interrupted holds the last pieces of transfers that the client did not wait out.
	interrupted map[int64]bool // by packet
	gaveUp      bool           // on the latest map, whose pieces may still come
}

func (w *writer) collectMaps() {
	w.mapsBySize = map[int64][]byte{}
	for _, member := range slices.Backward(w.Group.Members) {
		for _, m := range slices.Backward(member.Payloads) {
			if m.Status == report.Complete {
				w.mapsBySize[m.Received] = m.Data
			}
		}
	}
}

func (c *client) observeTransfer(e *script.Event) {
	switch name := e.Name(); {
	case e.FromServer && name == "DAT":
		c.lastPiece = e
	case e.FromServer || c.lastPiece == nil:
	case e.Kind == script.CloseEvent || name == "DNT" || name == "MAP":
		c.interrupted[c.lastPiece.At.Packet] = e.At.Clock-c.lastPiece.At.Clock < streaming
		c.lastPiece = nil
	}
}

// servedMap is the map that the recorded server had at a request.
func (w *writer) servedMap(c *client, request *script.Event) (served []byte, taken string) {
	maps := c.recorded.Payloads
	index, found := slices.BinarySearchFunc(maps, request.At.Packet, func(m script.Transfer, packet int64) int { return cmp.Compare(m.Packet, packet) })
	if !found || maps[index].Declared == nil {
		return nil, "the map's withdrawal"
	}
	own := maps[index].Data
	size := *maps[index].Declared
	served = w.mapsBySize[size]
	if served == nil {
		served = make([]byte, min(size, int64(len(own))+maxMadeUp-w.madeUp))
		w.madeUp += int64(len(served) - copy(served, own))
		w.mapsBySize[size] = served
	}
	return served, "the map of " + prose.Count(size, "byte")
}

// scriptPiece expects the whole map where its last piece was recorded.
func (w *writer) scriptPiece(c *client, e *script.Event) {
	index := c.nextMap
	for ; index < len(c.recorded.Payloads) && c.recorded.Payloads[index].Received == 0; index++ {
	}
	c.nextMap = index
	if index == len(c.recorded.Payloads) || e.At.Packet < c.recorded.Payloads[index].Packet {
		if !c.strayPieces && !c.gaveUp {
			c.strayPieces = true
			w.Expect(e, c.Client, &script.Answer{Message: script.Message{Layout: &mapLayout}})
		}
		return
	}
	want := c.recorded.Payloads[index]
	c.scripted += e.Size
	if c.scripted < want.Received {
		return
	}
	c.scripted = 0
	c.nextMap = index + 1
	c.gaveUp = want.Status == report.Short && !want.Confirmed && c.interrupted[e.At.Packet]
	w.Expect(e, c.Client, &script.Answer{
		Message: script.Message{Layout: &mapLayout, Data: want.Data}, Floating: true, Partial: c.gaveUp || want.Unfinished && want.Status != report.Complete && want.Status != report.Overrun,
		Due:     func() time.Duration { return c.progress },
		Longest: mapAllowance + time.Duration(len(want.Data)/slowestMap)*time.Second,
		OnMissing: func(d *script.Difference) {
			if !c.tcp && c.declared > leastBuffered && len(c.received) > 0 && w.Net.HeldUp(c.began) > 0 {
				c.MissedCue("read a map's datagrams")
			}
			d.Field = "opencity.map"
			d.Want = prose.Count(len(want.Data), "byte")
			d.Got = prose.Count(len(c.received), "byte") + ", and then " + d.Got
		},
	})
}

func (c *client) compareSize(want, got *opencity.Frame) []script.Difference {
	wanted := want.Sizes()
	sizes := got.Sizes()
	if len(wanted) == 0 {
		return nil
	} else if len(sizes) == 0 {
		return c.sizeDiffers(wanted[0], "no size")
	}
	c.download = download{declared: sizes[0], active: true, began: c.activity}
	if common := slices.IndexFunc(sizes, func(size int64) bool { return slices.Contains(wanted, size) }); common >= 0 {
		c.declared = sizes[common]
		return nil
	}
	return c.sizeDiffers(wanted[0], fmt.Sprint(sizes[0]))
}

// sizeDiffers is silent if the map is ignored, since another map has another size.
func (c *client) sizeDiffers(want int64, got string) []script.Difference {
	if c.writer.Options.Ignores("opencity.map") {
		return nil
	}
	return []script.Difference{{Field: "opencity.size", Want: fmt.Sprint(want), Got: got}}
}

func (c *client) receivePiece(frame *opencity.Frame, got script.Message) {
	if !c.Compared() {
		return
	}
	if !c.active {
		if !c.surplus {
			c.surplus = true
			c.Remember(script.Exchanged{Message: got})
			c.Extra(got.Name(), script.Describe(got))
		}
		return
	}
	c.received = append(c.received, frame.Data...)
	if len(frame.Data) > 0 {
		c.progress = c.writer.Net.Now()
	}
	if int64(len(c.received)) < min(c.declared, zen.MaxMap) {
		return
	}
	received := c.received
	c.download = download{}
	if a := c.NextFloating(mapLayout.Name); a != nil {
		a.Step.Done = true
		c.Packet = a.Step.Packet
		c.Outcome.Compared++
		a.Report(compareMaps(a.Data, received, a.Partial)...)
	} else {
		c.Extra(got.Name(), "a map of "+prose.Count(len(received), "byte"))
	}
}

func compareMaps(want, got []byte, partial bool) []script.Difference {
	if partial {
		got = got[:min(len(got), len(want))]
	}
	if bytes.Equal(want, got) {
		return nil
	}
	same := script.CommonPrefix(want, got)
	describe := func(data []byte) string {
		sum := sha256.Sum256(data)
		return fmt.Sprintf("%s with SHA-256 %x", prose.Count(len(data), "byte"), sum[:6])
	}
	return []script.Difference{{Field: "opencity.map", Want: describe(want), Got: fmt.Sprintf("%s, different from offset %d", describe(got), same)}}
}
