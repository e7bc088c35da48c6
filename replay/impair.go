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

// impairer also holds back whatever else must be sent later.
type impairer struct {
	impairment Impairment
	random     *rand.Rand
	delayed    []delayed // in order of time
}

type delayed struct {
	due  time.Duration
	send func()
}

func newImpairer(impairment Impairment) impairer {
	return impairer{impairment: impairment, random: rand.New(rand.NewPCG(impairment.Seed, 0))}
}

func (i *impairer) sendDatagram(net machine.Network, path machine.Path, data []byte) {
	lost := i.random.Float64() < i.impairment.Loss
	delay := i.impairment.Delay + time.Duration(i.random.Float64()*float64(i.impairment.Jitter))
	switch {
	case lost:
	case delay == 0:
		net.Send(path, data)
	default:
		i.later(net.Now()+delay, func() { net.Send(path, data) })
	}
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
