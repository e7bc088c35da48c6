package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// File is a Reader on a file that it opened.
type File struct {
	*Reader
	file *os.File
}

// Open opens a capture file. Its errors start with the path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, describeFileError(path, err)
	}
	reader, err := NewReader(file)
	if err != nil {
		file.Close()
		return nil, describeFileError(path, err)
	}
	return &File{reader, file}, nil
}

// Close closes the file.
func (f *File) Close() error {
	f.release()
	return f.file.Close()
}

func describeFileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Joined reads the files of a rotated capture as one. Packet numbers run on
// from file to file.
type Joined struct {
	// OnOverlap, if set, hears of a file that starts before the previous one ends.
	// Such files are separate captures, and joining them repeats their traffic.
	OnOverlap func(earlier, later string)

	paths    []string
	current  *File
	packets  int64
	lastPath string // that held a packet
	lastTime int64
}

// Join orders files by their first packets, since neither the shell's order of
// names nor a ring buffer's is the order of time. A file that cannot be read is
// reported as damage; Join fails only if none can, or one does not exist.
func Join(paths ...string) (*Joined, error) {
	if len(paths) == 0 {
		return nil, errors.New("no files to join")
	}
	starts := map[string]int64{}
	var failures []error
	for _, path := range paths {
		start, err := firstTime(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if err != nil {
			failures = append(failures, err)
		}
		starts[path] = start
	}
	if len(failures) == len(paths) {
		return nil, errors.Join(failures...)
	}
	paths = slices.Clone(paths)
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(starts[a], starts[b]) })
	return &Joined{paths: paths}, nil
}

func firstTime(path string) (int64, error) {
	file, err := Open(path)
	if err != nil {
		return NoTime, err
	}
	defer file.Close()
	var batch Batch
	if file.ReadBatch(&batch) != nil || len(batch.Packets) == 0 {
		return NoTime, nil
	}
	return batch.Packets[0].Time, nil
}

// ReadBatch implements [Source]. Only one file is open at a time, and none once
// it has returned io.EOF.
func (j *Joined) ReadBatch(b *Batch) error {
	for len(j.paths) > 0 {
		path, opening := j.paths[0], j.current == nil
		if opening {
			var err error
			if j.current, err = Open(path); err != nil {
				j.paths = j.paths[1:]
				b.reset()
				b.Damage = &Damage{File: path, Reason: errors.Unwrap(err).Error()}
				return nil
			}
			j.current.joined()
		}
		if j.current.ReadBatch(b) == nil {
			j.packets = b.number(j.packets)
			if b.Damage != nil {
				b.Damage.File = path
			}
			if n := len(b.Packets); n > 0 && b.Packets[0].Time != NoTime {
				if opening && j.OnOverlap != nil && b.Packets[0].Time < j.lastTime-int64(maxDisorder) {
					j.OnOverlap(j.lastPath, path)
				}
				j.lastPath, j.lastTime = path, max(b.Packets[n-1].Time, 0)
			}
			return nil
		}
		j.current.Close()
		j.current, j.paths = nil, j.paths[1:]
	}
	b.reset()
	return io.EOF
}
