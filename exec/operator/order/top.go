package order

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// tieBytes is how much of a row's tie-breakers is kept as it is.
const tieBytes = 40

// top is a way to keep the first rows of each partition. Both ways store the same form, so either can restore the other.
type top interface {
	operator.Operator
	operator.Stateful
	// takeAll applies rows to the partitions with these ids, and marks those that change.
	takeAll(rows *vec.Batch, ids []int32)
	// visit emits the changes to partitions.
	visit(ids []int32) error
	// addRows adds the rows that a partition keeps to out, in order.
	addRows(id int32, out *rowstore.Output)
}

// topCore is what the tops have in common.
type topCore struct {
	rowstore.Parts
	env        *operator.Env
	node       *plan.TopN
	partitions *rowstore.Keyed
	ties       []vec.SortKey
	// width is the number of the input's columns.
	width int
	// last is the highest number that is kept.
	last      int64
	watermark int64
	out       *rowstore.Output

	prefixes     []int64
	key, encoded []byte
	lost, gained []numbered
}

// numbered is an encoded row and its number.
type numbered struct {
	row    []byte
	number int32
}

// NewTopN returns the operator for a TopN.
func NewTopN(env *operator.Env, node *plan.TopN, emit operator.Emit) (operator.Operator, error) {
	input := node.In[0]
	core := &topCore{
		env: env, node: node, width: len(input.Columns()), last: operator.Later(node.Offset, node.Count), watermark: operator.NoWatermark,
		ties: TieBreakers(input, node.Order, node.Partition), out: rowstore.NewOutput(plan.Types(node), len(input.Columns()), emit),
	}
	if node.Count == plan.NoLimit {
		core.last = math.MaxInt64
	}
	var t top
	if core.isShort() {
		t = newShortTop(core)
	} else {
		t = newTopN(core)
	}
	if !node.Live {
		return newSnapshotTop(core, t, emit), nil
	}
	return t, nil
}

// open makes the table of partitions, which have so many lists of rows.
func (t *topCore) open(lists int) {
	node := t.node
	expires := node.Live && len(node.Partition) > 0 && !node.WindowEnd.Set
	t.partitions = rowstore.NewKeyed(t.env, operator.TypesAt(plan.Types(node.In[0]), node.Partition), lists, expires)
	t.Parts = rowstore.Parts{t.partitions, rowstore.Numbers{&t.watermark}}
}

// appendTies adds the tie-breakers to key. Where there are many partitions, a hash stands in for all but their start.
func (t *topCore) appendTies(rows *vec.Batch, i int) {
	kept := len(t.key) + tieBytes
	if t.key = vec.AppendSortKey(t.key, t.ties, rows.Cols, i); len(t.key) > kept && len(t.node.Partition) > 0 {
		t.key = binary.BigEndian.AppendUint32(t.key[:kept], crc32.ChecksumIEEE(t.key[kept:]))
	}
}

// shownAs returns the number that a row in a place is emitted with. If the result has no numbers, all are the same.
func (t *topCore) shownAs(place int) int32 {
	if len(t.node.Added) == 0 {
		return 1
	}
	return int32(place)
}

// emitChanges retracts the lost rows and inserts the gained ones, through add.
func (t *topCore) emitChanges(add func(*rowstore.Output, vec.Op, []byte)) {
	retract, insert := vec.Delete, vec.Insert
	if len(t.lost) == 1 && len(t.gained) == 1 {
		retract, insert = vec.UpdateBefore, vec.UpdateAfter
	}
	for _, row := range t.lost {
		t.appendNumber(row.number)
		add(t.out, retract, row.row)
	}
	for _, row := range t.gained {
		t.appendNumber(row.number)
		add(t.out, insert, row.row)
	}
	t.lost, t.gained = t.lost[:0], t.gained[:0]
}

func (t *topCore) appendNumber(number int32) {
	if len(t.node.Added) > 0 {
		t.out.Column(t.width).AppendInt(int64(number))
	}
}

func (t *topCore) Due() int64 { return t.partitions.NextExpiry() }
