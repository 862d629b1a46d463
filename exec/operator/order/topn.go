package order

import (
	"bytes"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// The lists of a partition. A row's Count is the number that it was emitted with, or zero.
const (
	ranked    = iota
	displaced // rows that were emitted, are no longer held, and have yet to be retracted
	topLists
)

// A row's Flags hold these, and above them the length of its sort key without the tie-breakers.
const (
	// closesTop marks a row after whose peers no row can be among the top.
	closesTop = 1 << iota
	peerShift = iota
)

// topN keeps the first rows of each partition. It keeps the others too if they can move up, when rows are retracted.
type topN struct {
	*topCore
	rows *rowstore.Store
	// updating is whether the input retracts rows. waits is whether a row is emitted only when the watermark is past it.
	updating, waits bool
	// eager is whether to emit after every row.
	eager bool
	top   topState
	// sampledLength is the length of the list of a recent row.
	sampledLength int

	// entrants are rows that may enter the top, and entered their partitions.
	entrants []int
	entered  []int32
}

func newTopN(core *topCore) top {
	node := core.node
	t := &topN{topCore: core, updating: node.In[0].Stream().Updating, eager: node.Updating && core.env.Settings.AllChanges()}
	if node.Live && !node.Updating && !node.WindowEnd.Set {
		if t.waits = len(node.Order) > 0; !t.waits {
			t.ties, t.eager = nil, true
		}
	}
	t.open(topLists)
	t.rows, t.partitions.Extra = &t.partitions.Rows, &t.top
	if t.updating && node.Updating && !t.eager && !node.WindowEnd.Set {
		return newBackloggedTop(t)
	}
	return t
}

func (t *topN) Push(_ int, rows *vec.Batch) error {
	ids, err := t.partitions.Add(rows, t.node.Partition)
	if err != nil {
		return err
	}
	if t.takeAll(rows, ids); len(ids) > 0 {
		t.sampledLength = t.rows.Len(t.partitions.List(ids[len(ids)/2], ranked))
	}
	if t.updating || t.waits || t.node.WindowEnd.Set {
		for _, id := range ids {
			t.partitions.DropIfEmpty(id)
		}
	}
	return t.out.Flush()
}

// takeAll applies rows to their partitions, leaving out at once those that are past a bound.
func (t *topN) takeAll(rows *vec.Batch, ids []int32) {
	t.prefixes = vec.SortPrefixes(t.prefixes, t.node.Order, rows.Cols, rows.Len)
	t.top.bounds = state.Grown(t.top.bounds, t.partitions.IDs())
	for from := 0; from < len(ids); {
		t.entrants, t.entered = t.entrants[:0], t.entered[:0]
		for ; from < len(ids) && len(t.entrants) < rowstore.WarmRows; from++ {
			if t.top.bounds.admit(ids[from], t.prefixes[from]) {
				t.entrants, t.entered = append(t.entrants, from), append(t.entered, ids[from])
			}
		}
		t.partitions.Warm(t.entered, 0, ranked)
		for _, i := range t.entrants {
			t.take(ids[i], rows, i)
		}
	}
}

func (t *topN) take(id int32, rows *vec.Batch, i int) {
	if !t.admit(id, rows, i) {
		return
	}
	switch changed := t.apply(id, rows, i); {
	case t.node.WindowEnd.Set:
		t.partitions.SetTimer(id, rows.Cols[t.node.WindowEnd.Column].Ints[i])
	case !changed:
	case t.waits:
		t.partitions.WakeBy(id, operator.Later(t.prefixes[i], 1))
	default:
		t.partitions.Mark(id)
	}
	if t.eager && rows.Op(i) != vec.UpdateBefore {
		for _, id := range t.partitions.TakeMarked() {
			t.settle(id)
		}
	}
}

// admit rejects a row that would change what has been emitted for good.
func (t *topN) admit(id int32, rows *vec.Batch, i int) bool {
	var time *vec.Vector
	var late bool
	switch {
	case t.node.WindowEnd.Set:
		time = rows.Cols[t.node.WindowEnd.Column]
		late = time.Ints[i] <= t.watermark
	case t.waits:
		time = rows.Cols[t.node.Order[0].Column]
		late = time.Ints[i] < t.watermark && t.top.get(id) > 0
	default:
		return true
	}
	if time.IsNull(i) {
		t.env.Reject(operator.NoEventTime, rows, i)
	} else if late {
		t.env.Reject(operator.Late, rows, i)
	}
	return !late && !time.IsNull(i)
}

// apply adds a row to its partition or takes it out, and reports whether that changed anything.
func (t *topN) apply(id int32, rows *vec.Batch, i int) bool {
	list, prefix := t.partitions.List(id, ranked), t.prefixes[i]
	t.key = vec.AppendSortKey(t.key[:0], t.node.Order, rows.Cols, i)
	flags := uint32(len(t.key)) << peerShift
	if t.node.Ranking == plan.RowNumber {
		t.appendTies(rows, i)
	}
	if worst := t.rows.Last(list); worst != 0 && t.rows.Row(worst).Flags&closesTop != 0 {
		switch order := t.compareRank(worst, prefix); {
		case order < 0 || order == 0 && t.node.Ranking == plan.RowNumber:
			return false
		case order == 0:
			flags |= closesTop
		}
	}
	if t.node.Ranking != plan.RowNumber {
		t.appendTies(rows, i)
	}
	t.encoded = vec.EncodeRow(t.encoded[:0], rows.Cols, i)
	if rows.Op(i).Retracts() {
		row := t.rows.Find(list, prefix, t.key, t.encoded)
		if row != 0 {
			t.remove(id, row)
		}
		return row != 0
	}
	if t.updating {
		if row := t.rows.Find(t.partitions.List(id, displaced), prefix, t.key, t.encoded); row != 0 {
			t.rows.Move(row, list)
			return true
		}
	}
	t.rows.Row(t.rows.Insert(list, prefix, t.key, t.encoded)).Flags = flags
	if !t.updating {
		t.trim(id)
	}
	return true
}

// compareRank orders a stored row against the one whose key is being built.
func (t *topN) compareRank(row rowstore.ID, prefix int64) int {
	if t.node.Ranking == plan.RowNumber || t.rows.Row(row).Order != prefix {
		return t.rows.Compare(row, prefix, t.key)
	}
	return bytes.Compare(t.peerKey(row), t.key)
}

func (t *topN) peerKey(row rowstore.ID) []byte {
	return t.rows.Key(row)[:t.rows.Row(row).Flags>>peerShift]
}

func (t *topN) remove(id int32, row rowstore.ID) {
	if t.rows.Row(row).Count > 0 {
		t.rows.Move(row, t.partitions.List(id, displaced))
	} else {
		t.rows.Remove(row)
	}
}

// trim drops the rows that can never be among the top again. With ties that takes a walk, so it waits for the list to double.
func (t *topN) trim(id int32) {
	list := t.partitions.List(id, ranked)
	size := t.rows.Len(list)
	if int64(size) < t.last {
		return
	}
	keep := t.last
	if t.node.Ranking != plan.RowNumber {
		if size&(size-1) != 0 {
			return
		}
		walk := t.walk(list)
		for keep = 0; walk.row != 0 && walk.number <= t.last; t.step(&walk) {
			keep++
		}
		if walk.row == 0 {
			return
		}
	}
	for ; int64(size) > keep; size-- {
		t.remove(id, t.rows.Last(list))
	}
	if size > 0 {
		worst := t.rows.Row(t.rows.Last(list))
		worst.Flags |= closesTop
		t.top.bounds.set(id, worst.Order)
	}
}

// walk is a place in a partition: a row, its position from 1, and its number.
type walk struct {
	row              rowstore.ID
	position, number int64
}

func (t *topN) walk(list int32) walk { return walk{t.rows.First(list), 1, 1} }

func (t *topN) step(w *walk) {
	previous := w.row
	w.row, w.position = t.rows.Next(previous), w.position+1
	switch {
	case w.row == 0:
	case t.node.Ranking == plan.RowNumber:
		w.number++
	case bytes.Equal(t.peerKey(previous), t.peerKey(w.row)):
	case t.node.Ranking == plan.Rank:
		w.number = w.position
	default:
		w.number++
	}
}

// settle emits the difference between a partition's top and what was emitted for it, retractions first.
func (t *topN) settle(id int32) {
	gone := t.partitions.List(id, displaced)
	for row := t.rows.First(gone); row != 0; row = t.rows.Next(row) {
		t.lost = append(t.lost, numbered{t.rows.Bytes(row), t.rows.Row(row).Count})
	}
	unseen, shown := int(t.top.get(id))-len(t.lost), 0
	for w := t.walk(t.partitions.List(id, ranked)); w.row != 0 && (w.number <= t.last || unseen > 0); t.step(&w) {
		row := t.rows.Row(w.row)
		if t.waits && row.Order >= t.watermark && row.Count == 0 {
			t.partitions.SetTimer(id, operator.Later(row.Order, 1))
			break
		}
		var number int32
		if w.number > t.node.Offset && w.number <= t.last {
			number, shown = t.shownAs(int(w.number)), shown+1
		}
		if row.Count > 0 {
			unseen--
		}
		if row.Count != number && row.Count > 0 {
			t.lost = append(t.lost, numbered{t.rows.Bytes(w.row), row.Count})
		}
		if row.Count != number && number > 0 {
			t.gained = append(t.gained, numbered{t.rows.Bytes(w.row), number})
		}
		row.Count = number
	}
	t.top.set(id, int32(shown))
	t.emitChanges((*rowstore.Output).Add)
	t.rows.Clear(gone)
}

func (t *topN) addRows(id int32, out *rowstore.Output) {
	for row := t.rows.First(t.partitions.List(id, ranked)); row != 0; row = t.rows.Next(row) {
		out.Lend(vec.Insert, t.rows.Bytes(row))
	}
}

func (t *topN) visit(ids []int32) error {
	for i, id := range ids {
		t.partitions.Warm(ids, i, ranked)
		if t.settle(id); t.node.WindowEnd.Set {
			t.partitions.Delete(id)
		} else if t.node.Live {
			t.partitions.DropIfEmpty(id)
		}
	}
	return t.out.Flush()
}

func (t *topN) Advance(_ int, watermark int64) (int64, error) {
	if t.waits || t.node.WindowEnd.Set {
		t.watermark = watermark
		return watermark, t.partitions.Wake(watermark, t.visit)
	}
	return watermark, nil
}

func (t *topN) Flush(now int64) error {
	if err := t.partitions.Settle(t.visit); err != nil {
		return err
	}
	if _, err := t.Advance(0, t.watermark); err != nil {
		return err
	}
	return t.partitions.Expire(now)
}

func (t *topN) End(input int) error {
	if _, err := t.Advance(input, operator.EndOfTime); err != nil {
		return err
	}
	return t.partitions.Settle(t.visit)
}

func (t *topN) NextClose() int64 {
	if t.waits || t.node.WindowEnd.Set {
		return t.partitions.NextTimer()
	}
	return operator.EndOfTime
}
