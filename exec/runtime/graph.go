package runtime

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// graph is a plan's operators and the edges between them. All of its methods run on the driver's goroutine.
type graph struct {
	env *operator.Env
	// nodes has inputs before their consumers, and otherwise the order in which a snapshot reads its leaves.
	nodes  []*node
	byPlan map[plan.Node]*node
	// isLeaf marks the plan nodes whose rows are fed in from outside.
	isLeaf func(plan.Node) bool
	memory *budget
	// build, if set, makes the operators in place of newStrict.
	build func(*operator.Env, plan.Node, operator.Emit) (operator.Operator, error)
	// timed turns on the measuring of time; inner is the time spent so far in calls nested in the current one.
	timed bool
	inner time.Duration
}

type node struct {
	graph *graph
	// plan is nil for the steps after a plan's root, and op is nil for a leaf.
	plan      plan.Node
	op        operator.Operator
	inputs    []*edge
	outputs   []*edge
	watermark int64
	ended     bool

	rows, nanos  atomic.Int64
	memory, peak int64
	spills       int
}

type edge struct {
	from, to *node
	input    int
	// closed means that the producer has ended or that the consumer wants no more.
	closed bool
}

func (g *graph) add(p plan.Node) (*node, error) {
	if n, ok := g.byPlan[p]; ok {
		return n, nil
	}
	if g.isLeaf(p) {
		g.byPlan[p] = g.attach(p)
		return g.byPlan[p], nil
	}
	sources := operatorInputs(p)
	inputs := make([]*node, len(sources))
	_, firstInputFirst := p.(*plan.Union)
	for i := range sources {
		if !firstInputFirst {
			i = len(sources) - 1 - i
		}
		var err error
		if inputs[i], err = g.add(sources[i]); err != nil {
			return nil, err
		}
	}
	n := g.attach(p, inputs...)
	g.byPlan[p] = n
	build := newStrict
	if g.build != nil {
		build = g.build
	}
	op, err := build(g.env, p, n.emit)
	if err != nil {
		return nil, err
	}
	if r, ok := op.(*recursive); ok {
		r.memory = g.memory
	}
	n.op = op
	return n, nil
}

func (g *graph) attach(p plan.Node, inputs ...*node) *node {
	n := &node{graph: g, plan: p, watermark: operator.NoWatermark}
	for i, input := range inputs {
		e := &edge{from: input, to: n, input: i}
		n.inputs, input.outputs = append(n.inputs, e), append(input.outputs, e)
	}
	g.nodes = append(g.nodes, n)
	return n
}

// emit is the node's operator.Emit.
func (n *node) emit(rows *vec.Batch) error {
	if err := n.graph.env.Context.Err(); err != nil || rows.Len == 0 {
		return err
	}
	n.rows.Add(int64(rows.Len))
	if env := n.graph.env; len(n.outputs) == 1 || !env.Follow || !env.Settings.AllChanges() {
		return n.share(rows)
	}
	// Each change reaches every consumer before the next, so that a self-join does not depend on the size of batches.
	change := vec.NewBatch(rows.Types())
	for from := 0; from < rows.Len; from += change.Len {
		to := from + 1
		if rows.Op(from) == vec.UpdateBefore && to < rows.Len {
			to++
		}
		change.Slice(rows, from, to)
		if err := n.share(change); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) share(rows *vec.Batch) error {
	for _, e := range n.outputs {
		if !e.closed {
			if err := e.to.call(func() error { return e.to.op.Push(e.input, rows) }); err != nil {
				return err
			}
		}
	}
	if n.unwanted() {
		return operator.ErrDone
	}
	return nil
}

func (n *node) unwanted() bool { return len(n.outputs) > 0 && allClosed(n.outputs) }

func allClosed(edges []*edge) bool {
	return !slices.ContainsFunc(edges, func(e *edge) bool { return !e.closed })
}

// call runs a method of the node's operator, and deals with its being done or having grown.
func (n *node) call(method func() error) error {
	if n.graph.timed {
		defer n.measure(time.Now(), n.graph.inner)
	}
	err := method()
	if errors.Is(err, operator.ErrDone) {
		n.closeInputs()
		return n.end()
	}
	if err != nil {
		return err
	}
	return n.graph.memory.account(n)
}

func (n *node) measure(start time.Time, innerBefore time.Duration) {
	elapsed := time.Since(start)
	n.nanos.Add(int64(elapsed - (n.graph.inner - innerBefore)))
	n.graph.inner = innerBefore + elapsed
}

// closeInputs stops whatever fed this node alone.
func (n *node) closeInputs() {
	for _, e := range n.inputs {
		e.closed = true
		if from := e.from; !from.ended && from.unwanted() {
			from.ended = true
			from.closeInputs()
		}
	}
}

// end tells the consumers that the node has emitted everything.
func (n *node) end() error {
	n.ended = true
	for _, e := range n.outputs {
		if e.closed {
			continue
		}
		e.closed = true
		if err := e.to.endInput(e.input); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) endInput(input int) error {
	if err := n.call(func() error { return n.op.End(input) }); err != nil || n.ended {
		return err
	}
	if allClosed(n.inputs) {
		return n.end()
	}
	// The input that ended may have been the one that held the operator's watermark back.
	for _, e := range n.inputs {
		if !e.closed && e.from.watermark != operator.NoWatermark {
			return e.advance()
		}
	}
	return nil
}

// advance raises the node's watermark.
func (n *node) advance(watermark int64) error {
	if watermark <= n.watermark || n.ended {
		return nil
	}
	n.watermark = watermark
	for _, e := range n.outputs {
		if !e.closed {
			if err := e.advance(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *edge) advance() error {
	own := operator.NoWatermark
	err := e.to.call(func() (err error) {
		own, err = e.to.op.Advance(e.input, e.from.watermark)
		return err
	})
	if err != nil {
		return err
	}
	return e.to.advance(own)
}

func (g *graph) flush(now int64) error {
	for _, n := range g.nodes {
		if n.op != nil && !n.ended {
			if err := n.call(func() error { return n.op.Flush(now) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// feed gives a leaf all of its rows.
func (n *node) feed(rows *vec.Batch) error {
	if err := ignoreDone(emitInBatches(rows, n.emit)); err != nil {
		return err
	}
	return n.end()
}

// emitInBatches keeps operators from making buffers for more rows than they are used to.
func emitInBatches(rows *vec.Batch, emit operator.Emit) (err error) {
	const most = 8 * vec.BatchRows
	if rows.Len <= most {
		return emit(rows)
	}
	for from := 0; from < rows.Len && err == nil; from += most {
		err = emit(part(rows, from, min(from+most, rows.Len)))
	}
	return err
}

// earliest returns the least time that any running operator of type T gives.
func earliest[T any](g *graph, when func(T) int64) int64 {
	least := operator.EndOfTime
	for _, n := range g.nodes {
		if op, ok := n.op.(T); ok && !n.ended {
			least = min(least, when(op))
		}
	}
	return least
}

func (g *graph) close() error {
	g.memory.close()
	var err error
	for _, n := range g.nodes {
		if stateful, ok := n.op.(operator.Stateful); ok {
			err = errors.Join(err, stateful.Close())
		}
	}
	return err
}
