package zen

import "testing"

func FuzzVersionIn(f *testing.F) {
	f.Add("protocol 0.0.4 at 10.0.0.1, v1.2.3")
	f.Fuzz(func(t *testing.T, description string) {
		version, err := versionIn(description)
		if err != nil {
			return
		}
		if again, err := versionIn("at 10.0.0.1, version " + version.String() + " " + description); again != version || err != nil {
			t.Errorf("%q gives %v, and with that in front %v, %v", description, version, again, err)
		}
	})
}
