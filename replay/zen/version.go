package zen

import (
	"regexp"
	"strings"

	"playtap/dissector/opencity"
)

// dottedNumber takes all of a number's parts, so that an IP address is not cut down to a
// version, and the word before it.
var dottedNumber = regexp.MustCompile(`([A-Za-z]*)[ :=/]*(\d+(?:\.\d+)+)`)

// versionIn finds the version in a description: the first a.b.c, unless that is called the
// protocol's and another follows.
func versionIn(description string) (version opencity.Version, err error) {
	err = ErrNoVersion
	for _, match := range dottedNumber.FindAllStringSubmatch(description, -1) {
		found, invalid := opencity.ParseVersion(match[2])
		switch {
		case invalid != nil:
		case !strings.EqualFold(match[1], "protocol"):
			return found, nil
		case err != nil:
			version, err = found, nil
		}
	}
	return version, err
}
