package pcaps_test

import (
	"fmt"
	"io/fs"

	"playtap/pcaps"
)

func Example() {
	fmt.Println(fs.Glob(pcaps.Demo, "postal/*"))
	// Output: [postal/stall3.pcap] <nil>
}
