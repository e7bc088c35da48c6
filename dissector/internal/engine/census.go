package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"playtap/capture"
	"playtap/dissector/report"
)

const (
	// maxCensus bounds the ports and protocols that are counted. Named ones always are.
	maxCensus = 4096
	// listedContents and leastShare keep the list to what a reader can use.
	listedContents = 5
	leastShare     = 0.01
)

// census counts what a capture holds, for as long as that is no game.
type census map[sort]int64

// sort is a kind of packet with its port, IP protocol or EtherType.
type sort struct {
	kind   capture.Kind
	_      byte // without padding, a map compares and hashes it as one word
	number uint16
}

func (c census) count(segment *capture.Segment) {
	key := sortOf(segment)
	if len(c) < maxCensus || c[key] > 0 || knownSorts[key].name != "" {
		c[key]++
	}
}

func sortOf(s *capture.Segment) sort {
	switch {
	case s.Kind == capture.NotIP || s.Kind == capture.OtherIP:
		return sort{kind: s.Kind, number: s.Protocol}
	case s.Kind != capture.UDP && s.Kind != capture.TCP:
		return sort{kind: s.Kind}
	case s.Kind == capture.UDP && isWireGuard(s.Payload, len(s.Payload)+int(s.Missing)):
		if s.Flow.Src.Port == portTailscale || s.Flow.Dst.Port == portTailscale {
			return sort{kind: s.Kind, number: portTailscale}
		}
		return wireGuard
	}
	// A client's port is mostly the higher one.
	low, high := min(s.Flow.Src.Port, s.Flow.Dst.Port), max(s.Flow.Src.Port, s.Flow.Dst.Port)
	if hasName[high] && !hasName[low] {
		low = high
	}
	return sort{kind: s.Kind, number: low}
}

// isWireGuard goes by the four message types and their sizes, since any port may be used.
func isWireGuard(data []byte, size int) bool {
	if len(data) < 4 || data[1]|data[2]|data[3] != 0 {
		return false
	}
	const initiation, response, cookie, transport = 1, 2, 3, 4
	switch data[0] {
	case initiation:
		return size == 148
	case response:
		return size == 92
	case cookie:
		return size == 64
	case transport:
		const nearMTU = 1280 // padding stops at the tunnel's MTU
		return size >= 32 && (size%16 == 0 || size >= nearMTU)
	}
	return false
}

func (s sort) describe() knownSort {
	known := knownSorts[s]
	var number string
	switch {
	case s == wireGuard:
		return known
	case s.kind == capture.UDP || s.kind == capture.TCP:
		number = fmt.Sprintf("%s port %d", s.kind, s.number)
	case s.kind == capture.OtherIP:
		number = fmt.Sprintf("IP protocol %d", s.number)
	case s.kind == capture.NotIP && s.number != 0:
		number = fmt.Sprintf("EtherType %#04x", s.number)
	default:
		return knownSort{s.kind.String(), known.advice}
	}
	if known.name != "" {
		return knownSort{known.name + " (" + number + ")", known.advice}
	}
	if s.kind == capture.NotIP || s.kind == capture.OtherIP {
		return knownSort{number, "if that wraps other traffic, " + adviceUnwrap}
	}
	return knownSort{name: number}
}

// report lists the commonest sorts, and any other that may hide a game.
func (c census) report(packets int64) (contents []report.Content) {
	for key, count := range c {
		if share := float64(count) / float64(packets); share >= leastShare {
			known := key.describe()
			contents = append(contents, report.Content{Name: known.name, Packets: count, Share: math.Round(share*1000) / 1000, Advice: known.advice})
		}
	}
	slices.SortFunc(contents, func(a, b report.Content) int {
		return cmp.Or(cmp.Compare(b.Packets, a.Packets), cmp.Compare(a.Name, b.Name))
	})
	common := min(len(contents), listedContents)
	hiding := slices.DeleteFunc(contents[common:], func(c report.Content) bool { return c.Advice == "" })
	return contents[:common+len(hiding)]
}
