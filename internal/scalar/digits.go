package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const zeroDigits = 0x3030303030303030

// LastDigits reads the last count bytes of a little-endian word, from one to eight, as digits.
// Bad is not zero if they are something else.
func LastDigits(word uint64, count uint32) (n, bad uint64) {
	word = (word ^ zeroDigits) & (math.MaxUint64 << (-8 * int64(count) & 63))
	bad = (word + 0x7676767676767676 | word) & 0x8080808080808080
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, bad
}

// eightDigits returns the characters of a number below 100 million, with leading zeros, the first in the lowest byte.
// It divides the halves, and then the quarters, of one word at the same time.
func eightDigits(n uint32) uint64 {
	high := uint64(n) * 109951163 >> 40
	fours := uint64(n)<<32 - high*(1e4<<32-1)
	twos := fours<<16 - (fours*10486>>20&0x7f_0000007f)*(100<<16-1)
	return twos<<8 - (twos*103>>10&0x000f_000f_000f_000f)*(10<<8-1) | zeroDigits
}

// withoutZeros drops the leading zeros of what eightDigits gave, but not its last digit, and counts what is left.
func withoutZeros(digits uint64) (_ uint64, count int) {
	leading := bits.TrailingZeros64(digits^zeroDigits|1<<56) & 56
	return digits >> leading, 8 - leading>>3
}

// AppendInt is strconv.AppendInt in base ten, and quicker for up to sixteen digits.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendUint(append(dst, '-'), -uint64(n))
	}
	return appendUint(dst, uint64(n))
}

func appendUint(dst []byte, n uint64) []byte {
	switch {
	case n >= 1e16:
		return strconv.AppendUint(dst, n, 10)
	case n >= 1e8:
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), eightDigits(uint32(n%1e8)))
	}
	digits, count := withoutZeros(eightDigits(uint32(n)))
	return binary.LittleEndian.AppendUint64(dst, digits)[:len(dst)+count]
}

// appendEightPlaces appends n/1e8, without the zeros that end its fraction but with one place at least.
func appendEightPlaces(dst []byte, n uint64) []byte {
	fraction := eightDigits(uint32(n % 1e8))
	dst = binary.LittleEndian.AppendUint64(append(appendUint(dst, n/1e8), '.'), fraction)
	return dst[:len(dst)-bits.LeadingZeros64(fraction^zeroDigits|1)/8]
}
