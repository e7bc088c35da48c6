// Package merge makes one capture of several machines' captures of the same traffic.
//
// [Survey] reads every file once and keeps a sample of each. From the packets that
// the samples share it works out each file's clock, and which addresses the file was
// captured at. [Plan.Open] reads the files again side by side, and tells of each
// packet who else saw it and whether it was lost. The package knows no game.
package merge

import "playtap/capture"

// File is a capture that can be read more than once.
type File struct {
	Name string
	// Open starts at the beginning, and also returns what ends the reading.
	Open func() (capture.Source, func(), error)
}

// Path is the capture in a file.
func Path(path string) File {
	return File{Name: path, Open: func() (capture.Source, func(), error) {
		file, err := capture.Open(path)
		if err != nil {
			return nil, nil, err
		}
		return file, func() { file.Close() }, nil
	}}
}
