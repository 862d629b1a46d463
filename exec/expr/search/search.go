// Package search finds one text in another. On the short texts of a column, package strings spends most of its time
// on mispredicted branches; this package tests 64 places at once where the processor can, and otherwise calls it.
package search

import (
	"iter"
	"math/bits"
	"strings"
)

// blockPlaces is how many places one call of pairs tests, and leastPlaces is the fewest that it needs.
const blockPlaces, leastPlaces = 64, 16

// block returns a bit for each place from at on where the first and last bytes of part are found.
// The text must have leastPlaces places.
func block(s, part string, at int) uint64 {
	gap := len(part) - 1
	from := min(at, len(s)-gap-leastPlaces)
	return pairs(s[from:], part[0], part[gap], gap) >> (at - from)
}

func usesBlocks(s, part string) bool {
	return hasPairs && part != "" && len(s)-len(part) >= leastPlaces-1
}

// Index is strings.Index.
func Index(s, part string) int {
	if !usesBlocks(s, part) {
		return strings.Index(s, part)
	}
	for at, misses := 0, 0; at+len(part) <= len(s); at += blockPlaces {
		for places := block(s, part, at); places != 0; places &= places - 1 {
			i := at + bits.TrailingZeros64(places)
			if len(part) <= 2 || s[i:i+len(part)] == part {
				return i
			}
			// Near misses could take time in proportion to the product of the lengths.
			if misses += len(part); misses > 4*(i+blockPlaces) {
				return indexFrom(s, part, i, strings.Index)
			}
		}
	}
	return -1
}

func indexFrom(s, part string, from int, index func(s, part string) int) int {
	if i := index(s[from:], part); i >= 0 {
		return from + i
	}
	return -1
}

// All yields the start of each occurrence that does not overlap an earlier one. The part must not be empty.
func All(s, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			start, places := nextPlaces(s, part, from)
			if start < 0 {
				return
			}
			for ; places != 0; places &= places - 1 {
				i := start + bits.TrailingZeros64(places)
				if from = i + len(part); !yield(i) {
					return
				}
			}
		}
	}
}

// nextPlaces returns the next one or more occurrences from a place on, as bits that count from start. With none, start is -1.
func nextPlaces(s, part string, from int) (start int, places uint64) {
	if len(part) > 1 || !usesBlocks(s, part) {
		return indexFrom(s, part, from, Index), 1
	}
	for ; from < len(s); from += blockPlaces {
		if places = block(s, part, from); places != 0 {
			return from, places
		}
	}
	return -1, 0
}

// Field returns the nth text between delimiters, counted from 1, and whether there are that many.
// The delimiter must not be empty.
func Field(s, delimiter string, n int64) (string, bool) {
	from := 0
	for at := range All(s, delimiter) {
		if n--; n == 0 {
			return s[from:at], true
		}
		from = at + len(delimiter)
	}
	return s[from:], n == 1
}
