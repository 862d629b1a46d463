package rowstore

import (
	"encoding/binary"
	"math/bits"

	"github.com/pulsq/pulsq/exec/state"
)

const (
	firstBlock = 1 << 10
	lastBlock  = 4 << 20
	// ownBlock is the size above which a record has a block to itself.
	ownBlock = 64 << 10
	// headerSize is the two lengths that start a record.
	headerSize = 8
	// prefetchSlack covers a record that is a little longer than expected, and decoding, which reads past its end.
	prefetchSlack = 16
	// sizeClasses is sizeClass(ownBlock) + 1.
	sizeClasses = 89
)

// Ref is the place of a record in an Arena: a block number from one, and an offset. The zero Ref is no record.
type Ref uint64

// Arena holds records, each a sort key and an encoded row, in blocks that the garbage collector need not scan.
// The zero Arena is empty.
type Arena struct {
	blocks [][]byte
	// open is the number of the block being filled, and spare lists those given back.
	open  int
	spare []int
	// free has, for each size class, a chain of freed records linked through their first bytes.
	free  [sizeClasses]Ref
	bytes int64
}

// sizeClass rounds size up by at most an eighth, and numbers the result.
func sizeClass(size int) (class, rounded int) {
	shift := max(bits.Len(uint(size-1))-4, 3)
	units := (size-1)>>shift + 1
	return (shift-3)*8 + units, units << shift
}

// Add stores a copy of key and row.
func (a *Arena) Add(key, row []byte) Ref {
	ref := a.allocate(headerSize + len(key) + len(row))
	record := a.at(ref)
	binary.LittleEndian.PutUint64(record, uint64(len(row))<<32|uint64(len(key)))
	copy(record[headerSize:], key)
	copy(record[headerSize+len(key):], row)
	return ref
}

func (a *Arena) allocate(size int) Ref {
	if size > ownBlock {
		return Ref(a.addBlock(make([]byte, size))) << 32
	}
	class, size := sizeClass(size)
	if ref := a.free[class]; ref != 0 {
		a.free[class] = Ref(binary.LittleEndian.Uint64(a.at(ref)))
		return ref
	}
	if a.open == 0 || size > cap(a.blocks[a.open-1])-len(a.blocks[a.open-1]) {
		a.open = a.addBlock(state.Allocate[byte](0, max(size, int(min(max(a.bytes, firstBlock), lastBlock)))))
	}
	block := &a.blocks[a.open-1]
	offset := len(*block)
	*block = (*block)[:offset+size]
	return Ref(a.open)<<32 | Ref(offset)
}

func (a *Arena) addBlock(block []byte) int {
	a.bytes += int64(cap(block))
	if n := len(a.spare); n > 0 {
		number := a.spare[n-1]
		a.blocks[number-1], a.spare = block, a.spare[:n-1]
		return number
	}
	a.blocks = append(a.blocks, block)
	return len(a.blocks)
}

func (a *Arena) at(ref Ref) []byte { return a.blocks[ref>>32-1][uint32(ref):] }

// Record returns a record's key and row, which are valid until it is freed.
func (a *Arena) Record(ref Ref) (key, row []byte) {
	record := a.at(ref)
	lengths := binary.LittleEndian.Uint64(record)
	record = record[headerSize:]
	return record[:uint32(lengths)], record[uint32(lengths):][:lengths>>32]
}

// Prefetch starts to bring a record of about the given size into the processor's cache.
func (a *Arena) Prefetch(ref Ref, size int) {
	record := a.at(ref)
	state.Prefetch(record[:min(headerSize+size+prefetchSlack, len(record))])
}

// Key returns a record's key.
func (a *Arena) Key(ref Ref) []byte {
	record := a.at(ref)
	return record[headerSize:][:binary.LittleEndian.Uint32(record)]
}

// Free lets a record's memory be reused.
func (a *Arena) Free(ref Ref) {
	key, row := a.Record(ref)
	size := headerSize + len(key) + len(row)
	if size > ownBlock {
		number := int(ref >> 32)
		a.blocks[number-1], a.spare, a.bytes = nil, append(a.spare, number), a.bytes-int64(size)
		return
	}
	class, _ := sizeClass(size)
	binary.LittleEndian.PutUint64(a.at(ref), uint64(a.free[class]))
	a.free[class] = ref
}

// Memory returns the bytes held.
func (a *Arena) Memory() int64 { return a.bytes }
