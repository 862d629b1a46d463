package entry

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/decompress"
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
		return e.Payload, fmt.Errorf("cannot decompress the %s payload: %w", c.name, decompress.ErrSize)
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
	switch c {
	case codecLZ4:
		return decompress.LZ4(dst, src)
	case codecSnappy:
		return decompress.Snappy(dst, src)
	case codecZstd:
		return decompress.Zstd(dst, src)
	default:
		// Java's stream has no trailer, so read no further than the recorded size.
		if u.zlib == nil {
			u.zlib, err = zlib.NewReader(bytes.NewReader(src))
		} else {
			err = u.zlib.(zlib.Resetter).Reset(bytes.NewReader(src), nil)
		}
		if err == nil {
			_, err = io.ReadFull(u.zlib, dst)
		}
		return err
	}
}
