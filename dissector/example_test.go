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
	for _, blame := range match.Blame {
		fmt.Println(blame.Summary)
	}
	// Output:
	// postal match of 3 players
	// Hob's uplink was dead for 1.5 s at frame 81, so everyone waited
}
