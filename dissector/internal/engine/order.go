package engine

import (
	"slices"

	"playtap/capture"
)

// maxOvertaken bounds how far ahead a datagram is moved: past a whole map's pieces.
const maxOvertaken = 256

// causalOrder puts each datagram ahead of what its receiver sent later by their times,
// which two taps may have written first. It returns nil if the batch's order stands.
func (e *Engine) causalOrder(batch *capture.Batch) (order []int) {
	packets := batch.Packets
	latest := capture.NoTime
	for i := range packets {
		at := packets[i].Time
		if at >= latest {
			latest = at
			continue
		}
		if at == capture.NoTime || latest-at > int64(requestPatience) || batch.Segments[i].Kind != capture.UDP || packets[i].Journey != nil {
			continue
		}
		place, answered := i, false
		for ; place > max(i-maxOvertaken, 0); place-- {
			before := place - 1
			if order != nil {
				before = order[before]
			}
			if packets[before].Time <= at || packets[before].Dropped > 0 {
				break
			}
			answered = answered || batch.Segments[before].Flow.Src == batch.Segments[i].Flow.Dst
		}
		// A count of drops stays between the packets that it came between.
		if !answered || packets[i].Dropped > 0 {
			continue
		}
		if order == nil {
			e.order = slices.Grow(e.order[:0], len(packets))[:len(packets)]
			order = e.order
			for n := range order {
				order[n] = n
			}
		}
		copy(order[place+1:i+1], order[place:i])
		order[place] = i
	}
	return order
}
