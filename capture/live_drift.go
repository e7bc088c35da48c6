package capture

import "runtime"

// clockMayDrift is true where packets may not be stamped by the system's clock. Npcap
// is asked to use that one, but older versions have only a counter of their own.
const clockMayDrift = runtime.GOOS == "windows"

// drift relates the system's clock to the one that stamps packets, in nanoseconds.
// Each estimate errs on its harmless side.
type drift struct {
	possible bool
	// behind is the age of the last packet before a silence, when it was read. If that
	// is more than the clock lags, deadlines only pass later.
	behind int64
	// ahead is the furthest that a packet has come from the future.
	ahead int64
	// last is the time of the last packet, and age how old it seemed when it was read.
	last, age int64
}

// measure takes the result of a read that ended at now.
func (d *drift) measure(packets []Packet, now int64) {
	switch {
	case !d.possible:
	case len(packets) == 0:
		d.behind = d.age
	default:
		d.last = packets[len(packets)-1].Time
		d.age = now - d.last
		d.ahead = max(d.ahead, -d.age)
	}
}
