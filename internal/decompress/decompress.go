// Package decompress unpacks blocks whose size is known beforehand. Each function fills the whole of dst or fails,
// so damaged input cannot ask for more memory.
package decompress

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxSize is the largest dst.
const MaxSize = 1 << 30

// ErrSize is the error for a block that is whole, but not as long as dst.
var ErrSize = errors.New("its size is not the one recorded")

func filled(dst []byte, size int, err error) error {
	if err == nil && size != len(dst) {
		return ErrSize
	}
	return err
}

// LZ4 unpacks a block that has no frame.
func LZ4(dst, src []byte) error {
	size, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	return filled(dst, size, err)
}

// Snappy unpacks a block that has no frame.
func Snappy(dst, src []byte) error {
	size, err := snappy.DecodedLen(src)
	if err = filled(dst, size, err); err == nil {
		_, err = snappy.Decode(dst, src)
	}
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxSize))
})

// Zstd unpacks Zstandard frames.
func Zstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	return filled(dst, len(out), err)
}

// stream is a decompressor that can be used again.
type stream interface {
	io.Reader
	Reset(io.Reader) error
}

var (
	gzipStreams   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliStreams = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
)

// Gzip unpacks gzip members.
func Gzip(dst, src []byte) error { return readStream(&gzipStreams, dst, src) }

// Brotli unpacks a Brotli stream.
func Brotli(dst, src []byte) error { return readStream(&brotliStreams, dst, src) }

func readStream(streams *sync.Pool, dst, src []byte) error {
	s := streams.Get().(stream)
	if err := s.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	if _, err := io.ReadFull(s, dst); err != nil {
		return err
	}
	// Only at the end is the checksum compared.
	if _, err := io.ReadFull(s, make([]byte, 1)); err == nil {
		return ErrSize
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	streams.Put(s)
	return nil
}
