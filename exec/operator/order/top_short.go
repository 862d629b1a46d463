package order

import (
	"bytes"

	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// shortTop keeps a few rows of each partition of an input that retracts none. It ranks a whole batch before it copies
// any of it, so a row that is beaten within its batch is never stored. A row is stored with its sort key only once
// another has tied with its prefix.
type shortTop struct {
	*topCore
	ladders
	arena rowstore.Arena
	// displaced holds rows that were emitted and have been beaten since. Each partition's form a chain from the best,
	// which firstDisplaced gives by id. Both count from one.
	displaced      []displacedRow
	firstDisplaced []int32

	// entrants are rows of a batch, and entered lists the partitions that hold some of them.
	entrants, entered []int32
	// winners has the rows of a batch that are to be stored, and places the rung of each.
	winners *vec.Batch
	won     []int32
	places  []*rung
	rival   []byte
	decoded *vec.Batch
	// unwanted lists records that are soon to be freed.
	unwanted []rowstore.Ref
	// rowBytes is the size of a recent row.
	rowBytes int
}

type displacedRow struct {
	ref  rowstore.Ref
	next int32
}

// isShort reports whether a shortTop can do the work.
func (t *topCore) isShort() bool {
	node := t.node
	settlesOnFlush := !node.Live || node.Updating && !t.env.Settings.AllChanges()
	return settlesOnFlush && !node.In[0].Stream().Updating && !node.WindowEnd.Set &&
		node.Ranking == plan.RowNumber && node.Offset == 0 && t.last > 0 && t.last <= maxRungs
}

func newShortTop(core *topCore) *shortTop {
	columns := plan.Types(core.node.In[0])
	t := &shortTop{topCore: core, ladders: ladders{height: int(core.last)}, winners: vec.NewBatch(columns), decoded: vec.NewBatch(columns)}
	t.open(0)
	t.partitions.Extra = (*shortPayload)(t)
	return t
}

func (t *shortTop) Push(_ int, rows *vec.Batch) error {
	ids, err := t.partitions.Add(rows, t.node.Partition)
	if err == nil {
		t.takeAll(rows, ids)
	}
	return err
}

func (t *shortTop) takeAll(rows *vec.Batch, ids []int32) {
	t.prefixes = vec.SortPrefixes(t.prefixes, t.node.Order, rows.Cols, rows.Len)
	t.grow(t.partitions.IDs())
	t.entrants, t.entered = t.admitted(t.entrants, ids, t.prefixes), t.entered[:0]
	for _, i := range t.entrants {
		t.enter(ids[i], rows, int(i))
	}
	t.won, t.places = t.won[:0], t.places[:0]
	for _, id := range t.entered {
		t.partitions.Mark(id)
		t.heads[id].entered = false
		rungs := t.rungsOf(id)
		for n := range rungs {
			if r := &rungs[n]; r.ref&inBatch != 0 {
				t.won, t.places = append(t.won, int32(r.ref)), append(t.places, r)
			}
		}
	}
	t.freeUnwanted()
	t.winners.Gather(rows, t.won)
	t.storeWinners()
}

// rowsAhead is how far before its use a row is prefetched.
const rowsAhead = 12

func (t *shortTop) storeWinners() {
	cols := t.winners.Cols
	for n, r := range t.places {
		for _, col := range cols {
			if n+rowsAhead < len(col.Strs) {
				state.Prefetch(vec.Bytes(col.Strs[n+rowsAhead]))
			}
		}
		t.encoded = vec.EncodeRow(t.encoded[:0], cols, n)
		r.ref, t.rowBytes = unseen|t.arena.Add(nil, t.encoded), len(t.encoded)
	}
}

// enter gives a row its place, if it has earned one.
func (t *shortTop) enter(id int32, rows *vec.Batch, i int) {
	rungs, merit := t.rungsOf(id), meritOf(t.prefixes[i])
	at := countAtLeast(rungs, merit)
	if at > 0 && rungs[at-1].merit == merit {
		at = t.breakTie(rungs[:at], rows, i)
	}
	if at == t.height {
		return
	}
	switch beaten := t.insert(id, at, rung{merit, inBatch | unseen | rowstore.Ref(i)}); {
	case beaten == 0 || beaten&inBatch != 0:
	case beaten&unseen != 0:
		t.arena.Prefetch(beaten&^unseen, 0)
		t.unwanted = append(t.unwanted, beaten&^unseen)
	default:
		t.displace(id, beaten)
	}
	if head := &t.heads[id]; !head.entered {
		head.entered, t.entered = true, append(t.entered, id)
	}
}

// breakTie returns the place of a row among rungs, the last of which have its merit. The earlier of equal rows wins.
func (t *shortTop) breakTie(rungs []rung, rows *vec.Batch, i int) int {
	if len(t.node.Order)+len(t.ties) == 0 {
		return len(rungs)
	}
	t.buildKey(rows, i)
	t.key, t.rival = t.rival, t.key
	merit := meritOf(t.prefixes[i])
	beats := func(r *rung) bool { return r.merit == merit && bytes.Compare(t.rival, t.keyOf(r, rows)) < 0 }
	// Most rows beat none, so the last is tried first.
	from, to := 0, len(rungs)
	for at := to - 1; from < to; at = (from + to) / 2 {
		if beats(&rungs[at]) {
			to = at
		} else {
			from = at + 1
		}
	}
	return to
}

func (t *shortTop) buildKey(rows *vec.Batch, i int) {
	t.key = vec.AppendSortKey(t.key[:0], t.node.Order, rows.Cols, i)
	t.appendTies(rows, i)
}

// keyOf returns the sort key of a rung's row, which from then on is stored with it.
func (t *shortTop) keyOf(r *rung, rows *vec.Batch) []byte {
	if i := int(int32(r.ref)); r.ref&inBatch != 0 {
		t.buildKey(rows, i)
		t.encoded = vec.EncodeRow(t.encoded[:0], rows.Cols, i)
		r.ref = unseen | t.arena.Add(t.key, t.encoded)
		return t.key
	}
	old := r.ref &^ unseen
	key, row := t.arena.Record(old)
	if len(key) == 0 {
		key = t.keyOfEncoded(row)
		r.ref = r.ref&unseen | t.arena.Add(key, row)
		t.arena.Free(old)
	}
	return key
}

func (t *shortTop) keyOfEncoded(row []byte) []byte {
	t.decoded.Reset()
	vec.DecodeRows(t.decoded.Cols, [][]byte{row})
	t.buildKey(t.decoded, 0)
	return t.key
}

func (t *shortTop) displace(id int32, ref rowstore.Ref) {
	t.firstDisplaced = state.Grown(t.firstDisplaced, int(id)+1)
	t.displaced = append(t.displaced, displacedRow{ref, t.firstDisplaced[id]})
	t.firstDisplaced[id] = int32(len(t.displaced))
}

// displacedOf appends the displaced rows of a partition to refs, in order. If take is set it forgets them.
func (t *shortTop) displacedOf(refs []rowstore.Ref, id int32, take bool) []rowstore.Ref {
	if int(id) >= len(t.firstDisplaced) {
		return refs
	}
	for at := t.firstDisplaced[id]; at != 0; at = t.displaced[at-1].next {
		refs = append(refs, t.displaced[at-1].ref)
	}
	if take {
		t.firstDisplaced[id] = 0
	}
	return refs
}

func (t *shortTop) row(ref rowstore.Ref) []byte {
	_, row := t.arena.Record(ref &^ unseen)
	return row
}

func (t *shortTop) visit(ids []int32) error {
	next, ahead := 0, 0
	for _, id := range ids {
		for ; ahead < 2*rowsAhead && next < len(ids); next++ {
			for _, r := range t.rungsOf(ids[next]) {
				t.arena.Prefetch(r.ref&^unseen, t.rowBytes)
				ahead++
			}
		}
		t.settle(id)
		ahead -= len(t.rungsOf(id))
	}
	err := t.out.Flush()
	t.freeUnwanted()
	return err
}

func (t *shortTop) freeUnwanted() {
	for _, ref := range t.unwanted {
		t.arena.Free(ref)
	}
	t.unwanted = t.unwanted[:0]
}

// settle emits the changes to a partition. The rows that were emitted before are those that are not unseen, followed by
// the displaced ones, which gives their old numbers.
func (t *shortTop) settle(id int32) {
	rungs, had := t.rungsOf(id), len(t.unwanted)
	t.unwanted = t.displacedOf(t.unwanted, id, true)
	if displaced := t.unwanted[had:]; len(displaced) > 0 {
		first := countSeen(rungs) + 1
		for n, ref := range displaced {
			t.lost = append(t.lost, numbered{t.row(ref), t.shownAs(first + n)})
		}
	}
	seen := 0
	for n := range rungs {
		r, number := &rungs[n], t.shownAs(n+1)
		if r.ref&unseen == 0 {
			if seen++; t.shownAs(seen) == number {
				continue
			}
			t.lost = append(t.lost, numbered{t.row(r.ref), t.shownAs(seen)})
		}
		r.ref &^= unseen
		t.gained = append(t.gained, numbered{t.row(r.ref), number})
	}
	t.emitChanges((*rowstore.Output).Lend)
}

func (t *shortTop) addRows(id int32, out *rowstore.Output) {
	for _, r := range t.rungsOf(id) {
		out.Lend(vec.Insert, t.row(r.ref))
	}
}

func (t *shortTop) Advance(_ int, watermark int64) (int64, error) { return watermark, nil }

func (t *shortTop) Flush(now int64) error {
	if err := t.End(0); err != nil {
		return err
	}
	return t.partitions.Expire(now)
}

func (t *shortTop) End(int) error {
	err := t.partitions.Settle(t.visit)
	t.displaced = t.displaced[:0]
	return err
}
