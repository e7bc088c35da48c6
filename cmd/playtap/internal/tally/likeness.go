package tally

import "slices"

const (
	// minProofs is how many packets must agree in an IPv4 id or TCP numbers. One could by chance.
	minProofs = 2
	// minInputs is how many datagrams of inputs must agree where nothing else can.
	minInputs = 8
	// agreementsPerClash lets a rare damaged datagram pass.
	agreementsPerClash = 50
	// hopelessClashes ends a comparison early.
	hopelessClashes = maxMarks/agreementsPerClash + 1
)

// evidence is what two sketches have in common.
type evidence struct {
	agreed, clashed int // numbered datagrams with the same bytes, and with others
	sameID, otherID int // of those that agree, and have an id in both
	inputs          int // of those that agree

	directions [fromServer + 1]bool // in which both hold a packet of a client and its server
	bodies     []uint16             // the different payloads of those, up to minProofs+1
}

// same reports whether two sketches are of one session. Matches with the same players
// and inputs differ in their IPv4 ids, their TCP numbers and the time that frames took.
func same(a, b *sketch) bool {
	if a.whole == b.whole && a.whole != 0 {
		return true
	}
	var e evidence
	for as, bs := a.marks, b.marks; len(as) > 0 && len(bs) > 0 && e.clashed < hopelessClashes; {
		switch {
		case as[0].key() < bs[0].key():
			as = as[1:]
		case as[0].key() > bs[0].key():
			bs = bs[1:]
		default:
			var inA, inB []mark
			inA, as = splitKey(as)
			inB, bs = splitKey(bs)
			e.weigh(inA, inB)
		}
	}
	return e.convinces()
}

// splitKey splits off the marks with the first one's key. A long match repeats its numbers.
func splitKey(marks []mark) (first, rest []mark) {
	n := 1
	for n < len(marks) && marks[n].key() == marks[0].key() {
		n++
	}
	return marks[:n], marks[n:]
}

func (e *evidence) weigh(as, bs []mark) {
	if first := as[0]; first.kind() < numbered {
		e.directions[first.kind()] = true
		if len(e.bodies) <= minProofs && !slices.Contains(e.bodies, first.body()) {
			e.bodies = append(e.bodies, first.body())
		}
		return
	}
	for _, a := range as {
		for _, b := range bs {
			if a.body() == b.body() || a.body() == 0 || b.body() == 0 {
				e.agree(a, b)
				return
			}
		}
	}
	e.clashed++
}

func (e *evidence) agree(a, b mark) {
	e.agreed++
	switch {
	case a.id() == 0 || b.id() == 0:
	case a.id() == b.id():
		e.sameID++
	default:
		e.otherID++
	}
	if a.kind() == numberedInputs && a.body() == b.body() && a.body() != 0 {
		e.inputs++
	}
}

func (e *evidence) convinces() bool {
	switch {
	case e.clashed*agreementsPerClash > e.agreed:
		return false
	case e.sameID >= minProofs && e.sameID > e.otherID:
		return true
	// One sender's ids can meet another session's while both repeat a message.
	case e.directions[toServer] && e.directions[fromServer], len(e.bodies) > minProofs:
		return true
	}
	return e.inputs >= minInputs && e.otherID == 0
}
