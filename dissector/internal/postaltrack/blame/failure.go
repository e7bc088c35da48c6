package blame

import "playtap/dissector/internal/postaltrack/players"

// failure supposes that some links are dead, and holds what would follow from
// that against the evidence. Its methods are the terms of the rows in causes.go.
type failure struct {
	*evidence
	verdict
}

// explainsExchanges: each request that failed crossed a dead link, and none that
// was answered did. The rounds of players whose links to the seat are alive came.
func (f failure) explainsExchanges() bool {
	for i := range f.exchanges {
		x := &f.exchanges[i]
		there := f.cuts(x.asker, x.asked)
		back := f.cuts(x.asked, x.asker)
		if there && f.answered(x) || !there && !back && f.unanswered(x) || !back && f.inVain(x) {
			return false
		}
	}
	heard := f.everyone().Where(func(id int) bool { return id != f.seat && !f.mayBeUnheard(id) })
	return 2*heard.Where(f.lostRounds).Len() <= heard.Len()
}

// mayBeUnheard: none of the player's datagrams need have passed the capture point.
func (f failure) mayBeUnheard(id int) bool {
	return f.links[id].Where(func(to int) bool { return !f.cuts(id, to) }) == 0
}

// highest is highestFrame, knowing that a player on a live link can have got no
// further than one lost round past its last.
func (f failure) highest(id int) int64 {
	if f.stands[id].ended || f.mayBeUnheard(id) {
		return f.highestFrame(id)
	}
	return min(f.highestFrame(id), f.stands[id].frame+1)
}

// runOn: the unharmed ran until they had used all the inputs of the starved.
func (f failure) runOn(unharmed, starved players.Set) bool {
	last := f.lowestFrame(starved.First())
	for id := range starved.All() {
		last = min(last, f.lowestFrame(id))
	}
	return unharmed.Most(func(id int) bool { return f.highest(id) > last+f.lag })
}

func (f failure) mayAsk(asker, asked int) bool {
	return f.mayHaveAsked(asker, asked, f.cuts(asker, asked))
}

// allAsk must hold for each link in view. Ids are a weaker sign, so of the hidden
// links it need only hold for most.
func (f failure) allAsk(askers players.Set, asked int) bool {
	asks := func(id int) bool { return f.mayAsk(id, asked) }
	shown := askers & f.links[asked]
	return shown.Where(asks) == shown && (askers &^ shown).Most(asks)
}

func (f failure) asksAnyone(id int) bool {
	return f.others(id).Where(func(asked int) bool { return f.mayAsk(id, asked) }) != 0
}

// cutsOff: P is not heard beyond its own seat, and the others, who all had the
// same last round from it, stop together and ask it.
func (f failure) cutsOff(p int) bool {
	heard := f.seat != nobody && f.seat != p && f.audible(p)
	return !heard && f.allAsk(f.others(p), p) && f.stoppedTogether(f.others(p), f.highest)
}

// deafens: P stood still, and at its own seat all links fell silent together.
func (f failure) deafens(p int) bool {
	return f.stood(p) && (p != f.seat || f.silentTogether())
}
