package runtime

import (
	"cmp"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxRounds stops a recursive query that never ends.
const maxRounds = 1_000_000

// operatorInputs returns the nodes that feed a node's operator. A recursive query takes its anchor, and each part
// of its step that is the same in every round, so that tables are read once.
func operatorInputs(p plan.Node) []plan.Node {
	r, ok := p.(*plan.Recursive)
	if !ok {
		return p.Inputs()
	}
	varies := map[plan.Node]bool{r.Work: true}
	var fixed []plan.Node
	plan.Walk(r.In[1], func(n plan.Node) {
		if slices.ContainsFunc(n.Inputs(), func(input plan.Node) bool { return varies[input] }) {
			varies[n] = true
			for _, input := range operatorInputs(n) {
				if !varies[input] && !slices.Contains(fixed, input) {
					fixed = append(fixed, input)
				}
			}
		}
	})
	if !varies[r.In[1]] {
		fixed = []plan.Node{r.In[1]}
	}
	return append([]plan.Node{r.In[0]}, fixed...)
}

// recursive collects its inputs, then runs the step once for each round.
type recursive struct {
	operator.Base
	env    *operator.Env
	node   *plan.Recursive
	inputs []plan.Node
	rows   []*vec.Batch
	open   int
	// next collects the current round's new rows.
	next      *vec.Batch
	seen      map[string]struct{}
	seenBytes int64
	// workBytes is the size of the rows that the current round reads.
	workBytes int64
	// held is what memory has been told of.
	memory *budget
	held   int64
	emit   operator.Emit
}

func newRecursive(env *operator.Env, node *plan.Recursive, emit operator.Emit) operator.Operator {
	r := &recursive{env: env, node: node, inputs: operatorInputs(node), seen: map[string]struct{}{}, emit: emit}
	for _, input := range r.inputs {
		r.rows = append(r.rows, vec.NewBatch(plan.Types(input)))
	}
	r.open, r.next = len(r.inputs), r.rows[0]
	return r
}

func (r *recursive) Push(input int, rows *vec.Batch) error {
	into := r.next
	if input > 0 {
		into = r.rows[input]
	}
	if input > 0 || !r.node.Distinct {
		into.AppendRange(rows, 0, rows.Len)
	} else {
		r.appendUnseen(rows)
	}
	if r.hold(into.Memory() + r.workBytes + r.seenBytes); r.held > r.memory.limit() {
		return usererr.Failedf("the recursive query holds more than memory_limit").WithHint("check its end condition, or raise memory_limit")
	}
	return nil
}

func (r *recursive) hold(bytes int64) {
	r.memory.pool.grow(r.memory, bytes-r.held)
	r.held = bytes
}

func (r *recursive) appendUnseen(rows *vec.Batch) {
	var key []byte
	for i := range rows.Len {
		key = vec.EncodeRow(key[:0], rows.Cols, i)
		if _, seen := r.seen[string(key)]; !seen {
			r.seen[string(key)] = struct{}{}
			r.seenBytes += int64(len(key)) + 32
			r.next.AppendRow(rows, i, vec.Insert)
		}
	}
}

func (r *recursive) End(int) error {
	if r.open--; r.open > 0 {
		return nil
	}
	defer r.hold(0)
	for round := 0; r.next.Len > 0; round++ {
		if round == maxRounds {
			return usererr.Failedf("the recursive query did not end within %d rounds", maxRounds).WithHint("check its end condition")
		}
		work := r.next
		r.next, r.workBytes = vec.NewBatch(work.Types()), work.Memory()
		if err := emitInBatches(work, r.emit); err != nil {
			return err
		}
		if err := r.runStep(work); err != nil {
			return err
		}
	}
	return nil
}

func (r *recursive) runStep(work *vec.Batch) (err error) {
	leaves := map[plan.Node]*vec.Batch{r.node.Work: work}
	for i := 1; i < len(r.inputs); i++ {
		leaves[r.inputs[i]] = r.rows[i]
	}
	env := *r.env
	g := &graph{env: &env, byPlan: map[plan.Node]*node{}, memory: &budget{pool: NewMemoryPool(r.memory.limit(), 1), env: &env}}
	g.isLeaf = func(n plan.Node) bool { return leaves[n] != nil }
	defer func() { err = cmp.Or(err, g.close()) }()
	root, err := g.add(r.node.In[1])
	if err != nil {
		return err
	}
	g.attach(nil, root).op = receiver{take: func(rows *vec.Batch) error { return r.Push(0, rows) }}
	for _, n := range g.nodes {
		if n.op == nil {
			if err := n.feed(leaves[n.plan]); err != nil {
				return err
			}
		}
	}
	return nil
}

// receiver is an operator that hands its input to a function.
type receiver struct {
	operator.Base
	take operator.Emit
}

func (r receiver) Push(_ int, rows *vec.Batch) error { return r.take(rows) }
