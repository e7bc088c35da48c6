package tally

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"playtap/cmd/playtap/internal/input"
	"playtap/dissector/report"
)

// captureName fits what capture tools call their files, tcpdump's rotated ones included.
var captureName = regexp.MustCompile(`(?i)\.(pcapng|pcap|cap)\d*(\.(gz|zst|lz4|xz|bz2|zip))?$`)

// file is one input, and what reading it gave.
type file struct {
	path string
	// optional is set if nothing says that it is a capture, so that it may be none.
	optional bool

	skipped  bool
	problem  Problem
	worst    report.Severity
	accounts []*account
}

func (f *file) name() string { return input.Files{f.path}.String() }

func (f *file) note(kind ProblemKind, text string) { f.problem = Problem{f.name(), kind, text} }

// fail takes the reason why the file cannot be read.
func (f *file) fail(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		f.note(Unreadable, pathErr.Err.Error())
	} else if f.optional && !errors.Is(err, fs.ErrPermission) {
		f.skipped = true
	} else {
		f.note(Unreadable, strings.TrimPrefix(err.Error(), f.name()+": "))
	}
}

// list replaces each folder by the files below it, and names each path once. It
// follows links to files, but inside a folder none to another, which could loop.
func list(paths []string) (files []*file) {
	listed := map[string]*file{}
	add := func(path string, optional bool) *file {
		f := listed[filepath.Clean(path)]
		if f == nil {
			f = &file{path: path, optional: true}
			listed[filepath.Clean(path)], files = f, append(files, f)
		}
		f.optional = f.optional && optional
		return f
	}
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() || root == input.Stdin {
			add(root, false)
			continue
		}
		// The separator makes the walk enter a root that is a link. No visit fails, so neither does it.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if path == input.Stdin {
				path = "." + string(filepath.Separator) + path
			}
			if err != nil {
				add(path, false).fail(err)
			} else if !entry.IsDir() {
				f := add(path, !captureName.MatchString(path))
				info, err := os.Stat(path)
				f.skipped = err == nil && !info.Mode().IsRegular() // a pipe could block for ever
			}
			return nil
		})
	}
	return files
}

func describePaths(paths []string) string { return input.Files(paths).String() }
