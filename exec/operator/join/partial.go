package join

import (
	"errors"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxFanOut is the most candidates for each row that a worker takes on, since it holds all of its result.
const maxFanOut = 4

// workerProbe joins a batch on a worker, once the build side is frozen.
type workerProbe struct {
	join   *hashJoin
	pairer *pairer
	keys   *state.Keys
	picked []*vec.Vector
	ids    []int32
	never  []bool

	// unjoined is the batch if it was left for Merge. Otherwise result, which may be nil, and matched are its outcome.
	unjoined, result *vec.Batch
	matched          []rowstore.ID
}

// NewPartial implements operator.Splitter.
func (j *hashJoin) NewPartial(side int) operator.Partial {
	if j.stores(side) || j.in[side].updating || j.eager {
		return nil
	}
	w := &workerProbe{join: j, keys: state.NewKeys(j.stored.Types())}
	p, err := newPairer(j.env, j.spec, side, func(rows *vec.Batch) error {
		w.result = rows
		return nil
	})
	if err != nil {
		return nil
	}
	if w.pairer, p.once = p, true; j.preserves(j.build) {
		p.matched = func(_ int32, id rowstore.ID) { w.matched = append(w.matched, id) }
	}
	return w
}

func (w *workerProbe) Prepare(rows *vec.Batch) error {
	j, p := w.join, w.pairer
	w.unjoined, w.result, w.matched = rows, nil, w.matched[:0]
	if !j.frozen.Load() {
		return nil
	}
	w.picked = rows.Pick(w.picked, j.in[p.side].keys)
	w.keys.Load(w.picked, rows.Len)
	w.ids, w.never = j.stored.Table.Find(w.keys, w.ids), j.markUnmatchable(w.never, p.side, rows)
	candidates := 0
	for i, key := range w.ids {
		if w.never[i] {
			w.ids[i] = -1
		} else if key >= 0 && j.directory == nil {
			candidates += j.rows.Len(j.stored.List(key, j.build))
		}
	}
	if candidates > maxFanOut*max(rows.Len, vec.BatchRows) {
		return nil
	}
	p.begin(rows)
	if err := p.probe(j.stored, j.directory, w.ids); !errors.Is(err, errTooMuch) {
		w.unjoined = nil
		return err
	}
	return nil
}

func (w *workerProbe) Merge() error {
	if w.unjoined != nil {
		return w.join.Push(w.pairer.side, w.unjoined)
	}
	for _, id := range w.matched {
		w.join.count(id, w.join.build, vec.Insert)
	}
	if w.result == nil {
		return w.join.flushAlone()
	}
	return w.join.emitPairs(w.result)
}
