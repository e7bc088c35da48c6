package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxZstdWindow is what `zstd --long` and `--ultra -22` use.
const maxZstdWindow = 128 << 20

// decompress returns raw itself unless it is compressed. Release ends any work
// in the background; it may be called at any time, and more than once.
func decompress(raw *bufio.Reader) (plain *bufio.Reader, release func(), err error) {
	magic, err := raw.Peek(4)
	if err != nil && err != io.EOF {
		return nil, nil, err
	}
	var unpacked io.Reader
	release = func() {}
	switch text := string(magic); {
	case strings.HasPrefix(text, "\x1f\x8b"):
		unpacked, err = gzip.NewReader(raw)
	case text == "\x28\xb5\x2f\xfd", text == "\x50\x2a\x4d\x18": // the second is pzstd's
		// With a concurrency of 1 it starts no goroutine, so it needs no Close.
		unpacked, err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case text == "\x04\x22\x4d\x18", text == "\x02\x21\x4c\x18":
		unpacked, release = unpackLZ4(raw)
	default:
		return raw, release, nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil, errHeaderCut
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot decompress: %w", err)
	}
	return bufio.NewReader(unpacked), release, nil
}

// unpackLZ4 passes on each block as it arrives. The library's Read waits until
// it can fill the whole buffer, which would hold back a pipe.
func unpackLZ4(packed io.Reader) (plain io.Reader, release func()) {
	in, out := io.Pipe()
	go func() {
		_, err := lz4.NewReader(packed).WriteTo(out)
		out.CloseWithError(err)
	}()
	return in, func() { in.Close() }
}
