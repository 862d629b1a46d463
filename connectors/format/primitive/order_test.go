package primitive

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestJudgeOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name        string
		size, count int
		value       func(i int64) int64
		// The verdicts on the values when they are written in each order.
		big, little ByteOrder
	}{
		{"a counter", 8, 200, func(i int64) int64 { return i }, BigEndian, LittleEndian},
		{"a short counter", 2, 800, func(i int64) int64 { return i }, BigEndian, LittleEndian},
		{"temperatures", 2, 200, func(int64) int64 { return random.Int64N(700) - 300 }, BigEndian, LittleEndian},
		{"prices", 4, 200, func(int64) int64 { return random.Int64N(1_000_000) }, BigEndian, LittleEndian},
		{"times in nanoseconds", 8, 200, func(i int64) int64 { return 1_700_000_000e9 + i*1e9 + random.Int64N(1e9) }, BigEndian, LittleEndian},
		{"one small number", 4, 1, func(int64) int64 { return 42 }, UnknownOrder, LittleEndian},
		{"hashes", 8, 200, func(int64) int64 { return int64(random.Uint64()) }, UnknownOrder, UnknownOrder},
		{"zeros", 4, 200, func(int64) int64 { return 0 }, UnknownOrder, UnknownOrder},
	} {
		var asBig, asLittle [][]byte
		for i := range int64(c.count) {
			b := binary.LittleEndian.AppendUint64(nil, uint64(c.value(i)))[:c.size]
			asLittle, asBig = append(asLittle, slices.Clone(b)), append(asBig, b)
			slices.Reverse(b)
		}
		if big, little := JudgeOrder(asBig), JudgeOrder(asLittle); big != c.big || little != c.little {
			t.Errorf("%s: got %d and %d, want %d and %d", c.name, big, little, c.big, c.little)
		}
	}
}
