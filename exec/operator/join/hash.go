package join

import (
	"encoding/binary"
	"errors"
	"sync/atomic"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/internal/vec"
)

// hashJoin runs every kind of Join. A row is stored under its key, and paired with the stored rows of the other side.
//
// If a side is not live it is the build side: the other waits for its end, and is then never stored.
// A stored row counts its matches in Count, from which alone.go decides whether it is in the result without a partner.
type hashJoin struct {
	*spec
	rowstore.Parts
	env    *operator.Env
	emit   operator.Emit
	stored *rowstore.Keyed
	rows   *rowstore.Store

	build int
	early *rowstore.Spool
	// frozen says that the build side has ended and stays in memory, so that workers may read it.
	frozen atomic.Bool
	// directory may be set once frozen is, if no key has two rows.
	directory *rowstore.Directory
	grace     *grace
	// backlogs is nil for a side whose rows are stored at once.
	backlogs [sides]*backlog

	// ended has a bit for each side. watermark is the lesser of watermarks.
	ended      int64
	watermarks [sides]int64
	watermark  int64
	// eager says that the result is brought up to date after every row.
	eager bool

	pairers [sides]*pairer
	alone   [sides]*rowstore.Output
	// unsettled lists the stored rows that may have to be emitted alone, or retracted.
	unsettled []rowstore.ID

	never         []bool
	probes, kept  []int32
	own           []rowstore.ID
	hash, encoded []byte
	one           [sides]*vec.Batch
}

func newHashJoin(env *operator.Env, s *spec, level int, emit operator.Emit) (j *hashJoin, err error) {
	j = &hashJoin{spec: s, env: env, emit: emit, build: neither, watermark: operator.NoWatermark}
	for side, in := range s.in {
		if !in.live {
			j.build = side
		}
		j.watermarks[side], j.one[side], j.alone[side] = operator.NoWatermark, vec.NewBatch(in.columns), j.newAloneOutput(side)
		if j.pairers[side], err = newPairer(env, s, side, j.emitPairs); err != nil {
			return nil, err
		}
		if p := j.pairers[side]; s.preserves(opposite(side)) {
			p.matched = func(row int32, id rowstore.ID) { j.count(id, opposite(side), p.rows.Op(int(row))) }
		}
	}
	j.eager = env.Settings.AllChanges() && (j.keepsCounts(left) || j.keepsCounts(right)) && (s.in[left].live || s.in[right].live)
	j.stored = rowstore.NewKeyed(env, operator.TypesAt(s.in[left].columns, s.in[left].keys), sides, j.build == neither && !s.isBounded())
	j.rows = &j.stored.Rows
	j.Parts = rowstore.Parts{j.stored, rowstore.Numbers{&j.ended, &j.watermark, &j.watermarks[left], &j.watermarks[right]}}
	for side := range sides {
		if j.canPutOff(side) {
			j.backlogs[side] = newBacklog(s.in[side].columns, func(rows *vec.Batch) error { return j.storePutOff(side, rows) })
		}
	}
	if j.build != neither {
		j.early = rowstore.NewSpool(env, s.in[opposite(j.build)].columns)
		j.Parts = append(j.Parts, j.early)
	}
	if !s.in[left].live && !s.in[right].live {
		j.grace = newGrace(env, s, level)
		j.Parts = append(j.Parts, j.grace.all...)
	}
	return j, nil
}

func (j *hashJoin) stores(side int) bool      { return j.build == neither || j.build == side }
func (j *hashJoin) keepsCounts(side int) bool { return j.stores(side) && j.preserves(side) }
func (j *hashJoin) hasEnded(side int) bool    { return j.ended&(1<<side) != 0 }

// building reports whether the other side still waits for the build side.
func (j *hashJoin) building() bool { return j.build != neither && !j.hasEnded(j.build) }

// emitPairs emits after the retractions that the pairs have caused, so that a key is never in the result twice.
func (j *hashJoin) emitPairs(rows *vec.Batch) error {
	if err := j.flushAlone(); err != nil {
		return err
	}
	return j.emit(rows)
}

func (j *hashJoin) Push(side int, rows *vec.Batch) error {
	switch {
	case j.grace.active():
		j.grace.scatter(side, rows)
		return nil
	case j.building() && side != j.build:
		j.early.Put(rows)
		return nil
	case !j.eager || j.building():
		return j.join(side, rows)
	}
	for i := range rows.Len {
		j.one[side].Slice(rows, i, i+1)
		err := j.join(side, j.one[side])
		if err == nil && rows.Op(i) != vec.UpdateBefore {
			err = j.settle()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *hashJoin) join(side int, rows *vec.Batch) error {
	if b := j.backlogs[opposite(side)]; b.holdsRows() {
		if err := b.storeKeys(j.stored.Hashes(rows, j.in[side].keys)); err != nil {
			return err
		}
	}
	if j.backlogs[side] != nil {
		return j.joinAndPutOff(side, rows)
	}
	look := j.stored.Look
	if j.stores(side) {
		look = j.stored.Add
	}
	keys, err := look(rows, j.in[side].keys)
	if err != nil {
		return err
	}
	p := j.pairers[side]
	p.begin(rows)
	j.never, j.probes, j.own = j.markUnmatchable(j.never, side, rows), j.probes[:0], j.own[:0]
	for i, key := range keys {
		if j.stores(side) {
			j.stored.Warm(keys, i, side)
		}
		var id rowstore.ID
		probes := !j.never[i]
		if probes && j.stores(side) {
			id, probes = j.store(side, key, rows, i)
		}
		if !probes || side == j.build {
			key = -1
		}
		j.probes, j.own = append(j.probes, key), append(j.own, id)
	}
	if err := p.probe(j.stored, j.directory, j.probes); err != nil {
		return err
	}
	if j.keepsCounts(side) {
		j.takeCounts(p.matches)
	}
	if j.stores(side) {
		for i, key := range keys {
			if j.own[i] == 0 {
				j.stored.DropIfEmpty(key)
			}
		}
	}
	return j.flushAlone()
}

func (j *hashJoin) isLate(time int64) bool {
	return j.final && operator.Later(time, j.lateness) <= j.watermark
}

// store adds a row or takes it out. It returns the row if it was added, and whether the other side is to be probed.
func (j *hashJoin) store(side int, key int32, rows *vec.Batch, i int) (id rowstore.ID, probes bool) {
	in, list, p := &j.in[side], j.stored.List(key, side), j.pairers[side]
	order, hash := int64(0), j.hash[:0]
	if j.timed {
		order = rows.Cols[in.time].Ints[i]
	}
	hasPassed := j.waits && operator.Later(order, in.reach) <= j.watermark
	switch {
	case j.isLate(order):
		j.env.Reject(operator.Late, rows, i)
		p.alone[i] = false
		return 0, false
	case j.final && hasPassed:
		return 0, true
	}
	p.alone[i] = false
	onlyKey := side == right && j.keysDecide()
	if onlyKey && !in.updating && j.rows.Len(list) > 0 {
		return 0, false
	}
	if j.encoded = j.encoded[:0]; !onlyKey || j.grace != nil {
		j.encoded = vec.EncodeRow(j.encoded, rows.Cols, i)
	}
	// A retraction finds its row by a hash, which stands in for the time where there is none.
	if in.updating {
		if h := vec.HashString(0, vec.String(j.encoded)); j.timed {
			hash = binary.LittleEndian.AppendUint64(hash, h)
			j.hash = hash
		} else {
			order = int64(h)
		}
	}
	if rows.Op(i).Retracts() {
		if id = j.rows.Find(list, order, hash, j.encoded); id == 0 {
			return 0, false // it has outlived state_ttl
		}
		j.hide(id, side, rows.Op(i))
		j.rows.Remove(id)
		return 0, !onlyKey || j.rows.Len(list) == 0
	}
	id = j.rows.Insert(list, order, hash, j.encoded)
	if hasPassed {
		j.rows.Row(id).Flags = passed
	} else if j.waits && (j.final || j.preserves(side)) {
		j.stored.WakeBy(key, operator.Later(order, in.reach))
	}
	return id, !onlyKey || j.rows.Len(list) == 1
}

func (j *hashJoin) Advance(side int, watermark int64) (int64, error) {
	j.watermarks[side] = max(j.watermarks[side], watermark)
	if j.building() {
		return operator.NoWatermark, nil
	}
	j.watermark = min(j.watermarks[left], j.watermarks[right])
	if !j.waits {
		return j.watermark, nil
	}
	if err := j.settle(); err != nil {
		return 0, err
	}
	for _, b := range j.backlogs {
		b.free(j.watermark)
	}
	held := max(j.in[left].reach, j.in[right].reach, 1) - 1
	return operator.Later(j.watermark, -held), j.stored.Wake(j.watermark, j.pass)
}

func (j *hashJoin) Flush(now int64) error {
	if j.building() || j.grace != nil {
		return nil
	}
	if err := j.settle(); err != nil {
		return err
	}
	return j.stored.Expire(now)
}

func (j *hashJoin) End(side int) error {
	j.ended |= 1 << side
	if side == j.build && j.early != nil {
		j.freeze()
		if err := j.early.Each(func(rows *vec.Batch) error { return j.Push(opposite(side), rows) }); err != nil {
			return err
		}
		if err := j.early.Close(); err != nil {
			return err
		}
	}
	j.buildOnEnded()
	if _, err := j.Advance(side, operator.EndOfTime); err != nil || !j.hasEnded(opposite(side)) {
		return err
	}
	if j.grace.active() {
		return j.grace.join(j.emit)
	}
	if err := j.settle(); err != nil {
		return err
	}
	return j.stored.Close()
}

// buildOnEnded makes a live side that has ended the build side, so that the other is no longer stored.
func (j *hashJoin) buildOnEnded() {
	for side := range sides {
		other := opposite(side)
		if j.build == neither && j.hasEnded(side) && !j.hasEnded(other) && !j.waits && !j.in[other].updating && j.env.Settings.StateTTL == 0 {
			j.build = side
			j.freeze()
		}
	}
}

func (j *hashJoin) freeze() {
	if j.build == neither || j.building() || j.stored.Spilled() || j.grace.active() || j.frozen.Load() {
		return
	}
	if !j.timed && !j.preserves(j.build) {
		j.directory = j.stored.Directory(j.build)
	}
	j.pairers[opposite(j.build)].ranges = newRanges(j.spec, j.build, j.env.Expr)
	j.frozen.Store(true)
}

func (j *hashJoin) Due() int64 { return j.stored.NextExpiry() }

func (j *hashJoin) NextClose() int64 {
	if j.waits {
		return min(j.stored.NextTimer(), j.backlogs[left].nextFree(), j.backlogs[right].nextFree())
	}
	return operator.EndOfTime
}

func (j *hashJoin) Memory() int64 {
	return j.Parts.Memory() + int64(4*cap(j.unsettled)) + j.backlogs[left].memory() + j.backlogs[right].memory()
}

func (j *hashJoin) Spill() error {
	switch {
	case j.frozen.Load():
		return nil
	case j.grace == nil:
		if err := j.moveAllUnderKeys(); err != nil {
			return err
		}
		return j.Parts.Spill()
	case j.building() && j.stored.Len() > 1 && j.grace.canSplit():
		j.unsettled = nil
		if err := j.grace.take(j.stored, j.early); err != nil {
			return err
		}
	}
	return errors.Join(j.early.Spill(), j.grace.all.Spill())
}

func (j *hashJoin) Save(w *operator.Writer) error {
	if err := j.moveAllUnderKeys(); err != nil {
		return err
	}
	return j.Parts.Save(w)
}

// moveAllUnderKeys leaves no state outside stored, which is what goes to disk.
func (j *hashJoin) moveAllUnderKeys() error {
	j.deferUnsettled()
	return errors.Join(j.backlogs[left].storeAll(), j.backlogs[right].storeAll())
}

func (j *hashJoin) Restore(r *operator.Reader) error {
	err := j.Parts.Restore(r)
	j.buildOnEnded()
	j.freeze()
	return err
}
