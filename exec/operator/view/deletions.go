package view

import (
	"slices"
	"time"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// deletionLife is how far places move on before a deleted row is forgotten. Until then it hides the older rows of its
// key that a slower partition delivers.
const deletionLife = int64(time.Hour / time.Microsecond)

// deletions queues the keys of deleted rows by the times of their places.
type deletions struct {
	*rowstore.Queue
	keys    *vec.Batch
	encoded []byte
}

func newDeletions(env *operator.Env, key []*types.Type) *deletions {
	return &deletions{Queue: rowstore.NewQueue(env, rowstore.SpanOfMicroseconds), keys: vec.NewBatch(key)}
}

func (d *deletions) add(time int64, key []*vec.Vector, i int) error {
	d.encoded = vec.EncodeRow(d.encoded[:0], key, i)
	return d.PutEncoded(time, vec.Delete, d.encoded)
}

// takeUpTo removes and returns the keys that were deleted up to a time.
func (d *deletions) takeUpTo(time int64) (*vec.Batch, error) {
	d.keys.Reset()
	return d.keys, d.Take(time, func(_ int64, _ vec.Op, encoded []byte) error {
		d.keys.Len++
		_, err := vec.DecodeRow(d.keys.Cols, slices.Clone(encoded))
		return err
	})
}
