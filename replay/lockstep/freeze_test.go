package lockstep_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"playtap/replay/lockstep"
	"playtap/replay/machine"
)

func TestABotThatFreezesIsBlamedAsPaused(t *testing.T) {
	for _, freezes := range [][]machine.Freeze{
		{{At: 3 * time.Second, Length: 2 * time.Second}},
		{{At: 2 * time.Second, Length: time.Second}, {At: 5 * time.Second, Length: 700 * time.Millisecond}},
	} {
		table := newTable(t, lockstep.HostConfig{}, 2)
		bot := lockstep.NewPlayer(lockstep.PlayerConfig{Server: base, From: netip.MustParseAddr("10.0.0.9"), Name: "Stuck"})
		table.must(table.Add((&machine.Impairment{Freezes: freezes}).Wrap(bot)))
		table.players = append(table.players, bot)
		table.until("the bot joins", bot.Joined)
		table.start(lockstep.DefaultLag)
		table.playTo(300)
		table.finish(4)
		blame := table.analysis().Blame
		if len(blame) != 1 || blame[0].Cause != "paused" || !blame[0].Certain || !slices.Equal(blame[0].Players, []int{bot.ID()}) {
			t.Errorf("%v: player %d froze, and the blame is %+v", freezes, bot.ID(), blame)
		}
	}
}
