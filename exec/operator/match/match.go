// Package match is the operator for MATCH_RECOGNIZE.
package match

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/order"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// atEnd is the timer of a partition that waits for a row which may never come.
const atEnd = operator.EndOfTime - 1

// The lists of a partition.
const (
	// sequence has the rows in order, from the first that a later search can read.
	sequence = iota
	// progress has at most one empty row. Its Order counts the matches so far, and its Count the rows of sequence
	// that are there only for PREV.
	progress
	lists
)

// recognizer searches each partition's rows as the watermark passes them. A search that runs out of rows goes on,
// or is made again, when there are more, so a followed query finds the matches that a snapshot does.
type recognizer struct {
	rowstore.Parts
	*searcher
	paused     pausedSearchers
	watermark  int64
	partitions *rowstore.Keyed
	store      *rowstore.Store
	keys       []vec.SortKey
	// behind and ahead are how far PREV and the measures' NEXT go. numbered says that matches are counted.
	behind, ahead int
	numbered      bool

	// copied lists the input columns that come before the measures, and found has their values.
	copied     []int
	found, out *vec.Batch
	emit       operator.Emit

	prefixes     []int64
	key, encoded []byte
	sources      [][]byte
}

// NewMatch returns the operator for a Match.
func NewMatch(env *operator.Env, node *plan.Match, emit operator.Emit) (operator.Operator, error) {
	s, err := newSearcher(env, node)
	if err != nil {
		return nil, err
	}
	columns := plan.Types(node.In[0])
	r := &recognizer{
		searcher: s, paused: pausedSearchers{}, emit: emit, copied: node.Partition, out: &vec.Batch{},
		keys:       slices.Concat(node.Order, order.TieBreakers(node.In[0], node.Order, node.Partition)),
		partitions: rowstore.NewKeyed(env, operator.TypesAt(columns, node.Partition), lists, node.Live),
	}
	if node.AllRows {
		r.copied = plan.FirstColumns(len(columns))
	}
	for _, measure := range r.measures {
		r.survey(measure.reads)
	}
	for _, variable := range node.Variables {
		if variable.Define != nil {
			r.survey(variable.Define.Reads)
		}
	}
	r.watermark, r.found, r.store = operator.NoWatermark, vec.NewBatch(operator.TypesAt(columns, r.copied)), &r.partitions.Rows
	r.partitions.Extra = r.paused
	r.Parts = rowstore.Parts{r.partitions, rowstore.Numbers{&r.watermark}}
	return r, nil
}

func (r *recognizer) survey(reads []plan.Read) {
	for _, read := range reads {
		r.behind, r.ahead = max(r.behind, -read.Shift), max(r.ahead, read.Shift)
		r.numbered = r.numbered || read.Kind == plan.ReadMatchNumber
	}
}

func (r *recognizer) Push(_ int, rows *vec.Batch) error {
	ids, err := r.partitions.Add(rows, r.node.Partition)
	if err != nil {
		return err
	}
	r.prefixes = vec.SortPrefixes(r.prefixes, r.node.Order, rows.Cols, rows.Len)
	for i, id := range ids {
		switch {
		case (r.node.Live || r.node.Within > 0) && rows.Cols[r.node.Order[0].Column].IsNull(i):
			r.env.Reject(operator.NoEventTime, rows, i)
			continue
		case !r.node.Live:
			r.partitions.Mark(id)
		case r.prefixes[i] < r.watermark:
			r.env.Reject(operator.Late, rows, i)
			continue
		default:
			r.partitions.WakeBy(id, operator.Later(r.prefixes[i], 1))
		}
		r.key, r.encoded = vec.AppendSortKey(r.key[:0], r.keys, rows.Cols, i), vec.EncodeRow(r.encoded[:0], rows.Cols, i)
		r.store.Insert(r.partitions.List(id, sequence), r.prefixes[i], r.key, r.encoded)
	}
	for _, id := range ids {
		r.partitions.DropIfEmpty(id)
	}
	return nil
}

func (r *recognizer) visit(ids []int32) error {
	for _, id := range ids {
		if err := r.searchPartition(id); err != nil {
			return err
		}
	}
	return r.emitFound()
}

// load adds the rows of a partition, from one on, that the watermark has passed. It sets the timer for the next.
func (r *recognizer) load(id int32, row rowstore.ID) {
	r.sources, r.open, r.passed = r.sources[:0], r.watermark != operator.EndOfTime, r.watermark
	for ; row != 0; row = r.store.Next(row) {
		if time := r.store.Row(row).Order; r.open && time >= r.watermark {
			r.partitions.WakeBy(id, operator.Later(time, 1))
			break
		}
		r.sources, r.last = append(r.sources, r.store.Bytes(row)), row
	}
	had := r.rows.Len
	r.rows.Len += len(r.sources)
	vec.DecodeRows(r.rows.Cols, r.sources)
	r.prepare(had)
}

// use changes the searcher, whose measures hold the values of the matches that have yet to be emitted.
func (r *recognizer) use(s *searcher) error {
	err := r.emitFound()
	r.searcher = s
	return err
}

func (r *recognizer) searchPartition(id int32) error {
	usual, paused := r.searcher, r.paused[id]
	if paused != nil {
		delete(r.paused, id)
		if err := r.use(paused); err != nil {
			return err
		}
	}
	err := r.findMatches(id, paused != nil)
	if err == nil && r.paused[id] == usual {
		usual, err = newSearcher(r.env, r.node)
	}
	if err != nil || r.searcher == usual {
		return err
	}
	return r.use(usual)
}

func (r *recognizer) findMatches(id int32, resumes bool) error {
	start, matches := 0, int64(0)
	if note := r.store.First(r.partitions.List(id, progress)); note != 0 {
		start, matches = int(r.store.Row(note).Count), r.store.Row(note).Order
		r.store.Remove(note)
	}
	if resumes {
		start = r.start
		r.load(id, r.store.Next(r.last))
	} else {
		r.rows.Reset()
		r.trimmed = 0
		r.load(id, r.store.First(r.partitions.List(id, sequence)))
	}
	for ; start < r.rows.Len; resumes = false {
		if r.number = matches + 1; !resumes {
			r.begin(start)
		}
		result, err := r.search()
		if err != nil {
			return err
		}
		if result == undecided || result == matched && r.open && r.end()+r.ahead > r.rows.Len {
			if r.partitions.WakeBy(id, atEnd); r.deadline() > r.watermark {
				r.partitions.WakeBy(id, r.deadline())
			}
			if result == undecided && r.isWorthPausing() {
				r.paused[id] = r.searcher
			}
			break
		}
		if start++; result == matched {
			if start, err = r.resume(r.skipTo); err != nil {
				return err
			}
			if err := r.addMatch(); err != nil {
				return err
			}
			matches++
		}
	}
	r.trim(id, start, matches)
	return nil
}

// trim frees the rows that no search from start can read.
func (r *recognizer) trim(id int32, start int, matches int64) {
	list, kept := r.partitions.List(id, sequence), min(start, r.behind)
	for ; r.trimmed < start-kept; r.trimmed++ {
		r.store.Remove(r.store.First(list))
	}
	if kept > 0 || r.numbered && matches > 0 {
		r.store.Row(r.store.Insert(r.partitions.List(id, progress), matches, nil, nil)).Count = int32(kept)
	}
	r.partitions.DropIfEmpty(id)
}

// addMatch adds the rows of the result for the match that is mapped.
func (r *recognizer) addMatch() error {
	if !r.node.AllRows || len(r.labels) == 0 {
		return r.addRow(r.start, r.end())
	}
	for row := r.start; row < r.end(); row++ {
		if err := r.addRow(row, row+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *recognizer) addRow(row, upTo int) error {
	for i, c := range r.copied {
		r.found.Cols[i].AppendRow(r.rows.Cols[c], row)
	}
	for _, measure := range r.measures {
		if err := measure.add(&r.attempt, upTo); err != nil {
			return err
		}
	}
	if r.found.Len++; r.found.Len < vec.BatchRows {
		return nil
	}
	return r.emitFound()
}

func (r *recognizer) emitFound() error {
	if r.found.Len == 0 {
		return nil
	}
	defer r.found.Reset()
	r.out.Cols, r.out.Len = append(r.out.Cols[:0], r.found.Cols...), r.found.Len
	for _, measure := range r.measures {
		defer measure.values.Reset()
		values, err := measure.evaluator.Eval(measure.values)
		if err != nil {
			return err
		}
		r.out.Cols = append(r.out.Cols, values)
	}
	return r.emit(r.out)
}

func (r *recognizer) Advance(_ int, watermark int64) (int64, error) {
	if !r.node.Live {
		return operator.NoWatermark, nil
	}
	r.watermark = watermark
	return watermark, r.partitions.Wake(watermark, r.visit)
}

func (r *recognizer) Flush(now int64) error { return r.partitions.Expire(now) }

func (r *recognizer) End(int) error {
	r.watermark = operator.EndOfTime
	if err := r.partitions.Settle(r.visit); err != nil {
		return err
	}
	return r.partitions.Wake(operator.EndOfTime, r.visit)
}

func (r *recognizer) Due() int64       { return r.partitions.NextExpiry() }
func (r *recognizer) NextClose() int64 { return r.partitions.NextTimer() }
