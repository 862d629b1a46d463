package join

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxCopied bounds the arrays and maps that one batch of pairs copies, in elements of one side and bytes of the other.
const maxCopied = 8 * expr.MaxCopiedElements

// errTooMuch is from a pairer that may emit only once, for a batch whose result would be over maxCopied.
var errTooMuch = errors.New("the pairs do not fit in one batch")

func errManyRows() error { return usererr.Failedf("a scalar subquery returned more than one row") }

// pairs lists rows of a batch, each with an encoded row of the other side.
type pairs struct {
	rows     []int32
	partners [][]byte
}

func (p *pairs) add(row int32, partner []byte) {
	p.rows, p.partners = append(p.rows, row), append(p.partners, partner)
}

func (p *pairs) reset() { p.rows, p.partners = p.rows[:0], p.partners[:0] }

// pairer makes the result for a batch of one side's rows, given the candidates for each in turn. It checks the
// residual, and emits in the order of the batch. It belongs to one goroutine.
type pairer struct {
	*spec
	env  *operator.Env
	side int
	emit operator.Emit
	// once says that all of a batch's candidates are taken at a time.
	once bool
	// matched, if set, is told of each match and the id that came with the candidate.
	matched func(row int32, id rowstore.ID)
	// alone says which rows are to be emitted without a partner, where the kind of join calls for that.
	alone []bool
	// matches counts the matches of each row.
	matches []int32
	// ranges may be set once the other side no longer changes.
	ranges *ranges

	// nested lists the columns of each side that are arrays, maps or rows, and copied is what the candidates take of them.
	nested [sides][]int
	copied int

	rows               *vec.Batch
	finished           int32
	candidates, result pairs
	ids, firsts        []rowstore.ID
	check              *expr.Evaluator
	checked            []int
	absent             []byte
	marks              *vec.Vector
	gathered           []*vec.Vector
	both, out          *vec.Batch
	all                []int32
	sole               [][]byte
	decoder            partnerDecoder
}

func newPairer(env *operator.Env, s *spec, side int, emit operator.Emit) (p *pairer, err error) {
	p = &pairer{
		spec: s, env: env, side: side, emit: emit, marks: vec.New(types.Boolean),
		absent: rowstore.NullRow(len(s.in[opposite(side)].columns)), both: vec.NewBatch(s.columns()), out: &vec.Batch{},
		gathered: vec.NewBatch(s.in[side].columns).Cols,
	}
	for side, in := range s.in {
		p.nested[side] = slices.DeleteFunc(plan.FirstColumns(len(in.columns)), func(c int) bool { return !in.columns[c].IsNested() })
	}
	if s.residual != nil {
		p.checked = expr.Columns(s.residual)
		p.check, err = expr.Compile(s.residual, env.Expr)
	}
	return p, err
}

// begin starts a batch, all of whose rows are alone if their side is preserved.
func (p *pairer) begin(rows *vec.Batch) {
	p.rows, p.finished = rows, 0
	p.dropCandidates()
	p.matches, p.alone = state.Sized(p.matches, rows.Len), state.Sized(p.alone, rows.Len)
	clear(p.matches)
	for i, preserved := 0, p.preserves(p.side); i < rows.Len; i++ {
		p.alone[i] = preserved
	}
}

// offer adds a candidate for a row that is not before that of the last. Its bytes must last until the batch ends.
func (p *pairer) offer(row int32, partner []byte, id rowstore.ID) error {
	p.candidates.add(row, partner)
	if p.ids = append(p.ids, id); p.copies() {
		p.weigh(row, partner)
	}
	switch {
	case p.copied <= maxCopied && (len(p.ids) < vec.BatchRows || p.once):
		return nil
	case p.once:
		return errTooMuch
	}
	if err := p.env.Context.Err(); err != nil {
		return err
	}
	return p.drain(row)
}

func (p *pairer) copies() bool { return len(p.nested[left])+len(p.nested[right]) > 0 }

func (p *pairer) weigh(row int32, partner []byte) {
	for _, c := range p.nested[p.side] {
		p.copied += function.CountElements(p.rows.Cols[c], int(row), int(row)+1)
	}
	if len(p.nested[opposite(p.side)]) > 0 {
		p.copied += len(partner)
	}
}

func (p *pairer) dropCandidates() {
	p.candidates.reset()
	p.ids, p.copied = p.ids[:0], 0
}

// pairEach offers each row its one candidate, unless that is nil, and ends the batch.
func (p *pairer) pairEach(partners [][]byte) error {
	copies := len(p.nested[opposite(p.side)]) > 0
	for i, partner := range partners {
		switch {
		case partner == nil:
		case !copies:
			p.candidates.add(int32(i), partner)
			p.ids = append(p.ids, 0)
		default:
			if err := p.offer(int32(i), partner, 0); err != nil {
				return err
			}
		}
	}
	return p.end()
}

// end finishes the batch.
func (p *pairer) end() error { return p.drain(int32(p.rows.Len)) }

// drain settles the candidates so far. The rows before complete have no others.
func (p *pairer) drain(complete int32) (err error) {
	passed := p.everyCandidate()
	if p.check != nil && len(passed) > 0 {
		p.assemble(&p.candidates, p.checked, true)
		if passed, err = p.check.Select(p.both); err != nil {
			return err
		}
	}
	p.result.reset()
	p.marks.Reset()
	emitsPairs := p.emitsPairs()
	for _, c := range passed {
		row := p.candidates.rows[c]
		p.finish(row)
		if p.matches[row]++; p.matches[row] > 1 && p.kind == plan.Single && p.alone[row] {
			return errManyRows()
		}
		if p.matched != nil {
			p.matched(row, p.ids[c])
		}
		if emitsPairs {
			p.result.add(row, p.candidates.partners[c])
		}
	}
	p.finish(complete)
	if p.dropCandidates(); len(p.result.rows) == 0 {
		return nil
	}
	return p.emitResult()
}

func (p *pairer) everyCandidate() []int32 {
	if len(p.all) < len(p.ids) {
		p.all = state.Sequence(p.all, 0, len(p.ids))
	}
	return p.all[:len(p.ids)]
}

// finish adds to the result those of the rows before upTo that belong in it without a partner.
func (p *pairer) finish(upTo int32) {
	for ; p.finished < upTo; p.finished++ {
		if row := p.finished; p.alone[row] && p.showsAlone(p.matches[row] > 0) {
			p.result.add(row, p.absent)
			p.marks.AppendBool(p.matches[row] > 0)
		}
	}
}

func (p *pairer) emitResult() error {
	p.assemble(&p.result, p.output, p.emitsPairs())
	out := p.out
	out.Cols, out.Len, out.Ops = p.both.Pick(out.Cols, p.output), p.both.Len, out.Ops[:0]
	if p.kind == plan.Mark {
		out.Cols = append(out.Cols, p.marks)
	}
	if len(p.rows.Ops) > 0 {
		for _, row := range p.result.rows {
			out.Ops = append(out.Ops, p.rows.Op(int(row)))
		}
	}
	return p.emit(out)
}

// assemble fills the wanted columns of both.
func (p *pairer) assemble(list *pairs, wanted []int, withPartners bool) {
	own := p.both.Cols[p.firstColumn(p.side):][:len(p.gathered)]
	whole := len(list.rows) == p.rows.Len
	for i := 0; whole && i < len(list.rows); i++ {
		whole = list.rows[i] == int32(i)
	}
	for c := range own {
		if own[c] = p.gathered[c]; whole {
			own[c] = p.rows.Cols[c]
		} else if slices.Contains(wanted, p.firstColumn(p.side)+c) {
			own[c].Gather(p.rows.Cols[c], list.rows)
		}
	}
	other := opposite(p.side)
	theirs := p.both.Cols[p.firstColumn(other):][:len(p.in[other].columns)]
	isWanted := func(c int) bool { return slices.Contains(wanted, p.firstColumn(other)+c) }
	for len(theirs) > 0 && !isWanted(len(theirs)-1) {
		theirs = theirs[:len(theirs)-1]
	}
	if p.both.Len = len(list.rows); withPartners && len(theirs) > 0 {
		p.decoder.decode(theirs, isWanted, list.partners)
	}
}

// probe offers, for each row that has a key, the rows of the other side under that key and within its bounds of time.
func (p *pairer) probe(stored *rowstore.Keyed, directory *rowstore.Directory, keys []int32) error {
	if directory != nil {
		p.sole = directory.Rows(p.sole[:0], keys)
		return p.pairEach(p.sole)
	}
	p.firsts = state.Sized(p.firsts, len(keys))
	firsts := p.firsts
	store, other, own := &stored.Rows, opposite(p.side), &p.in[p.side]
	for i, key := range keys {
		if p.timed {
			stored.Warm(keys, i, other)
		}
		switch {
		case key < 0:
			firsts[i] = 0
		case p.timed:
			firsts[i] = store.Seek(stored.List(key, other), operator.Later(p.rows.Cols[own.time].Ints[i], own.earliest), nil)
		default:
			firsts[i] = store.First(stored.List(key, other))
		}
	}
	store.Warm(firsts)
	onlyFirst := p.side == left && p.keysDecide()
	narrows := p.ranges.begin(p.rows, store, firsts)
	for i, id := range firsts {
		if narrows && id != 0 {
			if done, err := p.ranges.offer(p, store, store.Row(id).List(), i); err != nil {
				return err
			} else if done {
				continue
			}
		}
		until := operator.EndOfTime
		if p.timed && id != 0 {
			until = operator.Later(p.rows.Cols[own.time].Ints[i], own.latest)
		}
		for ; id != 0 && store.Row(id).Order <= until; id = store.Next(id) {
			if err := p.offer(int32(i), store.Bytes(id), id); err != nil {
				return err
			}
			if onlyFirst || p.matches[i] > 0 && p.alone[i] && !p.emitsPairs() {
				break
			}
		}
	}
	return p.end()
}
