package script

import "slices"

// Cause is what differences have in common that one bug would explain. A wrong
// field is one cause in whichever messages it shows.
type Cause struct {
	Kind           Kind
	Field, Message string
}

// Cause is the difference's.
func (d Difference) Cause() Cause {
	if d.Field == "message" || d.Field == "time" {
		return Cause{d.Kind, d.Field, d.Message}
	}
	return Cause{Kind: d.Kind, Field: d.Field}
}

// add counts a difference. Once the list is full, a new cause takes the place of a repeat.
func (o *Outcome) add(d Difference) {
	if o.Counts == nil {
		o.Counts = map[Cause]int{}
	}
	o.Counts[d.Cause()]++
	if len(o.Differences) == maxDifferences && o.Counts[d.Cause()] == 1 {
		o.dropLastRepeat()
	}
	if len(o.Differences) < maxDifferences {
		o.Differences = append(o.Differences, d)
	}
}

func (o *Outcome) dropLastRepeat() {
	for i, d := range slices.Backward(o.Differences) {
		if slices.ContainsFunc(o.Differences[:i], func(earlier Difference) bool { return earlier.Cause() == d.Cause() }) {
			o.Differences = slices.Delete(o.Differences, i, i+1)
			return
		}
	}
}
