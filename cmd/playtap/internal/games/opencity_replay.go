package games

import "playtap/dissector/report"

func (openCity) replayTitle(protocol report.Protocol, client, _ string) string {
	if protocol == report.ProtocolLegacy {
		return "legacy OpenCity client " + client
	}
	return "OpenCity client " + client
}
