//go:build !linux

package capture

// primaryName has nothing to do, since only Linux gives interfaces alternative names.
func primaryName(name string) string { return name }
