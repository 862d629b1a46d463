package render

import (
	"encoding/binary"
	"math"
	"sync/atomic"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/pulsq/pulsq/internal/vec"
)

// Most characters are simple: they need no escape and never join a neighbour, so their widths add up.
// That spares most text the search for grapheme clusters.

// runeWidths has the width of each simple character that has been met, and notSimple for each other one.
var runeWidths [lastRune + 1]atomic.Int32

// lastRune stands for all that come after it, and is never learnt.
const notSimple, lastRune = -1, 0x1ffff

func runeWidth(r rune) int {
	if r >= lastRune {
		return notSimple
	}
	if known := runeWidths[r].Load(); known != 0 {
		return int(known)
	}
	return learnWidth(r)
}

func learnWidth(r rune) int {
	text := string(r)
	apart := func(first, second string) bool {
		cluster, _ := ansi.FirstGraphemeCluster(first+second, ansi.GraphemeWidth)
		return cluster == first
	}
	width := ansi.StringWidth(text)
	if width == 0 || r == utf8.RuneError || isControl(r) || !apart("a", text) || !apart(text, "a") || !apart(text, text) {
		width = notSimple
	}
	runeWidths[r].Store(int32(width))
	return width
}

// plainRun returns how many bytes of printable ASCII text starts with.
func plainRun(text string) (n int) {
	const ones = math.MaxUint64 / 0xff
	plainAt := func(at int) bool {
		word := binary.LittleEndian.Uint64(vec.Bytes(text)[at:])
		return (word|(word-' '*ones)|(word+ones))&(0x80*ones) == 0
	}
	for n+8 <= len(text) && plainAt(n) {
		n += 8
	}
	if n > 0 && n+8 > len(text) && plainAt(len(text)-8) {
		return len(text)
	}
	for n < len(text) && text[n]-' ' <= '~'-' ' {
		n++
	}
	return n
}

// simpleRun measures as many simple characters from the start of text as fit in so many cells.
func simpleRun(text string, most int) (cells, bytes int) {
	bytes = plainRun(text[:max(min(most, len(text)), 0)])
	cells = bytes
	for bytes < len(text) {
		r, size := rune(text[bytes]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[bytes:])
		}
		width := int(runeWidths[min(r, lastRune)].Load())
		if width == 0 {
			width = runeWidth(r)
		}
		if width == notSimple || cells+width > most {
			break
		}
		cells, bytes = cells+width, bytes+size
	}
	return cells, bytes
}

// simpleWidth returns the width of text, if all its characters are simple.
func simpleWidth(text string) (int, bool) {
	if plainRun(text) == len(text) {
		return len(text), true
	}
	cells, bytes := simpleRun(text, math.MaxInt)
	return cells, bytes == len(text)
}
