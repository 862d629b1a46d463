package rowstore

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/internal/vec"
)

// Stored is a row of a list as checkpoints hold it. A list is the number of its rows, as a varint, and then those.
type Stored struct {
	Order    int64
	Count    int32
	Flags    uint32
	Key, Row []byte
}

// Append appends the row to dst.
func (s Stored) Append(dst []byte) []byte {
	for _, n := range [...]int64{s.Order, int64(s.Count), int64(s.Flags), int64(len(s.Key)), int64(len(s.Row))} {
		dst = binary.AppendVarint(dst, n)
	}
	return append(append(dst, s.Key...), s.Row...)
}

func (s *Store) insertStored(list int32, stored *Stored) {
	row := s.Row(s.Insert(list, stored.Order, stored.Key, stored.Row))
	row.Count, row.Flags = stored.Count, stored.Flags
}

// ReadList lends use each row of the list at the start of src, and returns the rest of src.
func ReadList(src []byte, use func(Stored)) ([]byte, error) {
	damaged := false
	next := func() int64 {
		n, size := binary.Varint(src)
		src, damaged = src[max(size, 0):], damaged || size <= 0
		return n
	}
	for range next() {
		order, count, flags, keySize, rowSize := next(), next(), next(), next(), next()
		if damaged || keySize < 0 || rowSize < 0 || uint64(keySize+rowSize) > uint64(len(src)) {
			return nil, vec.ErrCorrupt
		}
		use(Stored{order, int32(count), uint32(flags), src[:keySize], src[keySize:][:rowSize]})
		src = src[keySize+rowSize:]
	}
	if damaged {
		return nil, vec.ErrCorrupt
	}
	return src, nil
}
