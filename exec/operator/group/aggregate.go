package group

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// mode says when an Aggregate emits.
type mode uint8

const (
	// atEnd emits every group, in the order first seen, when a snapshot's input ends.
	atEnd mode = iota
	// atOnce emits each key when it is first seen.
	atOnce
	// onTimer emits a group once, when its window closes or else when the input ends.
	onTimer
	// onFlush emits the changes since the last Flush.
	onFlush
	// onEachRow emits the change that each row makes.
	onEachRow
)

// lastTimer is the time of a timer that only the end of the input reaches.
const lastTimer = operator.EndOfTime - 1

// Aggregate is GROUP BY and DISTINCT.
type Aggregate struct {
	env    *operator.Env
	node   *plan.Aggregate
	mode   mode
	out    output
	groups *state.Keyed
	totals *accumulators
	sieves []*sieve
	// direct serves Push.
	direct     *aggregatePartial
	ids, ofRow []int32
	one        [1]int32
	watermark  int64
	// started is set once an aggregate with no keys has its group.
	started bool
	pending
	spilled spilledGroups
}

// NewAggregate returns the operator for a node.
func NewAggregate(env *operator.Env, node *plan.Aggregate, emit operator.Emit) (operator.Operator, error) {
	input, retracts := plan.Types(node.In[0]), node.In[0].Stream().Updating
	a := &Aggregate{env: env, node: node, out: output{vec.NewBatch(plan.Types(node)), emit}, watermark: operator.NoWatermark}
	switch {
	case node.WindowEnd.Set && env.Follow:
		a.mode = onTimer
	case len(node.Calls) == 0 && len(node.Keys) > 0 && !retracts:
		a.mode = atOnce
	case node.Updating && env.Settings.AllChanges():
		a.mode = onEachRow
	case node.Updating:
		a.mode = onFlush
	case env.Follow:
		a.mode = onTimer
	}
	calls := newCalls(node.Calls, input, retracts)
	if a.mode != onTimer {
		a.sieves = addSieves(env, calls, node.Keys, input)
	}
	a.totals, a.changes = newAccumulators(calls, retracts), newDiffer(calls)
	a.groups = state.NewKeyed(env, operator.TypesAt(input, node.Keys), groupPayload{a}, len(node.Keys) > 0 && a.mode != onTimer)
	a.direct = a.newPartial()
	return a, nil
}

// aggregatePartial packs the keys of a batch and, where they repeat, aggregates it.
type aggregatePartial struct {
	of        *Aggregate
	rows      *vec.Batch
	cols      []*vec.Vector
	keys      *state.Keys
	sieveKeys []sieveKeys
	combiner  *combiner
	combined  bool
}

func (a *Aggregate) newPartial() *aggregatePartial {
	input := plan.Types(a.node.In[0])
	p := &aggregatePartial{of: a, keys: state.NewKeys(operator.TypesAt(input, a.node.Keys))}
	for _, s := range a.sieves {
		p.sieveKeys = append(p.sieveKeys, s.newKeys())
	}
	return p
}

// NewPartial implements operator.Splitter.
func (a *Aggregate) NewPartial(int) operator.Partial {
	if a.mode == onTimer {
		return nil
	}
	p := a.newPartial()
	if a.mode != onEachRow && !a.totals.retracts {
		p.combiner = newCombiner(operator.TypesAt(plan.Types(a.node.In[0]), a.node.Keys), a.totals.fresh())
	}
	return p
}

// Prepare implements operator.Partial.
func (p *aggregatePartial) Prepare(rows *vec.Batch) (err error) {
	for i := range p.sieveKeys {
		p.sieveKeys[i].load(rows)
	}
	p.rows, p.cols, p.combined = rows, rows.Pick(p.cols, p.of.node.Keys), false
	p.keys.Load(p.cols, rows.Len)
	if p.combiner.isReady() {
		if p.combined, err = p.combiner.combine(p.keys, rows); p.combined {
			p.keys.Load(p.combiner.keys.Cols, len(p.combiner.groups))
		}
	}
	return err
}

// Merge implements operator.Partial.
func (p *aggregatePartial) Merge() (err error) {
	a := p.of
	if p.rows.Len == 0 {
		return nil
	}
	if err := a.findAndSift(p); err != nil {
		return err
	}
	switch a.mode {
	case atOnce:
		return a.emitNew(p.keys)
	case onEachRow:
		return a.applyEach(p.rows)
	case onFlush:
		if err := a.touch(a.ids); err != nil {
			return err
		}
	case atEnd, onTimer:
	}
	if p.combined {
		return a.mergeCombined(p.combiner, p.rows)
	}
	return a.totals.apply(a.ids, p.rows, 0)
}

// findAndSift finds the groups, and puts the rows through the sieves.
func (a *Aggregate) findAndSift(p *aggregatePartial) error {
	// A value is written before its group, so that it cannot outlive the group by state_ttl.
	for i, s := range a.sieves {
		if !s.numbered.Load() {
			if err := s.sift(p.sieveKeys[i].spelledOut(p.rows), nil, p.rows); err != nil {
				return err
			}
		}
	}
	if err := a.find(p.keys); err != nil {
		return err
	}
	groups := a.ids
	if p.combined && len(a.sieves) > 0 {
		a.ofRow = state.Sized(a.ofRow, p.rows.Len)
		groups = a.ofRow
		for row, group := range p.combiner.ofRow {
			groups[row] = a.ids[group]
		}
	}
	for i, s := range a.sieves {
		if s.numbered.Load() {
			if err := s.sift(p.sieveKeys[i].numberedBy(groups), groups, p.rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// find sets ids to the group of each key.
func (a *Aggregate) find(keys *state.Keys) (err error) {
	if a.ids, err = a.groups.Insert(keys, a.ids); err != nil {
		return err
	}
	a.started = true
	a.totals.grow(a.groups.IDs())
	if a.mode != onTimer {
		return nil
	}
	for _, row := range a.groups.Added() {
		timer := lastTimer
		if end := a.node.WindowEnd; end.Set {
			if ends := keys.Columns()[slices.Index(a.node.Keys, end.Column)]; !ends.IsNull(int(row)) {
				timer = ends.Ints[row]
			}
		}
		a.groups.SetTimer(a.ids[row], timer)
	}
	return nil
}

func (a *Aggregate) mergeCombined(c *combiner, rows *vec.Batch) error {
	if err := a.totals.merge(a.ids, c.totals, c.groups); err != nil {
		return err
	}
	for i, call := range a.totals.calls {
		if call.sieve != nil {
			if err := a.totals.applyCall(i, a.ofRow, rows, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// emitNew passes on the keys that were just added. After a snapshot has spilled, it cannot tell which are new.
func (a *Aggregate) emitNew(keys *state.Keys) error {
	if a.spilled.files != nil {
		return nil
	}
	for c, col := range keys.Columns() {
		a.out.Cols[c].RefRows(col, a.groups.Added())
	}
	a.out.Len = len(a.groups.Added())
	return a.out.send()
}

// Push implements operator.Operator.
func (a *Aggregate) Push(_ int, rows *vec.Batch) error {
	if end := a.node.WindowEnd; end.Set && a.watermark != operator.NoWatermark {
		ends := rows.Cols[end.Column]
		rows = without(a.env, operator.Late, rows, func(row int) bool { return ends.Ints[row] <= a.watermark && !ends.IsNull(row) })
	}
	if err := a.direct.Prepare(rows); err != nil {
		return err
	}
	return a.direct.Merge()
}

// Advance implements operator.Operator.
func (a *Aggregate) Advance(_ int, watermark int64) (int64, error) {
	if !a.node.WindowEnd.Set {
		return watermark, nil
	}
	a.watermark = watermark
	return watermark, a.emitDue(min(watermark, lastTimer-1))
}

// emitDue emits and forgets the groups whose timers are due, those of one time in the order of their ids.
func (a *Aggregate) emitDue(upTo int64) (err error) {
	for next := a.groups.NextTimer(); next <= upTo; next = a.groups.NextTimer() {
		if a.ids, err = a.groups.Due(next, a.ids); err != nil {
			return err
		}
		slices.Sort(a.ids)
		a.ofRow = slices.DeleteFunc(append(a.ofRow[:0], a.ids...), func(id int32) bool { return a.isGone(id) })
		if err := a.emitGroups(a.ofRow); err != nil {
			return err
		}
		for _, id := range a.ids {
			a.groups.Delete(id)
		}
	}
	return a.out.send()
}

// isGone reports whether a group has no row in the result.
func (a *Aggregate) isGone(id int32) bool { return a.totals.isEmpty(id) && len(a.node.Keys) > 0 }

func (a *Aggregate) emitGroups(ids []int32) error {
	for some := range slices.Chunk(ids, vec.BatchRows) {
		a.groups.AppendKeys(a.out.Cols, some)
		if err := a.totals.results(a.out.Cols, some); err != nil {
			return err
		}
		a.out.Len += len(some)
		if err := a.out.sendIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// start gives an aggregate with no keys its one group, if no row has.
func (a *Aggregate) start() error {
	if a.started || len(a.node.Keys) > 0 {
		return nil
	}
	a.direct.keys.Load(nil, 1)
	if err := a.find(a.direct.keys); err != nil || a.mode < onFlush {
		return err
	}
	return a.touch(a.ids)
}

// Flush implements operator.Operator.
func (a *Aggregate) Flush(now int64) error {
	if err := a.start(); err != nil {
		return err
	}
	if err := a.emitChanges(); err != nil {
		return err
	}
	if now < a.Due() {
		return nil
	}
	// All are swept together, or a group that starts again would find its first values already seen.
	return a.eachKeyed(func(k *state.Keyed) error { return k.Sweep(now) })
}

// End implements operator.Operator.
func (a *Aggregate) End(int) error {
	if err := a.start(); err != nil {
		return err
	}
	for _, s := range a.sieves {
		if s.spilled != nil {
			if err := a.finishSieve(s); err != nil {
				return err
			}
		}
	}
	switch {
	case a.spilled.files != nil:
		return a.emitSpilled()
	case a.mode == onTimer:
		return a.emitDue(lastTimer)
	case a.mode == atEnd:
		if err := a.emitGroups(state.Sequence(a.ids, 0, a.groups.IDs())); err != nil {
			return err
		}
		return a.out.send()
	}
	return a.emitChanges()
}

// eachKeyed visits the groups, then each sieve, until one fails.
func (a *Aggregate) eachKeyed(visit func(*state.Keyed) error) error {
	err := visit(a.groups)
	for _, s := range a.sieves {
		if err == nil {
			err = visit(s.seen)
		}
	}
	return err
}

// Due implements operator.Timed.
func (a *Aggregate) Due() int64 {
	due := a.groups.NextExpiry()
	for _, s := range a.sieves {
		due = min(due, s.seen.NextExpiry())
	}
	return due
}

// NextClose implements operator.Windowed.
func (a *Aggregate) NextClose() int64 {
	if next := a.groups.NextTimer(); next < lastTimer {
		return next
	}
	return operator.EndOfTime
}

// Memory implements operator.Stateful.
func (a *Aggregate) Memory() int64 {
	total := a.groups.Memory()
	for _, s := range a.sieves {
		total += s.seen.Memory()
	}
	return total
}

// Spill implements operator.Stateful.
func (a *Aggregate) Spill() error {
	if err := a.emitChanges(); err != nil {
		return err
	}
	for _, s := range a.sieves {
		if err := s.spill(a.groups.Table); err != nil {
			return err
		}
	}
	if a.env.Follow {
		return a.groups.Spill()
	}
	return a.spillGroups()
}

// Save implements operator.Stateful.
func (a *Aggregate) Save(w *operator.Writer) error {
	w.Int(a.watermark)
	err := a.groups.Save(w)
	for _, s := range a.sieves {
		if err == nil {
			err = s.save(w, a.groups.Table)
		}
	}
	return err
}

// Restore implements operator.Stateful.
func (a *Aggregate) Restore(r *operator.Reader) error {
	a.watermark = r.Int()
	for _, s := range a.sieves {
		s.open(false)
	}
	return a.eachKeyed(func(k *state.Keyed) error { return k.Restore(r) })
}

// Close implements operator.Stateful.
func (a *Aggregate) Close() error {
	err := errors.Join(a.spilled.files.Close(), a.groups.Close())
	for _, s := range a.sieves {
		if err = errors.Join(err, s.seen.Close()); s.spilled != nil {
			err = errors.Join(err, s.spilled.Close())
		}
	}
	return err
}
