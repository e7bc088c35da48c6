package merge

import (
	"cmp"
	"slices"
	"time"

	"playtap/capture"
)

const (
	// maxTies is how many equally good partners a packet may have and still be used.
	maxTies = 4
	// offsetSpread is how far delay spreads the offsets of two clocks, drift apart.
	offsetSpread = 2 * time.Second
	// idWeight is how many matches without it one with the same IPv4 id outweighs.
	idWeight = 16
	// minMatches is the least evidence that two files share traffic.
	minMatches = 3
	// A receiver has next to nothing that the sender lacks. Without IPv4 ids, only that
	// tells one match from another with the same inputs.
	minCover       = 0.8
	minCoverWithID = 0.5
	// sameTap is how far the timestamps of two captures on one interface differ.
	sameTap = time.Microsecond
)

// pair is what two captures, a and b, show of each other.
type pair struct {
	a, b    *Sample
	matches []match // in order of time
	links   []link
	// The offsets of the matches lie between these.
	lowest, highest int64

	fit
	sameIDs  bool // nothing between them rewrites IPv4 ids
	sameView bool // both were captured at one place
}

// match is a packet that both captures hold.
type match struct {
	a, b *sampled
	only bool // neither has another partner
}

func (m match) offset() int64 { return m.b.time - m.a.time }
func (m match) sameID() bool  { return m.a.id == m.b.id && m.a.id != 0 }
func (m match) link() link    { return link{m.a.stream, m.b.stream} }

// link is a stream as each of the two captures sees it.
type link struct{ a, b stream }

// compare returns nil if two indexed samples share no traffic.
func compare(a, b *Sample) *pair {
	p := &pair{a: a, b: b}
	candidates := p.candidates()
	if len(candidates) < minMatches {
		return nil
	}
	p.cluster(candidates)
	if !p.confirm() {
		return nil
	}
	p.breakTies()
	p.sameView = p.isSameView()
	p.fit = fitClocks(p, candidates)
	return p
}

// alike splits off the packets that have the first one's fingerprint.
func alike(packets []sampled) (group, rest []sampled) {
	n := 1
	for n < len(packets) && packets[n].print == packets[0].print {
		n++
	}
	return packets[:n], packets[n:]
}

func (p *pair) candidates() (found []match) {
	as, bs := p.a.packets, p.b.packets
	for len(as) > 0 && len(bs) > 0 {
		switch {
		case as[0].print < bs[0].print:
			as = as[1:]
		case as[0].print > bs[0].print:
			bs = bs[1:]
		default:
			var inA, inB []sampled
			inA, as = alike(as)
			inB, bs = alike(bs)
			if len(inA) <= maxAlike && len(inB) <= maxAlike {
				found = p.appendPartners(found, inA, inB)
			}
		}
	}
	return found
}

// appendPartners pairs the packets that are each other's best likeness.
func (p *pair) appendPartners(found []match, as, bs []sampled) []match {
	type best struct{ score, ties uint8 }
	var ofA, ofB [maxAlike]best
	offer := func(to *best, score uint8) {
		if score > to.score {
			*to = best{score, 1}
		} else if score == to.score {
			to.ties++
		}
	}
	for i := range as {
		for j := range bs {
			if score := likeness(&as[i], &bs[j]); score > 0 {
				offer(&ofA[i], score)
				offer(&ofB[j], score)
			}
		}
	}
	for i := range as {
		if ofA[i].score == 0 || ofA[i].ties > maxTies {
			continue
		}
		for j := range bs {
			m := match{&as[i], &bs[j], ofA[i].ties == 1 && ofB[j].ties == 1}
			if ofB[j].score == ofA[i].score && ofB[j].ties <= maxTies && likeness(m.a, m.b) == ofA[i].score && p.mayTranslate(m.link()) {
				found = append(found, m)
			}
		}
	}
	return found
}

// likeness is 0 for packets that cannot be taken for one.
func likeness(a, b *sampled) (score uint8) {
	sameID := a.id == b.id && a.id != 0
	// A player sends the same bytes to each of the others, but to a port of their own.
	if !sameID && a.stream.kind == capture.UDP && a.stream.Dst.Port != b.stream.Dst.Port {
		return 0
	}
	if a.stream.kind != b.stream.kind || !a.body.mayEqual(b.body) {
		return 0
	}
	score = 1
	if sameID {
		score += 3
	}
	if a.stream.Src.IP == b.stream.Src.IP {
		score++
	}
	if a.stream.Dst.IP == b.stream.Dst.IP {
		score++
	}
	return score
}

// mayTranslate reports whether a NAT could have made one stream of the other. Two
// addresses that both captures know are two machines.
func (p *pair) mayTranslate(l link) bool {
	apart := func(inA, inB address) bool { return inA != inB && p.b.addresses[inA] > 0 && p.a.addresses[inB] > 0 }
	return !apart(l.a.Src.IP, l.b.Src.IP) && !apart(l.a.Dst.IP, l.b.Dst.IP)
}

// cluster keeps the candidates whose offset most of them agree on.
func (p *pair) cluster(candidates []match) {
	slices.SortStableFunc(candidates, func(x, y match) int { return cmp.Compare(x.offset(), y.offset()) })
	width := int64(offsetSpread) + int64(usualDrift*4*float64(min(p.a.last-p.a.first, p.b.last-p.b.first)))
	weigh := func(m match) int {
		if m.sameID() {
			return idWeight
		}
		return 1
	}
	var densest []match
	start, weight, most := 0, 0, 0
	for end, m := range candidates {
		weight += weigh(m)
		for ; start < end && m.offset()-candidates[start].offset() > width; start++ {
			weight -= weigh(candidates[start])
		}
		if weight > most {
			densest, most = candidates[start:end+1], weight
		}
	}
	p.lowest, p.highest = densest[0].offset(), densest[len(densest)-1].offset()
	p.matches = slices.Clone(densest)
	sortByTime(p.matches)
}

func sortByTime(matches []match) {
	slices.SortStableFunc(matches, func(x, y match) int { return cmp.Compare(x.a.time, y.a.time) })
}

// breakTies drops the matches of a repeated message with its other repeats, which would
// pass for very quick or very slow packets. Each link's unmistakable matches show
// which offset is right.
func (p *pair) breakTies() {
	usual := map[link]int64{}
	for _, m := range slices.Backward(p.matches) {
		if m.only {
			usual[m.link()] = m.offset()
		}
	}
	// Answers that are all alike, such as refusals, go by their requests.
	for _, l := range p.links {
		if offset, known := usual[link{l.a.reverse(), l.b.reverse()}]; known {
			if _, own := usual[l]; !own {
				usual[l] = offset
			}
		}
	}
	misfits := map[match]int64{}
	least := map[*sampled]int64{}
	for _, m := range p.matches {
		if m.only {
			usual[m.link()] = m.offset()
		} else if offset, known := usual[m.link()]; known {
			misfit := max(m.offset()-offset, offset-m.offset())
			misfits[m] = misfit
			for _, packet := range [...]*sampled{m.a, m.b} {
				if other, seen := least[packet]; !seen || misfit < other {
					least[packet] = misfit
				}
			}
		}
	}
	p.matches = slices.DeleteFunc(p.matches, func(m match) bool { return misfits[m] > min(least[m.a], least[m.b]) })
}

// confirm drops the links that are coincidences, and reports whether the rest show
// that the captures share traffic.
func (p *pair) confirm() bool {
	type tally struct {
		matches, equalIDs int
		firstID           uint16
		idsVary, sound    bool
	}
	tallies := map[link]*tally{}
	var links []link
	for _, m := range p.matches {
		t := tallies[m.link()]
		if t == nil {
			t = new(tally)
			tallies[m.link()] = t
			links = append(links, m.link())
		}
		if t.matches++; m.a.id == m.b.id {
			t.equalIDs++
			t.firstID = cmp.Or(t.firstID, m.a.id)
			t.idsVary = t.idsVary || m.a.id != t.firstID
		}
	}
	var byID, byTCP, byPayload, contrary, rewritten int
	for _, l := range links {
		t := tallies[l]
		idsEqual := 2*t.equalIDs > t.matches
		proved := idsEqual && t.idsVary
		switch {
		case l.a.kind == capture.TCP:
			t.sound = true
			byTCP += t.matches
		case proved:
			t.sound = p.cover(l, true) >= minCoverWithID
		default:
			t.sound = p.cover(l, false) >= minCover
			if !t.sound && l.a == l.b {
				contrary += t.matches
			} else if t.sound && idsEqual && (l.a.Src.IP == l.b.Src.IP || l.a.Dst.IP == l.b.Dst.IP) {
				byPayload += t.matches
			}
		}
		if t.sound {
			p.links = append(p.links, l)
			if proved {
				byID += t.matches
			} else if !idsEqual {
				rewritten += t.matches
			}
		}
	}
	p.matches = slices.DeleteFunc(p.matches, func(m match) bool { return !tallies[m.link()].sound })
	switch {
	case byID >= minMatches:
		p.sameIDs = rewritten < minMatches
		return true
	case contrary > len(p.matches):
		return false
	}
	return byTCP >= minMatches || byPayload >= minMatches && !p.connectionsDiffer()
}

// duringB reports whether b was running at a time of a, and duringA the reverse.
func (p *pair) duringB(inA int64) bool {
	return inA+p.lowest >= p.b.first && inA+p.highest <= p.b.last
}

func (p *pair) duringA(inB int64) bool {
	return inB-p.highest >= p.a.first && inB-p.lowest <= p.a.last
}

// cover is the share of a link's packets in one capture that the other holds too,
// for the capture where that is larger. It is 1 if the samples cannot tell.
func (p *pair) cover(l link, byID bool) float64 {
	inA, inB := p.a.streams[l.a], p.b.streams[l.b]
	share := func(own, others []*sampled, expected func(*sampled) bool) float64 {
		var wanted, found float64
		for _, packet := range own {
			if !expected(packet) {
				continue
			}
			wanted++
			i, _ := slices.BinarySearchFunc(others, packet.print, func(s *sampled, print uint64) int { return cmp.Compare(s.print, print) })
			for n := 0; i < len(others) && others[i].print == packet.print; i, n = i+1, n+1 {
				if n == maxAlike || others[i].body.mayEqual(packet.body) && (!byID || others[i].id == packet.id) {
					found++
					break
				}
			}
		}
		if wanted == 0 {
			return 1
		}
		return found / wanted
	}
	return max(
		share(inA, inB, func(s *sampled) bool { return p.duringB(s.time) && p.b.wouldHold(l.b, s.print) }),
		share(inB, inA, func(s *sampled) bool { return p.duringA(s.time) && p.a.wouldHold(l.a, s.print) }))
}

// connectionsDiffer reports whether both captures have TCP between machines whose
// datagrams they seem to share. It is asked when they share none of that TCP.
func (p *pair) connectionsDiffer() bool {
	inA, inB := map[[2]address]bool{}, map[[2]address]bool{}
	for _, l := range p.links {
		inA[[2]address{l.a.Src.IP, l.a.Dst.IP}], inB[[2]address{l.b.Src.IP, l.b.Dst.IP}] = true, true
	}
	hasTCP := func(s *Sample, between map[[2]address]bool, during func(int64) bool) bool {
		count := 0
		for _, packet := range s.packets {
			if f := packet.stream; f.kind == capture.TCP && between[[2]address{f.Src.IP, f.Dst.IP}] && during(packet.time) {
				count++
			}
		}
		return count >= minMatches
	}
	return hasTCP(p.a, inA, p.duringB) && hasTCP(p.b, inB, p.duringA)
}

// isSameView reports whether no packet took any time from one capture to the other,
// and one has nothing that the other lacks while both ran.
func (p *pair) isSameView() bool {
	if slices.ContainsFunc(p.links, func(l link) bool { return l.a != l.b }) {
		return false
	}
	var offsets []int64
	for _, m := range p.matches {
		if m.only {
			offsets = append(offsets, m.offset())
		}
	}
	slices.Sort(offsets)
	if len(offsets) == 0 || quantile(offsets, 0.9)-quantile(offsets, 0.1) > int64(sameTap) {
		return false
	}
	// A download is most of the packets, so the few that answer it count apart.
	usual, agrees := quantile(offsets, 0.5), map[link]bool{}
	for _, m := range p.matches {
		agrees[m.link()] = agrees[m.link()] || time.Duration(m.offset()-usual).Abs() <= sameTap
	}
	if slices.ContainsFunc(p.links, func(l link) bool { return !agrees[l] }) {
		return false
	}
	within := func(s, other *Sample, during func(int64) bool) bool {
		return !slices.ContainsFunc(s.packets, func(packet sampled) bool {
			return during(packet.time) && other.wouldHold(packet.stream, packet.print) && other.streams[packet.stream] == nil
		})
	}
	return within(p.a, p.b, p.duringB) || within(p.b, p.a, p.duringA)
}

// quantile reads a sorted list that is not empty.
func quantile[T any](sorted []T, q float64) T { return sorted[int(q*float64(len(sorted)-1)+0.5)] }
