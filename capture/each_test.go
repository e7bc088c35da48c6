package capture_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"playtap/capture"
)

type sourceFunc func(*capture.Batch) error

func (f sourceFunc) ReadBatch(b *capture.Batch) error { return f(b) }

// In a synctest bubble, a goroutine that outlives Each fails the test.
func TestEachReturnsTheFirstError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New("failure")
		succeed, fail := func(*capture.Batch) error { return nil }, func(*capture.Batch) error { return failure }
		if err := capture.Each(t.Context(), sourceFunc(fail), succeed); err != failure {
			t.Errorf("from the source: %v", err)
		}
		if err := capture.Each(t.Context(), sourceFunc(succeed), fail); err != failure {
			t.Errorf("from visit: %v", err)
		}
	})
}

func TestEachDoesNotWaitForABlockedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		defer out.Close()
		reader := must(capture.NewReader(io.MultiReader(bytes.NewReader(onePacketFile), in)))
		ctx, cancel := context.WithCancel(t.Context())
		err := capture.Each(ctx, reader, func(*capture.Batch) error {
			synctest.Wait()
			cancel()
			return nil
		})
		if err != context.Canceled {
			t.Errorf("got %v", err)
		}
	})
}
