package entry

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pulsq/pulsq/connectors/format/json"
)

// MaxSize is the most bytes that a message or batch may hold once it is joined and decompressed.
const MaxSize = 512 << 20

// Slack is the spare capacity left after a payload, which lets decoders read it with wide loads.
const Slack = json.Padding

type codec uint32

const (
	codecNone codec = iota
	codecLZ4
	codecZlib
	codecZstd
	codecSnappy
)

// codecs gives the most that each codec can shrink its input, which bounds the size an entry may claim.
var codecs = [...]struct {
	name     string
	maxRatio int64
}{codecLZ4: {"LZ4", 256}, codecZlib: {"zlib", 1040}, codecZstd: {"Zstandard", 1 << 15}, codecSnappy: {"Snappy", 32}}

var errSize = errors.New("its size is not the one recorded")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxSize))
})

// Unpacker decrypts and decompresses entries into memory that it reuses. It serves one goroutine.
type Unpacker struct {
	Keys *Keys

	arena []byte
	zlib  io.ReadCloser
}

// Reset lets the Unpacker overwrite everything that it has returned.
func (u *Unpacker) Reset() { u.arena = u.arena[:0] }

// Unpack returns the entry's plain payload, valid until Reset. If it fails, it returns the payload as stored.
func (u *Unpacker) Unpack(e *Entry) ([]byte, error) {
	if e.Err != nil {
		return e.Payload, e.Err
	}
	body, err := u.Keys.decrypt(e)
	if err != nil {
		return e.Payload, err
	}
	if e.compression == codecNone || e.uncompressedSize == 0 {
		return e.plain(body)
	}
	if int(e.compression) >= len(codecs) {
		return e.Payload, fmt.Errorf("compression type %d is not supported", e.compression)
	}
	c := codecs[e.compression]
	if e.uncompressedSize > MaxSize {
		return e.Payload, fmt.Errorf("the %s payload is over the limit of %d MiB", c.name, MaxSize>>20)
	}
	if int64(e.uncompressedSize) > int64(len(body))*c.maxRatio {
		return e.Payload, fmt.Errorf("cannot decompress the %s payload: %w", c.name, errSize)
	}
	plain := u.allocate(e.uncompressedSize)
	if err := u.decompress(e.compression, plain, body); err != nil {
		return e.Payload, fmt.Errorf("cannot decompress the %s payload: %w", c.name, err)
	}
	return plain, nil
}

// plain handles a payload that needs no decompression. Some codecs turn an empty payload into a few bytes.
func (e *Entry) plain(body []byte) ([]byte, error) {
	if e.compression != codecNone {
		return body[:0], nil
	}
	return body, nil
}

func (u *Unpacker) allocate(size int) []byte {
	if cap(u.arena)-len(u.arena) < size+Slack {
		u.arena = make([]byte, 0, max(size+Slack, min(2*cap(u.arena), 4<<20)))
	}
	start := len(u.arena)
	u.arena = u.arena[:start+size]
	return u.arena[start : start+size]
}

// decompress fills the whole of dst.
func (u *Unpacker) decompress(c codec, dst, src []byte) (err error) {
	n := 0
	switch c {
	case codecLZ4:
		n, err = lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	case codecSnappy:
		if n, err = snappy.DecodedLen(src); err == nil && n == len(dst) {
			_, err = snappy.Decode(dst, src)
		}
	case codecZstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			var out []byte
			out, err = decoder.DecodeAll(src, dst[:0:len(dst)])
			n = len(out)
		}
	default:
		// Java's stream has no trailer, so read no further than the recorded size.
		if u.zlib == nil {
			u.zlib, err = zlib.NewReader(bytes.NewReader(src))
		} else {
			err = u.zlib.(zlib.Resetter).Reset(bytes.NewReader(src), nil)
		}
		if err == nil {
			n, err = io.ReadFull(u.zlib, dst)
		}
	}
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}
