package index

import "math/bits"

// Set is a set of messages, in one bit each. The zero value is empty.
type Set struct {
	base  ID // of the first bit; a multiple of 64
	words []uint64
	count int64
}

// Len is the number of members.
func (s *Set) Len() int64 { return s.count }

// Add adds a message, which must be later than all the others.
func (s *Set) Add(id ID) {
	if len(s.words) == 0 {
		s.base = id &^ 63
	}
	for int((id-s.base)/64) >= len(s.words) {
		s.words = append(s.words, 0)
	}
	s.words[(id-s.base)/64] |= 1 << (id % 64)
	s.count++
}

// DropBefore removes the members below id.
func (s *Set) DropBefore(id ID) {
	if id <= s.base {
		return
	}
	s.count -= s.Rank(id)
	whole := min(int((id-s.base)/64), len(s.words))
	if s.words, s.base = s.words[whole:], s.base+ID(whole)*64; len(s.words) > 0 {
		s.words[0] &^= 1<<(id%64) - 1
	}
}

// Next is the first member from id on, or None.
func (s *Set) Next(id ID) ID {
	id = max(id, s.base)
	mask := ^uint64(0) << (id % 64)
	for i := int((id - s.base) / 64); i < len(s.words); i, mask = i+1, ^uint64(0) {
		if word := s.words[i] & mask; word != 0 {
			return s.base + ID(i*64+bits.TrailingZeros64(word))
		}
	}
	return None
}

// Previous is the last member up to id, or None.
func (s *Set) Previous(id ID) ID {
	if id = min(id, s.base+ID(len(s.words))*64-1); id < s.base {
		return None
	}
	mask := ^uint64(0) >> (63 - id%64)
	for i := int((id - s.base) / 64); i >= 0; i, mask = i-1, ^uint64(0) {
		if word := s.words[i] & mask; word != 0 {
			return s.base + ID(i*64+bits.Len64(word)-1)
		}
	}
	return None
}

// Rank counts the members below id.
func (s *Set) Rank(id ID) (count int64) {
	for i, word := range s.words {
		if left := id - s.base - ID(i)*64; left < 64 {
			return count + int64(bits.OnesCount64(word&(1<<max(left, 0)-1)))
		}
		count += int64(bits.OnesCount64(word))
	}
	return count
}
