package order

import (
	"bytes"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// A row's Flags hold these, and above them the length of its sort key without the tie-breakers.
const (
	// hasResults marks a row that has been emitted.
	hasResults = 1 << iota
	// isChanged marks a row from which the partition must be computed again.
	isChanged
	// rewinds marks a changed row beside which an emitted row was retracted.
	rewinds
	overPeerShift = iota
)

// liveOver computes window functions over a followed input. Each partition is a sorted list of rows with their
// results, and is computed again from its first changed row.
//
// If the node does not update, rows only ever join the end of a list, which keeps no more than later rows can see.
type liveOver struct {
	rowstore.Parts
	*calculator
	reach      reach
	slides     []int64
	ties       []vec.SortKey
	partitions *rowstore.Keyed
	store      *rowstore.Store
	changes    overState
	emit       operator.Emit

	// waiting is set if rows wait for the watermark.
	waiting       *rowstore.Queue
	released, out *rowstore.Output
	watermark     int64

	// runs are the segments to be computed, and held and sources their rows.
	runs    []segment
	held    []rowstore.ID
	sources [][]byte
	decoded *vec.Batch
	// computed has the results of runs, and appended those of a batch in its own order.
	computed, appended *vec.Batch

	prefixes            []int64
	key, encoded, blank []byte
	places              []int32
	fresh               []revision
	view                vec.Batch
}

// revision is a row and its new bytes.
type revision struct {
	id      rowstore.ID
	encoded []byte
}

func newLiveOver(env *operator.Env, node *plan.Over, emit operator.Emit) *liveOver {
	columns, width := plan.Types(node), len(node.In[0].Columns())
	o := &liveOver{
		reach: newReach(node), emit: emit, watermark: operator.NoWatermark,
		partitions: rowstore.NewKeyed(env, operator.TypesAt(columns, node.Partition), 1, true),
		decoded:    vec.NewBatch(columns), computed: vec.NewBatch(columns[width:]), appended: vec.NewBatch(columns[width:]),
		blank: rowstore.NullRow(len(node.Calls)), out: rowstore.NewOutput(columns, len(columns), emit),
	}
	o.slides = o.reach.slides(node)
	o.calculator = newCalculator(env, node, o.slides)
	if node.Updating || len(node.Order) > 0 {
		o.ties = TieBreakers(node.In[0], node.Order, node.Partition)
	}
	for _, a := range o.aggregates {
		if a != nil && a.running != nil && o.reach.ahead == 0 {
			o.changes.running = append(o.changes.running, a)
		}
	}
	o.store, o.partitions.Extra = &o.partitions.Rows, &o.changes
	o.Parts = rowstore.Parts{o.partitions, rowstore.Numbers{&o.watermark}}
	if !node.Updating && len(node.Order) > 0 {
		o.waiting, o.released = rowstore.NewQueue(env, rowstore.SpanOfMicroseconds), rowstore.NewOutput(columns[:width], width, o.extend)
		o.Parts = append(o.Parts, o.waiting)
	}
	return o
}

func (o *liveOver) Push(_ int, rows *vec.Batch) error {
	switch {
	case o.node.Updating:
		return o.apply(rows)
	case o.waiting == nil:
		return o.extend(rows)
	}
	times := rows.Cols[o.node.Order[0].Column]
	for i, time := range times.Ints[:rows.Len] {
		switch {
		case times.IsNull(i):
			o.env.Reject(operator.NoEventTime, rows, i)
		case time < o.watermark:
			o.env.Reject(operator.Late, rows, i)
		default:
			if err := o.waiting.Put(time, rows, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// apply puts rows in their partitions, or takes them out. Each that is put has its place in the batch as its Count.
func (o *liveOver) apply(rows *vec.Batch) error {
	ids, err := o.partitions.Add(rows, o.node.Partition)
	if err != nil {
		return err
	}
	eager := o.node.Updating && o.env.Settings.AllChanges()
	o.prefixes = vec.SortPrefixes(o.prefixes, o.node.Order, rows.Cols, rows.Len)
	for i, id := range ids {
		o.key = vec.AppendSortKey(o.key[:0], o.node.Order, rows.Cols, i)
		flags := uint32(len(o.key)) << overPeerShift
		o.key, o.encoded = vec.AppendSortKey(o.key, o.ties, rows.Cols, i), vec.EncodeRow(o.encoded[:0], rows.Cols, i)
		if !rows.Op(i).Retracts() {
			o.encoded = append(o.encoded, o.blank...)
			row := o.store.Row(o.store.Insert(id, o.prefixes[i], o.key, o.encoded))
			row.Flags, row.Count = flags, int32(i)
			o.touch(id, row)
		} else if row := o.store.Find(id, o.prefixes[i], o.key, o.encoded); row != 0 {
			o.retract(id, row)
		}
		if o.partitions.Mark(id); eager && rows.Op(i) != vec.UpdateBefore {
			if err := o.revise(o.partitions.TakeMarked()); err != nil {
				return err
			}
		}
	}
	for i := 0; eager && i < len(ids); i++ {
		o.partitions.DropIfEmpty(ids[i])
	}
	return o.out.Flush()
}

func (o *liveOver) touch(id int32, row *rowstore.Row) {
	if row.Flags&isChanged == 0 {
		row.Flags |= isChanged
		o.changes.set(id, o.changes.get(id)+1)
	}
}

func (o *liveOver) retract(id int32, row rowstore.ID) {
	flags, beside := o.store.Row(row).Flags, o.store.Previous(row)
	if beside == 0 {
		beside = o.store.Next(row)
	}
	if flags&hasResults != 0 {
		o.out.Add(vec.Delete, o.store.Bytes(row))
	}
	if flags&isChanged != 0 {
		o.changes.set(id, o.changes.get(id)-1)
	}
	if o.store.Remove(row); beside != 0 && flags&(hasResults|rewinds) != 0 {
		o.touch(id, o.store.Row(beside))
		o.store.Row(beside).Flags |= rewinds
	}
}

// computeHeld computes runs, and lists in fresh the new bytes of the rows that wanted results, or of only the last of each.
func (o *liveOver) computeHeld(onlyLast bool) error {
	width := len(o.decoded.Cols) - len(o.results)
	o.decoded.Reset()
	vec.DecodeRows(o.decoded.Cols, o.sources)
	o.decoded.Len = len(o.held)
	if err := o.compute(o.decoded, o.runs, o.decoded.Cols[width:]); err != nil {
		return err
	}
	wanted := 0
	for _, s := range o.runs {
		wanted += int(s.to - s.first)
	}
	o.computed.Reset()
	o.appendResults(o.computed.Cols, 0, wanted)
	o.fresh, o.encoded = o.fresh[:0], o.encoded[:0]
	result := 0
	for _, s := range o.runs {
		for i := s.first; i < s.to; i, result = i+1, result+1 {
			if start := len(o.encoded); !onlyLast || i == s.to-1 {
				o.encoded = vec.EncodeRow(vec.EncodeRow(o.encoded, o.decoded.Cols[:width], int(i)), o.computed.Cols, result)
				o.fresh = append(o.fresh, revision{o.held[i], o.encoded[start:]})
			}
			row := o.store.Row(o.held[i])
			if row.Flags &^= isChanged | rewinds; onlyLast {
				row.Flags |= hasResults
				o.places[row.Count] = int32(result)
			}
		}
	}
	o.runs, o.held, o.sources = o.runs[:0], o.held[:0], o.sources[:0]
	return nil
}

// extend emits rows that come after all others, in their order.
func (o *liveOver) extend(rows *vec.Batch) error {
	if err := o.apply(rows); err != nil {
		return err
	}
	for _, id := range o.partitions.TakeMarked() {
		o.hold(id)
	}
	o.places = state.Sized(o.places, rows.Len)
	if err := o.computeHeld(true); err != nil {
		return err
	}
	o.appended.Gather(o.computed, o.places)
	o.view.Cols, o.view.Len = append(append(o.view.Cols[:0], rows.Cols...), o.appended.Cols...), rows.Len
	if err := o.emit(&o.view); err != nil {
		return err
	}
	for _, last := range o.fresh {
		o.store.Replace(last.id, o.store.Key(last.id), last.encoded)
		id := o.partitions.KeyOf(last.id)
		for first := o.firstSeen(id, last.id); o.store.First(id) != first; {
			o.store.Remove(o.store.First(id))
		}
		if o.reach.onlyTime && o.waiting != nil {
			o.partitions.WakeBy(id, o.forgetAt(id))
		}
	}
	return nil
}

// forgetAt returns the watermark from which no row can see a partition's last.
func (o *liveOver) forgetAt(id int32) int64 {
	return operator.Later(o.store.Row(o.store.Last(id)).Order+1, max(o.reach.micros, 0))
}

func (o *liveOver) forget(ids []int32) error {
	for _, id := range ids {
		if time := o.forgetAt(id); time > o.watermark {
			o.partitions.SetTimer(id, time)
		} else {
			o.partitions.Delete(id)
		}
	}
	return nil
}

// revise emits the changes to partitions.
func (o *liveOver) revise(ids []int32) error {
	for i, id := range ids {
		if o.hold(id); len(o.held) < vec.BatchRows && (i < len(ids)-1 || len(o.held) == 0) {
			continue
		}
		if err := o.computeHeld(false); err != nil {
			return err
		}
		o.emitRevisions()
	}
	return nil
}

// emitRevisions emits all retractions first, because the results may be part of a key.
func (o *liveOver) emitRevisions() {
	changed := o.fresh[:0]
	for _, r := range o.fresh {
		if old := o.store.Bytes(r.id); o.store.Row(r.id).Flags&hasResults == 0 {
			changed = append(changed, r)
		} else if !bytes.Equal(old, r.encoded) {
			o.out.Add(vec.Delete, old)
			changed = append(changed, r)
		}
	}
	for _, r := range changed {
		o.out.Add(vec.Insert, r.encoded)
		o.store.Replace(r.id, o.store.Key(r.id), r.encoded)
		o.store.Row(r.id).Flags |= hasResults
	}
}

func (o *liveOver) settle() error {
	return o.partitions.Settle(func(ids []int32) error {
		if err := o.revise(ids); err != nil {
			return err
		}
		for _, id := range ids {
			o.partitions.DropIfEmpty(id)
		}
		return o.out.Flush()
	})
}

func (o *liveOver) Advance(_ int, watermark int64) (int64, error) {
	if o.waiting == nil {
		return watermark, nil
	}
	o.watermark = watermark
	if err := o.waiting.Release(watermark-1, o.released); err != nil {
		return 0, err
	}
	return watermark, o.partitions.Wake(watermark, o.forget)
}

func (o *liveOver) Flush(now int64) error {
	if err := o.settle(); err != nil {
		return err
	}
	return o.partitions.Expire(now)
}

func (o *liveOver) End(input int) error {
	if _, err := o.Advance(input, operator.EndOfTime); err != nil {
		return err
	}
	return o.settle()
}

func (o *liveOver) Due() int64 { return o.partitions.NextExpiry() }

func (o *liveOver) NextClose() int64 {
	if o.waiting == nil {
		return operator.EndOfTime
	}
	return operator.Later(o.waiting.NextTimer(), 1)
}
