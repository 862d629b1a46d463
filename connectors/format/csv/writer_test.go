package csv

import (
	stdcsv "encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func TestWriter(t *testing.T) {
	rows := vec.NewBatch([]*types.Type{types.Varchar, types.BigInt, types.Array(types.Varchar)})
	for _, text := range []string{"plain", "", "a,\"b\"\n", "=1+1", " @x", "-1.5", "-1+2", "x;=y"} {
		rows.Cols[0].AppendString(text)
		rows.Cols[1].AppendInt(-5)
		rows.Cols[2].AppendNull()
		rows.EndRow(vec.Insert)
	}
	rows.Cols[0].AppendNull()
	rows.Cols[1].AppendNull()
	rows.Cols[2].Children[0].AppendString("z")
	rows.Cols[2].EndList()
	rows.EndRow(vec.Delete)
	w := NewWriter([]string{"=text", "n", "list"}, ',', true)
	want := `__op__,'=text,n,list
+I,plain,-5,
+I,"",-5,
+I,"a,""b""
",-5,
+I,'=1+1,-5,
+I,"' @x",-5,
+I,-1.5,-5,
+I,'-1+2,-5,
+I,"x;=y",-5,
-D,,,"[""z""]"
`
	if got := string(w.AppendRows(w.AppendHeader(nil), rows)); got != want {
		t.Errorf("got\n%s", got)
	}
}

// FuzzSplit checks that what encoding/csv writes is read back.
func FuzzSplit(f *testing.F) {
	f.Add("a|b \"c\"|d,\ne| f||\"")
	f.Fuzz(func(t *testing.T, joined string) {
		want := strings.Split("first|"+strings.ReplaceAll(joined, "\r", ""), "|")
		var text strings.Builder
		if err := stdcsv.NewWriter(&text).WriteAll([][]string{want, want}); err != nil {
			t.Fatal(err)
		}
		d, count := dialect{',', '\n', Doubled}, 0
		for record := range d.walk([]byte(text.String()), false) {
			fields, err := d.split(nil, string(record))
			if count++; err != nil || !slices.EqualFunc(fields, want, func(f field, s string) bool { return d.value(f) == s }) {
				t.Fatalf("%q gave %v, %v", record, fields, err)
			}
		}
		if count != 2 {
			t.Fatalf("%q gave %d records", text.String(), count)
		}
	})
}
