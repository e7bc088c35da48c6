package opencityscript

import (
	"playtap/dissector/opencity"
	"playtap/dissector/report"
	"playtap/replay/internal/script"
)

const closedUDP = ", which a server of the format " + string(report.ProtocolLegacy) + " does not use"

// otherFormat reports a stream that starts in the format which the recording does
// not have. None of its bytes could match, so they are not compared.
func (c *client) otherFormat() bool {
	if c.heard || !c.Compared() {
		return false
	}
	want, got := report.ProtocolOpenCity, report.ProtocolLegacy
	_, other := opencity.SniffLegacy(c.inbox)
	if c.writer.legacy {
		want, got = got, want
		other = new(opencity.Frame).Decode(c.inbox) == nil
	}
	if other {
		c.Differ(script.Difference{
			Kind: script.Different, Packet: c.opening.At.Packet, Message: "the first answer", Field: "format",
			Want: "the format " + string(want), Got: "the format " + string(got),
		})
		c.Lenient = true
	}
	return other
}

// explainSilence names the likely reason for a greeting that does not come.
func (c *client) explainSilence(d *script.Difference) {
	if c.writer.legacy && c.Open && !c.heard && len(c.inbox) == 0 {
		d.Got += "; a server of the format " + string(report.ProtocolLegacy) + " speaks first, and one of the format " + string(report.ProtocolOpenCity) + " waits like this"
	}
}
