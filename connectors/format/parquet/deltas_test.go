package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	layout "github.com/parquet-go/parquet-go/format"
)

func encodeDeltas(t *testing.T, numbers []int32) []byte {
	encoded, err := parquet.DeltaBinaryPacked.EncodeInt32(nil, numbers)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestDeltasEndWhereTheyWereWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var numbers []int32
	for range 400 {
		if rest := deltas(append(encodeDeltas(t, numbers), "rest"...)).rest(); !bytes.Equal(rest, []byte("rest")) {
			t.Fatalf("after %d numbers comes %q", len(numbers), rest)
		}
		numbers = append(numbers, random.Int32N(1<<random.IntN(20)))
	}
}

func TestDeltasAreCheckedBeforeRoomIsMade(t *testing.T) {
	const count = 2000
	small, endless := encodeDeltas(t, make([]int32, count)), binary.AppendUvarint([]byte{0x80, 1, 4}, math.MaxInt32)
	for i, c := range []struct {
		values []byte
		want   error
	}{
		{slices.Concat(small, small), nil},
		{endless, errCount},
		{slices.Concat(small, endless), errCount},
		{slices.Concat(encodeDeltas(t, slices.Repeat([]int32{1 << 20}, count)), small), errLargePage},
	} {
		if err := new(values).decode(page{entries: count, encoding: layout.DeltaByteArray, values: c.values}, parquet.ByteArrayType); !errors.Is(err, c.want) {
			t.Errorf("page %d: got %v, want %v", i, err, c.want)
		}
	}
}
