package capture

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// partPrefix starts the description of a merged capture's interfaces. Wireshark's
// tools keep that when they drop the rest.
const partPrefix = "merged by playtap: capture "

// NewMergeWriter is NewWriter for merged captures, which a [Reader] gives back with
// their vantages and journeys. Each packet needs a Journey, and the index of its
// capture as its Interface.
func NewMergeWriter(out io.Writer, vantages []Vantage) (*Writer, error) {
	w := newWriter(out)
	if err := w.beginMerge(vantages); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Writer) beginMerge(vantages []Vantage) error {
	if len(vantages) == 0 || len(vantages) > MaxVantages {
		return fmt.Errorf("a merge has 1 to %d captures, not %d", MaxVantages, len(vantages))
	}
	w.vantages = vantages
	body := appendOption(w.section(), optionMerge, append([]byte(mergeMagic), mergeVersion))
	for _, v := range vantages {
		stored := appendVantage(nil, v)
		if _, ok := parseVantage(stored); !ok {
			return fmt.Errorf("the clock of %s is beyond what a pcapng can hold", v.File)
		}
		w.seal.add(stored)
		body = appendOption(body, optionVantage, stored)
	}
	err := w.end(appendOption(body, 0, nil))
	for index, v := range vantages {
		if err == nil && v.LeftOut == "" {
			_, err = w.Describe(&Packet{Interface: uint32(index), Link: v.Link})
		}
	}
	return err
}

func (w *Writer) appendPart(body []byte, index uint32) []byte {
	if index >= uint32(len(w.vantages)) {
		return body
	}
	name := strings.ToValidUTF8(storedText(w.vantages[index].File), "\ufffd")
	body = appendOption(body, optionName, []byte(name))
	return appendOption(body, optionDescription, fmt.Append(nil, partPrefix, index+1))
}

var errJourney = errors.New("a packet's journey does not fit the merged captures")

// appendSealed appends p's journey to its block, which so far ends with its data.
func (w *Writer) appendSealed(body []byte, p *Packet) []byte {
	w.journey = appendJourney(w.journey[:0], p.Journey)
	w.seal.add(body[8:])
	w.seal.add(w.journey)
	w.journey = le.AppendUint32(w.journey, uint32(w.seal))
	return appendOption(body, optionJourney, w.journey)
}
