package staged

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
	if _, err := file.WriteString(content); err != nil {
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
	for _, err := range []error{createErr, file.Publish(filepath.Join(missing, "map"), false), file.Publish(t.TempDir(), true)} {
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write") || strings.Contains(err.Error(), ".playtap-") {
			t.Errorf("got %v", err)
		}
	}
}
