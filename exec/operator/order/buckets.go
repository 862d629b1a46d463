package order

import (
	"bytes"
	"math/bits"
	"slices"
)

// searchedKeys is how many keys go through each step of a search together, so that none waits for the one before.
const searchedKeys = 64

// bucketBounds is the records that part the buckets, in order of key and then of place, so that even equal keys are
// shared out evenly.
type bucketBounds struct {
	places []place
	// keys has the distinct keys without the prefix that they share, and words the first bytes of each.
	prefix []byte
	keys   [][]byte
	words  []uint64
	// firsts has the first bound with each key, and then their number.
	firsts []int
	// tieEnds has, for the first key with each word, the key after the last.
	tieEnds []int
}

func (p *pile) chooseBounds(buckets int) *bucketBounds {
	b := &bucketBounds{}
	if buckets < 2 {
		return b
	}
	var sample radixSort
	for _, at := range p.sample {
		sample.add(p.blocks[at.block()].records, at.offset())
	}
	sample.sort()
	for n := 1; n < buckets; n++ {
		e := sample.entries[n*len(p.sample)/buckets]
		if key := sample.keys[e.key]; n == 1 || !bytes.Equal(key, b.keys[len(b.keys)-1]) {
			b.keys, b.firsts = append(b.keys, key), append(b.firsts, n-1)
		}
		b.places = append(b.places, p.sample[e.key])
	}
	b.firsts = append(b.firsts, len(b.places))
	first, last, shared := b.keys[0], b.keys[len(b.keys)-1], 0
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	b.prefix = first[:shared]
	b.tieEnds = make([]int, len(b.keys))
	for i, key := range b.keys {
		b.keys[i], b.words = key[shared:], append(b.words, wordAt(key, shared))
		from, _ := slices.BinarySearch(b.words, b.words[i])
		b.tieEnds[from] = i + 1
	}
	return b
}

// findBuckets sets each of owners to the number of bounds that are before a record.
func (b *bucketBounds) findBuckets(owners []uint16, keys *[searchedKeys][]byte, places *[searchedKeys]place) {
	if len(b.places) == 0 {
		clear(owners)
		return
	}
	var words [searchedKeys]uint64
	var below [searchedKeys]int
	for i := range owners {
		words[i] = wordAt(keys[i], len(b.prefix))
	}
	for sorted, n := b.words, len(b.words); n > 0; n /= 2 {
		middle, step := sorted[(n-1)/2:], (n+1)/2
		for i := range below {
			_, less := bits.Sub64(middle[below[i]], words[i], 0)
			below[i] += step & -int(less)
		}
	}
	for i := range owners {
		bucket := b.firsts[below[i]]
		switch key := keys[i]; {
		case len(b.prefix) > 0 && !bytes.HasPrefix(key, b.prefix):
			bucket = len(b.places) * max(bytes.Compare(key, b.prefix), 0)
		case below[i] < len(b.words) && b.words[below[i]] == words[i]:
			bucket = b.breakTie(below[i], key[len(b.prefix):], places[i])
		}
		owners[i] = uint16(bucket)
	}
}

// breakTie returns the bucket of a record whose key starts with the same word as the keys from one on.
func (b *bucketBounds) breakTie(from int, key []byte, at place) int {
	before, found := slices.BinarySearchFunc(b.keys[from:b.tieEnds[from]], key, bytes.Compare)
	first := b.firsts[from+before]
	if !found {
		return first
	}
	earlier, _ := slices.BinarySearch(b.places[first:b.firsts[from+before+1]], at)
	return first + earlier
}
