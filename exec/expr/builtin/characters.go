package builtin

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/vec"
)

// Text is read eight bytes at a time where it can be. These have the lowest and the highest bit of each byte.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
)

func firstWord(s string) uint64 { return binary.LittleEndian.Uint64(vec.Bytes(s)) }

// lastBytes returns the bytes of s that follow its whole words, in a word that is otherwise zero.
func lastBytes(s string) uint64 {
	b, n := vec.Bytes(s), uint(len(s))
	switch {
	case n >= 8:
		return binary.LittleEndian.Uint64(b[n-8:]) >> 8 >> (56 - n%8*8)
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<((n-4)*8)
	case n > 0:
		return uint64(b[0]) | uint64(b[n/2])<<(n/2*8) | uint64(b[n-1])<<((n-1)*8)
	}
	return 0
}

// continuations counts the bytes of a word that continue a character.
func continuations(word uint64) int { return bits.OnesCount64(word &^ (word << 1) & highBits) }

// textLength counts characters.
func textLength(s string) int64 {
	length := len(s) - continuations(lastBytes(s))
	for ; len(s) >= 8; s = s[8:] {
		length -= continuations(firstWord(s))
	}
	return int64(length)
}

// skipCharacters returns s without its first n characters.
func skipCharacters(s string, n int64) string {
	for ; n >= 8 && len(s) >= 8; s = s[8:] {
		n -= int64(8 - continuations(firstWord(s)))
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			if n--; n < 0 {
				return s[i:]
			}
		}
	}
	return ""
}

func firstCharacters(s string, n int64) string { return s[:len(s)-len(skipCharacters(s, n))] }

// letters marks, by their highest bits, the bytes of an ASCII word that are among the 26 from first on.
// Each sum carries into that bit from the first letter on, or from past the last.
func letters(word uint64, first byte) uint64 {
	return (word + uint64(0x80-first)*lowBits) &^ (word + uint64(0x80-first-26)*lowBits) & highBits
}

// changeCase flips the ASCII letters that start at first, and gives other characters to change.
func changeCase(first byte, change func(rune) rune) fn.Impl {
	return fn.PerSite(func(*fn.Site) fn.Impl {
		var buffer []byte
		changed := &runeMemo{compute: change}
		return fn.Batch(func(c *fn.Call) error {
			out := fn.Results[string](c)
			for i, s := range fn.Arg[string](c, 0) {
				all := lastBytes(s)
				flips := letters(all, first)
				for rest := s; len(rest) >= 8; rest = rest[8:] {
					all, flips = all|firstWord(rest), flips|letters(firstWord(rest), first)
				}
				switch {
				case all&highBits != 0:
					buffer = changed.appendMapped(buffer[:0], s)
				case flips != 0:
					buffer = appendFlipped(buffer[:0], s, first)
				default:
					out[i] = s
					continue
				}
				if len(buffer) > fn.UncheckedBytes {
					if err := c.Hold(int64(len(buffer))); err != nil {
						return err
					}
				}
				out[i] = c.Out.Keep(vec.String(buffer))
			}
			return nil
		})
	}).Safe()
}

func appendFlipped(dst []byte, ascii string, first byte) []byte {
	end, last := len(dst)+len(ascii), lastBytes(ascii)
	for ; len(ascii) >= 8; ascii = ascii[8:] {
		dst = binary.LittleEndian.AppendUint64(dst, firstWord(ascii)^letters(firstWord(ascii), first)>>2)
	}
	return binary.LittleEndian.AppendUint64(dst, last^letters(last, first)>>2)[:end]
}

// runeMemo remembers what compute gave for recent characters, as Unicode's tables take a search.
type runeMemo struct {
	compute func(rune) rune
	// recent holds each character's complement, so that an empty place holds none.
	recent [1024]struct{ complement, value rune }
}

// get is small enough to be inlined.
func (m *runeMemo) get(r rune) rune {
	if known := m.recent[r&1023]; known.complement == ^r {
		return known.value
	}
	return m.load(r)
}

func (m *runeMemo) load(r rune) rune {
	known := &m.recent[r&1023]
	known.complement, known.value = ^r, m.compute(r)
	return known.value
}

func (m *runeMemo) appendMapped(dst []byte, s string) []byte {
	for _, r := range s {
		dst = utf8.AppendRune(dst, m.get(r))
	}
	return dst
}
