package cut

import (
	"errors"

	"playtap/capture"
)

var errChanged = errors.New("the input has shrunk or changed while it was being read; cut a copy of it")

// digest tells whether a later pass has read the packets that the first one did.
type digest struct {
	packets int64
	sum     uint64
}

func (d *digest) add(p *capture.Packet) {
	const prime = 1099511628211 // FNV's
	d.packets++
	d.sum = ((d.sum^uint64(p.Time))*prime ^ uint64(len(p.Data))) * prime
}
