// Package pcaps embeds a few of the recordings, so that the demo needs no file.
package pcaps

import "embed"

// Demo holds a POSTAL match with a stall, and OpenCity sessions with and without
// faults.
//
//go:embed postal/stall3.pcap opencity/clean-udp.pcap opencity/faults-udp.pcap opencity/real-refused.pcap
var Demo embed.FS
