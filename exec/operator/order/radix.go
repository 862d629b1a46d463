package order

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/pulsq/pulsq/exec/state"
)

const (
	maxDigitBits = 11
	// windowBytes is how much of the keys is searched at a time for bytes that tell them apart.
	windowBytes = 32
	// insertionRows is the most entries that are sorted by insertion.
	insertionRows = 32
	maxCopied     = 128
)

// entry is a record being sorted: the eight bytes of its key that are being looked at, the number of that key, and
// the size of the rest of the record, which follows the key.
type entry struct {
	word          uint64
	key, restSize uint32
}

// radixSort orders records by their keys, most significant digit first. It is stable.
type radixSort struct {
	keys           [][]byte
	entries, spare []entry
	// counts is a stack, with a part for each digit under way.
	counts []int32
	// copies holds the short records, which are read several times, on a few pages of memory.
	copies []byte
}

func (r *radixSort) reset() { r.keys, r.entries, r.copies = r.keys[:0], r.entries[:0], r.copies[:0] }

// add takes the record at a place in a block, and returns where it ends.
func (r *radixSort) add(block []byte, at int) int {
	key, rest, end := locateRecord(block, at)
	r.entries = append(r.entries, entry{key: uint32(len(r.keys)), restSize: uint32(end - rest)})
	record := block[key:end]
	if len(record) <= maxCopied {
		r.copies = append(r.copies, record...)
		record = r.copies[len(r.copies)-len(record):]
	}
	r.keys = append(r.keys, record[:rest-key])
	return end
}

func (r *radixSort) record(e entry) (key, rest []byte) {
	key = r.keys[e.key]
	return key, key[len(key):][:e.restSize]
}

func (r *radixSort) sort() {
	if r.spare = state.Sized(r.spare, len(r.entries)); len(r.entries) > 1 {
		r.byKey(r.entries, 0)
	}
}

// byKey sorts entries whose keys share their first depth bytes. Their words are the next bytes in which they differ.
func (r *radixSort) byKey(entries []entry, depth int) {
	var places [8]int
	found := 0
	for first := r.keys[entries[0].key]; found == 0; depth += windowBytes {
		if depth >= len(first) {
			return
		}
		found = r.findVarying(entries, first, depth, &places)
	}
	if found == len(places) {
		depth = places[found-1] + 1
	}
	adjacent := places[found-1]-places[0] < found
	for i := range entries {
		key, word := r.keys[entries[i].key], uint64(0)
		if adjacent {
			entries[i].word = wordAt(key, places[0]) >> ((64 - 8*found) & 63)
			continue
		}
		for _, place := range places[:found] {
			if word <<= 8; place < len(key) {
				word |= uint64(key[place])
			}
		}
		entries[i].word = word
	}
	r.byWord(entries, depth)
}

// findVarying lists the first places, in the window from depth, at which the keys do not all agree.
func (r *radixSort) findVarying(entries []entry, first []byte, depth int, places *[8]int) (found int) {
	var model, varying [windowBytes / 8]uint64
	for w := range model {
		model[w] = wordAt(first, depth+8*w)
	}
	for _, e := range entries[1:] {
		key := r.keys[e.key]
		// Keys first differ before either ends, and what follows that place has no say in their order.
		for w := 0; w < len(model) && depth+8*w < len(key); w++ {
			varying[w] |= model[w] ^ wordAt(key, depth+8*w)
		}
	}
	for b := 0; b < windowBytes && found < len(places); b++ {
		if byte(varying[b/8]>>(56-8*(b%8))) != 0 {
			places[found] = depth + b
			found++
		}
	}
	return found
}

// wordAt returns eight bytes of a key, big-endian, with zeros past its end.
func wordAt(key []byte, at int) uint64 {
	left := max(len(key)-at, 0)
	if at+8 <= cap(key) {
		return binary.BigEndian.Uint64(key[at:at+8]) &^ (math.MaxUint64 >> uint(8*left))
	}
	var padded [8]byte
	copy(padded[:], key[len(key)-left:])
	return binary.BigEndian.Uint64(padded[:])
}

// byWord sorts entries by their words, and those that tie by their keys from depth on.
func (r *radixSort) byWord(entries []entry, depth int) {
	if len(entries) <= insertionRows {
		r.byInsertion(entries, depth)
		return
	}
	low, high := entries[0].word, entries[0].word
	previous, sorted := low, true
	for _, e := range entries {
		low, high = min(low, e.word), max(high, e.word)
		sorted, previous = sorted && previous <= e.word, e.word
	}
	if sorted {
		r.breakTies(entries, depth)
		return
	}
	shift := uint(max(bits.Len64(high-low)-min(bits.Len(uint(len(entries))), maxDigitBits), 0))
	below, from := len(r.counts), int32(0)
	r.counts = append(r.counts, make([]int32, (high-low)>>shift+1)...)
	ends := r.counts[below:]
	r.scatter(entries, low, shift, ends)
	for _, to := range ends {
		if to-from > 1 {
			r.byWord(entries[from:to], depth)
		}
		from = to
	}
	r.counts = r.counts[:below]
}

// scatter groups entries by a digit of their words. It leaves in places, which starts as zeros, where each group ends.
func (r *radixSort) scatter(entries []entry, low uint64, shift uint, places []int32) {
	for _, e := range entries {
		places[(e.word-low)>>(shift&63)]++
	}
	countsToStarts(places)
	spare := r.spare
	for _, e := range entries {
		place := &places[(e.word-low)>>(shift&63)]
		spare[*place] = e
		*place++
	}
	copy(entries, spare)
}

func countsToStarts(counts []int32) {
	var total int32
	for i, count := range counts {
		counts[i], total = total, total+count
	}
}

func (r *radixSort) byInsertion(entries []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	r.breakTies(entries, depth)
}

func (r *radixSort) breakTies(entries []entry, depth int) {
	for from := 0; from < len(entries); {
		to := from + 1
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		if to-from > 1 {
			r.byKey(entries[from:to], depth)
		}
		from = to
	}
}
