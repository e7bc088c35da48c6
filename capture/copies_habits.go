package capture

import "playtap/internal/fingerprint"

const (
	maxHabits = 1 << 16
	// maxDepth is how many repeats of a packet are judged each on its own record.
	maxDepth = 8
)

// proof is how a habit is weighed. A doubled packet earns 1, up to maxBalance, and
// each single one before it costs missCost, up to maxMissCost in a row.
type proof struct{ missCost, maxMissCost, minBalance, believed int }

const maxBalance = 32

var (
	// Two in three must be doubled. A capture that starts doubling late is believed at
	// its fifth packet, and one that doubles the first packet at once.
	withID = proof{missCost: 2, maxMissCost: 8, minBalance: -4, believed: 0}
	// With no IP id, a sender's equal datagrams look like copies too.
	withoutID = proof{missCost: 8, maxMissCost: 32, minBalance: -32, believed: 3}
)

// habits records, for the packets from each host to each other, whether the capture
// holds nearly all of them twice. Identical bytes give no other evidence.
type habits struct{ byHosts map[uint64]habit }

type habit struct {
	packets uint32
	// For a packet's first repeat, its second and so on:
	lastRepeated [maxDepth]uint32 // an ordinal
	balance      [maxDepth]int8
}

func hostsOf(f *Flow) uint64 {
	return fingerprint.Mix(fingerprint.Head(f.Src.IP[:]), fingerprint.Head(f.Dst.IP[:]))
}

// count takes a packet that is no copy, and returns its ordinal.
func (all *habits) count(f *Flow) uint32 {
	if all.byHosts == nil || len(all.byHosts) >= maxHabits {
		all.byHosts = map[uint64]habit{}
	}
	hosts := hostsOf(f)
	h := all.byHosts[hosts]
	h.packets++
	all.byHosts[hosts] = h
	return h.packets
}

// knows reports whether the two hosts have had packets of their own, either way.
func (all *habits) knows(f *Flow) bool {
	reverse := f.Reverse()
	return all.byHosts[hostsOf(f)].packets > 0 || all.byHosts[hostsOf(&reverse)].packets > 0
}

// doubles takes a repeat of first, and reports whether such repeats are the rule.
func (all *habits) doubles(first, now *sighting) bool {
	hosts, depth := hostsOf(&first.flow), min(first.repeats, maxDepth-1)
	h := all.byHosts[hosts]
	need := withID
	if first.id == 0 {
		need = withoutID
	}
	balance := int(h.balance[depth])
	if !first.again { // a run of like packets, such as an empty map's, proves nothing
		balance++
	}
	if skipped := int(int32(first.ordinal-h.lastRepeated[depth])) - 1; skipped >= 0 {
		balance -= min(min(skipped, need.maxMissCost)*need.missCost, need.maxMissCost)
		h.lastRepeated[depth] = first.ordinal
	}
	h.balance[depth] = int8(min(max(balance, need.minBalance), maxBalance))
	all.byHosts[hosts] = h
	// IPv6 has no id, nor has Linux's answer to a SYN. At first only timing tells there.
	onItsHeels := (now.kind == TCP || now.flow.Src.AddrPort().Addr().Is6()) && now.time > first.time && within(first.time, now.time, vagueCopyWindow)
	return balance >= need.believed || balance > 0 && onItsHeels
}
