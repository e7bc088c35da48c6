package replay_test

import (
	"context"
	"fmt"
	"log"

	"playtap/replay"
	"playtap/replay/zen"
)

func ExampleFile() {
	result, err := replay.File(context.Background(), "../pcaps/opencity/faults-udp.pcap", replay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Count(replay.Match), "sessions match")
	for _, session := range result.Sessions {
		if session.Verdict == replay.Diverged {
			first := session.Differences[0]
			fmt.Println(session.Client, first.Kind, first.Message, "at packet", first.Packet)
		}
	}
	// Output:
	// 12 sessions match
	// 127.0.0.4:40003 extra PIN at packet 6
	// 127.0.0.5:40004 different DAT at packet 24
	// 127.0.0.6:40005 different DAT at packet 47
	// 127.0.0.12:40011 extra ACK at packet 111
}

// The game's own server holds one client, and this one holds two.
func ExampleFile_target() {
	server, err := zen.Listen(zen.Config{Legacy: true, Capacity: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	options := replay.Options{Target: server.Address(), Speed: replay.MaxSpeed}
	result, err := replay.File(context.Background(), "../pcaps/opencity/real-refused.pcap", options)
	if err != nil {
		log.Fatal(err)
	}
	first := result.Sessions[1].Differences[0]
	fmt.Println("want", first.Want, "but got", first.Got)
	// Output:
	// want NCK but got ACK length=1024
}
