package capture

import (
	"context"
	"io"
	"runtime"
	"slices"

	"playtap/internal/relay"
)

// batchesInUse lets the reader work while the caller does. On one core it cannot, and
// further batches would only push each other out of the processor's cache.
func batchesInUse() int {
	if runtime.GOMAXPROCS(0) == 1 {
		return 1
	}
	return 4
}

// Each reads and decodes source on another goroutine, and calls visit with each
// batch in order. A batch is valid only during the call.
//
// It returns nil at the end of the source, or the first error of the source,
// visit or ctx. It does not wait for a read that is blocked; closing the
// underlying file ends that.
func Each(ctx context.Context, source Source, visit func(*Batch) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := batchesInUse()
	free, decoded := make(chan *Batch, batches), make(chan *Batch, batches)
	for range batches {
		free <- new(Batch)
	}
	var readErr error
	var crash *relay.Panic
	go func() {
		defer close(decoded)
		crash = relay.Catch(func() { readErr = decodeAhead(ctx, source, free, decoded) })
	}()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case batch, ok := <-decoded:
			if !ok {
				crash.Resume()
				return readErr
			}
			if err := visit(batch); err != nil {
				return err
			}
			free <- batch
		}
	}
	return ctx.Err()
}

func decodeAhead(ctx context.Context, source Source, free <-chan *Batch, decoded chan<- *Batch) error {
	decoder := new(Decoder)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case batch := <-free:
			if err := source.ReadBatch(batch); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			decoder.decodeBatch(batch)
			decoded <- batch
		}
	}
	return ctx.Err()
}

func (d *Decoder) decodeBatch(b *Batch) {
	packets := b.Packets
	segments := slices.Grow(b.Segments[:0], len(packets))[:len(packets)]
	for i := range packets {
		d.Decode(&packets[i], &segments[i])
	}
	b.Segments = segments
}
