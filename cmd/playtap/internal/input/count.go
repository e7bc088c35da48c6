package input

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"playtap/cmd/playtap/internal/console"
)

// Count shows on a terminal how many of some jobs are done. Step is safe for
// concurrent use, and clear ends the display.
func Count(doing string, jobs int) (step, clear func()) {
	if !console.IsTerminal(os.Stderr) || jobs == 0 {
		return func() {}, func() {}
	}
	bar := progressbar.NewOptions(jobs, barOptions(doing, progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())...)
	var lock sync.Mutex
	done := 0
	show := func(more int) {
		lock.Lock()
		defer lock.Unlock()
		if done += more; bar != nil {
			_ = bar.Set(done) // fails only past the total
		}
	}
	first := time.AfterFunc(progressDelay, func() { show(0) })
	return func() { show(1) }, func() {
		first.Stop()
		lock.Lock()
		defer lock.Unlock()
		_ = bar.Clear()
		bar = nil
	}
}
