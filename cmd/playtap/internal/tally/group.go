package tally

import (
	"slices"

	"playtap/internal/fingerprint"
)

// neighbours is how many of the earlier holders of a token an account is compared with.
// A token that many hold says little, and the work stays in step with the accounts.
const neighbours = 2

// sighting is a token in its upper half, and the index of an account that has it.
type sighting uint64

func sight(token uint64, index int) sighting {
	return sighting(fingerprint.Mix(token, 0)<<32 | uint64(index))
}

func (s sighting) token() uint32 { return uint32(s >> 32) }
func (s sighting) index() uint32 { return uint32(s) }

// grouping is a partition of accounts, by the session that they are of.
type grouping struct {
	accounts []*account
	sets     []*set // of each account
	apart    map[[2]uint32]bool
}

type set struct {
	members []uint32
	files   map[*file]bool
}

// group puts the accounts of each session together, and keeps their order.
func group(accounts []*account) (groups [][]*account) {
	g := grouping{accounts: accounts, apart: map[[2]uint32]bool{}}
	var copies []sighting
	marks := 0
	for i, a := range accounts {
		g.sets = append(g.sets, &set{members: []uint32{uint32(i)}, files: map[*file]bool{a.file: true}})
		copies = append(copies, sight(a.sketch.whole, i))
		marks += len(a.sketch.marks)
	}
	g.joinAlike(copies)
	sightings := make([]sighting, 0, marks)
	for _, tokenOf := range []func(mark) (uint64, bool){identityToken, contentToken} {
		sightings = sightings[:0]
		for i, a := range accounts {
			for _, m := range a.sketch.marks {
				if token, ok := tokenOf(m); ok {
					sightings = append(sightings, sight(token, i))
				}
			}
		}
		g.joinAlike(sightings)
	}
	places := map[*set]int{}
	for i, s := range g.sets {
		if _, placed := places[s]; !placed {
			places[s], groups = len(groups), append(groups, nil)
		}
		groups[places[s]] = append(groups[places[s]], accounts[i])
	}
	return groups
}

func identityToken(m mark) (uint64, bool) {
	return uint64(m.key())<<16 | uint64(m.id()), m.kind() < numbered || m.id() != 0
}

func contentToken(m mark) (uint64, bool) {
	return uint64(m.key())<<16 | uint64(m.body()), m.kind() == numberedInputs
}

func (g *grouping) joinAlike(sightings []sighting) {
	slices.Sort(sightings)
	for i, s := range sightings {
		for _, earlier := range sightings[max(i-neighbours, 0):i] {
			if earlier.token() == s.token() {
				g.joinIfSame(earlier.index(), s.index())
			}
		}
	}
}

func (g *grouping) joinIfSame(i, j uint32) {
	large, small := g.sets[i], g.sets[j]
	if large == small || g.apart[[2]uint32{i, j}] {
		return
	}
	if len(small.members) > len(large.members) {
		large, small = small, large
	}
	// Sessions that one capture tells apart are different ones.
	shareFile := slices.ContainsFunc(small.members, func(m uint32) bool { return large.files[g.accounts[m].file] })
	if a, b := g.accounts[i], g.accounts[j]; shareFile || a.Protocol != b.Protocol || !same(a.sketch, b.sketch) {
		g.apart[[2]uint32{i, j}] = true
		return
	}
	for _, m := range small.members {
		g.sets[m], large.files[g.accounts[m].file] = large, true
	}
	large.members = append(large.members, small.members...)
}
