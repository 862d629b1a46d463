package view

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/internal/vec"
)

// place is where a row stands in the merge of partitions, as plan.Place says, in the form that a rowstore orders by.
type place struct {
	time int64
	tie  [8]byte
}

// placeOf returns the place of a row, which is its last column.
func placeOf(rows *vec.Batch, i int) (p place) {
	value := rows.Cols[len(rows.Cols)-1].Wides[i]
	p.time = value.Hi
	binary.BigEndian.PutUint64(p.tie[:], value.Lo)
	return p
}
