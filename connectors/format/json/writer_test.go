package json

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func appendRandom(v *vec.Vector, random *rand.Rand) {
	switch t := v.Type; {
	case t.Kind == types.KindVarchar:
		text := strings.Repeat("x", random.IntN(1<<random.IntN(9)))
		v.AppendString(text + []string{"", "", "", "", "é", `"`, `\`, "\x1f"}[random.IntN(8)] + text[:random.IntN(len(text)+1)])
	case t.IsTimestamp():
		zone, _ := types.OffsetZone(random.IntN(2) * 90)
		v.AppendInstant((random.Int64N(2*scalar.Minute)-scalar.Minute)<<(random.IntN(10)/9*35), vec.Extra{Nanos: uint16(random.IntN(1000)), Zone: zone})
	case t.Kind == types.KindBoolean:
		v.AppendBool(random.IntN(2) == 0)
	case random.IntN(100) == 0:
		scalar.AddDecimal(v, int128.From(int64(random.Uint64())>>random.IntN(64)))
	case random.IntN(4) == 0:
		scalar.AddDecimal(v, int128.From((1+random.Int64N(1<<random.IntN(23)))*1e8-random.Int64N(2)))
	default:
		scalar.AddDecimal(v, int128.From(random.Int64N(1<<random.IntN(50))))
	}
}

// Rows that are written a tile at a time must be the same as those written one by one.
func TestAppendRows(t *testing.T) {
	kinds := []*types.Type{
		types.Varchar, types.Varchar, types.BigInt, types.Boolean, types.Decimal(18, 2), types.Decimal(18, 14), types.Decimal(18, 15), types.Decimal(30, 3),
		types.Timestamp(0), types.Timestamp(3), types.Timestamp(9), types.TimestampTZ(6),
	}
	onBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			rows, withOp := &vec.Batch{Len: random.IntN(3 * tileRows)}, random.IntN(2) == 0
			var columns []Column
			for range random.IntN(5) {
				v, nulls := vec.New(kinds[random.IntN(len(kinds))]), random.IntN(2)*random.IntN(rows.Len+1)
				for i := range rows.Len {
					if appendRandom(v, random); i < nulls && random.IntN(4) == 0 {
						v.SetNull(i)
					}
					rows.SetOp(i, vec.Op(random.IntN(4)))
				}
				rows.Cols, columns = append(rows.Cols, v), append(columns, Column{Name: strings.Repeat("n", random.IntN(70))})
			}
			writer, want := NewWriter(columns, withOp), []byte("before")
			for i := range rows.Len {
				line := writer.AppendRow(nil, rows, i)
				if want = append(append(want, line...), '\n'); !jsontext.Value(line).IsValid() {
					t.Fatalf("%s is not JSON", line)
				}
			}
			if got := writer.AppendRows([]byte("before"), rows); !bytes.Equal(got, want) {
				t.Fatalf("got\n%s\nwant\n%s", got, want)
			}
			arrays := NewArrayWriter(len(columns), withOp, AppendValue)
			want = nil
			for i := range rows.Len {
				want = append(arrays.appendRow(want, rows, i), ',')
			}
			if got := arrays.AppendRows(nil, rows); !bytes.Equal(got, want) || !jsontext.Value("["+string(got)+"[]]").IsValid() {
				t.Fatalf("got\n%s\nwant\n%s", got, want)
			}
		}
	})
}
