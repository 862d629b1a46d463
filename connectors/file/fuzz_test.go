package file

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// fuzzFile checks that a file of any content gives rows of valid text or an error, and no panic or hang.
func fuzzFile(f *testing.F, name string, constraints ...catalog.Constraint) {
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, content []byte) {
		must(t, os.WriteFile(path, content, 0o600))
		q := newQuery(t, path, "quoting", []string{"double", "backslash", "none"}[len(content)%3])
		q.constraints = constraints
		for rows, err := 0, q.start(); err == nil && rows < 100_000; {
			var more []string
			more, _, err = q.step()
			for _, row := range more {
				if rows++; !utf8.ValidString(row) {
					t.Fatalf("%q is not UTF-8", row)
				}
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	for _, content := range []string{
		"name,total,day\n\"a, \"\"b\"\"\",1234.50,2024-01-31\nc,,2024-02-01\n",
		"\uFEFFsep=;\r\nname;total;day\r\n;EUR;\r\na;1.234,50;31.01.2024\r\nTotal;1.234,50;\r\n",
		"Report\n\nok\tat\tn\nTRUE\t1/31/2024 1:05 PM\t(1.5)\nfalse\tFeb 1, 2024\t-inf\n",
		"\xff\xfea\x00|\x00b\x00\n\x001\x00|\x002\x00",
	} {
		f.Add([]byte(content))
	}
	fuzzFile(f, "data.csv")
}

func FuzzParquet(f *testing.F) {
	for _, name := range []string{"types", "encodings", "deltas"} {
		content, err := os.ReadFile("testdata/" + name + ".parquet")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	type row struct {
		Kind  string   `parquet:",optional,dict"`
		Sizes []int32  `parquet:",list"`
		Share *float64 `parquet:",optional,dict"`
	}
	for _, version := range []int{1, 2} {
		var content bytes.Buffer
		rows := slices.Repeat([]row{{"a", []int32{1, 2}, new(0.5)}, {"b", nil, nil}, {"", []int32{3}, new(1.5)}}, 9)
		if err := parquet.Write(&content, rows, parquet.DataPageVersion(version), parquet.MaxRowsPerRowGroup(20)); err != nil {
			f.Fatal(err)
		}
		f.Add(content.Bytes())
	}
	fuzzFile(f, "data.parquet", catalog.Constraint{In: &vec.Vector{Type: types.Varchar, Layout: vec.Strs, Strs: []string{"a"}}})
}
