// Package order holds the operators that put rows in order: Sort, TopN and Over.
package order

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// sorting sorts all its input, hands it to emit, and then calls finish, if there is one.
type sorting struct {
	operator.Base
	sorter
	emit   operator.Emit
	finish func() error
}

// NewSort returns the operator for a Sort.
func NewSort(env *operator.Env, node *plan.Sort, emit operator.Emit) (operator.Operator, error) {
	return newSorting(env, node.In[0], node.Order, emit), nil
}

func newSorting(env *operator.Env, input plan.Node, keys []vec.SortKey, emit operator.Emit) *sorting {
	return &sorting{sorter: newSorter(env, plan.Types(input), keys), emit: emit}
}

func (s *sorting) Push(_ int, rows *vec.Batch) error {
	s.add(rows, 0)
	return nil
}

// NewPartial implements operator.Splitter.
func (s *sorting) NewPartial(int) operator.Partial { return &sortingPartial{of: &s.sorter} }

// sortingPartial makes the records of a batch on a worker.
type sortingPartial struct {
	of      *sorter
	rows    *vec.Batch
	encoded records
	// next is the first row that is not encoded.
	next int
}

func (p *sortingPartial) Prepare(rows *vec.Batch) error {
	p.rows, p.next = rows, p.of.format.encode(&p.encoded, rows, 0)
	return nil
}

func (p *sortingPartial) Merge() error {
	p.of.pile.add(&p.encoded)
	p.of.add(p.rows, p.next)
	return nil
}

func (s *sorting) Advance(int, int64) (int64, error) { return operator.NoWatermark, nil }

func (s *sorting) End(int) error {
	if err := s.drain(s.emit); err != nil || s.finish == nil {
		return err
	}
	return s.finish()
}

func ascending(columns []int) (keys []vec.SortKey) {
	for _, c := range columns {
		keys = append(keys, vec.SortKey{Column: c})
	}
	return keys
}

// TieBreakers returns the terms that settle the ties which order leaves. Rows that come in the order of their tables
// need none. Any other order differs between a snapshot and a followed query, so the rows' values decide.
func TieBreakers(input plan.Node, order []vec.SortKey, partition []int) []vec.SortKey {
	// A snapshot's top comes sorted, which a followed one cannot. That order is used only where there is no other.
	if hasFixedOrder(input, len(order) == 0 || input.Stream().Live) {
		return nil
	}
	var keys []vec.SortKey
	for c := range input.Columns() {
		if !slices.Contains(partition, c) && !slices.ContainsFunc(order, func(key vec.SortKey) bool { return key.Column == c }) {
			keys = append(keys, vec.SortKey{Column: c})
		}
	}
	return keys
}

func hasFixedOrder(node plan.Node, topsAreSorted bool) bool {
	switch node := node.(type) {
	case *plan.Sort, *plan.Recursive:
		return true
	case *plan.TopN:
		return topsAreSorted && len(node.Partition) == 0 && !node.Live
	case *plan.Aggregate, *plan.WindowAggregate, *plan.Join, *plan.TemporalJoin, *plan.Latest, *plan.Over, *plan.Match:
		return false
	}
	return !slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return !hasFixedOrder(input, topsAreSorted) })
}
