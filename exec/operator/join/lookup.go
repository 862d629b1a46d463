package join

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// lookupKeys is the most keys in one call of Lookup, and lookupCalls the most calls at a time.
	lookupKeys  = 512
	lookupCalls = 4
)

// lookupJoin asks a table for each distinct key of a batch.
type lookupJoin struct {
	operator.Base
	rowstore.Parts
	*pairer
	node   *plan.LookupJoin
	source catalog.Lookup

	distinct *state.Table
	keys     *state.Keys
	picked   []*vec.Vector
	ids      []int32
	never    []bool
	// answers holds, by distinct key, the encoded rows found, each after its length.
	answers [][]byte

	// given keeps, under the whole of each row of an updating input, the answer that its retraction must repeat.
	given      *rowstore.Keyed
	everything []int
}

// NewLookupJoin returns the operator for a LookupJoin.
func NewLookupJoin(env *operator.Env, node *plan.LookupJoin, emit operator.Emit) (operator.Operator, error) {
	source, ok := node.Table.Source.(catalog.Lookup)
	if !ok {
		return nil, usererr.Invalidf(usererr.Span{}, "table %s cannot be looked up by key", node.Table.Name)
	}
	in := describe(node.In[0], node.Keys)
	s := outerOrInner(node.Outer, in, input{columns: plan.Types(node)[len(in.columns):]}, node.Residual)
	p, err := newPairer(env, s, left, emit)
	if err != nil {
		return nil, err
	}
	keyTypes := operator.TypesAt(in.columns, node.Keys)
	j := &lookupJoin{pairer: p, node: node, source: source, distinct: state.NewTable(keyTypes), keys: state.NewKeys(keyTypes)}
	j.given, j.everything = rowstore.NewKeyed(env, in.columns, 1, true), s.output[:len(in.columns)]
	j.Parts = rowstore.Parts{j.given}
	return j, nil
}

func (j *lookupJoin) Push(_ int, rows *vec.Batch) (err error) {
	if err := j.ask(rows); err != nil {
		return err
	}
	var given []int32
	if j.in[left].updating {
		if given, err = j.given.Add(rows, j.everything); err != nil {
			return err
		}
	}
	j.begin(rows)
	for i, key := range j.ids {
		var answer []byte
		if key >= 0 {
			answer = j.answers[key]
		}
		if given != nil {
			answer = j.repeat(given[i], i, answer)
		}
		for len(answer) > 0 {
			size := binary.LittleEndian.Uint32(answer)
			if err := j.offer(int32(i), answer[4:][:size], 0); err != nil {
				return err
			}
			answer = answer[4+size:]
		}
	}
	for _, key := range given {
		j.given.DropIfEmpty(key)
	}
	return j.end()
}

// repeat keeps the answer for an insertion, and returns the kept one for a retraction.
func (j *lookupJoin) repeat(list int32, i int, answer []byte) []byte {
	store := &j.given.Rows
	if !j.rows.Op(i).Retracts() {
		store.Insert(list, 0, nil, answer)
		return answer
	}
	id := store.First(list)
	if id == 0 {
		j.alone[i] = false // it has outlived state_ttl
		return nil
	}
	defer store.Remove(id)
	return slices.Clone(store.Bytes(id))
}

// ask fills answers, and sets ids to the place there of each row that needs one.
func (j *lookupJoin) ask(rows *vec.Batch) error {
	j.picked = rows.Pick(j.picked, j.node.Keys)
	j.keys.Load(j.picked, rows.Len)
	j.distinct.Reset()
	j.never, j.ids = j.markUnmatchable(j.never, left, rows), state.Sized(j.ids, rows.Len)
	var asked []int32
	for i := range j.ids {
		if j.ids[i] = -1; j.never[i] || rows.Op(i).Retracts() {
			continue
		}
		var added bool
		if j.ids[i], added = j.distinct.InsertRow(j.keys, i); added {
			asked = append(asked, int32(i))
		}
	}
	j.answers = make([][]byte, len(asked))
	calls, ctx := errgroup.WithContext(j.env.Context)
	calls.SetLimit(lookupCalls)
	for from := 0; from < len(asked); from += lookupKeys {
		keys, found := vec.NewBatch(j.distinct.Types()), vec.NewBatch(j.in[right].columns)
		keys.Gather(&vec.Batch{Cols: j.picked}, asked[from:min(from+lookupKeys, len(asked))])
		calls.Go(func() error {
			return usererr.Recovering(func() error {
				owners, err := j.source.Lookup(ctx, j.node.KeyColumns, keys, j.node.Fields, found)
				if err == nil {
					fileAnswers(j.answers[from:], owners, found.Cols)
				}
				return err
			})
		})
	}
	return calls.Wait()
}

func fileAnswers(answers [][]byte, owners []int32, found []*vec.Vector) {
	for row, key := range owners {
		start := len(answers[key])
		answer := vec.EncodeRow(append(answers[key], 0, 0, 0, 0), found, row)
		binary.LittleEndian.PutUint32(answer[start:], uint32(len(answer)-start-4))
		answers[key] = answer
	}
}

func (j *lookupJoin) Flush(now int64) error { return j.given.Expire(now) }
func (j *lookupJoin) Due() int64            { return j.given.NextExpiry() }
