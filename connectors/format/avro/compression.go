package avro

import (
	"bytes"
	"compress/bzip2"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro/ocf"
)

// decompressor returns the content of a container's block, and fails if that is longer than limit.
type decompressor func(block []byte, limit int64) ([]byte, error)

var decompressors = map[string]decompressor{
	"null":      func(block []byte, _ int64) ([]byte, error) { return block, nil },
	"deflate":   inflate,
	"snappy":    ocf.SnappyCodec().(ocf.BoundedDecompressor).DecompressBounded,
	"zstandard": func(block []byte, limit int64) ([]byte, error) { return sharedZstd().DecompressBounded(block, limit) },
	"bzip2": func(block []byte, limit int64) ([]byte, error) {
		return readAll(bzip2.NewReader(bytes.NewReader(block)), len(block), limit)
	},
}

var sharedZstd = sync.OnceValue(func() ocf.BoundedDecompressor { return ocf.MustZstdCodec(nil, nil).(ocf.BoundedDecompressor) })

// inflaters are kept because making one costs more than inflating a small block.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func inflate(block []byte, limit int64) ([]byte, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	return readAll(r, len(block), limit)
}

func readAll(r io.Reader, stored int, limit int64) ([]byte, error) {
	const usualRatio = 4
	content := bytes.NewBuffer(make([]byte, 0, min(usualRatio*int64(stored), limit)+bytes.MinRead))
	size, err := content.ReadFrom(io.LimitReader(r, limit+1))
	if err == nil && size > limit {
		err = fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return content.Bytes(), err
}
