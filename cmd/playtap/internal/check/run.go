package check

import (
	"cmp"
	"context"
	"io"
	"time"

	"playtap/replay/machine"
)

const (
	// maxTraffic keeps a server that never stops talking from filling the disk.
	maxTraffic = 512 << 20
	// packetOverhead is about what the headers and the pcapng block add to a payload.
	packetOverhead = 96
	// parting is how long the last frames get to leave. Stopping alone would wait a
	// second for a server that does not close.
	parting = 100 * time.Millisecond
)

// Run checks a server over real sockets. traffic, if not nil, gets a pcapng capture.
func Run(ctx context.Context, suite Suite, options Options, traffic io.Writer) (*Result, error) {
	// A connection attempt holds up the bench, so it needs the limit too.
	dialing, cancel := context.WithTimeout(ctx, options.limit())
	defer cancel()
	sockets, bench := machine.NewSockets(dialing), NewBench(suite, options)
	var recorder *machine.Recorder
	if traffic != nil {
		recorder = machine.NewRecorder(traffic, time.Now())
		sockets.Tap = bench.saveTo(recorder)
	}
	err := sockets.Add(bench)
	if err == nil {
		err = sockets.Wait(ctx, bench.Done)
		sockets.Do(bench.stop) // with no socket left, nothing more is recorded
	}
	stopping, stopped := context.WithTimeout(context.Background(), parting)
	go func() {
		defer stopped()
		sockets.Stop()
	}()
	<-stopping.Done()
	if recorder != nil {
		err = cmp.Or(err, recorder.Err())
	}
	if err != nil {
		return nil, err
	}
	return bench.Result()
}

func (b *Bench) saveTo(recorder *machine.Recorder) func(machine.Event) {
	saved := 0
	return func(event machine.Event) {
		if saved > maxTraffic {
			return
		}
		recorder.Record(event)
		if saved += len(event.Data) + packetOverhead; saved > maxTraffic {
			b.Note("The saved traffic ends after %d MiB.", maxTraffic>>20)
		}
	}
}

// RunVirtual checks a server that is already on a virtual network.
func RunVirtual(network *machine.Virtual, suite Suite, options Options) (*Result, error) {
	bench := NewBench(suite, options)
	if err := network.Add(bench); err != nil {
		return nil, err
	}
	network.Run(machine.Never, bench.Done)
	return bench.Result()
}
