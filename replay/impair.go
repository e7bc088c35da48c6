package replay

import (
	"math/rand/v2"
	"slices"
	"time"

	"playtap/replay/machine"
)

// Impairment is what happens to the datagrams that a replay injects. The same
// Seed gives the same fate to the same datagrams. TCP and POSTAL's discovery are
// left alone.
type Impairment struct {
	Loss   float64 // the share that is dropped, from 0 to 1
	Delay  time.Duration
	Jitter time.Duration // a further delay, uniform up to this
	Seed   uint64
}

// Impaired counts the datagrams that an [Impairment] applied to.
type Impaired struct {
	Datagrams int    `json:"datagrams"`
	Dropped   int    `json:"dropped"`
	Seed      uint64 `json:"seed"`
}

// impairer also holds back whatever else must be sent later.
type impairer struct {
	impairment Impairment
	random     *rand.Rand
	delayed    []delayed // in order of time
	tally      *Impaired // nil without impairment
}

type delayed struct {
	due  time.Duration
	send func()
}

func newImpairer(impairment Impairment, tally *Impaired) impairer {
	return impairer{impairment: impairment, random: rand.New(rand.NewPCG(impairment.Seed, 0)), tally: tally}
}

func (i *impairer) sendDatagram(net machine.Network, path machine.Path, data []byte) (lost bool) {
	lost = i.random.Float64() < i.impairment.Loss
	delay := i.impairment.Delay + time.Duration(i.random.Float64()*float64(i.impairment.Jitter))
	if i.tally != nil {
		i.tally.Datagrams++
	}
	switch {
	case lost:
		i.tally.Dropped++
	case delay == 0:
		net.Send(path, data)
	default:
		i.later(net.Now()+delay, func() { net.Send(path, data) })
	}
	return lost
}

func (i *impairer) later(due time.Duration, send func()) {
	at := len(i.delayed)
	for at > 0 && i.delayed[at-1].due > due {
		at--
	}
	i.delayed = slices.Insert(i.delayed, at, delayed{due, send})
}

func (i *impairer) nextDelayed() time.Duration {
	if len(i.delayed) == 0 {
		return machine.Never
	}
	return i.delayed[0].due
}

func (i *impairer) sendDelayed(now time.Duration) {
	for i.nextDelayed() <= now {
		send := i.delayed[0].send
		i.delayed = i.delayed[1:]
		send()
	}
}
