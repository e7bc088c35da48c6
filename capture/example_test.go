package capture_test

import (
	"context"
	"fmt"
	"log"

	"playtap/capture"
)

// Count the UDP datagrams of a file, and find the largest.
func ExampleEach() {
	file, err := capture.Open("../pcaps/opencity/clean-udp.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	var datagrams, largest int
	err = capture.Each(context.Background(), file, func(batch *capture.Batch) error {
		for _, segment := range batch.Segments {
			if segment.Kind == capture.UDP {
				datagrams, largest = datagrams+1, max(largest, len(segment.Payload))
			}
		}
		return nil
	})
	fmt.Println(datagrams, "datagrams of up to", largest, "bytes; error:", err)
	// Output: 95 datagrams of up to 576 bytes; error: <nil>
}
