package capture

import "bytes"

// This file recognises what a terminal does to a capture that passes through it.

const avoidTerminal = "capture again without a terminal (no -t for docker, kubectl or ssh), or write with -w FILE and copy that in binary mode"

// toolBanners are what capture tools say on standard error as they start.
var toolBanners = []string{"tcpdump: listening on", "tcpdump: data link type", "tcpdump: WARNING", "Capturing on '"}

// describeBanner explains text in front of a capture, or returns "".
func describeBanner(head []byte) string {
	const front = "text stands in front of the capture"
	end := 0
	for end < len(head) && !startsCapture(head[end:]) {
		if head[end] < '\a' { // a prompt may hold a bell, and escapes
			return ""
		}
		end++
	}
	text := head[:end]
	// A pipe may have brought only the banner so far. Printed packets end in no capture.
	if end == len(head) && (!hasBanner(text) || bytes.Contains(text, []byte(" > ")) || bytes.Contains(text, []byte("→"))) {
		return ""
	}
	if bytes.Contains(text, []byte("\r\n")) {
		return front + ", and its CR LF shows a terminal, which also corrupts the packets; " + avoidTerminal
	}
	return front + ", as when standard error or a terminal's greeting goes to the same place; capture again without 2>&1, or write with -w FILE"
}

func hasBanner(text []byte) bool {
	for _, banner := range toolBanners {
		if bytes.Contains(text, []byte(banner)) {
			return true
		}
	}
	return false
}

func startsCapture(data []byte) bool {
	_, isPcap := pcapFlavourOf(data)
	return isPcap || bytes.HasPrefix(data, []byte("\n\r\r\n")) || bytes.HasPrefix(data, []byte("\n\r\r\r\n"))
}

// hasTerminalLineEnds reports whether each LF follows a CR, also amid binary data,
// where a text protocol would have none.
func hasTerminalLineEnds(data []byte) bool {
	const enough = 2 // by chance, one LF in 256 follows a CR
	binary := 0
	for i := 2; i < len(data); i++ {
		switch {
		case data[i] != '\n':
		case data[i-1] != '\r':
			return false
		case data[i-2] < '\t' || data[i-2] > '~':
			binary++
		}
	}
	return binary >= enough
}
