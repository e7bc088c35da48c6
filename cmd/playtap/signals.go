package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"playtap/internal/staged"
)

// signalEcho is how long further signals count as the first one again. timeout(1)
// sends one to the process, and another to its group.
const signalEcho = 500 * time.Millisecond

// untilSignal returns a context that the first signal ends. A second one ends the
// process, even if it is stuck.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		last := <-signals
		cancel()
		for first := time.Now(); time.Since(first) < signalEcho; {
			last = <-signals
		}
		staged.DiscardAll()
		dieOf(last)
	}()
	return ctx
}

// dieOf lets the parent see the signal as the cause, where the system can do that.
func dieOf(cause os.Signal) {
	signal.Reset(cause)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(cause) == nil {
		time.Sleep(signalEcho) // it arrives on another thread
	}
	os.Exit(int(jobFailed))
}
