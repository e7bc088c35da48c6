package input

import "slices"

// ShortNames names the files of a merge briefly: by their stems, or by their paths
// where two would be called the same.
func ShortNames(paths []string) []string {
	var names []string
	for _, path := range paths {
		name := Files{path}.Stem()
		alike := func(other string) bool { return other != path && Files{other}.Stem() == name }
		if name == "" || slices.ContainsFunc(paths, alike) {
			name = path
		}
		names = append(names, name)
	}
	return names
}
