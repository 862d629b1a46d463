package join

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/operator/view"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// deletion is the flag of a version that says that its key has no row. Any other version's Count is its serial.
const deletion = 1

// temporalJoin holds each left row until the table's watermark is past its time. Under each key it keeps the table's
// versions by time and, if it has to correct its output, the left rows that it has joined.
type temporalJoin struct {
	rowstore.Parts
	*pairer
	node     *plan.TemporalJoin
	versions *view.Versions
	stored   *rowstore.Keyed
	store    *rowstore.Store
	// waiting holds left rows by time while the table is live, and early holds them in order until any other has ended.
	waiting *rowstore.Queue
	early   *rowstore.Spool

	// corrects says that a late version changes the rows already joined. forgets says that old versions are freed.
	corrects, forgets bool
	watermarks        [sides]int64
	// joined is the highest time of a row joined so far, and newest that of a version.
	joined, newest int64

	released, corrected *rowstore.Output
	// corrections holds the version, or nil, for each row in corrected.
	corrections [][]byte
	ready       *vec.Batch
	chosen      []int32
	never       []bool
	encoded     []byte
}

// NewTemporalJoin returns the operator for a TemporalJoin.
func NewTemporalJoin(env *operator.Env, node *plan.TemporalJoin, emit operator.Emit) (operator.Operator, error) {
	l, r := describe(node.In[left], node.LeftKeys), describe(node.In[right], node.Versions.Key)
	p, err := newPairer(env, outerOrInner(node.Outer, l, r, node.Residual), left, emit)
	if err != nil {
		return nil, err
	}
	j := &temporalJoin{
		pairer: p, node: node, versions: view.NewVersions(env, node.In[right], node.Versions),
		waiting: rowstore.NewQueue(env, rowstore.SpanOfMicroseconds), early: rowstore.NewSpool(env, l.columns),
		corrects: node.Updating && r.live, forgets: node.Watermarked && l.final && r.final,
		watermarks: [sides]int64{operator.NoWatermark, operator.NoWatermark},
		joined:     operator.NoWatermark, newest: operator.NoWatermark, ready: vec.NewBatch(l.columns),
	}
	j.stored = rowstore.NewKeyed(env, operator.TypesAt(l.columns, l.keys), sides, r.live)
	j.store = &j.stored.Rows
	j.released = rowstore.NewOutput(l.columns, len(l.columns), j.join)
	j.corrected = rowstore.NewOutput(l.columns, len(l.columns), j.emitCorrections)
	j.Parts = rowstore.Parts{
		j.stored, j.waiting, j.early, j.versions, rowstore.Numbers{&j.watermarks[left], &j.watermarks[right], &j.joined, &j.newest},
	}
	return j, nil
}

func (j *temporalJoin) horizon() int64 { return min(j.watermarks[left], j.watermarks[right]) }

func (j *temporalJoin) Push(side int, rows *vec.Batch) error {
	switch {
	case side == right:
		return j.addVersions(rows)
	case !j.in[right].live && j.watermarks[right] != operator.EndOfTime:
		j.early.Put(rows)
		return nil
	}
	times := rows.Cols[j.node.Times.Left]
	j.chosen = j.chosen[:0]
	for i := range rows.Len {
		switch time := times.Ints[i]; {
		case times.IsNull(i):
			j.chosen = append(j.chosen, int32(i))
		case time >= j.watermarks[right]:
			if err := j.waiting.Put(time, rows, i); err != nil {
				return err
			}
		case j.forgets && time < j.horizon():
			j.env.Reject(operator.Late, rows, i)
		default:
			j.chosen = append(j.chosen, int32(i))
		}
	}
	if len(j.chosen) < rows.Len {
		j.ready.Gather(rows, j.chosen)
		rows = j.ready
	}
	return j.join(rows)
}

// join pairs left rows with the versions at their times.
func (j *temporalJoin) join(rows *vec.Batch) error {
	look, adds := j.stored.Look, j.corrects || j.env.Settings.StateTTL > 0 // adding restarts a key's time to live
	if adds {
		look = j.stored.Add
	}
	keys, err := look(rows, j.node.LeftKeys)
	if err != nil {
		return err
	}
	times := rows.Cols[j.node.Times.Left]
	j.never = j.markUnmatchable(j.never, left, rows)
	j.begin(rows)
	for i, key := range keys {
		j.stored.Warm(keys, i, right)
		if j.never[i] || times.IsNull(i) {
			continue
		}
		if j.joined = max(j.joined, times.Ints[i]); key < 0 {
			continue
		}
		if j.corrects && !j.remember(key, rows, i) {
			j.alone[i] = false
		} else if version := j.contents(j.store.Floor(j.stored.List(key, right), times.Ints[i])); version != nil {
			if err := j.offer(int32(i), version, 0); err != nil {
				return err
			}
		}
	}
	for i := 0; adds && i < len(keys); i++ {
		j.stored.DropIfEmpty(keys[i])
	}
	return j.end()
}

// remember stores a left row or takes it out. It reports false for the retraction of one that outlived state_ttl.
func (j *temporalJoin) remember(key int32, rows *vec.Batch, i int) bool {
	list, time := j.stored.List(key, left), rows.Cols[j.node.Times.Left].Ints[i]
	j.encoded = vec.EncodeRow(j.encoded[:0], rows.Cols, i)
	if !rows.Op(i).Retracts() {
		j.store.Insert(list, time, nil, j.encoded)
		return true
	}
	id := j.store.Find(list, time, nil, j.encoded)
	if id != 0 {
		j.store.Remove(id)
	}
	return id != 0
}

// contents returns the encoded row of a version, or nil if there is none.
func (j *temporalJoin) contents(version rowstore.ID) []byte {
	if version == 0 || j.store.Row(version).Flags&deletion != 0 {
		return nil
	}
	return j.store.Bytes(version)
}

func (j *temporalJoin) addVersions(rows *vec.Batch) error {
	keys, writes, err := j.versions.Resolve(rows, j.stored)
	if err != nil {
		return err
	}
	times := rows.Cols[j.node.Times.Right]
	for i, write := range writes {
		j.stored.Warm(keys, i, right)
		time := times.Ints[i]
		if times.IsNull(i) {
			time = j.newest
			if published := j.node.Published; published.Set && !rows.Cols[published.Column].IsNull(i) {
				time = rows.Cols[published.Column].Ints[i]
			}
		}
		switch {
		case write.Kind == view.Ignore:
		case times.IsNull(i) && write.Kind == view.Put:
			j.env.Reject(operator.NoEventTime, rows, i)
		case !j.corrects && !times.IsNull(i) && time <= j.joined:
			j.env.Reject(operator.Late, rows, i)
		default:
			if !j.corrects {
				time = max(time, j.joined+1)
			}
			j.newest = max(j.newest, time)
			j.addVersion(keys[i], time, write, rows, i)
		}
	}
	for _, key := range keys {
		j.stored.DropIfEmpty(key)
	}
	return j.corrected.Flush()
}

func (j *temporalJoin) addVersion(key int32, time int64, write view.Write, rows *vec.Batch, i int) {
	list := j.stored.List(key, right)
	before := j.store.Floor(list, time)
	var id rowstore.ID
	if write.Kind == view.Put {
		j.encoded = vec.EncodeRow(j.encoded[:0], rows.Cols, i)
		id = j.store.Insert(list, time, nil, j.encoded)
		j.store.Row(id).Count = write.Serial
	} else {
		if before == 0 || !write.Deletes(j.store.Row(before).Count) {
			return
		}
		id = j.store.Insert(list, time, nil, nil)
		j.store.Row(id).Flags = deletion
	}
	if j.forgets {
		j.schedule(key)
	}
	if j.corrects {
		j.correct(key, before, id)
	}
}

// correct pairs again the left rows that a new version takes from the one before it.
func (j *temporalJoin) correct(key int32, before, version rowstore.ID) {
	until := operator.EndOfTime
	if next := j.store.Next(version); next != 0 {
		until = j.store.Row(next).Order
	}
	id := j.store.Seek(j.stored.List(key, left), j.store.Row(version).Order, nil)
	for ; id != 0 && j.store.Row(id).Order < until; id = j.store.Next(id) {
		j.corrections = append(j.corrections, j.contents(before), j.contents(version))
		j.corrected.Add(vec.UpdateBefore, j.store.Bytes(id))
		j.corrected.Add(vec.UpdateAfter, j.store.Bytes(id))
	}
}

func (j *temporalJoin) emitCorrections(rows *vec.Batch) error {
	j.begin(rows)
	defer func() { j.corrections = j.corrections[:0] }()
	return j.pairEach(j.corrections)
}

// schedule sets a key's timer to when its first version can be freed.
func (j *temporalJoin) schedule(key int32) {
	first := j.store.First(j.stored.List(key, right))
	if j.contents(first) != nil {
		first = j.store.Next(first)
	}
	if first != 0 {
		j.stored.WakeBy(key, operator.Later(j.store.Row(first).Order, 1))
	}
}

// forget frees the versions that no row from the horizon on can see.
func (j *temporalJoin) forget(keys []int32) error {
	for i, key := range keys {
		j.stored.WarmWhole(keys, i)
		list := j.stored.List(key, right)
		current := j.store.Floor(list, j.horizon()-1)
		for current != 0 && j.store.First(list) != current {
			j.store.Remove(j.store.First(list))
		}
		if current != 0 && j.contents(current) == nil {
			j.store.Remove(current)
		}
		if j.store.Len(list) == 0 {
			j.stored.Delete(key)
		} else {
			j.schedule(key)
		}
	}
	return nil
}

func (j *temporalJoin) Advance(side int, watermark int64) (int64, error) {
	if side == right && !j.in[right].live && watermark != operator.EndOfTime {
		return operator.NoWatermark, nil
	}
	if j.watermarks[side] = max(j.watermarks[side], watermark); j.watermarks[right] == operator.NoWatermark {
		return operator.NoWatermark, nil
	}
	if err := j.waiting.Release(j.watermarks[right]-1, j.released); err != nil {
		return 0, err
	}
	if j.forgets && j.horizon() != operator.NoWatermark {
		return j.horizon(), j.stored.Wake(j.horizon(), j.forget)
	}
	return j.horizon(), nil
}

func (j *temporalJoin) End(side int) error {
	if _, err := j.Advance(side, operator.EndOfTime); err != nil || side == left {
		return err
	}
	if err := j.early.Each(func(rows *vec.Batch) error {
		if err := j.join(rows); err != nil {
			return err
		}
		return j.stored.Fit()
	}); err != nil {
		return err
	}
	return j.early.Close()
}

func (j *temporalJoin) Flush(now int64) error {
	if err := j.versions.Expire(now); err != nil {
		return err
	}
	return j.stored.Expire(now)
}

func (j *temporalJoin) Due() int64       { return min(j.stored.NextExpiry(), j.versions.NextExpiry()) }
func (j *temporalJoin) NextClose() int64 { return operator.Later(j.waiting.NextTimer(), 1) }
