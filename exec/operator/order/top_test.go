package order

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

type statefulOperator interface {
	operator.Operator
	operator.Stateful
}

// topCase drives a random TopN by row_number, whose first column is the partition, and folds what it emits.
type topCase struct {
	*rand.Rand
	t      *testing.T
	env    *operator.Env
	node   *plan.TopN
	op     statefulOperator
	all    *vec.Batch
	folded map[string]int
}

func newTopCase(t *testing.T, seed uint64, live, retracts bool) *topCase {
	c := &topCase{Rand: rand.New(rand.NewPCG(seed, 2)), t: t, folded: map[string]int{}}
	input := &plan.Values{Out: []plan.Column{{Type: types.BigInt}}}
	c.node = &plan.TopN{Base: plan.On(input), Partition: []int{0}, Count: []int64{1, 1, 2, 5, 17, maxRungs, maxRungs + 1}[c.IntN(7)]}
	for column, choice := range c.Perm(len(sortedTypes))[:3] {
		input.Out = append(input.Out, plan.Column{Type: sortedTypes[choice]})
		if column == 0 || c.IntN(2) == 0 {
			c.node.Order = append(c.node.Order, vec.SortKey{Column: 1 + column, Descending: c.IntN(2) == 0, NullsFirst: c.IntN(2) == 0})
		}
	}
	if c.IntN(2) == 0 {
		c.node.Added = []plan.Column{{Type: types.BigInt}}
	}
	input.Updating = retracts
	c.node.Live, c.node.Updating, c.all = live, live, vec.NewBatch(plan.Types(input))
	defaults, dir := settings.Default(), t.TempDir()
	c.env = &operator.Env{
		Context: t.Context(), Settings: &defaults, Clock: clock.System{}, Follow: live, TempDir: func() (string, error) { return dir, nil },
	}
	c.build()
	t.Cleanup(func() { c.must(c.op.Close()) })
	return c
}

func (c *topCase) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *topCase) build() {
	op, err := NewTopN(c.env, c.node, func(rows *vec.Batch) error {
		for i := range rows.Len {
			row := string(vec.EncodeRow(nil, rows.Cols, i))
			if !rows.Op(i).Retracts() {
				c.folded[row]++
			} else if c.folded[row]--; c.folded[row] < 0 {
				return fmt.Errorf("%q was retracted but not emitted", row)
			}
		}
		return nil
	})
	c.must(err)
	c.op, _ = op.(statefulOperator)
}

func (c *topCase) push(n int) {
	rows := vec.NewBatch(c.all.Types())
	for range n {
		rows.Cols[0].AppendInt(c.Int64N(1 + 20*c.Int64N(2)))
		for _, col := range rows.Cols[1:] {
			appendRandom(c.Rand, col)
		}
		rows.Len++
	}
	c.all.AppendRange(rows, 0, rows.Len)
	c.must(c.op.Push(0, rows))
}

// retractOldest takes back the first n rows.
func (c *topCase) retractOldest(n int) {
	rows, rest := vec.NewBatch(c.all.Types()), vec.NewBatch(c.all.Types())
	rows.Slice(c.all, 0, n)
	rest.Slice(c.all, n, c.all.Len)
	rows.Ops, c.all = slices.Repeat([]vec.Op{vec.Delete}, n), rest
	c.must(c.op.Push(0, rows))
}

// restart moves the state to a new operator, which keeps it another way if all changes are wanted.
func (c *topCase) restart() {
	var saved bytes.Buffer
	w := operator.NewWriter(&saved)
	c.must(c.op.Save(w))
	c.must(w.Flush())
	c.must(c.op.Close())
	c.env.Settings.Changes = []string{"all", "consolidated"}[c.IntN(2)]
	c.build()
	c.must(c.op.Restore(operator.NewReader(&saved)))
}

func (c *topCase) expectTheFirstOfAStableSort() {
	c.t.Helper()
	sorted := make([]int, c.all.Len)
	for i := range sorted {
		sorted[i] = i
	}
	slices.SortStableFunc(sorted, func(i, j int) int { return vec.CompareBy(c.node.Order, c.all.Cols, i, c.all.Cols, j) })
	want, taken, number := map[string]int{}, map[int64]int64{}, vec.New(types.BigInt)
	for _, i := range sorted {
		partition := c.all.Cols[0].Ints[i]
		if taken[partition]++; taken[partition] <= c.node.Count {
			row := vec.EncodeRow(nil, c.all.Cols, i)
			if number.AppendInt(taken[partition]); len(c.node.Added) > 0 {
				row = vec.Encode(row, number, number.Len()-1)
			}
			want[string(row)]++
		}
	}
	if maps.DeleteFunc(c.folded, func(_ string, count int) bool { return count == 0 }); !maps.Equal(c.folded, want) {
		c.t.Fatalf("the top %d by %v of %v has %d rows, which differ from the %d wanted", c.node.Count, c.node.Order, c.all.Types(), len(c.folded), len(want))
	}
}

func TestTopsAreTheFirstRowsOfAStableSort(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newTopCase(t, seed, seed%3 > 0, false)
			for range 14 {
				c.push(c.IntN(150))
				if seed%4 == 0 && c.IntN(3) == 0 {
					c.must(c.op.Spill())
				}
				if c.node.Live && c.IntN(2) == 0 {
					c.must(c.op.Flush(0))
					if c.expectTheFirstOfAStableSort(); c.IntN(2) == 0 {
						c.restart()
					}
				}
			}
			c.must(c.op.End(0))
			c.expectTheFirstOfAStableSort()
		})
	}
}

func TestLongListsTakeTheirChangesInAnyOrder(t *testing.T) {
	for seed := range uint64(3) {
		c, backlogged := newTopCase(t, seed, true, true), false
		for step := range 16 {
			c.push(2000)
			c.retractOldest(600)
			backlogged = backlogged || !c.op.(*backloggedTop).backlog.isEmpty()
			if step%5 == 4 {
				c.must(c.op.Flush(0))
				c.expectTheFirstOfAStableSort()
			}
		}
		c.retractOldest(c.all.Len - 1000)
		c.must(c.op.End(0))
		if c.expectTheFirstOfAStableSort(); !backlogged {
			t.Fatalf("seed %d made no backlog", seed)
		}
	}
}
