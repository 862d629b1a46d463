package rowstore

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// outputBytes is how much encoded input makes a batch of wide rows full.
const outputBytes = 1 << 20

// Output turns encoded rows into batches. The first error from emit sticks, and Flush returns it.
type Output struct {
	emit    operator.Emit
	rows    *vec.Batch
	stored  []*vec.Vector
	bytes   []byte
	encoded [][]byte
	size    int
	err     error
}

// NewOutput returns an Output of rows whose first columns are encoded. The caller appends to the rest, through Column.
func NewOutput(columns []*types.Type, encoded int, emit operator.Emit) *Output {
	rows := vec.NewBatch(columns)
	return &Output{emit: emit, rows: rows, stored: rows.Cols[:encoded]}
}

// Column returns a column that is not encoded. A row's value is appended to it before the row is added.
func (o *Output) Column(c int) *vec.Vector { return o.rows.Cols[c] }

// Add takes a copy of an encoded row, and emits a batch if that fills one.
func (o *Output) Add(op vec.Op, encoded []byte) { o.Lend(op, o.keep(encoded)) }

// Lend is Add with no copy, for bytes that stay unchanged until the next Flush.
func (o *Output) Lend(op vec.Op, encoded []byte) {
	o.hold(op, encoded)
	if o.Full() && op != vec.UpdateBefore {
		_ = o.Flush() // the error sticks
	}
}

// Hold is Add without emitting.
func (o *Output) Hold(op vec.Op, encoded []byte) { o.hold(op, o.keep(encoded)) }

func (o *Output) keep(encoded []byte) []byte {
	o.bytes = append(o.bytes, encoded...)
	return o.bytes[len(o.bytes)-len(encoded):]
}

func (o *Output) hold(op vec.Op, encoded []byte) {
	o.encoded, o.size = append(o.encoded, encoded), o.size+len(encoded)
	o.rows.EndRow(op)
}

// Full reports whether there is a batch's worth of rows.
func (o *Output) Full() bool { return o.rows.Len >= vec.BatchRows || o.size >= outputBytes }

// Flush emits the rows that are held.
func (o *Output) Flush() error {
	if o.rows.Len > 0 && o.err == nil {
		vec.DecodeRows(o.stored, o.encoded)
		o.err = o.emit(o.rows)
	}
	o.rows.Reset()
	o.bytes, o.encoded, o.size = o.bytes[:0], o.encoded[:0], 0
	return o.err
}

// NullRow returns an encoded row of n NULLs.
func NullRow(n int) []byte {
	null := vec.New(types.Unknown)
	null.AppendNull()
	row := []byte{}
	for range n {
		row = vec.Encode(row, null, 0)
	}
	return row
}
