package input

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"playtap/cmd/playtap/internal/console"
)

// Count shows on a terminal how many of some jobs are done. Step is safe for
// concurrent use, and clear ends the display after the last one.
func Count(doing string, jobs int) (step, clear func()) {
	var lock sync.Mutex
	var bar *progressbar.ProgressBar
	shown, started, done := console.IsTerminal(os.Stderr), time.Now(), 0
	step = func() {
		lock.Lock()
		defer lock.Unlock()
		if done++; !shown || time.Since(started) < progressDelay {
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions(jobs, barOptions(doing, progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())...)
		}
		_ = bar.Set(done) // fails only past the total
	}
	return step, func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
}
