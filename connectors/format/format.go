// Package format is the contract between the sources that find payloads and the codecs that read them.
package format

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Codec reads the payloads written with one schema. It is immutable.
type Codec interface {
	// Columns returns the columns that the schema gives, without the internal ones.
	Columns() []catalog.Column
	// NewDecoder compiles a decoder for the selected values. They may come from the columns of another version of
	// the schema: values are found by name, converted to the selected type, and NULL if this schema lacks them.
	NewDecoder(selected []Selection) (Decoder, error)
}

// Decoder reads payloads into columns. One goroutine uses it at a time.
type Decoder interface {
	// Decode appends one value for each payload, none of which is empty, to each selected column of cols. What
	// cannot be read is NULL, and is reported to fail, in any order. Strings may point into the payloads. There may be none.
	Decode(payloads [][]byte, cols []*vec.Vector, fail func(payload int, reason error))
}

// DecodeFunc is a Decoder that takes one payload at a time. It appends one value to each selected column
// even when it fails.
type DecodeFunc func(payload []byte, cols []*vec.Vector) error

// Decode implements Decoder.
func (f DecodeFunc) Decode(payloads [][]byte, cols []*vec.Vector, fail func(int, error)) {
	for i, payload := range payloads {
		if err := f(payload, cols); err != nil {
			fail(i, err)
		}
	}
}

// Selection is a wanted column or row field: either the whole value, or some of a row's fields.
type Selection struct {
	Name string
	Type *types.Type
	// Out is the position of the value's column in the batch. It is -1 if only Fields are wanted.
	Out    int
	Fields []Selection
}

// Outputs returns the batch columns that the selections fill.
func Outputs(selected []Selection) []int {
	var outputs []int
	for _, s := range selected {
		if s.Out >= 0 {
			outputs = append(outputs, s.Out)
		}
		outputs = append(outputs, Outputs(s.Fields)...)
	}
	return outputs
}

// SelectAll selects each of columns whole, in order.
func SelectAll(columns []catalog.Column) []Selection {
	selected := make([]Selection, len(columns))
	for i, c := range columns {
		selected[i] = Selection{Name: c.Name, Type: c.Type, Out: i}
	}
	return selected
}

// addSelection adds to selected the value at path within field.
func addSelection(selected []Selection, field types.Field, path []int, out int) []Selection {
	if len(path) == 0 {
		return append(selected, Selection{Name: field.Name, Type: field.Type, Out: out})
	}
	i := slices.IndexFunc(selected, func(s Selection) bool { return s.Name == field.Name })
	if i < 0 {
		i, selected = len(selected), append(selected, Selection{Name: field.Name, Type: field.Type, Out: -1})
	}
	selected[i].Fields = addSelection(selected[i].Fields, field.Type.Fields[path[0]], path[1:], out)
	return selected
}
