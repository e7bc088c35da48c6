package report

import (
	"encoding/json"
	"fmt"
)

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
