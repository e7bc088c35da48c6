package opencity_test

import (
	"fmt"

	"github.com/google/gopacket"

	"playtap/dissector/opencity"
)

// The layers work in any gopacket program: give NewPacket a UDP or TCP payload.
func Example_gopacket() {
	payload := make([]byte, opencity.HeaderSize)
	copy(payload, "MSG")
	payload[19], payload[23] = 3, 5 // the lengths of the command and the data
	payload = append(payload, "hello"...)

	packet := gopacket.NewPacket(payload, opencity.LayerTypeFrame, gopacket.Default)
	if frame, ok := packet.ApplicationLayer().(*opencity.Frame); ok {
		fmt.Printf("%v %q, to everyone: %v\n", frame.Command, frame.Data, frame.Broadcast())
	}
	// Output: MSG "hello", to everyone: true
}

func ExampleSplitter() {
	dialect := opencity.Dialect{LittleEndian: true, Padded: true}
	stream := (&opencity.Frame{Command: opencity.PIN, Dialect: dialect}).Append(nil)
	stream = (&opencity.Frame{Command: opencity.DNT, Dialect: dialect}).Append(stream)

	var splitter opencity.Splitter
	for {
		advance, data, err := splitter.Split(stream)
		if advance == 0 || err != nil {
			break // wait for more bytes, or after an error Search for a header
		}
		stream = stream[advance:]
		var frame opencity.Frame
		if data != nil && frame.Decode(data) == nil {
			fmt.Println(frame.Command, len(data))
		}
	}
	// Output:
	// PIN 576
	// DNT 576
}
