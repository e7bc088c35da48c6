package viewer

import "testing"

func TestAFindingAtAPacketWithoutAMessagePassesTheFilter(t *testing.T) {
	d := view(t, "../../../../pcaps/opencity/real-killed.pcap")
	d.filter("finding == disconnect.abrupt").shows(`1 of 1\b`).lacks("No message matches")
}
