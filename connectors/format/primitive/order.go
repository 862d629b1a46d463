package primitive

import (
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/internal/vec"
)

// ByteOrder is the order of an integer's bytes. Pulsar's Java client writes big-endian, and its Go client little-endian.
type ByteOrder uint8

// The byte orders.
const (
	UnknownOrder ByteOrder = iota
	BigEndian
	LittleEndian
)

// HasByteOrder reports whether clients disagree on the order of the codec's bytes.
func (c *Codec) HasByteOrder() bool { return c == Int16 || c == Int32 || c == Int64 }

// LittleEndian returns the codec of the same integers with their bytes reversed.
func (c *Codec) LittleEndian() *Codec {
	return &Codec{c.t, c.size, func(v *vec.Vector, b []byte) error {
		v.AppendInt(reversedInteger(b))
		return nil
	}}
}

// EitherOrder returns a codec that reads the integers which are the same in both orders, such as 0, and fails the rest.
func (c *Codec) EitherOrder(failure error) *Codec {
	return &Codec{c.t, c.size, func(v *vec.Vector, b []byte) error {
		if integer(b) != reversedInteger(b) {
			return failure
		}
		return readInteger(v, b)
	}}
}

func reversedInteger(b []byte) int64 {
	return int64(bits.ReverseBytes64(uint64(integer(b)))) >> (64 - 8*len(b))
}

// bigEndianEvidence is how many bits more it takes to believe in big-endian. The Java client's messages are known
// by other means, and the Go client is the only other that encodes integers itself.
const bigEndianEvidence = 64

// JudgeOrder returns the order in which payloads are clearly the smaller numbers, or the closer together, if there is one.
func JudgeOrder(payloads [][]byte) ByteOrder {
	var asBig, asLittle []int64
	for _, b := range payloads {
		if (len(b) == 2 || len(b) == 4 || len(b) == 8) && integer(b) != reversedInteger(b) {
			asBig, asLittle = append(asBig, integer(b)), append(asLittle, reversedInteger(b))
		}
	}
	switch big, little := bitsToList(asBig), bitsToList(asLittle); {
	case len(asBig) == 0:
	case 4*little <= 3*big:
		return LittleEndian
	case 4*big <= 3*little && little-big >= bigEndianEvidence:
		return BigEndian
	}
	return UnknownOrder
}

// bitsToList returns how many bits the distinct numbers take: each by itself or, if that is shorter, as steps from the least.
func bitsToList(numbers []int64) int {
	slices.Sort(numbers)
	alone, steps := 0, 0
	for i, n := range slices.Compact(numbers) {
		if alone += bits.Len64(uint64(max(n, ^n))); i == 0 {
			steps = alone
		} else {
			steps += bits.Len64(uint64(n - numbers[i-1]))
		}
	}
	return min(alone, steps)
}
