package replay

import "playtap/replay/internal/script"

// Cause is a group of differences that one bug would explain.
type Cause struct {
	// Name is as [Difference.Cause] gives it.
	Name     string     `json:"name"`
	Count    int        `json:"count"`    // of differences, listed or not
	Sessions []int      `json:"sessions"` // their numbers
	First    Difference `json:"first"`
	// Ignore is set if the protocol leaves the matter open. It is the name for
	// [Options.Ignore] that accepts the server's choice.
	Ignore string `json:"ignore,omitempty"`
}

// Cause names what the difference has in common with others, such as "missing PIN".
func (d Difference) Cause() string {
	switch cause := (script.Difference{Kind: script.Kind(d.Kind), Field: d.Field, Message: d.Message}).Cause(); {
	case d.Kind == Faulty:
		return d.Field
	case cause.Message == "":
		return string(d.Kind) + " " + d.Field
	case d.Kind == Different:
		return "another message for " + d.Message
	}
	return string(d.Kind) + " " + d.Message
}

func causesOf(sessions []*Session, outcomes []*script.Outcome) (causes []Cause) {
	index := map[script.Cause]int{}
	for i, s := range sessions {
		for j, d := range outcomes[i].Differences {
			key := d.Cause()
			if _, known := index[key]; !known {
				index[key] = len(causes)
				cause := Cause{Name: s.Differences[j].Cause(), First: s.Differences[j]}
				if d.Kind == script.Different {
					cause.Ignore = games(ServerSettings{}).LeftOpen(d.Field)
				}
				causes = append(causes, cause)
			}
			if cause := &causes[index[key]]; cause.Count == 0 || cause.Sessions[len(cause.Sessions)-1] != s.Number {
				cause.Sessions = append(cause.Sessions, s.Number)
				cause.Count += outcomes[i].Counts[key]
			}
		}
	}
	return causes
}
