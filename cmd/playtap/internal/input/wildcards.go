package input

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Expand replaces each path that has wildcards with its matches on Windows, whose
// shells leave that to the program. No file's name can hold * or ? there.
func Expand(paths []string) ([]string, error) {
	if runtime.GOOS != "windows" {
		return paths, nil
	}
	var expanded []string
	for _, path := range paths {
		found := matches(path)
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: no file matches", path)
		}
		expanded = append(expanded, found...)
	}
	return expanded, nil
}

func hasWildcard(path string) bool {
	return strings.ContainsAny(path[len(filepath.VolumeName(path)):], "*?") // a volume may start with \\?\
}

// matches differs from filepath.Glob as Windows does: case is ignored, and [ is a letter.
func matches(pattern string) (found []string) {
	if !hasWildcard(pattern) {
		return []string{pattern}
	}
	name := strings.ReplaceAll(strings.ToLower(filepath.Base(pattern)), "[", "[[]")
	for _, folder := range matches(filepath.Dir(filepath.Clean(pattern))) {
		entries, _ := os.ReadDir(folder) // as in a shell, what cannot be listed does not match
		for _, entry := range entries {
			if fits, _ := filepath.Match(name, strings.ToLower(entry.Name())); fits {
				found = append(found, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return found
}
