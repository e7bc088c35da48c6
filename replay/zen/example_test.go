package zen_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"playtap/replay/zen"
)

func Example() {
	host, err := zen.Listen(zen.Config{Map: []byte("OpenCity_ and so on"), Capacity: 8})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	ctx := context.Background()
	client, err := zen.Dial(ctx, host.Address(), zen.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	fmt.Println(client.Describe(ctx))
	city, err := client.FetchMap(ctx)
	fmt.Println(string(city), err)

	host.Do(func(server *zen.Server) { server.SetMap(nil) })
	_, err = client.FetchMap(ctx)
	fmt.Println(err)
	// Output:
	// playtap ZeN, protocol 0.0.4, cooperation mode, 1 of 8 clients <nil>
	// OpenCity_ and so on <nil>
	// the server refused MAP: "map not available"
}

// This server chooses its clients, and answers their messages.
func ExampleConfig() {
	host, err := zen.Listen(zen.Config{
		Admit: func(client zen.Peer) error {
			if !client.TCP {
				return errors.New("please use TCP")
			}
			return nil
		},
		OnMessage: func(server *zen.Server, from zen.Peer, message zen.Message) {
			if err := server.Send(from.Address, strings.ToUpper(message.Text)); err != nil {
				log.Print(err)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	ctx := context.Background()
	_, err = zen.Dial(ctx, host.Address(), zen.ClientConfig{})
	if refusal, ok := errors.AsType[*zen.RefusedError](err); ok {
		fmt.Println(refusal.Reason)
	}

	client, err := zen.Dial(ctx, host.Address(), zen.ClientConfig{TCP: true})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	if err := client.Send(client.Server(), "hello"); err != nil {
		log.Fatal(err)
	}
	message, err := client.Receive(ctx)
	fmt.Println(message.Text, err)
	// Output:
	// please use TCP
	// HELLO <nil>
}

func ExampleNode() {
	var node zen.Node
	defer node.Close()
	host, err := node.StartServer(zen.Config{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.Role())
	if _, err := node.Open(context.Background(), host.Address(), zen.ClientConfig{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.Role(), len(node.Servers()))
	// Output:
	// standard server
	// client hosting a server 1
}
