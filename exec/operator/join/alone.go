package join

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The Flags of a stored row.
const (
	// shown says that the row is in the result without a partner, and marked that its mark there is true.
	shown = 1 << iota
	marked
	// unsettled says that shown and marked may not be what they should.
	unsettled
	// passed says that the watermark is past every time that could match.
	passed
)

// newAloneOutput returns an Output of a side's rows, each with a mark, that emits them without a partner.
func (j *hashJoin) newAloneOutput(side int) *rowstore.Output {
	columns := j.in[side].columns
	both, out := vec.NewBatch(j.columns()), &vec.Batch{}
	absent := both.Cols[j.firstColumn(opposite(side)):][:len(j.in[opposite(side)].columns)]
	return rowstore.NewOutput(append(slices.Clone(columns), types.Boolean), len(columns), func(rows *vec.Batch) error {
		copy(both.Cols[j.firstColumn(side):], rows.Cols[:len(columns)])
		for _, col := range absent {
			col.Truncate(min(col.Len(), rows.Len))
			for col.Len() < rows.Len {
				col.AppendNull()
			}
		}
		out.Cols, out.Len, out.Ops = both.Pick(out.Cols, j.output), rows.Len, rows.Ops
		if j.kind == plan.Mark {
			out.Cols = append(out.Cols, rows.Cols[len(columns)])
		}
		return j.emit(out)
	})
}

func (j *hashJoin) emitAlone(id rowstore.ID, side int, op vec.Op) {
	j.alone[side].Column(len(j.in[side].columns)).AppendBool(j.rows.Row(id).Flags&marked != 0)
	j.alone[side].Add(op, j.rows.Bytes(id))
}

func (j *hashJoin) flushAlone() error {
	if err := j.alone[left].Flush(); err != nil {
		return err
	}
	return j.alone[right].Flush()
}

// hide retracts a row that is in the result without a partner.
func (j *hashJoin) hide(id rowstore.ID, side int, op vec.Op) {
	if row := j.rows.Row(id); row.Flags&shown != 0 {
		j.emitAlone(id, side, op)
		row.Flags &^= shown | marked
	}
}

// wanted returns what shown and marked should be.
func (j *hashJoin) wanted(row *rowstore.Row) uint32 {
	matched := row.Count > 0
	switch {
	case !j.showsAlone(matched) || !matched && j.waits && row.Flags&passed == 0:
		return 0
	case matched:
		return shown | marked
	}
	return shown
}

// count notes that a stored row has gained or lost a match.
func (j *hashJoin) count(id rowstore.ID, side int, op vec.Op) {
	row := j.rows.Row(id)
	switch {
	case op.Retracts():
		row.Count--
	case row.Count < 2 || j.in[opposite(side)].updating: // an endless stream must not overflow it
		row.Count++
	}
	if row.Count > 0 && j.emitsPairs() {
		j.hide(id, side, vec.Delete)
	}
	j.review(id, row)
}

// takeCounts gives the rows that were just stored their matches. Where a row has been retracted since and its id
// reused, the later row's count is written last.
func (j *hashJoin) takeCounts(matches []int32) {
	for i, id := range j.own {
		if id != 0 && j.rows.Has(id) {
			row := j.rows.Row(id)
			row.Count = matches[i]
			j.review(id, row)
		}
	}
}

func (j *hashJoin) review(id rowstore.ID, row *rowstore.Row) {
	if row.Flags&unsettled == 0 && (j.wanted(row) != row.Flags&(shown|marked) || j.kind == plan.Single && row.Count > 1) {
		row.Flags |= unsettled
		j.unsettled = state.Append(j.unsettled, id)
	}
}

// settle brings the rows that are in the result without a partner up to date.
func (j *hashJoin) settle() error {
	for _, id := range j.unsettled {
		if row := j.rows.Row(id); row.Flags&unsettled != 0 {
			if err := j.settleRow(id, int(row.List())%sides); err != nil {
				return err
			}
		}
	}
	j.unsettled = j.unsettled[:0]
	if err := j.stored.Wake(rowstore.AtOnce, j.settleKeys); err != nil {
		return err
	}
	return j.flushAlone()
}

func (j *hashJoin) settleRow(id rowstore.ID, side int) error {
	row := j.rows.Row(id)
	if j.kind == plan.Single && row.Count > 1 {
		return errManyRows()
	}
	row.Flags &^= unsettled
	switch had, wanted := row.Flags&(shown|marked), j.wanted(row); {
	case had == wanted:
	case wanted == 0:
		j.hide(id, side, vec.Delete)
	case had == 0:
		row.Flags |= wanted
		j.emitAlone(id, side, vec.Insert)
	default:
		j.hide(id, side, vec.UpdateBefore)
		row.Flags |= wanted
		j.emitAlone(id, side, vec.UpdateAfter)
	}
	return nil
}

// deferUnsettled leaves the unsettled rows to be found through their keys, which keep a timer on disk.
func (j *hashJoin) deferUnsettled() {
	for _, id := range j.unsettled {
		if j.rows.Row(id).Flags&unsettled != 0 {
			j.stored.SetTimer(j.stored.KeyOf(id), rowstore.AtOnce)
		}
	}
	j.unsettled = nil
}

func (j *hashJoin) settleKeys(keys []int32) error {
	for _, key := range keys {
		for side := range sides {
			for id := j.rows.First(j.stored.List(key, side)); id != 0; id = j.rows.Next(id) {
				if j.rows.Row(id).Flags&unsettled == 0 {
					continue
				}
				if err := j.settleRow(id, side); err != nil {
					return err
				}
			}
		}
	}
	if !j.waits {
		return nil
	}
	return j.pass(keys)
}

// pass settles the rows that the watermark has passed, frees them if time is final, and sets the keys' timers.
func (j *hashJoin) pass(keys []int32) error {
	for i, key := range keys {
		j.stored.WarmWhole(keys, i)
		for side := range sides {
			if j.final || j.preserves(side) {
				if err := j.passList(key, side); err != nil {
					return err
				}
			}
		}
		j.stored.DropIfEmpty(key)
	}
	return j.flushAlone()
}

func (j *hashJoin) passList(key int32, side int) error {
	list, reach := j.stored.List(key, side), j.in[side].reach
	id := j.rows.First(list)
	if !j.final {
		// The rows that were passed before come first.
		at := j.rows.Floor(list, operator.Later(j.watermark, -reach))
		for at != 0 && j.rows.Row(at).Flags&passed == 0 {
			at = j.rows.Previous(at)
		}
		if at != 0 {
			id = j.rows.Next(at)
		}
	}
	for id != 0 {
		row, next := j.rows.Row(id), j.rows.Next(id)
		if time := operator.Later(row.Order, reach); time > j.watermark {
			j.stored.WakeBy(key, time)
			break
		}
		if row.Flags |= passed; j.preserves(side) {
			if err := j.settleRow(id, side); err != nil {
				return err
			}
		}
		if j.final {
			j.rows.Remove(id)
		}
		id = next
	}
	return nil
}
