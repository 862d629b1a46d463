package format

import (
	"cmp"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Projection sorts the fields of a scan by who fills them. It is immutable.
type Projection struct {
	// Selected is what a Decoder fills: the visible columns, catalog.ColRecord and catalog.ColUnlisted.
	Selected []Selection

	outputs                       []int
	internal                      map[string]int
	raw, failure, size, tombstone int
}

// NewProjection returns the projection of a table's columns onto the fields of a scan.
func NewProjection(columns []catalog.Column, fields []catalog.Field) *Projection {
	p := &Projection{internal: map[string]int{}}
	for out, field := range fields {
		if c := columns[field.Column]; c.Visibility == catalog.Visible || c.Name == catalog.ColRecord || c.Name == catalog.ColUnlisted {
			p.Selected = addSelection(p.Selected, types.Field{Name: c.Name, Type: c.Type}, field.Path, out)
		} else {
			p.internal[c.Name] = out
		}
	}
	p.outputs = Outputs(p.Selected)
	p.raw, p.failure = p.Internal(catalog.ColRaw), p.Internal(catalog.ColError)
	p.size, p.tombstone = p.Internal(catalog.ColSize), p.Internal(catalog.ColTombstone)
	return p
}

// Internal returns the position in the batch of an internal column, or -1 if the scan does not want it.
// Rows fills catalog.PayloadColumns and catalog.ColTombstone; the source fills any others.
func (p *Projection) Internal(name string) int {
	if out, ok := p.internal[name]; ok {
		return out
	}
	return -1
}

// runLength is how many payloads are decoded together: few enough that they are still in the processor's cache.
const runLength = 128

// Rows turns the payloads of a chunk into its rows: Begin, then Use, Append and AppendBad in any order, then Finish.
// One goroutine uses it at a time, and it is meant to be reused.
type Rows struct {
	projection *Projection
	out        *catalog.Decoded
	decoder    Decoder
	pending    [][]byte
	fail       func(int, error)
}

// NewRows returns a builder for batches of this projection.
func (p *Projection) NewRows() *Rows {
	r := &Rows{projection: p, pending: make([][]byte, 0, runLength)}
	r.fail = func(i int, reason error) { r.reject(r.out.Rows.Len+i, r.pending[i], reason) }
	return r
}

// Begin starts to fill the empty out.
func (r *Rows) Begin(out *catalog.Decoded) { r.out, r.pending = out, r.pending[:0] }

// Use sets the decoder of the payloads that follow. Call it when the schema changes, not for each payload.
func (r *Rows) Use(decoder Decoder) {
	r.flush()
	r.decoder = decoder
}

// Len returns the number of rows appended since Begin.
func (r *Rows) Len() int { return r.out.Rows.Len + len(r.pending) }

// Append adds the row of a payload, which must stay unchanged for as long as the rows are used.
// An empty payload is a tombstone, and a nil one also has a NULL __raw__.
func (r *Rows) Append(payload []byte) {
	if len(payload) == 0 {
		r.AppendBad(payload, nil)
		return
	}
	if r.pending = append(r.pending, payload); len(r.pending) == runLength {
		r.flush()
	}
}

// AppendCut adds the payloads of data, none of them empty. Cut puts the first of them in room, and returns what is left.
func (r *Rows) AppendCut(data []byte, cut func(room [][]byte, data []byte) (count int, rest []byte)) {
	for len(data) > 0 {
		r.flush()
		var count int
		count, data = cut(r.pending[:runLength], data)
		r.pending = r.pending[:count]
	}
	r.flush()
}

// AppendAs adds the row of a message whose values are not in its payload alone, as when its key has columns too,
// or whose empty payload is a value, as an empty string is. The decoder reads encoded, which may be empty;
// raw gives the columns that describe the payload.
func (r *Rows) AppendAs(raw, encoded []byte) {
	r.flush()
	r.pending = append(r.pending, encoded)
	r.decoder.Decode(r.pending, r.out.Rows.Cols, r.fail)
	r.pending[0] = raw
	r.endRows(len(raw) == 0)
}

// AppendBad adds a row of NULLs for a message whose payload could not be reached. Raw is what there is of it.
func (r *Rows) AppendBad(raw []byte, reason error) {
	r.flush()
	for _, out := range r.projection.outputs {
		r.out.Rows.Cols[out].AppendNull()
	}
	if reason != nil {
		r.reject(r.out.Rows.Len, raw, reason)
	}
	r.pending = append(r.pending, raw)
	r.endRows(reason == nil)
}

func (r *Rows) reject(row int, raw []byte, reason error) {
	r.out.Rejects = append(r.out.Rejects, catalog.Reject{Row: row, Reason: reason.Error(), Raw: raw})
}

func (r *Rows) flush() {
	if len(r.pending) > 0 {
		r.decoder.Decode(r.pending, r.out.Rows.Cols, r.fail)
		r.endRows(false)
	}
}

// endRows counts the pending rows, and fills the columns that describe their payloads.
func (r *Rows) endRows(tombstones bool) {
	p, cols := r.projection, r.out.Rows.Cols
	if p.raw >= 0 {
		for _, payload := range r.pending {
			if payload == nil {
				cols[p.raw].AppendNull()
			} else {
				cols[p.raw].AppendRef(vec.String(payload))
			}
		}
	}
	if p.size >= 0 {
		for _, payload := range r.pending {
			cols[p.size].AppendInt(int64(len(payload)))
		}
	}
	if p.tombstone >= 0 {
		for range r.pending {
			cols[p.tombstone].AppendBool(tombstones)
		}
	}
	r.out.Rows.Len += len(r.pending)
	r.pending = r.pending[:0]
}

// InRowOrder sorts rejects, and keeps the first of each row.
func InRowOrder(rejects []catalog.Reject) []catalog.Reject {
	slices.SortStableFunc(rejects, func(a, b catalog.Reject) int { return cmp.Compare(a.Row, b.Row) })
	return slices.CompactFunc(rejects, func(a, b catalog.Reject) bool { return a.Row == b.Row })
}

// Finish completes the batch and its rejects. It calls id for each bad row, in order, to name its message.
func (r *Rows) Finish(id func(row int) string) {
	r.flush()
	rejects := InRowOrder(r.out.Rejects)
	for i := range rejects {
		rejects[i].ID = id(rejects[i].Row)
	}
	if r.out.Rejects = rejects; r.projection.failure >= 0 {
		failures := r.out.Rows.Cols[r.projection.failure]
		failures.Resize(r.out.Rows.Len)
		failures.Nulls = slices.Grow(failures.Nulls, r.out.Rows.Len)[:r.out.Rows.Len]
		for i := range failures.Nulls {
			failures.Nulls[i] = true
		}
		for _, reject := range rejects {
			failures.Strs[reject.Row], failures.Nulls[reject.Row] = reject.Reason, false
		}
	}
	r.out = nil
}
