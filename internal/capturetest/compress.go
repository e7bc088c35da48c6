package capturetest

import (
	"bytes"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Compressor is a compressing writer. After Flush, everything written so far
// can be unpacked.
type Compressor interface {
	io.WriteCloser
	Flush() error
}

// Compression is a format that a capture file may be packed in.
type Compression struct {
	Name      string
	NewWriter func(io.Writer) Compressor
}

// Compressions lists gzip, zstd and lz4.
var Compressions = []Compression{
	{"gzip", func(out io.Writer) Compressor {
		w, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
		check(err)
		return w
	}},
	{"zstd", func(out io.Writer) Compressor {
		w, err := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17))
		check(err)
		return w
	}},
	{"lz4", func(out io.Writer) Compressor {
		w := lz4.NewWriter(out)
		check(w.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
		return w
	}},
}

// Pack compresses a whole file.
func (c Compression) Pack(file []byte) []byte {
	var packed bytes.Buffer
	w := c.NewWriter(&packed)
	_, err := w.Write(file)
	check(err)
	check(w.Close())
	return packed.Bytes()
}

// check is for errors that fixed options and writes to memory rule out.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
