package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	layout "github.com/parquet-go/parquet-go/format"
)

// values holds those of a page that are not NULL, as they are stored. It keeps its memory from page to page.
type values struct {
	data encoding.Values
	// Of count values, those before at have been read.
	count, at int

	decoded []byte
	offsets []uint32
	wide    []int64
}

// decode may overwrite the page.
func (v *values) decode(p page, stored parquet.Type) (err error) {
	scheme := parquet.LookupEncoding(p.encoding)
	switch p.encoding {
	case layout.Plain, layout.ByteStreamSplit:
	case layout.DeltaBinaryPacked, layout.DeltaLengthByteArray, layout.DeltaByteArray:
		if err := v.checkDeltas(p); err != nil {
			return err
		}
	default:
		return unsupported(fmt.Sprintf("the Parquet encoding number %d is not supported", p.encoding))
	}
	p.values = slices.Clip(p.values) // the library takes a damaged length on trust, up to the capacity
	if stored.Kind() == parquet.ByteArray {
		v.offsets = slices.Grow(v.offsets[:0], min(p.entries, len(p.values)/4)+1)
	}
	switch {
	case len(p.values) == 0:
		v.data = stored.NewValues(nil, nil)
	case p.encoding == layout.DeltaBinaryPacked && stored.Kind() == parquet.Int32:
		// DuckDB writes these with more than 32 bits, which the library refuses.
		v.wide, err = scheme.DecodeInt64(v.wide, p.values)
		v.data = encoding.Int32ValuesFromBytes(v.narrowed())
	case scheme.CanDecodeInPlace():
		v.data, err = stored.Decode(stored.NewValues(p.values, v.offsets), p.values, scheme)
		_, v.offsets = v.data.Data()
	default:
		v.data, err = stored.Decode(stored.NewValues(v.decoded, v.offsets), p.values, scheme)
		v.decoded, v.offsets = v.data.Data()
	}
	v.count, v.at = countValues(v.data), 0
	return err
}

func (v *values) narrowed() []byte {
	v.decoded = v.decoded[:0]
	for _, n := range v.wide {
		v.decoded = binary.NativeEndian.AppendUint32(v.decoded, uint32(n))
	}
	return v.decoded
}

var bitsOfKind = map[encoding.Kind]int{
	encoding.Boolean: 1, encoding.Int32: 32, encoding.Int64: 64, encoding.Int96: 96, encoding.Float: 32, encoding.Double: 64,
}

func countValues(data encoding.Values) int {
	bytes, offsets := data.Data()
	switch data.Kind() {
	case encoding.ByteArray:
		return max(len(offsets)-1, 0)
	case encoding.FixedLenByteArray:
		_, size := data.FixedLenByteArray()
		return len(bytes) / max(size, 1)
	default:
		return 8 * len(bytes) / max(bitsOfKind[data.Kind()], 1)
	}
}

// take returns where the next values are in data.
func (v *values) take(count int) (from, to int, err error) {
	if v.at += count; v.at > v.count {
		return 0, 0, errCount
	}
	return v.at - count, v.at, nil
}
