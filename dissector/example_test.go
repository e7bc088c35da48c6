package dissector_test

import (
	"fmt"
	"log"

	"playtap/dissector"
)

func Example() {
	result, err := dissector.AnalyzeFile("../pcaps/postal/stall3.pcap")
	if err != nil {
		log.Fatal(err)
	}
	match := result.Sessions[0]
	fmt.Println(match.Protocol, "match of", len(match.Players), "players")
	for _, stall := range match.Stalls {
		fmt.Printf("%s held up frame %d; cause: %s\n", match.PlayerLabel(stall.Player), stall.Frame, stall.Cause)
	}
	// Output:
	// postal match of 3 players
	// Hob held up frame 81; cause: network
}
