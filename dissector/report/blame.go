package report

import (
	"encoding/json"
	"fmt"
)

// The causes of a Blame, beside CausePaused and CauseUnknown.
const (
	CauseUplink   Cause = "uplink"   // what the player sends reaches nobody
	CauseDownlink Cause = "downlink" // nothing reaches the player
	CauseLine     Cause = "line"     // both, or one that the capture cannot tell
	CausePath     Cause = "path"     // the way between two players
	CauseBlocked  Cause = "blocked"  // a firewall or NAT keeps the others' datagrams out
	CauseLatency  Cause = "latency"  // round trips too long for the match's lag
	CauseSlow     Cause = "slow"     // the player's machine draws too few frames
	CauseGone     Cause = "gone"     // the player fell silent for good
)

// Blame is one fault, with all the play time that it cost a match.
type Blame struct {
	// Cause is only the likeliest one, or CauseUnknown, unless Certain is set.
	Cause Cause `json:"cause"`
	// Players is who is at fault; for a path, the sender and then the receiver.
	// Unless Certain is set, it is every suspect.
	Players []int `json:"players"`
	Certain bool  `json:"certain"`
	// LostMS is the length of its stalls, and the time that its slow play lost
	// against 30 frames a second.
	LostMS int `json:"lost_ms"`
	// Count is the number of those stalls and spells of slow play. Packet and Time
	// place the worst.
	Count  int      `json:"count"`
	Packet int64    `json:"packet"`
	Time   *Seconds `json:"time"`
	// Summary is the claim alone, and Text the claim with its evidence. Like Advice,
	// they lack the last full stop.
	Summary string `json:"summary"`
	Text    string `json:"text"`
	Advice  string `json:"advice"`
}

// PlayerSet is some player ids, one bit for each. Its JSON form is a list.
type PlayerSet uint64

const playerSetSize = 64

// IDs lists the members in ascending order.
func (s PlayerSet) IDs() []int {
	ids := []int{}
	for id := 0; s>>id != 0; id++ {
		if s>>id&1 != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// MarshalJSON gives the list.
func (s PlayerSet) MarshalJSON() ([]byte, error) { return json.Marshal(s.IDs()) }

// UnmarshalJSON reads a list.
func (s *PlayerSet) UnmarshalJSON(text []byte) error {
	var ids []int
	if err := json.Unmarshal(text, &ids); err != nil {
		return err
	}
	*s = 0
	for _, id := range ids {
		if id < 0 || id >= playerSetSize {
			return fmt.Errorf("%d is no player id", id)
		}
		*s |= 1 << id
	}
	return nil
}
