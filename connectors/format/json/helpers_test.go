package json

import (
	"strconv"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// onBothPaths runs a test with the vector instructions, where there are any, and without.
func onBothPaths(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if hasVectors {
		t.Run("vector", test)
		hasVectors = false
		defer func() { hasVectors = true }()
	}
	t.Run("portable", test)
}

func payloadsOf(lines ...string) [][]byte {
	payloads := make([][]byte, len(lines))
	for i, line := range lines {
		// What lies after a payload must not matter, so make it look like more of one.
		payloads[i] = []byte(line + strings.Repeat(`12"}`, Padding)[i%4:])[:len(line)]
	}
	return payloads
}

// testTable decodes some of a codec's columns, given by dotted paths.
type testTable struct {
	rows    *format.Rows
	decoder *decoder
	decoded catalog.Decoded
}

func newTestTable(t testing.TB, codec format.Codec, paths ...string) *testTable {
	t.Helper()
	columns := codec.Columns()
	var fields []catalog.Field
	var outputs []*types.Type
	for _, path := range paths {
		names := strings.Split(path, ".")
		field := catalog.Field{Column: (&catalog.Table{Columns: columns}).Column(names[0])}
		field.Type = columns[field.Column].Type
		for _, name := range names[1:] {
			for i, part := range field.Type.Fields {
				if part.Name == name {
					field.Path, field.Type = append(field.Path, i), part.Type
				}
			}
		}
		fields, outputs = append(fields, field), append(outputs, field.Type)
	}
	projection := format.NewProjection(columns, fields)
	d, err := codec.NewDecoder(projection.Selected)
	if err != nil {
		t.Fatal(err)
	}
	table := &testTable{projection.NewRows(), d.(*decoder), catalog.Decoded{Rows: vec.NewBatch(outputs)}}
	table.rows.Use(d)
	return table
}

func (table *testTable) decode(payloads [][]byte) *catalog.Decoded {
	table.decoded.Rows.Reset()
	table.decoded.Rejects = nil
	table.rows.Begin(&table.decoded)
	for _, payload := range payloads {
		table.rows.Append(payload)
	}
	table.rows.Finish(strconv.Itoa)
	return &table.decoded
}

// show gives each row as its values in JSON, then the reason if it is bad.
func (table *testTable) show(payloads [][]byte) []string {
	decoded := table.decode(payloads)
	shown := make([]string, decoded.Rows.Len)
	for i := range shown {
		var values []string
		for _, v := range decoded.Rows.Cols {
			values = append(values, string(AppendValue(nil, v, i)))
		}
		shown[i] = strings.Join(values, " ")
	}
	for _, reject := range decoded.Rejects {
		shown[reject.Row] += " ! " + reject.Reason
	}
	return shown
}

func describe(codec format.Codec) string {
	var parts []string
	for _, c := range codec.Columns() {
		if c.Visibility == catalog.Visible {
			parts = append(parts, c.Name+" "+c.Type.String())
		}
	}
	return strings.Join(parts, ", ")
}
