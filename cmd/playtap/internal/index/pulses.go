package index

import (
	"unsafe"

	"playtap/dissector/report"
)

// pulses holds those that came during a chunk, so that they are forgotten with it.
type pulses struct {
	all  []sessionPulse
	size int64
}

type sessionPulse struct {
	session int
	*report.Pulse
}

// playerPulseSize includes the three values that it may point to.
const playerPulseSize = unsafe.Sizeof(report.PlayerPulse{}) + 3*unsafe.Sizeof(0.0)

// addPulse keeps a copy, since the analyzer uses the pulse again.
func (w *writer) addPulse(session int, pulse *report.Pulse) {
	kept := pulse.Clone()
	ps := &w.tail.pulses
	ps.all = append(ps.all, sessionPulse{session, kept})
	ps.size += int64(unsafe.Sizeof(*kept)) + int64(len(kept.Players))*int64(playerPulseSize)
}

// Pulses are a session's, oldest first.
func (ms *Messages) Pulses(session int) (all []*report.Pulse) {
	for i := range ms.chunks {
		for _, pulse := range ms.chunks[i].pulses.all {
			if pulse.session == session {
				all = append(all, pulse.Pulse)
			}
		}
	}
	return all
}

// LatestPulsed is the session of the newest pulse, or 0.
func (ms *Messages) LatestPulsed() int {
	for i := len(ms.chunks) - 1; i >= 0; i-- {
		if all := ms.chunks[i].pulses.all; len(all) > 0 {
			return all[len(all)-1].session
		}
	}
	return 0
}
