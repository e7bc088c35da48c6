package lockstep_test

import (
	"fmt"
	"log"
	"time"

	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

// A host and a bot play a minute on a virtual clock, and agree on every input.
func Example() {
	var network machine.Virtual
	host := lockstep.NewHost(lockstep.HostConfig{Player: lockstep.PlayerConfig{Name: "Host"}})
	if err := network.Add(host); err != nil {
		log.Fatal(err)
	}
	bot := lockstep.NewPlayer(lockstep.PlayerConfig{Server: host.Address(), Name: "Bot"})
	if err := network.Add(bot); err != nil {
		log.Fatal(err)
	}
	network.Run(time.Second, nil)
	if err := host.StartGame(lockstep.Level{}, lockstep.DefaultLag, lockstep.DefaultMaxFrame); err != nil {
		log.Fatal(err)
	}
	network.Run(time.Minute, nil)

	ours, _ := host.Player().Hash(1750)
	theirs, known := bot.Hash(1750)
	fmt.Println("in sync:", known && ours == theirs)
	// Output: in sync: true
}
