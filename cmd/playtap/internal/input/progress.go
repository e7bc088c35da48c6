package input

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"playtap/capture"
	"playtap/cmd/playtap/internal/console"
)

// progressDelay keeps short runs free of a bar.
const progressDelay = 400 * time.Millisecond

// progress is a bar on standard error. A nil one shows nothing.
type progress struct {
	lock    sync.Mutex // a merge reads its files side by side
	doing   string
	size    int64
	read    int64
	started time.Time
	bar     *progressbar.ProgressBar
}

func newProgress(doing string, size int64, off bool) *progress {
	if off || !console.IsTerminal(os.Stderr) {
		return nil
	}
	return &progress{doing: doing, size: size, started: time.Now()}
}

func (p *progress) advance(batch *capture.Batch) {
	if p == nil || len(batch.Packets) == 0 {
		return
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	first := &batch.Packets[0]
	last := &batch.Packets[len(batch.Packets)-1]
	p.read += last.Offset + int64(len(last.Data)) - first.Offset
	if p.bar == nil && time.Since(p.started) > progressDelay {
		p.bar = progressbar.NewOptions64(p.size, barOptions(p.doing, progressbar.OptionShowBytes(true))...)
	}
	if p.bar != nil {
		_ = p.bar.Set64(p.read) // fails only if the file grew
	}
}

func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear()
	}
}

func barOptions(doing string, more ...progressbar.Option) []progressbar.Option {
	return append(more, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(doing), progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
}
