package exec

import (
	"slices"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// maxPrintedBytes bounds the memory that lets a result be taken back.
	maxPrintedBytes = 32 << 20
	// printedRowOverhead is about what the table spends on a row, beyond its bytes.
	printedRowOverhead = 48
)

// printed is the current rows of an updating result that has gone out as text, kept so that they can be deleted again
// when the query starts over with wider types.
type printed struct {
	out    EncodedOutput
	result Result
	// rows is keyed by encoded row, and counts is by its ids.
	rows    *state.Table
	counts  []int
	texts   *vec.Vector
	keys    *state.Keys
	ids     []int32
	bytes   int
	encoded []byte
	batch   *vec.Batch
}

// newPrinted returns nil unless deleting its rows is both needed and enough for the attempt to start over.
func (a *attempt) newPrinted() *printed {
	p := a.planner
	out, encoded := a.out.(EncodedOutput)
	if !encoded || !p.statement.options.Untyped || p.revisable || !a.result.Updating || !p.hasFixedStart() {
		return nil
	}
	key := []*types.Type{types.Varbinary}
	return &printed{
		out: out, result: a.result, rows: state.NewTable(key), texts: vec.New(key[0]), keys: state.NewKeys(key),
		batch: vec.NewBatch(plan.Types(p.plan.Root)),
	}
}

// fold applies changes, and reports whether the rows still fit.
func (p *printed) fold(changes *vec.Batch) bool {
	p.texts.Reset()
	for i := range changes.Len {
		p.encoded = vec.EncodeRow(p.encoded[:0], changes.Cols, i)
		p.texts.AppendBytes(p.encoded)
	}
	p.keys.Load([]*vec.Vector{p.texts}, changes.Len)
	p.ids = p.rows.Insert(p.keys, p.ids)
	p.counts = state.Grown(p.counts, p.rows.IDs())
	for _, i := range p.rows.Added() {
		p.bytes += len(p.texts.Strs[i]) + printedRowOverhead
	}
	for i, id := range p.ids {
		if !changes.Op(i).Retracts() {
			p.counts[id]++
		} else if p.counts[id] > 0 {
			p.counts[id]--
		}
	}
	for i, id := range p.ids {
		if p.counts[id] == 0 && p.rows.Has(id) {
			p.rows.Delete(id)
			p.bytes -= len(p.texts.Strs[i]) + printedRowOverhead
		}
	}
	return p.bytes <= maxPrintedBytes
}

// retract writes a deletion of each row, in the types that it was written with.
func (p *printed) retract() error {
	encode := p.out.NewEncoder(p.result)
	ids := slices.DeleteFunc(state.Sequence(nil, 0, p.rows.IDs()), func(id int32) bool { return !p.rows.Has(id) })
	slices.SortFunc(ids, func(a, b int32) int { return p.rows.Compare(a, b, 0) })
	for some := range slices.Chunk(ids, vec.BatchRows) {
		p.batch.Reset()
		p.texts.Reset()
		p.rows.AppendColumn(p.texts, 0, some)
		for i, row := range p.texts.Strs {
			for range p.counts[some[i]] {
				if _, err := vec.DecodeRow(p.batch.Cols, vec.Bytes(row)); err != nil {
					return err
				}
				p.batch.EndRow(vec.Delete)
			}
		}
		p.encoded = encode(p.encoded[:0], p.batch)
		if _, err := p.out.Write(p.encoded); err != nil {
			return err
		}
	}
	return nil
}
