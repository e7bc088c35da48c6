package capturetest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"playtap/capture"
)

// Rewrap returns a capture file that holds the same traffic at the same times
// in a random other form, and a description of that form for failure messages.
//
// The datagrams, TCP bytes, addresses and times stay the same, to the
// nanosecond. Packet numbers, packet counts, frame sizes and the number of TCP
// resends do not. It panics unless the packets are whole, unfragmented IP on
// Ethernet, as the recordings are.
func Rewrap(rng *rand.Rand, packets []capture.Packet) (file []byte, description string) {
	f := randomForm(rng)
	var frames []capture.Packet
	for i := range packets {
		for _, segment := range f.tcp.send(parseFrame(&packets[i])) {
			for _, ip := range f.ip.send(segment) {
				frames = f.capture(frames, ip, route(segment), packets[i].Time)
			}
		}
	}
	file = f.store(frames)
	return file, strings.Join(f.notes, ", ")
}

// form is one set of choices.
type form struct {
	rng      *rand.Rand
	tcp      segmenter
	ip       network
	pcapng   bool
	links    []Link // a pair of hosts always uses the same one
	mirror   *Link  // sees every packet again
	trailers bool
	notes    []string
}

func randomForm(rng *rand.Rand) *form {
	f := &form{rng: rng, pcapng: oneIn(rng, 2), links: []Link{pick(rng, Links...)}}
	for f.pcapng && len(f.links) < 3 && oneIn(rng, 3) {
		f.links = append(f.links, pick(rng, Links...))
	}
	for _, link := range f.links {
		f.note("%s", link.Name)
	}
	// A pcap has one interface, but some link headers name a device.
	if first := f.links[0]; !f.pcapng && first.wrapOther != nil && f.toss("seen again on a second device") {
		first.Wrap = first.wrapOther
		f.mirror = &first
	} else if f.pcapng && oneIn(rng, 2) {
		f.mirror = new(pick(rng, Links...))
		f.note("seen again on %s", f.mirror.Name)
	}
	f.trailers = f.toss("trailers")
	f.ip = network{rng: rng, extensions: f.toss("IP options and extension headers"), fragment: f.toss("IP fragments")}
	f.ip.reorder = f.ip.fragment && f.toss("fragments reordered")
	f.tcp = segmenter{rng: rng, split: f.toss("TCP cut anew"), begun: map[string]bool{}}
	f.tcp.resend = f.tcp.split && f.toss("TCP resends")
	f.tcp.reorder = f.tcp.split && f.toss("TCP reordered")
	return f
}

func (f *form) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// toss turns a feature on half of the time.
func (f *form) toss(feature string) bool {
	on := oneIn(f.rng, 2)
	if on {
		f.note("%s", feature)
	}
	return on
}

// route is the same number for both directions between two hosts.
func route(p ipPacket) int { return int(p.src[len(p.src)-1]) + int(p.dst[len(p.dst)-1]) }

func (f *form) capture(frames []capture.Packet, ip []byte, route int, at int64) []capture.Packet {
	see := func(link *Link, index int) {
		data := link.Wrap(ip)
		if f.trailers && link.trailers {
			data = append(data, noise(f.rng, f.rng.IntN(20))...)
		}
		frames = append(frames, capture.Packet{Data: data, Time: at, Interface: uint32(index)})
	}
	see(&f.links[route%len(f.links)], route%len(f.links))
	if f.mirror != nil {
		see(f.mirror, len(f.links))
	}
	return frames
}

func (f *form) store(frames []capture.Packet) (file []byte) {
	if f.pcapng {
		links, sections := f.links, 1+f.rng.IntN(3)
		if f.mirror != nil {
			links = append(links, *f.mirror)
		}
		f.note("pcapng in %d sections", sections)
		file = pcapngFile(f.rng, sections, links, frames)
	} else {
		order := randomOrder(f.rng, f.links)
		f.note("%v pcap", order)
		file = pcapFile(order, wholeMicroseconds(frames) && f.toss("microseconds"), f.links[0].Type, frames)
	}
	if oneIn(f.rng, 2) {
		compression := pick(f.rng, Compressions...)
		f.note("%s", compression.Name)
		file = compression.Pack(file)
	}
	return file
}
