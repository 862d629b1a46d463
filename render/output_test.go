package render

import (
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func TestLongDecimalsAreNotPadded(t *testing.T) {
	long := types.Decimal(38, 24)
	result := exec.Result{Columns: []exec.Column{{Name: "x", Type: long}, {Name: "xs", Type: types.Array(long)}, {Name: "money", Type: types.Decimal(38, 2)}}}
	rows := NewBatch(result)
	scalar.ParseInto(rows.Cols[0], "-0.30000000000000004", types.UTC)
	scalar.ParseInto(rows.Cols[1].Children[0], "100", types.UTC)
	rows.Cols[1].Children[0].AppendNull()
	rows.Cols[1].EndList()
	scalar.ParseInto(rows.Cols[2], "1.5", types.UTC)
	rows.EndRow(vec.Insert)
	for format, want := range map[Format]string{
		FormatJSONL:    `{"x":-0.30000000000000004,"xs":[100.0,null],"money":1.50}`,
		FormatCSV:      `-0.30000000000000004,"[100.0,null]",1.50`,
		FormatTable:    `│ -0.30000000000000004 │ [100.0, NULL] │  1.50 │`,
		FormatVertical: "── row 1 " + strings.Repeat("─", 31) + "\nx     │ -0.30000000000000004\nxs    │ [100.0, NULL]\nmoney │ 1.50",
	} {
		var got strings.Builder
		out := NewOutput(&got, format, Display{}, nil)
		if out.Begin(result) != nil || out.Rows(rows) != nil || out.Close() != nil || !strings.Contains(got.String(), want+"\n") {
			t.Errorf("%s: got\n%s", format, &got)
		}
	}
}
