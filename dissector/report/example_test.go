package report_test

import (
	"fmt"
	"log"

	"playtap/dissector"
)

func Example() {
	result, err := dissector.AnalyzeFile("../../pcaps/postal/stall3.pcap")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("worst:", result.Worst())
	for _, finding := range result.Ranked() {
		fmt.Println(finding.Number, finding.Severity, finding.Code)
	}
	// Output:
	// worst: warning
	// 1 warning lockstep.stall
	// 2 note bandwidth.exceeded
	// 3 note sequence.loss
}
