package keep

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"playtap/capture"
)

// Rotation says when to start the next file.
type Rotation struct {
	Size  int64 // in bytes; 0 means never
	Files int   // how many to keep; 0 means all
}

// File writes pcapng in whole packets, so that it is readable whenever the
// program or the disk gives out.
type File struct {
	path     string
	rotation Rotation
	number   int // of the open file, from 1
	file     *os.File
	written  int64
	packets  int // in the open file
	pending  bytes.Buffer
	writer   *capture.Writer
	err      error
}

// Create starts the first file. The path - is standard output.
func Create(path string, rotation Rotation) (*File, error) {
	f := &File{path: path, rotation: rotation}
	f.open()
	return f, f.Flush()
}

// name numbers the files after the first, so that they sort in order.
func (f *File) name(number int) string {
	if number == 1 {
		return f.path
	}
	extension := filepath.Ext(f.path)
	return fmt.Sprintf("%s_%05d%s", strings.TrimSuffix(f.path, extension), number, extension)
}

func (f *File) open() {
	if f.number, f.written, f.packets, f.file = f.number+1, 0, 0, os.Stdout; f.path != "-" {
		f.file, f.err = os.Create(f.name(f.number))
	}
	if old := f.number - f.rotation.Files; f.rotation.Files > 0 && old > 0 && f.err == nil {
		_ = os.Remove(f.name(old)) // someone may have moved it away
	}
	f.writer, _ = capture.NewWriter(&f.pending) // a buffer cannot fail
}

// Write adds a packet. Flush reports any error.
func (f *File) Write(packet *capture.Packet) {
	const overhead = 64
	if size := f.written + int64(f.pending.Len()+len(packet.Data)+overhead); f.rotation.Size > 0 && size > f.rotation.Size && f.packets > 0 {
		if f.Close() == nil {
			f.open()
		}
	}
	if f.err == nil {
		f.packets++
		_ = f.writer.WritePacket(packet)
	}
}

// Flush writes the packets that were added.
func (f *File) Flush() error {
	if f.err != nil || f.pending.Len() == 0 {
		return f.err
	}
	n, err := f.file.Write(f.pending.Bytes())
	if f.pending.Reset(); err != nil && f.path != "-" {
		_ = f.file.Truncate(f.written) // leave no half packet
	}
	if f.written += int64(n); err != nil {
		f.err = fmt.Errorf("%w; what was written before is kept", err)
	}
	return f.err
}

// Close flushes and closes the open file.
func (f *File) Close() error {
	if f.Flush(); f.file != nil && f.path != "-" {
		f.err, f.file = errors.Join(f.err, f.file.Close()), nil
	}
	return f.err
}
