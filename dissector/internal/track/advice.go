package track

import "playtap/dissector/report"

// advice says what to do about a finding, where that depends on its code alone.
var advice = map[report.Code]string{
	report.CaptureFragments:       "A filter on ports drops later fragments; filter by host instead. Without such a filter, the network lost them",
	report.CaptureDropped:         "Capture with a larger buffer (tcpdump -B 65536) or a narrower filter",
	report.CaptureGap:             "Capture with a larger buffer (tcpdump -B 65536), at one of the two ends",
	report.CaptureMidstream:       "Start the capture before anyone connects",
	report.ChatFlood:              "Send at most one broadcast a second",
	report.ChatNotRelayed:         "Have the server pass each MSG on to the joined clients that it addresses",
	report.ChatTooLong:            "Split the text into messages of at most 128 bytes",
	report.ConnectTimeout:         "Check the address, and that the server's firewall lets its port in",
	report.ConnectVersionMismatch: "Use the same version of the game, for the same platform, as the host",
	report.DisconnectEarly:        "Have the client wait up to 2 s for the ACK to its DNT",
	report.DropNotEnforced:        "Have the server drop such a client, with no message",
	report.DropUnfinished:         "The host must abort the match and start another",
	report.InputConflict:          "Start the match again, with unmodified copies of the game",
	report.InputWidthMismatch:     "Have everyone use the same build of the game",
	report.KeepaliveLateReply:     "Answer each PIN within 2 s, also during a transfer",
	report.KeepaliveNoReply:       "Answer each PIN within 2 s, also during a transfer",
	report.RequestUnanswered:      "Answer each NFO and MAP, with NCK if it cannot be served",
	report.LevelUnfinished:        "The host must drop whoever is not ready, or abort the match",
	report.LockstepAhead:          "Use the lag in START_GAME, and run a frame only once every player's input for it is there",
	report.ProtocolVariant:        "Have everyone use the same build of the game; only net version 3 as published is decoded",
	report.TransferReordered:      "Ask for the map again; over TCP, pieces stay in order",
	report.TransferShort:          "Ask for the map again; over TCP, lost pieces are resent",
}
