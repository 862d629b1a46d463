package match

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// attempt is the rows of a partition, and the variables that those from start on are mapped to so far.
type attempt struct {
	node   *plan.Match
	rows   *vec.Batch
	start  int
	labels []int
	// number is that of the match being tried.
	number int64
	// open says that more rows may come, and starved that a read has looked at one of them.
	open, starved bool
	subsets       []*subset
}

// subset is the rows that are mapped to any of some variables, or to any at all if they are nil.
type subset struct {
	variables []int
	rows      []int
	sums      []*sum
}

// sum is an aggregate over a subset, of whose rows it has taken the first added. It must start again if that is negative.
type sum struct {
	aggregate.Accumulator
	columns []int
	args    []*vec.Vector
	added   int
}

var onlyGroup = []int32{0}

func (s *subset) has(variable int) bool {
	return s.variables == nil || slices.Contains(s.variables, variable)
}

func (a *attempt) subset(variables []int) *subset {
	for _, s := range a.subsets {
		if slices.Equal(s.variables, variables) {
			return s
		}
	}
	a.subsets = append(a.subsets, &subset{variables: variables})
	return a.subsets[len(a.subsets)-1]
}

// end returns the row after those that are mapped.
func (a *attempt) end() int { return a.start + len(a.labels) }

func (a *attempt) push(variable int) {
	for _, s := range a.subsets {
		if s.has(variable) {
			s.rows = append(s.rows, a.end())
		}
	}
	a.labels = append(a.labels, variable)
}

// truncate keeps the first n rows mapped.
func (a *attempt) truncate(n int) {
	a.labels = a.labels[:n]
	for _, s := range a.subsets {
		kept := len(s.rows)
		for kept > 0 && s.rows[kept-1] >= a.end() {
			kept--
		}
		s.rows = s.rows[:kept]
		for _, sum := range s.sums {
			if sum.added > kept {
				sum.added = -1
			}
		}
	}
}

// reading evaluates a plan.MatchExpr, over a batch that has a row of its reads for each place where it is wanted.
type reading struct {
	reads     []plan.Read
	subsets   []*subset
	sums      []*sum
	values    *vec.Batch
	evaluator *expr.Evaluator
}

func newReading(env *operator.Env, a *attempt, e *plan.MatchExpr) (r *reading, err error) {
	r = &reading{reads: e.Reads, values: &vec.Batch{}, sums: make([]*sum, len(e.Reads))}
	for i := range e.Reads {
		read := &e.Reads[i]
		s := a.subset(read.Variables)
		r.subsets, r.values.Cols = append(r.subsets, s), append(r.values.Cols, vec.New(read.Type))
		if read.Kind == plan.ReadAggregate {
			columns, options := read.Call.Inputs(a.rows.Types())
			r.sums[i] = &sum{Accumulator: read.Call.Func.New(options), columns: columns}
			r.sums[i].Grow(1)
			s.sums = append(s.sums, r.sums[i])
		}
	}
	r.evaluator, err = expr.Compile(e.X, env.Expr)
	return r, err
}

// add appends the reads as they are when the rows before upTo are mapped.
func (r *reading) add(a *attempt, upTo int) error {
	r.values.Len++
	for i := range r.reads {
		read, out, rows := &r.reads[i], r.values.Cols[i], r.subsets[i].rows
		current := upTo
		if read.Final {
			current = a.end()
		} else if upTo < a.end() {
			n, _ := slices.BinarySearch(rows, upTo)
			rows = rows[:n]
		}
		switch read.Kind {
		case plan.ReadMatchNumber:
			out.AppendInt(a.number)
		case plan.ReadClassifier:
			if current == a.start {
				out.AppendNull()
			} else {
				out.AppendRef(a.node.Variables[a.labels[current-a.start-1]].Name)
			}
		case plan.ReadAggregate:
			if err := r.sums[i].result(a.rows, &read.Call, rows, out); err != nil {
				return err
			}
		default:
			if row := a.locate(read, rows); row < 0 {
				out.AppendNull()
			} else {
				out.AppendRow(a.rows.Cols[read.Column], row)
			}
		}
	}
	return nil
}

// locate returns the row that a read takes its value from, or a negative number.
func (a *attempt) locate(read *plan.Read, rows []int) int {
	if read.Skip >= len(rows) {
		return -1
	}
	row := rows[len(rows)-1-read.Skip]
	if read.Kind == plan.ReadFirst {
		row = rows[read.Skip]
	}
	if row += read.Shift; row >= a.rows.Len {
		a.starved = a.starved || a.open
		return -1
	}
	return row
}

func (s *sum) result(partition *vec.Batch, call *plan.Call, rows []int, out *vec.Vector) error {
	if s.added < 0 || s.added > len(rows) {
		s.Reset(onlyGroup)
		s.added = 0
	}
	s.args = partition.Pick(s.args, s.columns)
	for _, row := range rows[s.added:] {
		if call.Filter.Set && (partition.Cols[call.Filter.Column].IsNull(row) || !partition.Cols[call.Filter.Column].Bools[row]) {
			continue
		}
		if err := s.Add(onlyGroup, s.args, row); err != nil {
			return err
		}
	}
	s.added = len(rows)
	return s.Result(out, onlyGroup)
}

// isLocal reports whether the definition of a variable looks only at the row on trial and those before it,
// however they are mapped.
func (r *reading) isLocal(variable int) bool {
	for i, read := range r.reads {
		if read.Kind != plan.ReadLast || read.Skip > 0 || read.Shift > 0 || !r.subsets[i].has(variable) {
			return false
		}
	}
	return true
}

// selectAll returns the rows for which a local definition holds, counting from first. Scratch has room for those.
func (r *reading) selectAll(rows *vec.Batch, first int, scratch []int32) ([]int32, error) {
	for i, read := range r.reads {
		for n := range scratch {
			scratch[n] = int32(max(first+n+read.Shift, -1))
		}
		r.values.Cols[i].Gather(rows.Cols[read.Column], scratch)
	}
	r.values.Len = len(scratch)
	return r.evaluator.Select(r.values)
}
