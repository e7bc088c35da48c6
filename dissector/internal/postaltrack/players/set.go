// Package players has the set of player ids that the trackers of a match share.
package players

import (
	"iter"
	"math/bits"
	"slices"
)

// Set has one bit for each id, from 0 to 15.
type Set uint16

// Of is the set of those ids.
func Of(ids ...int) (s Set) {
	for _, id := range ids {
		s |= 1 << id
	}
	return s
}

// Has reports whether id is a member.
func (s Set) Has(id int) bool { return s>>id&1 != 0 }

// Without is the set less one id.
func (s Set) Without(id int) Set { return s &^ (1 << id) }

// Len is the number of members.
func (s Set) Len() int { return bits.OnesCount16(uint16(s)) }

// Below is the members that are lower than id.
func (s Set) Below(id int) Set { return s & (1<<id - 1) }

// First is the lowest member. The set must not be empty.
func (s Set) First() int { return bits.TrailingZeros16(uint16(s)) }

// After is the next member above id, going round. The set must not be empty.
func (s Set) After(id int) int {
	if above := s &^ s.Below(id+1); above != 0 {
		return above.First()
	}
	return s.First()
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(rest.First()); {
			rest &= rest - 1
		}
	}
}

// IDs lists the members in ascending order.
func (s Set) IDs() []int { return slices.Collect(s.All()) }

// Where is the members that pass a test.
func (s Set) Where(test func(id int) bool) (passed Set) {
	for id := range s.All() {
		if test(id) {
			passed |= 1 << id
		}
	}
	return passed
}

// Most reports whether over half of the members pass a test, or there are none.
func (s Set) Most(test func(id int) bool) bool {
	return s == 0 || 2*s.Where(test).Len() > s.Len()
}
