package staged

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func stage(t *testing.T, folder, content string) *File {
	t.Helper()
	file, err := Create(folder)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(file, content); err != nil {
		t.Fatal(err)
	}
	return file
}

func checkFolder(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Name()] = string(data)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPublishOverwritesOnlyWhenAsked(t *testing.T) {
	folder := t.TempDir()
	for _, step := range []struct {
		content   string
		overwrite bool
		err       error
		want      string
	}{{"first", false, nil, "first"}, {"second", false, fs.ErrExist, "first"}, {"third", true, nil, "third"}} {
		file := stage(t, folder, step.content)
		if err := file.Publish(filepath.Join(folder, "map"), step.overwrite); !errors.Is(err, step.err) {
			t.Errorf("%s: got %v, want %v", step.content, err, step.err)
		}
		file.Discard()
		checkFolder(t, folder, map[string]string{"map": step.want})
	}
}

func TestDiscardLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	stage(t, folder, "half").Discard()
	checkFolder(t, folder, map[string]string{})
}

func TestErrorsHideTheTemporaryName(t *testing.T) {
	folder := t.TempDir()
	missing, file := filepath.Join(folder, "missing"), stage(t, folder, "map")
	defer file.Discard()
	_, createErr := Create(missing)
	for _, err := range []error{createErr, file.Publish(filepath.Join(missing, "map"), false), stage(t, folder, "map").Publish(t.TempDir(), true)} {
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write") || strings.Contains(err.Error(), ".playtap-") {
			t.Errorf("got %v", err)
		}
	}
}

func writeNew(out io.Writer) error { _, err := io.WriteString(out, "new"); return err }

func TestAFailedWriteNamesTheOutputAndKeepsTheOldFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "map")
	if err := stage(t, folder, "old").Publish(path, false); err != nil {
		t.Fatal(err)
	}
	err := Write(path, true, func(out io.Writer) error {
		for f := range pending.files {
			f.file.Close()
		}
		return writeNew(out)
	})
	if err == nil || err.Error() != "cannot write "+path+": "+fs.ErrClosed.Error() {
		t.Errorf("got %v", err)
	}
	checkFolder(t, folder, map[string]string{"map": "old"})
}

func TestReplacingKeepsTheModeAndALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	for _, mode := range []fs.FileMode{0o600, 0o666} {
		folder := t.TempDir()
		path, link := filepath.Join(folder, "map"), filepath.Join(folder, "link")
		if err := errors.Join(os.WriteFile(path, nil, mode), os.Chmod(path, mode), os.Symlink("map", link), Write(link, true, writeNew)); err != nil {
			t.Fatal(err)
		}
		if got, _ := modeOf(path); got != mode {
			t.Errorf("%v became %v", mode, got)
		}
		checkFolder(t, folder, map[string]string{"map": "new", "link": "new"})
	}
}

func TestDiscardAllEndsWritesUnderWay(t *testing.T) {
	defer func() { pending.ending = false }()
	folder := t.TempDir()
	path := filepath.Join(folder, "map")
	during := Write(path, true, func(io.Writer) error { DiscardAll(); return nil })
	if after := Write(path, true, writeNew); during == nil || after == nil {
		t.Errorf("got %v and %v", during, after)
	}
	checkFolder(t, folder, map[string]string{})
}
