package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go"
	layout "github.com/parquet-go/parquet-go/format"
)

// checkDeltas looks at the sizes that a page of deltas claims, for which the library makes room before it reads them.
func (v *values) checkDeltas(p page) (err error) {
	prefixes := deltas(p.values)
	if err := prefixes.checkCount(p.entries); err != nil || p.encoding != layout.DeltaByteArray || len(p.values) == 0 {
		return err
	}
	// The lengths that each text shares with the one before are followed by those of the rest.
	if v.wide, err = parquet.DeltaBinaryPacked.DecodeInt64(v.wide, p.values); err != nil {
		return err
	}
	shared := 0
	for _, length := range v.wide {
		if shared += int(uint32(length)); shared > maxPageBytes {
			return errLargePage
		}
	}
	return prefixes.rest().checkCount(p.entries)
}

// deltas is the unread part of numbers in the encoding DELTA_BINARY_PACKED.
type deltas []byte

func (d *deltas) skip(size uint64) { *d = (*d)[min(size, uint64(len(*d))):] }

func (d *deltas) varint() uint64 {
	n, used := binary.Uvarint(*d)
	d.skip(uint64(max(used, 0)))
	return n
}

func (d *deltas) header() (blockSize, miniblocks, count uint64) {
	blockSize, miniblocks, count = d.varint(), d.varint(), d.varint()
	d.varint() // the first number
	return blockSize, miniblocks, count
}

func (d deltas) checkCount(entries int) error {
	switch _, _, count := d.header(); {
	case count > uint64(entries):
		return errCount
	case count > maxPageBytes/8:
		return errLargePage
	}
	return nil
}

// rest returns what follows numbers that the library has decoded.
func (d deltas) rest() deltas {
	blockSize, miniblocks, count := d.header()
	size := blockSize / miniblocks
	for passed := uint64(1); passed < count; {
		d.varint() // the least delta
		widths := d[:min(miniblocks, uint64(len(d)))]
		if d.skip(miniblocks); len(widths) == 0 {
			break
		}
		for i := 0; i < len(widths) && passed < count; i, passed = i+1, passed+size {
			d.skip(size * uint64(widths[i]) / 8)
		}
	}
	return d
}
