package capturetest

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"

	"playtap/capture"
)

// timeScale is an interface's if_tsresol and if_tsoffset.
type timeScale struct {
	code      byte
	perSecond uint64
	offset    int64 // seconds
}

// randomTimeScale picks a scale that holds times from earliest on exactly.
func randomTimeScale(rng *rand.Rand, earliest int64, micro bool) timeScale {
	recent := earliest/1e9 - rng.Int64N(1000)
	offset := pick(rng, 0, recent, -rng.Int64N(1e6))
	scales := []timeScale{{9, 1e9, offset}, {0x80 | 30, 1 << 30, offset}, {0x80 | 33, 1 << 33, recent}, {10, 1e10, recent}}
	if micro {
		scales = append(scales, timeScale{6, 1e6, offset}, timeScale{7, 1e7, offset})
	}
	return pick(rng, scales...)
}

// ticks rounds up, since readers round down.
func (s timeScale) ticks(unixNanos int64) uint64 {
	high, low := bits.Mul64(uint64(unixNanos-s.offset*1e9), s.perSecond)
	ticks, rest := bits.Div64(high, low, 1e9)
	return ticks + min(rest, 1)
}

type pcapngBuilder struct {
	order binary.AppendByteOrder
	file  []byte
}

func (b *pcapngBuilder) block(kind uint32, body []byte) {
	body = padTo4(body)
	size := uint32(12 + len(body))
	b.file = b.order.AppendUint32(append(appendWords(b.order, b.file, kind, size), body...), size)
}

func (b *pcapngBuilder) option(body []byte, code uint16, value []byte) []byte {
	body = b.order.AppendUint16(b.order.AppendUint16(padTo4(body), code), uint16(len(value)))
	return append(body, value...)
}

func (b *pcapngBuilder) section(order binary.AppendByteOrder) {
	b.order = order
	body := order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, 0x1a2b3c4d), 1), 0)
	b.block(0x0a0d0d0a, order.AppendUint64(body, math.MaxUint64))
}

func (b *pcapngBuilder) describe(link capture.LinkType, scale timeScale) {
	body := b.order.AppendUint32(b.order.AppendUint16(b.order.AppendUint16(nil, uint16(link)), 0), 262144)
	body = b.option(body, 2, []byte("tap"))
	if scale.code != 6 {
		body = b.option(body, 9, []byte{scale.code})
	}
	if scale.offset != 0 {
		body = b.option(body, 14, b.order.AppendUint64(nil, uint64(scale.offset)))
	}
	b.block(1, b.option(body, 0, nil))
}

// pcapngFile spreads the packets over sections that each have their own byte
// order and time scales. A packet's Interface indexes links.
func pcapngFile(rng *rand.Rand, sections int, links []Link, packets []capture.Packet) []byte {
	earliest, micro := int64(math.MaxUint32*1e9), wholeMicroseconds(packets)
	for _, p := range packets {
		earliest = min(earliest, p.Time)
	}
	var b pcapngBuilder
	for section := range sections {
		b.section(randomOrder(rng, links))
		scales := make([]timeScale, len(links))
		for i, link := range links {
			scales[i] = randomTimeScale(rng, earliest, micro)
			b.describe(link.Type, scales[i])
		}
		for _, p := range packets[len(packets)*section/sections : len(packets)*(section+1)/sections] {
			if oneIn(rng, 20) {
				const forLocalUse = 1 << 31
				b.block(forLocalUse|rng.Uint32N(100), noise(rng, rng.IntN(60)))
			}
			ticks := scales[p.Interface].ticks(p.Time)
			body := appendWords(b.order, nil, p.Interface, uint32(ticks>>32), uint32(ticks), uint32(len(p.Data)), wireLength(&p))
			body = append(body, p.Data...)
			if oneIn(rng, 20) {
				body = b.option(b.option(body, 1, []byte("a comment")), 0, nil)
			}
			b.block(6, body)
		}
	}
	return b.file
}
