package exec

import (
	"maps"
	"slices"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// maxPrintedBytes bounds the memory that lets a result be taken back.
	maxPrintedBytes = 32 << 20
	// printedRowOverhead is about what a map spends on a row, beyond its bytes.
	printedRowOverhead = 48
)

// printed is the current rows of an updating result that has gone out as text, kept so that they can be deleted again
// when the query starts over with wider types.
type printed struct {
	out    EncodedOutput
	result Result
	// counts is keyed by encoded row.
	counts  map[string]int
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
	return &printed{out: out, result: a.result, counts: map[string]int{}, batch: vec.NewBatch(plan.Types(p.plan.Root))}
}

// fold applies changes, and reports whether the rows still fit.
func (p *printed) fold(changes *vec.Batch) bool {
	for i := range changes.Len {
		p.encoded = vec.EncodeRow(p.encoded[:0], changes.Cols, i)
		count, size := p.counts[string(p.encoded)], len(p.encoded)+printedRowOverhead
		switch {
		case !changes.Op(i).Retracts():
			if p.counts[string(p.encoded)] = count + 1; count == 0 {
				p.bytes += size
			}
		case count > 1:
			p.counts[string(p.encoded)] = count - 1
		case count == 1:
			delete(p.counts, string(p.encoded))
			p.bytes -= size
		}
	}
	return p.bytes <= maxPrintedBytes
}

// retract writes a deletion of each row, in the types that it was written with.
func (p *printed) retract() error {
	encode := p.out.NewEncoder(p.result)
	for rows := range slices.Chunk(slices.Sorted(maps.Keys(p.counts)), vec.BatchRows) {
		p.batch.Reset()
		for _, row := range rows {
			for range p.counts[row] {
				if _, err := vec.DecodeRow(p.batch.Cols, []byte(row)); err != nil {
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
