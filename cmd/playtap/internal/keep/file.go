package keep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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
	packets  int   // in the open file
	dropped  int64 // as the open file records them
	last     capture.Packet
	pending  bytes.Buffer
	writer   *capture.Writer
	err      error
}

// Create starts the first file. The path - is standard output.
func Create(path string, rotation Rotation) (*File, error) {
	f := &File{path: path, rotation: rotation, last: capture.Packet{Link: capture.LinkEthernet}}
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
	if f.number, f.written, f.packets, f.dropped, f.file = f.number+1, 0, 0, 0, os.Stdout; f.path != "-" {
		// os.Create would open a named pipe for reading too, and so never see its reader leave.
		file, err := os.OpenFile(f.name(f.number), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		f.file, f.err = file, f.describe(err)
	}
	if old := f.number - f.rotation.Files; f.rotation.Files > 0 && old > 0 && f.err == nil {
		_ = os.Remove(f.name(old)) // someone may have moved it away
	}
	f.writer, _ = capture.NewWriter(&f.pending) // a buffer cannot fail
}

// Write adds a packet. Flush reports any error.
func (f *File) Write(packet *capture.Packet) {
	const overhead = 192 // the packet's block, and a last one for drops
	if size := f.written + int64(f.pending.Len()+len(packet.Data)+overhead); f.rotation.Size > 0 && size > f.rotation.Size && f.packets > 0 {
		if f.Close() == nil {
			f.open()
		}
	}
	if f.err == nil {
		f.packets, f.dropped, f.last = f.packets+1, f.dropped+int64(packet.Dropped), *packet
		_ = f.writer.WritePacket(packet)
	}
}

// WriteDrops implements [Output].
func (f *File) WriteDrops(count int64) {
	f.dropped += count
	_ = f.writer.WriteStatistics(&f.last, f.dropped)
}

func (f *File) describe(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", pathErr.Path, pathErr.Err)
	}
	return err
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
		f.err = fmt.Errorf("%w; what was written before is kept", f.describe(err))
	}
	return f.err
}

// Close flushes and closes the open file.
func (f *File) Close() error {
	if f.packets == 0 && f.err == nil {
		_, _ = f.writer.Describe(&f.last) // tcpdump refuses a file without an interface
	}
	if f.Flush(); f.file != nil && f.path != "-" {
		f.err, f.file = cmp.Or(f.err, f.describe(f.file.Close())), nil
	}
	return f.err
}
