package order

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

var sortedTypes = []*types.Type{
	types.BigInt, types.Double, types.Varchar, types.Boolean, types.Decimal(38, 0), types.UUID, types.TimestampTZ(9),
	types.Array(types.Varchar), types.Row(types.Field{Type: types.Double}, types.Field{Type: types.Array(types.BigInt)}),
}

func appendRandom(r *rand.Rand, v *vec.Vector) {
	if r.IntN(10) == 0 {
		v.AppendNull()
		return
	}
	n := []int64{0, 1, -1, math.MinInt64, math.MaxInt64, r.Int64N(300), int64(r.Uint64())}[r.IntN(7)]
	switch v.Layout {
	case vec.Bools:
		v.AppendBool(n > 0)
	case vec.Floats:
		v.AppendFloat([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), float64(n), float64(n) / 7}[r.IntN(6)])
	case vec.Wides:
		v.AppendWide(int128.Int{Hi: r.Int64N(3) - 1, Lo: uint64(n)})
	case vec.Strs:
		pieces := []string{"", "", "a", "\x00", "\x01", "\xff", "a long shared prefix"}
		v.AppendString(pieces[r.IntN(7)] + pieces[r.IntN(7)] + pieces[r.IntN(7)])
	case vec.Lists:
		for range r.IntN(3) {
			appendRandom(r, v.Children[0])
		}
		v.EndList()
	case vec.Rows:
		for _, child := range v.Children {
			appendRandom(r, child)
		}
	default:
		v.AppendInstant(n, vec.Extra{Nanos: uint16(r.IntN(2) * 300)})
	}
}

func sortedRows(rows *vec.Batch, keys []vec.SortKey) []int32 {
	order := state.Sequence(nil, 0, rows.Len)
	slices.SortStableFunc(order, func(i, j int32) int { return vec.CompareBy(keys, rows.Cols, int(i), rows.Cols, int(j)) })
	return order
}

func TestSorterAgreesWithAStableSort(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		env := &operator.Env{Context: t.Context(), Workers: 3, TempDir: func() (string, error) { return t.TempDir(), nil }}
		var keys []vec.SortKey
		for _, c := range r.Perm(len(sortedTypes))[:1+r.IntN(3)] {
			keys = append(keys, vec.SortKey{Column: c, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
		}
		s := newSorter(env, sortedTypes, append(keys, vec.SortKey{Column: keys[0].Column}))
		all, part := vec.NewBatch(sortedTypes), vec.NewBatch(sortedTypes)
		for range []int{0, 1, 50, 13000}[seed%4] {
			for _, col := range all.Cols {
				appendRandom(r, col)
			}
			all.Len++
		}
		if seed%5 == 0 {
			// These rows come in order, or all but the last do.
			order := sortedRows(all, keys)
			if seed > 40 && len(order) > 0 {
				order = append(order[1:], order[0])
			}
			sorted := vec.NewBatch(sortedTypes)
			sorted.Gather(all, order)
			all = sorted
		}
		for from := 0; from < all.Len; from += 200 {
			part.Slice(all, from, min(from+200, all.Len))
			if s.add(part, 0); seed%3 == 0 {
				if err := s.Spill(); err != nil {
					t.Fatal(err)
				}
			}
		}
		want := sortedRows(all, keys)
		prefixes := vec.SortPrefixes(nil, s.keys, all.Cols, all.Len)
		if !slices.IsSortedFunc(want, func(i, j int32) int { return cmp.Compare(prefixes[i], prefixes[j]) }) {
			t.Fatalf("seed %d: the prefixes of %v are out of order", seed, s.keys)
		}
		err := s.drain(func(rows *vec.Batch) error {
			for i := range rows.Len {
				if !bytes.Equal(vec.EncodeRow(nil, rows.Cols, i), vec.EncodeRow(nil, all.Cols, int(want[i]))) {
					t.Fatalf("seed %d: row %d is out of place by %v", seed, want[i], s.keys)
				}
			}
			want = want[rows.Len:]
			return nil
		})
		if err != nil || len(want) > 0 {
			t.Fatalf("seed %d: %d rows are missing: %v", seed, len(want), err)
		}
	}
}

func TestSorterTakesWideRowsAndSavesThem(t *testing.T) {
	env := &operator.Env{Context: t.Context(), Workers: 2, MemoryLimit: 4 << 20, TempDir: func() (string, error) { return t.TempDir(), nil }}
	columns, keys := []*types.Type{types.BigInt, types.Varchar}, []vec.SortKey{{Column: 0, Descending: true}}
	sizes, rows := []int{0, 127, 128, 5 << 20, 3, 20_000, 1 << 20, 1}, vec.NewBatch(columns)
	for n, size := range sizes {
		rows.Cols[0].AppendInt(int64(n))
		rows.Cols[1].AppendString(strings.Repeat("x", size))
		rows.Len++
	}
	first, second := &sorting{sorter: newSorter(env, columns, keys)}, newSorter(env, columns, keys)
	var saved bytes.Buffer
	var got []int
	partial, w := first.NewPartial(0), operator.NewWriter(&saved)
	err := errors.Join(partial.Prepare(rows), partial.Merge(), first.Save(w), w.Flush(), second.Restore(operator.NewReader(&saved)),
		second.drain(func(rows *vec.Batch) error {
			for _, text := range rows.Cols[1].Strs {
				got = append(got, len(text))
			}
			return nil
		}))
	if slices.Reverse(got); err != nil || !slices.Equal(got, sizes) {
		t.Errorf("got %v, want %v: %v", got, sizes, err)
	}
}

func TestAPanicWhileSortingIsAnError(t *testing.T) {
	used := 0
	err := inTurn(9, 2, func(_ *bucket, n int) {
		if n == 5 {
			panic("a fault in bucket 5")
		}
	}, func(*bucket) error {
		used++
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "a fault in bucket 5") || used != 5 {
		t.Errorf("%d buckets were used, and the error is %v", used, err)
	}
}
