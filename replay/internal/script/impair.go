package script

import (
	"math/rand/v2"
	"slices"
	"time"

	"playtap/replay/machine"
)

// Impairment has the fields of the public one.
type Impairment struct {
	Loss          float64
	Delay, Jitter time.Duration
	Seed          uint64
}

// Impaired counts the datagrams that an [Impairment] applied to.
type Impaired struct {
	Datagrams, Dropped int
	Seed               uint64
}

// impairer also holds back whatever else must be sent later.
type impairer struct {
	impairment Impairment
	random     *rand.Rand
	delayed    Delayed
	tally      *Impaired // nil without impairment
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
		i.delayed.Add(net.Now()+delay, func() { net.Send(path, data) })
	}
	return lost
}

// Delayed is what waits to be sent. Sends that are due together keep their order.
type Delayed struct {
	queue []delayedSend // in order of time
}

type delayedSend struct {
	due  time.Duration
	send func()
}

// Add holds a send back until it is due.
func (d *Delayed) Add(due time.Duration, send func()) {
	at := len(d.queue)
	for at > 0 && d.queue[at-1].due > due {
		at--
	}
	d.queue = slices.Insert(d.queue, at, delayedSend{due, send})
}

// Next is when the first send is due, or machine.Never.
func (d *Delayed) Next() time.Duration {
	if len(d.queue) == 0 {
		return machine.Never
	}
	return d.queue[0].due
}

// SendDue sends all that is due.
func (d *Delayed) SendDue(now time.Duration) {
	for d.Next() <= now {
		send := d.queue[0].send
		d.queue = d.queue[1:]
		send()
	}
}
