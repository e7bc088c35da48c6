// Package truth compares reports with the known answers that lie beside the
// recordings. pcaps/README.md defines their keys and tolerances.
package truth

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"playtap/dissector/report"
)

// Recording is a capture file with its known answers.
type Recording struct {
	Name string // its folder and its stem
	Path string
	Answers
}

// Answers is the content of a truth file. A test may delete the keys that its
// own view of the traffic cannot show.
type Answers struct {
	Packets  *int64   `json:"packets"` // not checked if nil
	Sessions []Object `json:"sessions"`
}

// Object is a JSON object. It stays untyped because an absent key, which is not
// checked, differs from a zero.
type Object = map[string]any

// Recordings returns every recording in the folders of root, and fails the test
// if there is none.
func Recordings(tb testing.TB, root string) []Recording {
	tb.Helper()
	paths, _ := filepath.Glob(filepath.Join(root, "*", "*.pcap*"))
	if len(paths) == 0 {
		tb.Fatalf("no recordings in %s", root)
	}
	var all []Recording
	for _, path := range paths {
		all = append(all, Load(tb, path))
	}
	return all
}

// Load reads the answers for the capture at path.
func Load(tb testing.TB, path string) Recording {
	tb.Helper()
	folder := filepath.Dir(path)
	stem, _, _ := strings.Cut(filepath.Base(path), ".pcap")
	recording := Recording{Name: filepath.Base(folder) + "/" + stem, Path: path}
	text, err := os.ReadFile(filepath.Join(folder, stem+".truth.json"))
	if err == nil {
		err = json.Unmarshal(text, &recording.Answers)
	}
	if err != nil {
		tb.Fatalf("answers for %s: %v", path, err)
	}
	return recording
}

// Differences lists each place where a report lacks or contradicts the answers.
func (a Answers) Differences(got *report.Report) []string {
	text, err := json.Marshal(got)
	if err != nil {
		return []string{err.Error()}
	}
	return a.DifferencesJSON(text)
}

// DifferencesJSON is Differences for a report in its JSON form.
func (a Answers) DifferencesJSON(text []byte) []string {
	var got Answers
	if err := json.Unmarshal(text, &got); err != nil {
		return []string{"the report is no JSON object: " + err.Error()}
	}
	var c comparison
	c.report(a, got)
	return c.differences
}
