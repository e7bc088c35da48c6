//go:build !linux && !(windows && amd64)

package capture

// primaryName has nothing to do, since an interface has one name here.
func primaryName(name string) string { return name }
