package games

import "playtap/dissector/report"

func (postalGame) replayTitle(_ report.Protocol, _, hostName string) string {
	if hostName == "" {
		return "POSTAL"
	}
	return `POSTAL "` + hostName + `"`
}
