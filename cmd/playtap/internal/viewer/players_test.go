package viewer

import "testing"

func TestLiveTableOfPlayers(t *testing.T) {
	live := listen(t, stall3, 1e6)
	live.upTo(stall3, 40).lacks(`Players now`)
	live.upTo(stall3, 500).shows(`Players now: session 1 at 3\d frames/s`, `Player +Frames/s +RTT +Loss +Waited for`, `Gilda +3\d +\d ms +0% +0%`)
	live.upTo(stall3, 900).shows(`Waited for.*\n +Hob .* 1.5 s`, `Blame`).keys("4").shows(`Players now`)
	view(t, stall3).lacks(`Players now`)
}
