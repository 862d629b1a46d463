package row

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// remembering is a projection whose retractions repeat the values that it emitted before.
type remembering struct {
	*project
	rowstore.Parts
	// emitted has, under an encoded input row, the output of each of its current copies.
	emitted *rowstore.Keyed
	inputs  *vec.Batch
	encoded []byte
	result  *rowstore.Output
}

// keyedForm starts the saved state. Any other first number counts the keys of the first released form.
const keyedForm = -1

func newRemembering(env *operator.Env, p *project, columns []*types.Type) *remembering {
	key := []*types.Type{types.Varbinary}
	r := &remembering{
		project: p, emitted: rowstore.NewKeyed(env, key, 1, false), inputs: vec.NewBatch(key),
		result: rowstore.NewOutput(columns, len(columns), p.emit),
	}
	r.Parts = rowstore.Parts{r.emitted}
	return r
}

func (r *remembering) Push(_ int, rows *vec.Batch) error {
	if err := r.evaluate(rows); err != nil {
		return err
	}
	r.inputs.Reset()
	for i := range rows.Len {
		r.encoded = vec.EncodeRow(r.encoded[:0], rows.Cols, i)
		r.inputs.Cols[0].AppendBytes(r.encoded)
	}
	keys, err := r.addInputs()
	if err != nil {
		return err
	}
	store := &r.emitted.Rows
	for i, key := range keys {
		if r.emitted.Warm(keys, i, 0); !rows.Op(i).Retracts() {
			r.encoded = vec.EncodeRow(r.encoded[:0], r.out.Cols, i)
			store.Insert(key, 0, nil, r.encoded)
			r.result.Add(rows.Op(i), r.encoded)
		} else if before := store.First(key); before != 0 {
			r.result.Add(rows.Op(i), store.Bytes(before))
			store.Remove(before)
		}
	}
	for _, key := range keys {
		r.emitted.DropIfEmpty(key)
	}
	return r.result.Flush()
}

func (r *remembering) addInputs() ([]int32, error) {
	r.inputs.Len = r.inputs.Cols[0].Len()
	return r.emitted.Add(r.inputs, []int{0})
}

func (r *remembering) Save(w *operator.Writer) error {
	w.Int(keyedForm)
	return r.emitted.Save(w)
}

func (r *remembering) Restore(in *operator.Reader) error {
	keys := in.Int()
	if keys == keyedForm {
		return r.emitted.Restore(in)
	}
	for ; keys > 0 && in.Err() == nil; keys-- {
		r.inputs.Reset()
		r.inputs.Cols[0].AppendBytes(in.Bytes())
		ids, err := r.addInputs()
		if err != nil {
			return err
		}
		for copies := in.Int(); copies > 0 && in.Err() == nil; copies-- {
			r.emitted.Rows.Insert(ids[0], 0, nil, in.Bytes())
		}
	}
	return in.Err()
}
