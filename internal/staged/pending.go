package staged

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// pendingFiles are those that still have a temporary name.
type pendingFiles struct {
	sync.Mutex
	files  map[*File]bool
	ending bool
	// brokenPipe takes SIGPIPE while there are files. A write to a closed standard
	// output then fails, where it would have ended the process and left them behind.
	brokenPipe chan os.Signal
}

var pending = pendingFiles{files: map[*File]bool{}, brokenPipe: make(chan os.Signal, 1)}

func (p *pendingFiles) add(f *File, open func() error) error {
	p.Lock()
	defer p.Unlock()
	if p.ending {
		return errors.New("the program is ending")
	}
	if err := open(); err != nil {
		return err
	}
	p.files[f] = true
	signal.Notify(p.brokenPipe, syscall.SIGPIPE)
	return nil
}

func (p *pendingFiles) remove(f *File) {
	p.Lock()
	defer p.Unlock()
	p.removeLocked(f)
}

func (p *pendingFiles) removeLocked(f *File) {
	if !p.files[f] {
		return
	}
	f.file.Close()
	os.Remove(f.file.Name())
	if delete(p.files, f); len(p.files) == 0 {
		signal.Stop(p.brokenPipe)
	}
}

// DiscardAll removes every unpublished file and allows no new one. It is for a
// process that ends without waiting for its goroutines.
func DiscardAll() {
	pending.Lock()
	defer pending.Unlock()
	pending.ending = true
	for f := range pending.files {
		pending.removeLocked(f)
	}
}
