package report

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
