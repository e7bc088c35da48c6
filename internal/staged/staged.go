// Package staged writes a file under a temporary name, so that a failure or an
// interrupt leaves nothing half written.
package staged

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write makes the file at path from all that write gives it, or leaves the path as it
// was. Without overwrite, the error for an existing path wraps fs.ErrExist. With it, a
// symbolic link stays, and the file that it points to is replaced.
func Write(path string, overwrite bool, write func(io.Writer) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil && overwrite {
		target = resolved
	}
	// What replaces a private file is private from its first byte.
	mode, _ := modeOf(target)
	file, err := create(filepath.Dir(target), path, mode)
	if err != nil {
		return err
	}
	defer file.Discard()
	out := bufio.NewWriter(file)
	if err := write(out); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.publish(target, overwrite)
}

// File is a file that has no final name yet.
type File struct {
	file    *os.File
	subject string // what errors call it
}

// Create starts a file in folder, for a caller that learns its name only later.
func Create(folder string) (*File, error) { return create(folder, "in "+folder, ordinaryMode) }

func create(folder, subject string, mode fs.FileMode) (*File, error) {
	f := &File{subject: subject}
	err := pending.add(f, func() (err error) {
		f.file, err = os.OpenFile(filepath.Join(folder, ".playtap-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

const ordinaryMode = 0o666 // less the umask

// modeOf gives the permissions of the file at path, or else those of a new one.
func modeOf(path string) (mode fs.FileMode, exists bool) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return info.Mode().Perm(), true
	}
	return ordinaryMode, false
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	return n, f.explain(err)
}

// Close ends the writing. The file can still be published.
func (f *File) Close() error {
	if err := f.file.Close(); !errors.Is(err, fs.ErrClosed) {
		return f.explain(err)
	}
	return nil
}

// explain puts the output in the place of the temporary name.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", f.subject, cmp.Or(errors.Unwrap(err), err))
}

// Publish closes the file and names it. A file that it replaces passes on its
// permissions. Without overwrite, the error for an existing path wraps fs.ErrExist.
func (f *File) Publish(path string, overwrite bool) error {
	f.subject = path
	return f.publish(path, overwrite)
}

func (f *File) publish(path string, overwrite bool) error {
	defer f.Discard()
	if err := f.Close(); err != nil {
		return err
	}
	if !overwrite {
		// A link, unlike a rename, cannot replace a file that has only just appeared.
		// Not every file system has links.
		if os.Link(f.file.Name(), path) == nil {
			return nil
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w", path, fs.ErrExist)
		}
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return f.explain(errors.New("it is a directory"))
	}
	if mode, exists := modeOf(path); exists {
		os.Chmod(f.file.Name(), mode) // fails where the file system has no permissions
	}
	return f.explain(os.Rename(f.file.Name(), path))
}

// Discard removes the file, unless it has been published.
func (f *File) Discard() { pending.remove(f) }
