package input

import (
	"playtap/capture"
)

// parted is a reader of a file that may hold a merge which cut has saved.
type parted interface {
	Parts() []string
	Only(part int)
}

// splitStored replaces each saved merge by its captures, to be merged anew.
func splitStored(views []view) (split []view) {
	for _, v := range views {
		names := v.parts()
		if names == nil {
			split = append(split, v)
		}
		for index, name := range names {
			v.part = &part{index, name}
			split = append(split, v)
		}
	}
	return split
}

// part is one of the captures in a saved merge.
type part struct {
	index int
	name  string
}

// parts leaves any error for the survey to report.
func (v *view) parts() []string {
	opened, err := v.openWhole()
	if err != nil {
		return nil
	}
	defer opened.Close()
	reader, ok := opened.Source.(parted)
	if !ok || opened.ReadBatch(new(capture.Batch)) != nil {
		return nil
	}
	return reader.Parts()
}

func (v *view) open() (Source, error) {
	opened, err := v.openWhole()
	if reader, ok := opened.Source.(parted); ok && v.part != nil {
		reader.Only(v.part.index)
	}
	return opened, err
}

func (v *view) name() string {
	name := Files{v.path}.String()
	if v.part != nil && v.part.name != "" {
		name += ": " + v.part.name
	}
	return name
}
