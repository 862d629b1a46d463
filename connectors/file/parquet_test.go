package file

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func TestParquetFromDuckDB(t *testing.T) {
	q := newQuery(t, "testdata/types.parquet")
	expect(t, q.all(),
		`1 4000000000 1.5 -12.34 12345678901234567890.5 "é" "AP8=" "2024-02-29" "13:05:09.250000" "2024-01-02T03:04:05.678901" `+
			`"2024-01-02T02:04:05.000000Z" "00112233-4455-6677-8899-aabbccddeeff" [[1,null],[],null] {"k":[true]} {"a":{"b":1},"c":[{"d":"x"},null]}`,
		"null"+strings.Repeat(" null", 14),
		`-1 0 0.0 0.00 -1.0 "" "" "1969-12-31" "00:00:00.000000" "1969-12-31T23:59:59.500000" null null [] {} {"a":null,"c":[]}`)
	q.fields, q.position = []catalog.Field{{Column: q.table.Column("nested"), Path: []int{0, 0}, Type: types.Integer}}, nil
	expect(t, q.all(), "1", "null", "null")
}

func TestParquetEncodings(t *testing.T) {
	q := newQuery(t, "testdata/encodings.parquet")
	expect(t, q.all(),
		`-2147483648 -2147483648 "prefix" "prefix" true 1.5 "1.25" null`,
		"null"+strings.Repeat(" null", 7),
		`2147483647 2147483647 "prefer é" "prefer é" false -65504.0 "-10000000000000000000000000000000000000000.00" null`)
	if q.table.Column("half_2") < 0 {
		t.Error("a repeated name was not numbered")
	}
	var want []string
	for i := range 200 {
		want = append(want, strconv.Itoa(4000000000-i*i*70000))
	}
	expect(t, newQuery(t, "testdata/deltas.parquet").all(), want...)
}

func TestDamagedParquet(t *testing.T) {
	whole, err := os.ReadFile("testdata/types.parquet")
	must(t, err)
	inFolder(t)
	refused := 0
	for at := 0; at < len(whole); at += 13 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x55
		must(t, os.WriteFile("a.parquet", damaged, 0o600))
		if rows := newQuery(t, "a.parquet").all(); len(rows) > 0 && strings.HasPrefix(rows[len(rows)-1], "error: cannot read a.parquet: ") {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestParquetFilesMatchByName(t *testing.T) {
	type before struct{ N int32 }
	type after struct {
		Tags []string
		N    int64
	}
	inFolder(t)
	var rows []before
	var want []string
	for i := range 10_000 {
		rows, want = append(rows, before{int32(i)}), append(want, strconv.Itoa(i)+" null")
	}
	must(t, parquet.WriteFile("1.parquet", rows, parquet.MaxRowsPerRowGroup(3000), parquet.PageBufferSize(1000), parquet.Compression(&parquet.Lz4Raw)))
	must(t, parquet.WriteFile("2.parquet", []after{{[]string{"a", "b"}, 1 << 40}, {nil, 2}}))
	expect(t, newQuery(t, "*.parquet").all(), append(want, `1099511627776 ["a","b"]`, "2 []")...)
}

// writeRowGroups writes a.parquet with ten groups of 100 rows, and returns them as query.all does.
func writeRowGroups(t *testing.T) (want []string) {
	type row struct {
		N     int64
		Plain *string `parquet:",optional,plain"`
		Coded *string `parquet:",optional,dict"`
		Odd   bool
	}
	var rows []row
	for i := range 1000 {
		text, shown, reason := new("é"+strconv.Itoa(i%7)), `"é`+strconv.Itoa(i%7)+`"`, ""
		if i%5 == 0 && i < 500 {
			text, shown = nil, "null"
		} else if half := i % 301; half == 1 || half == 2 {
			text, shown = new("é"[half-1:half]), "null"
			reason = fmt.Sprintf(" ! a.parquet, row %d: Plain: %v", i+1, format.ErrNotUTF8)
		}
		rows, want = append(rows, row{int64(i), text, text, i%2 == 1}), append(want, fmt.Sprint(i, " ", shown, " ", shown, " ", i%2 == 1, reason))
	}
	inFolder(t)
	must(t, parquet.WriteFile("a.parquet", rows, parquet.MaxRowsPerRowGroup(100), parquet.PageBufferSize(100)))
	return want
}

func TestParquetChunksDecodeInAnyOrder(t *testing.T) {
	want := writeRowGroups(t)
	q := newQuery(t, "a.parquet")
	q.env.Settings.ChunkSize, q.env.Settings.Workers = 100, 4
	must(t, q.start())
	var chunks []catalog.Chunk
	for chunk, err := q.split.Next(q.ctx); err == nil; chunk, err = q.split.Next(q.ctx) {
		chunks = append(chunks, chunk)
	}
	var got, afterSecond []string
	for _, chunk := range slices.Backward(chunks[1:]) {
		rows, err := q.decode(chunk)
		must(t, err)
		afterSecond, got = got, append(rows, got...)
	}
	expect(t, got, want...)
	q.position, q.env.Settings.ChunkSize = chunks[1].LazyEnd(), 1<<20
	expect(t, q.all(), afterSecond...)
}

func TestParquetSkipsRowGroups(t *testing.T) {
	want := writeRowGroups(t)
	values := func(n ...int64) *vec.Vector { return &vec.Vector{Type: types.BigInt, Layout: vec.Ints, Ints: n} }
	for _, c := range []struct {
		constraint catalog.Constraint
		want       []string
	}{
		{catalog.Constraint{Min: values(299), Max: values(400)}, want[200:500]},
		{catalog.Constraint{In: values(-1, 0, 999)}, slices.Concat(want[:100], want[900:])},
		{catalog.Constraint{Min: values(1000)}, nil},
		{catalog.Constraint{Column: 1, Min: values(1000)}, want},
	} {
		q := newQuery(t, "a.parquet")
		q.constraints = []catalog.Constraint{c.constraint}
		expect(t, q.all(), c.want...)
	}
}

// The values are those that were written, however pages and chunks cut the rows.
func TestParquetNesting(t *testing.T) {
	type item struct {
		Name  *string `parquet:",optional,dict"`
		Sizes []int32 `parquet:",list"`
		Ok    bool
	}
	type row struct {
		Items []item    `parquet:",list"`
		Grid  [][]int64 `parquet:",list"`
		Only  *item     `parquet:",optional"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	newItem := func() item {
		it := item{Sizes: []int32{}, Ok: random.IntN(2) == 0}
		if random.IntN(3) > 0 {
			it.Name = new(strconv.Itoa(random.IntN(9)))
		}
		for range random.IntN(4) {
			it.Sizes = append(it.Sizes, random.Int32N(100)-50)
		}
		return it
	}
	var rows []row
	var want []string
	for range 500 {
		r := row{Items: []item{}, Grid: [][]int64{}}
		for range random.IntN(4) {
			r.Items, r.Grid = append(r.Items, newItem()), append(r.Grid, slices.Repeat([]int64{random.Int64()}, random.IntN(3)))
		}
		if random.IntN(2) == 0 {
			r.Only = new(newItem())
		}
		var values []string
		for _, value := range []any{r.Items, r.Grid, r.Only} {
			text, err := json.Marshal(value)
			must(t, err)
			values = append(values, string(text))
		}
		rows, want = append(rows, r), append(want, strings.Join(values, " "))
	}
	inFolder(t)
	must(t, parquet.WriteFile("a.parquet", rows, parquet.MaxRowsPerRowGroup(200), parquet.PageBufferSize(100), parquet.Compression(&parquet.Lz4Raw), parquet.DataPageVersion(1)))
	for _, size := range []int64{1, 100, 1 << 20} {
		q := newQuery(t, "a.parquet")
		q.env.Settings.ChunkSize = size
		expect(t, q.all(), want...)
	}
}

func TestParquetBadItemNamesItsRow(t *testing.T) {
	type row struct{ Tags []string }
	inFolder(t)
	must(t, parquet.WriteFile("a.parquet", []row{{[]string{"a", "b"}}, {}, {[]string{"c", "\xff"}}, {[]string{"d"}}}))
	expect(t, newQuery(t, "a.parquet").all(), `["a","b"]`, `[]`, `["c",null] ! a.parquet, row 3: Tags: `+format.ErrNotUTF8.Error(), `["d"]`)
}

func TestParquetLeavesOutRowsByTheirDictionary(t *testing.T) {
	type row struct {
		Kind  *string `parquet:",optional,dict"`
		Size  int64   `parquet:",dict"`
		N     int64
		Note  *string `parquet:",optional,dict"`
		Sizes []int64 `parquet:",list"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() *string {
		return []*string{nil, new("a"), new("b"), new("c"), new("d"), new("e"), new("f")}[random.IntN(7)]
	}
	var rows []row
	for i := range int64(20_000) {
		rows = append(rows, row{text(), random.Int64N(10), i, text(), slices.Repeat([]int64{i}, random.IntN(3))})
	}
	rows[7].Kind, rows[7].Size = new("\xff"), 5
	rows[9].Kind, rows[9].Size, rows[9].Note = new("b"), 5, new("\xff")
	inFolder(t)
	for _, pageBytes := range []int{300, 1 << 20} {
		must(t, parquet.WriteFile("a.parquet", rows, parquet.MaxRowsPerRowGroup(9000), parquet.PageBufferSize(pageBytes)))
		var want []string
		for i, shown := range newQuery(t, "a.parquet").all() {
			if r := rows[i]; r.Size >= 3 && r.Kind != nil && strings.Contains("be\xff", *r.Kind) {
				want = append(want, shown)
			}
		}
		q := newQuery(t, "a.parquet")
		q.constraints = []catalog.Constraint{
			{Column: 0, In: &vec.Vector{Type: types.Varchar, Layout: vec.Strs, Strs: []string{"e", "b"}}},
			{Column: 1, Min: &vec.Vector{Type: types.BigInt, Layout: vec.Ints, Ints: []int64{3}}},
		}
		got := q.all()
		if len(got) > len(rows)/2 {
			t.Errorf("%d rows were made", len(got))
		}
		wanted := map[string]bool{}
		for _, shown := range want {
			wanted[shown] = true
		}
		expect(t, slices.DeleteFunc(got, func(shown string) bool { return !wanted[shown] }), want...)
		inPipeline := newQuery(t, "a.parquet")
		inPipeline.constraints, inPipeline.env.SavedTypes = q.constraints, map[string][]byte{}
		if made := len(inPipeline.all()); made != len(rows) {
			t.Errorf("a pipeline got %d rows of %d", made, len(rows))
		}
	}
}

func TestParquetMapWithABadKeyIsNull(t *testing.T) {
	type row struct{ M map[string]int32 }
	inFolder(t)
	must(t, parquet.WriteFile("a.parquet", []row{{map[string]int32{"\xff": 1}}, {map[string]int32{"a": 2}}}))
	expect(t, newQuery(t, "a.parquet").all(), "null ! a.parquet, row 1: M: "+format.ErrNotUTF8.Error(), `{"a":2}`)
}
