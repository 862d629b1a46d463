package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"sort"

	"github.com/pulsq/pulsq/exec/operator"
)

const (
	filterBitsPerKey = 12
	// minColdBlock is the size of a block while there is room to list so many.
	minColdBlock = 384
	// Blocks are read together if they are at most readGap apart, up to readBytes in all.
	readGap, readBytes = 3 << 10, 64 << 10
)

// coldRun is a file of records in order of hash, each after its hash and its length, and a file of their timers.
// What it keeps in memory is bounded by its share of the limit, but for a bit for each record.
type coldRun struct {
	records, timers *File
	// blocks has the first record of each block, and then the end. Records with one hash are in one block.
	blocks []coldBlock
	filter bloomFilter
	// gone has a bit for each record, by its ordinal, and live counts the others.
	gone []uint64
	live int
}

type coldBlock struct {
	hash    uint64
	offset  int64
	ordinal int
}

func (r *coldRun) isGone(ordinal int) bool { return r.gone[ordinal/64]>>(ordinal%64)&1 != 0 }

func (r *coldRun) remove(ordinal int) {
	r.gone[ordinal/64] |= 1 << (ordinal % 64)
	r.live--
}

func (r *coldRun) close() error { return errors.Join(r.records.Close(), r.timers.Close()) }

// bloomFilter spares most keys a read of a run that does not hold them.
type bloomFilter []uint64

func (f bloomFilter) bitsOf(hash uint64) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(hash, uint64(len(f)))
	return &f[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// sift lists the hashes that may have been added, reusing passed.
func (f bloomFilter) sift(passed, hashes []uint64) []uint64 {
	passed, n := Sized(passed, len(hashes)), 0
	for _, hash := range hashes {
		passed[n] = hash
		if word, mask := f.bitsOf(hash); *word&mask == mask {
			n++
		}
	}
	return passed[:n]
}

// coldWriter makes a run. Its first error sticks.
type coldWriter struct {
	*coldRun
	env *operator.Env
	// share is about the bytes that each of the filter, the list of blocks and the waiting timers may take.
	share  int
	last   uint64
	offset int64
	// waiting has the timers that are not yet in lists.
	waiting []coldTimer
	lists   []*timerList
	scratch []byte
	err     error
}

func newColdWriter(env *operator.Env, records int) (*coldWriter, error) {
	file, err := NewFile(env)
	share := int(min(max(env.MemoryLimit/64, 2<<20), 32<<20))
	filter := make(bloomFilter, min(records*filterBitsPerKey/64+1, share/8))
	return &coldWriter{coldRun: &coldRun{records: file, filter: filter, gone: make([]uint64, records/64+1)}, env: env, share: share}, err
}

func (w *coldWriter) put(hash uint64, record []byte) {
	// Blocks grow with the file, so that their number grows as its logarithm. A large record starts one.
	size := max(minColdBlock, w.offset/int64(w.share/64))
	if n := len(w.blocks); n == 0 || hash != w.last && w.offset+int64(len(record))-w.blocks[n-1].offset > size {
		w.blocks = append(w.blocks, coldBlock{hash, w.offset, w.live})
	}
	word, mask := w.filter.bitsOf(hash)
	*word |= mask
	if time, _, _ := splitRecord(record); time != operator.EndOfTime {
		if w.waiting = append(w.waiting, coldTimer{time, hash, w.live}); len(w.waiting)*coldTimerSize >= w.share {
			w.listTimers()
		}
	}
	w.scratch = binary.AppendUvarint(binary.LittleEndian.AppendUint64(w.scratch[:0], hash), uint64(len(record)))
	w.records.Raw(w.scratch)
	w.records.Raw(record)
	w.last, w.offset, w.live = hash, w.offset+int64(len(w.scratch)+len(record)), w.live+1
}

func (w *coldWriter) finish() error {
	w.blocks = append(w.blocks, coldBlock{offset: w.offset, ordinal: w.live})
	w.listTimers()
	return cmp.Or(w.err, w.records.seal(), w.timers.seal())
}

// coldReader reads the records of a run that are not gone. Its first error sticks.
type coldReader struct {
	run *coldRun
	// buffer holds the blocks from first up to end, and unread is the part of it that is left.
	buffer, unread []byte
	first, end     int
	// The current record.
	hash    uint64
	ordinal int
	record  []byte

	places []int
	err    error
}

func (r *coldReader) read(first, end int) {
	blocks := r.run.blocks
	r.buffer, r.first, r.end = Sized(r.buffer, int(blocks[end].offset-blocks[first].offset)), first, end
	r.err = r.run.records.readAt(r.buffer, blocks[first].offset)
	r.seek(first, end)
}

// seek leaves unread some of the blocks that have been read.
func (r *coldReader) seek(first, end int) {
	blocks := r.run.blocks
	base := blocks[r.first].offset
	r.unread, r.ordinal = r.buffer[blocks[first].offset-base:blocks[end].offset-base], blocks[first].ordinal-1
}

// step goes to the next record that is unread, even if it is gone.
func (r *coldReader) step() bool {
	if len(r.unread) == 0 || r.err != nil {
		return false
	}
	size, n := binary.Uvarint(r.unread[8:])
	rest := r.unread[8+n:]
	r.hash, r.record, r.unread, r.ordinal = binary.LittleEndian.Uint64(r.unread), rest[:size], rest[size:], r.ordinal+1
	return true
}

// next goes through the whole run.
func (r *coldReader) next() bool {
	for blocks := r.run.blocks; ; {
		for r.step() {
			if !r.run.isGone(r.ordinal) {
				return true
			}
		}
		if r.end == len(blocks)-1 || r.err != nil {
			return false
		}
		end := r.end + 1
		for end < len(blocks)-1 && blocks[end+1].offset-blocks[r.end].offset <= readBytes {
			end++
		}
		r.read(r.end, end)
	}
}

// take removes from a run the records under each of the sorted hashes, and lends them to load.
func (r *coldReader) take(run *coldRun, hashes []uint64, load func(record []byte) error) error {
	blocks := run.blocks
	r.run, r.end, r.places = run, 0, r.places[:0]
	for _, hash := range hashes {
		r.places = append(r.places, sort.Search(len(blocks)-2, func(b int) bool { return blocks[b+1].hash > hash }))
	}
	for i, block := range r.places {
		if block >= r.end {
			end := block + 1
			for _, later := range r.places[i+1:] {
				if blocks[later].offset-blocks[end].offset > readGap || blocks[later+1].offset-blocks[block].offset > readBytes {
					break
				}
				end = later + 1
			}
			r.read(block, end)
		}
		for r.seek(block, block+1); r.step() && r.hash <= hashes[i]; {
			if r.hash == hashes[i] && !run.isGone(r.ordinal) {
				run.remove(r.ordinal)
				r.err = load(r.record)
			}
		}
		if r.err != nil {
			return r.err
		}
	}
	if cap(r.buffer) > 4*readBytes {
		*r = coldReader{}
	}
	return nil
}
