package postal_test

import (
	"fmt"

	"github.com/google/gopacket"

	"playtap/dissector/postal"
)

// The layers work in any gopacket program. Each message in a TCP payload
// becomes a layer.
func Example_gopacket() {
	payload := []byte{0x12, 0x02, 0x00, 0x64, 0x1a}
	packet := gopacket.NewPacket(payload, postal.LayerTypeControl, gopacket.Default)
	for _, layer := range packet.Layers() {
		if message, ok := layer.(*postal.Control); ok {
			fmt.Println(message.Type)
			for value := range message.Type.Layout().Values(message.LayerContents()) {
				fmt.Println(" ", value.Name, value)
			}
		}
	}
	// Output:
	// INPUT_MARK
	//   type 18
	//   id 2
	//   last_frame 100
	// START_REALM
	//   type 26
}

func ExamplePeer_Decode() {
	datagram := []byte{
		2, 0, 7, 0, 0, 0, 0, 0, 100, // player 2's datagram 7, from frame 100
		0x00, 0x02, 0x81, 0x68, 33,
		0x00, 0x04, 0x01, 0x71, 34,
	}
	var peer postal.Peer
	if err := peer.Decode(datagram, postal.GuessWidth(datagram)); err != nil {
		fmt.Println(err)
		return
	}
	for i, entry := range peer.Entries {
		fmt.Printf("frame %d: turn %d, fire %v\n", peer.First+postal.Seq(i), entry.Input.Turn(), entry.Input&postal.Fire != 0)
	}
	// Output:
	// frame 100: turn 0, fire true
	// frame 101: turn 9, fire false
}
