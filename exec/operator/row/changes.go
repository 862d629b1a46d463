package row

import (
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxHeldChanges bounds what is held back for consolidation between flushes.
const maxHeldChanges = 32 * vec.BatchRows

// changes gives an updating result the form that users are promised.
type changes struct {
	operator.Base
	stream *plan.Properties
	all    bool
	held   *vec.Batch
	out    *vec.Batch
	emit   operator.Emit

	hashes                        []uint64
	rows, partners, older, newest []int32
	keys                          []*vec.Vector
	// order lists the held rows to emit, and kinds gives the change that each makes.
	order []int32
	kinds []vec.Op
}

// NewChanges returns the last step of an updating result. It puts each old row directly before its replacement, as
// UpdateBefore and UpdateAfter, and makes every other row an Insert or a Delete. Unless all changes are wanted, it also
// drops rows that come and go between two flushes.
func NewChanges(env *operator.Env, result plan.Node, emit operator.Emit) operator.Operator {
	columns := plan.Types(result)
	return &changes{stream: result.Stream(), all: env.Settings.AllChanges(), held: vec.NewBatch(columns), out: vec.NewBatch(columns), emit: emit}
}

func (c *changes) Push(_ int, rows *vec.Batch) error {
	if c.held.Len == 0 && !slices.ContainsFunc(rows.Ops, vec.Op.Retracts) {
		return c.emit(&vec.Batch{Cols: rows.Cols, Len: rows.Len})
	}
	c.held.AppendRange(rows, 0, rows.Len)
	if c.held.Len >= maxHeldChanges && !c.held.Op(c.held.Len-1).Retracts() {
		return c.Flush(0)
	}
	return nil
}

func (c *changes) End(int) error { return c.Flush(0) }

func (c *changes) Flush(int64) error {
	if c.held.Len == 0 {
		return nil
	}
	c.order, c.kinds = c.order[:0], c.kinds[:0]
	c.keys = c.held.Pick(c.keys, c.stream.Key)
	c.rows = state.Sequence(c.rows, 0, c.held.Len)
	rows := c.rows
	if !c.all {
		rows = c.withoutCancelled(rows)
	}
	if c.stream.Unique && !c.all {
		c.pairByKey(rows)
	} else {
		c.pairNeighbours(rows)
	}
	c.out.Gather(c.held, c.order)
	c.out.Ops = append(c.out.Ops[:0], c.kinds...)
	defer c.held.Reset()
	return c.emit(c.out)
}

// opposites pairs rows that are equal in cols and make opposite changes. For each held row it returns its partner, or -1.
func (c *changes) opposites(rows []int32, cols []*vec.Vector) []int32 {
	c.hashes = vec.HashRows(c.hashes, cols, c.held.Len)
	c.partners, c.older = state.Sized(c.partners, c.held.Len), state.Sized(c.older, c.held.Len)
	// Each slot heads a chain of unpaired rows, newest first, counting from one. Those of one direction share a slot.
	c.newest = state.Sized(c.newest, 4<<bits.Len(uint(len(rows))))
	clear(c.newest)
	for _, i := range rows {
		hash := c.hashes[i]
		slot := (hash<<1 | uint64(c.held.Op(int(i))&1)) & uint64(len(c.newest)-1)
		link := &c.newest[slot^1]
		for *link != 0 && c.hashes[*link-1] != hash {
			link = &c.older[*link-1]
		}
		if j := *link - 1; j >= 0 && vec.CompareRows(cols, int(i), cols, int(j)) == 0 {
			c.partners[i], c.partners[j], *link = j, i, c.older[j]
		} else {
			c.partners[i], c.older[i], c.newest[slot] = -1, c.newest[slot], i+1
		}
	}
	return c.partners
}

func (c *changes) withoutCancelled(rows []int32) []int32 {
	partners := c.opposites(rows, c.held.Cols)
	return slices.DeleteFunc(rows, func(i int32) bool { return partners[i] >= 0 })
}

func (c *changes) pairByKey(rows []int32) {
	partners := c.opposites(rows, c.keys)
	for _, i := range rows {
		switch {
		case partners[i] < 0:
			c.single(i)
		case !c.held.Op(int(i)).Retracts():
			c.update(partners[i], i)
		}
	}
}

func (c *changes) pairNeighbours(rows []int32) {
	for n := 0; n < len(rows); n++ {
		if n+1 < len(rows) && c.replaces(int(rows[n]), int(rows[n+1])) {
			c.update(rows[n], rows[n+1])
			n++
		} else {
			c.single(rows[n])
		}
	}
}

func (c *changes) replaces(old, next int) bool {
	if c.stream.Unique {
		return c.held.Op(old).Retracts() && !c.held.Op(next).Retracts() && vec.CompareRows(c.keys, old, c.keys, next) == 0
	}
	return c.held.Op(old) == vec.UpdateBefore && c.held.Op(next) == vec.UpdateAfter
}

func (c *changes) single(i int32) {
	kind := vec.Insert
	if c.held.Op(int(i)).Retracts() {
		kind = vec.Delete
	}
	c.order, c.kinds = append(c.order, i), append(c.kinds, kind)
}

func (c *changes) update(before, after int32) {
	c.order, c.kinds = append(c.order, before, after), append(c.kinds, vec.UpdateBefore, vec.UpdateAfter)
}
