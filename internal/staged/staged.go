// Package staged writes a file under a temporary name, so that a failure or an
// interrupt leaves nothing half written.
package staged

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a file that has no final name yet.
type File struct{ *os.File }

// Create starts a file in folder, with the permissions of an ordinary new file.
func Create(folder string) (*File, error) {
	file, err := os.OpenFile(filepath.Join(folder, ".playtap-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in %s: %w", folder, pathErr.Err)
	}
	return &File{file}, err
}

// Publish closes the file and names it. Without overwrite, the error for an
// existing path wraps fs.ErrExist.
func (f *File) Publish(path string, overwrite bool) error {
	if err := f.Close(); err != nil && !errors.Is(err, fs.ErrClosed) {
		return err
	}
	if !overwrite {
		// A link, unlike a rename, cannot replace a file that has only just appeared.
		// Not every file system has links.
		if os.Link(f.Name(), path) == nil {
			return os.Remove(f.Name())
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w", path, fs.ErrExist)
		}
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s: it is a directory", path)
	}
	err := os.Rename(f.Name(), path)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, linkErr.Err)
	}
	return err
}

// Discard removes the file, unless it has been published.
func (f *File) Discard() {
	f.Close()
	os.Remove(f.Name())
}
