package capture

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"time"
)

// The options in which a pcapng stores a merge; docs/cut.md has their layout. pcapng
// leaves codes with the top bit set to local use, and other programs pass over them.
const (
	optionMerge   = 0xd054 // in the section header
	optionVantage = 0xd055 // in the section header, once for each capture
	optionJourney = 0xd056 // in each packet

	mergeMagic   = "playtap"
	mergeVersion = 1

	// maxStoredText keeps a capture's name and why it was left out within one option.
	maxStoredText = 16 << 10
	// maxAfter is far above any packet's flight, and keeps sums of them from overflowing.
	maxAfter = 24 * time.Hour
	sealSize = 4
)

// The bits of a journey's first byte.
const (
	storedRepeat = 1 << iota
	storedLost
	storedFlow4
	storedFlow6
	storedFlags = 1<<iota - 1
)

var mapped4 = [16]byte{10: 0xff, 11: 0xff}

const mappedPrefix = 12

func appendVantage(out []byte, v Vantage) []byte {
	out = le.AppendUint64(out, uint64(v.ClockAhead))
	out = le.AppendUint64(out, math.Float64bits(v.Drift))
	out = le.AppendUint64(out, uint64(v.Until))
	out = le.AppendUint16(out, uint16(v.Link))
	name := storedText(v.File)
	out = le.AppendUint16(out, uint16(len(name)))
	return append(append(out, name...), storedText(v.LeftOut)...)
}

func storedText(text string) string { return text[:min(len(text), maxStoredText)] }

func parseVantage(data []byte) (v Vantage, ok bool) {
	const header = 28
	if len(data) < header || int(le.Uint16(data[26:])) > len(data)-header {
		return v, false
	}
	nameEnd := header + int(le.Uint16(data[26:]))
	v = Vantage{
		ClockAhead: time.Duration(le.Uint64(data)),
		Drift:      math.Float64frombits(le.Uint64(data[8:])),
		Until:      int64(le.Uint64(data[16:])),
		Link:       LinkType(le.Uint16(data[24:])),
		File:       string(data[header:nameEnd]),
		LeftOut:    string(data[nameEnd:]),
	}
	timed := 0 <= v.Until && v.Until <= maxSeconds*1e9 && v.ClockAhead.Abs() <= maxSeconds*time.Second
	return v, v.LeftOut != "" || timed && math.Abs(v.Drift) < 1
}

func appendJourney(out []byte, j *Journey) []byte {
	flags := len(out)
	out = append(out, 0)
	if j.Repeat {
		out[flags] |= storedRepeat
	}
	if j.Lost {
		out[flags] |= storedLost
		out = append(out, byte(j.LostAt))
	}
	if flow := j.Flow; flow != nil {
		form, skip := byte(storedFlow6), 0
		if flow.Src.AddrPort().Addr().Is4() && flow.Dst.AddrPort().Addr().Is4() {
			form, skip = storedFlow4, mappedPrefix
		}
		out[flags] |= form
		out = le.AppendUint16(append(out, flow.Src.IP[skip:]...), flow.Src.Port)
		out = le.AppendUint16(append(out, flow.Dst.IP[skip:]...), flow.Dst.Port)
	}
	for _, s := range j.Sightings {
		out = binary.AppendVarint(append(out, byte(s.Vantage)<<2|byte(s.End)), int64(s.After))
	}
	return out
}

// journeys holds what a batch's packets point to. It is reused with the batch.
type journeys struct {
	all       []Journey
	sightings []Sighting
	flows     []Flow
}

func (s *journeys) emptied() journeys { return journeys{s.all[:0], s.sightings[:0], s.flows[:0]} }

// parse returns nil if data is no journey.
func (s *journeys) parse(data []byte) *Journey {
	if len(data) == 0 || data[0]&^storedFlags != 0 {
		return nil
	}
	flags, data := data[0], data[1:]
	j := Journey{Repeat: flags&storedRepeat != 0, Lost: flags&storedLost != 0}
	if j.Lost {
		if len(data) == 0 {
			return nil
		}
		j.LostAt, data = int(data[0]), data[1:]
	}
	if flags&(storedFlow4|storedFlow6) != 0 {
		skip := 0
		if flags&storedFlow4 != 0 {
			skip = mappedPrefix
		}
		size := len(mapped4) - skip + 2
		if len(data) < 2*size {
			return nil
		}
		s.flows = append(s.flows, Flow{parseEndpoint(data, skip), parseEndpoint(data[size:], skip)})
		j.Flow, data = &s.flows[len(s.flows)-1], data[2*size:]
	}
	first := len(s.sightings)
	for len(data) > 0 {
		after, size := binary.Varint(data[1:])
		if size <= 0 || len(s.sightings)-first == MaxVantages {
			return nil
		}
		s.sightings = append(s.sightings, Sighting{Vantage: int(data[0] >> 2), End: End(data[0] & 3), After: time.Duration(after)})
		data = data[1+size:]
	}
	j.Sightings = slices.Clip(s.sightings[first:])
	s.all = append(s.all, j)
	return &s.all[len(s.all)-1]
}

func parseEndpoint(data []byte, skip int) Endpoint {
	e := Endpoint{IP: mapped4}
	e.Port = le.Uint16(data[copy(e.IP[skip:], data):])
	return e
}

// fits reports whether j can be that of a packet in the capture own, so that its
// indexes are safe to use.
func (j *Journey) fits(vantages []Vantage, own int) bool {
	merged := func(index int) bool { return uint(index) < uint(len(vantages)) && vantages[index].LeftOut == "" }
	if j == nil || !merged(own) {
		return false
	}
	var seen uint32
	for _, s := range j.Sightings {
		if !merged(s.Vantage) || seen&(1<<s.Vantage) != 0 || s.End > Receiver || s.After.Abs() > maxAfter {
			return false
		}
		seen |= 1 << s.Vantage
	}
	if seen == 0 {
		return !j.Lost
	}
	return j.Sightings[0].Vantage == own && (!j.Lost || merged(j.LostAt))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal is a checksum of all that a section has stored so far. A journey speaks of
// other packets, so it holds only while none is changed, moved or removed.
type seal uint32

func (s *seal) add(data []byte) { *s = seal(crc32.Update(uint32(*s), castagnoli, data)) }
