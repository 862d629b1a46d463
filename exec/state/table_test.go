package state

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// appendValue appends the value that n stands for. Different numbers give distinct values, except in a boolean.
func appendValue(v *vec.Vector, n int) {
	switch {
	case n == 0:
		v.AppendNull()
	case v.Layout == vec.Bools:
		v.AppendBool(n%2 == 0)
	case v.Layout == vec.Floats:
		v.AppendFloat(float64(n-5) / 4)
	case v.Layout == vec.Wides:
		v.AppendWide(int128.Int{Hi: int64(n%3 - 1), Lo: uint64(n / 3)})
	case v.Layout == vec.Strs:
		v.AppendString(strings.Repeat("\x00", n%23) + strings.Repeat("é", n/23%3) + strings.Repeat(fmt.Sprint(n/69), min(n/69, 1)))
	case v.Layout == vec.Lists:
		appendValue(v.Children[0], n-1)
		v.EndList()
	case v.Type.Precision > 6:
		v.AppendInstant(int64(n/2), vec.Extra{Nanos: uint16(n % 2)})
	default:
		v.AppendInt(int64(n - 5))
	}
}

func rowText(cols []*vec.Vector, row int) string { return string(vec.EncodeRow(nil, cols, row)) }

func TestTableAgreesWithAMap(t *testing.T) {
	for _, columns := range [][]*types.Type{
		{},
		{types.BigInt},
		{types.Varchar},
		{types.Integer},
		{types.BigInt, types.Integer, types.Integer},
		{types.Varchar, types.Integer},
		{types.Double, types.Boolean},
		{types.Varchar, types.Decimal(30, 2), types.Varbinary},
		{types.TimestampTZ(9), types.Array(types.Varchar)},
	} {
		t.Run(fmt.Sprint(columns), func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(len(columns))))
			table, keys, rows, stored := NewTable(columns), NewKeys(columns), vec.NewBatch(columns), vec.NewBatch(columns)
			model := map[string]int32{}
			for round := range 120 {
				rows.Reset()
				values, least := 2+round*round*8, 0
				if round%10 == 9 {
					values, least = 1, r.IntN(values) // every key is the same
				}
				for rows.Len = 0; rows.Len < 400; rows.Len++ {
					for _, col := range rows.Cols {
						appendValue(col, least+r.IntN(values))
					}
				}
				keys.Load(rows.Cols, rows.Len)
				found := table.Find(keys, nil)
				for row, id := range found {
					if want, ok := model[rowText(rows.Cols, row)]; ok && id != want || !ok && id != -1 {
						t.Fatalf("round %d: found %d, want %d (present: %v)", round, id, want, ok)
					}
				}
				ids := table.Insert(keys, nil)
				stored.Reset()
				table.AppendKeys(stored.Cols, ids)
				for row, id := range ids {
					if vec.CompareRows(stored.Cols, row, rows.Cols, row) != 0 || table.Hash(id) != keys.Hashes[row] {
						t.Fatalf("round %d: id %d has another key", round, id)
					}
					model[rowText(rows.Cols, row)] = id
				}
				checkOrder(t, table, rows, ids)
				for row, id := range ids[:100] {
					if table.Has(id) {
						table.Delete(id)
						delete(model, rowText(rows.Cols, row))
					}
				}
				if table.Len() != len(model) {
					t.Fatalf("round %d: %d keys, want %d", round, table.Len(), len(model))
				}
			}
		})
	}
}

func checkOrder(t *testing.T, table *Table, rows *vec.Batch, ids []int32) {
	t.Helper()
	for c, col := range rows.Cols {
		for row := 1; row < rows.Len; row++ {
			if !col.IsNull(row) && !col.IsNull(row-1) && table.Compare(ids[row-1], ids[row], c) != vec.Compare(col, row-1, col, row) {
				t.Fatalf("%q and %q are in the wrong order", scalar.Text(col, row-1), scalar.Text(col, row))
			}
		}
	}
}

func TestEqualKeysKeepTheirFirstSpelling(t *testing.T) {
	columns := []*types.Type{types.Double, types.TimestampTZ(3)}
	rows, india := vec.NewBatch(columns), vec.Extra{}
	india.Zone, _ = types.ParseZone("Asia/Kolkata")
	rows.Cols[0].Floats = []float64{math.Copysign(0, -1), 0, math.NaN(), -math.NaN()}
	for _, extra := range []vec.Extra{india, {}, {}, india} {
		rows.Cols[1].AppendInstant(7, extra)
	}
	table, keys, stored := NewTable(columns), NewKeys(columns), vec.NewBatch(columns)
	keys.Load(rows.Cols, 4)
	if ids := table.Insert(keys, nil); fmt.Sprint(ids, table.Added()) != "[0 0 1 1] [0 2]" {
		t.Fatalf("ids %v, added %v", ids, table.Added())
	}
	table.AppendKeys(stored.Cols, []int32{0, 1})
	if rowText(stored.Cols, 0) != rowText(rows.Cols, 0) || rowText(stored.Cols, 1) != rowText(rows.Cols, 2) {
		t.Errorf("keys came back as %v and %v", stored.Cols[0].Floats, stored.Cols[1].Extras)
	}
}

func TestMemoryStaysFlatAsKeysComeAndGo(t *testing.T) {
	columns := []*types.Type{types.Varchar}
	table, keys, names := NewTable(columns), NewKeys(columns), vec.New(types.Varchar)
	var previous []int32
	for round := range 300 {
		names.Reset()
		for i := range 500 {
			names.AppendString(fmt.Sprintf("a key too long to be stored inline %d %d", round, i))
		}
		keys.Load([]*vec.Vector{names}, 500)
		ids := table.Insert(keys, nil)
		for _, id := range previous {
			table.Delete(id)
		}
		if previous = ids; fmt.Sprint(table.Find(keys, nil)) != fmt.Sprint(ids) {
			t.Fatalf("round %d: keys were lost", round)
		}
	}
	if table.Memory() > 500<<10 {
		t.Errorf("500 keys hold %d bytes", table.Memory())
	}
}
