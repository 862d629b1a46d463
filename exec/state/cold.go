package state

import (
	"container/heap"
	"errors"
	"math"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/vec"
)

// mergeRatio is how many times a run's records the later runs may have before all of them are merged.
const mergeRatio = 2

// coldStore holds the records of spilled keys, each under a hash. A spill adds a run, which is never changed: a record
// that is taken back is only marked as gone, in memory. It is scratch space, which checkpoints copy.
//
// A record is in one place and read at most once, so the store needs none of the versions and tombstones that made a
// general key-value library several times slower.
type coldStore struct {
	env *operator.Env
	// runs are in order of age.
	runs   []*coldRun
	timers timerHeap
	keys   int
	// nextTimer is a time that no stored timer is before.
	nextTimer int64

	reader coldReader
	wanted []uint64
}

func newColdStore(env *operator.Env) *coldStore {
	return &coldStore{env: env, nextTimer: operator.EndOfTime}
}

// add makes a run of the n records that fill puts, in order of hash.
func (c *coldStore) add(n int, fill func(put func(hash uint64, record []byte)) error) error {
	if err := c.write(n, fill); err != nil {
		return err
	}
	first, merged, later := len(c.runs), 0, 0
	for i, run := range slices.Backward(c.runs) {
		if mergeRatio*run.live <= later {
			first, merged = i, later+run.live
		}
		later += run.live
	}
	if old := slices.Clone(c.runs[first:]); len(old) > 0 {
		if err := c.write(merged, func(put func(uint64, []byte)) error { return c.merge(old, put) }); err != nil {
			return err
		}
		for _, run := range old {
			run.live = 0
		}
	}
	return c.tidy()
}

func (c *coldStore) write(n int, fill func(put func(hash uint64, record []byte)) error) error {
	w, err := newColdWriter(c.env, n)
	if err != nil {
		return err
	}
	c.runs = append(c.runs, w.coldRun)
	if err := errors.Join(fill(w.put), w.finish()); err != nil {
		return err
	}
	for _, list := range w.lists {
		heap.Push(&c.timers, list)
		c.nextTimer = min(c.nextTimer, list.head.time)
	}
	return nil
}

func (c *coldStore) merge(runs []*coldRun, put func(hash uint64, record []byte)) error {
	var open []*coldReader
	for _, run := range runs {
		if r := (&coldReader{run: run}); r.next() {
			open = append(open, r)
		} else if r.err != nil {
			return r.err
		}
	}
	for n := 1; len(open) > 0; n++ {
		least, hash := 0, uint64(math.MaxUint64)
		for i, r := range open {
			if r.hash < hash {
				least, hash = i, r.hash
			}
		}
		r := open[least]
		if put(r.hash, r.record); !r.next() {
			open = slices.Delete(open, least, least+1)
		}
		if r.err != nil || n%vec.BatchRows == 0 && c.env.Context.Err() != nil {
			return errors.Join(r.err, c.env.Context.Err())
		}
	}
	return nil
}

// tidy counts the keys, and removes the runs that have none.
func (c *coldStore) tidy() (err error) {
	had := len(c.runs)
	c.keys = 0
	c.runs = slices.DeleteFunc(c.runs, func(run *coldRun) bool {
		if c.keys += run.live; run.live == 0 {
			err = errors.Join(err, run.close())
		}
		return run.live == 0
	})
	if len(c.runs) < had {
		c.timers = slices.DeleteFunc(c.timers, func(list *timerList) bool { return list.run.live == 0 })
		heap.Init(&c.timers)
	}
	return err
}

// take removes the records under each of the hashes, and lends them to load.
func (c *coldStore) take(hashes []uint64, load func(record []byte) error) error {
	for _, run := range c.runs {
		c.wanted = run.filter.sift(c.wanted, hashes)
		slices.Sort(c.wanted)
		if err := c.reader.take(run, slices.Compact(c.wanted), load); err != nil {
			return err
		}
	}
	return c.tidy()
}

// due appends the hashes of a batch of the earliest timers up to a time. The caller must take them.
func (c *coldStore) due(upTo int64, hashes []uint64) ([]uint64, error) {
	for len(c.timers) > 0 {
		list := c.timers[0]
		if head := list.head; !list.run.isGone(head.ordinal) {
			if c.nextTimer = head.time; head.time > upTo || len(hashes) == vec.BatchRows {
				return hashes, nil
			}
			hashes = append(hashes, head.hash)
		}
		if more, err := list.next(); err != nil {
			return hashes, err
		} else if more {
			heap.Fix(&c.timers, 0)
		} else {
			heap.Pop(&c.timers)
		}
	}
	c.nextTimer = operator.EndOfTime
	return hashes, nil
}

// sweep lends keep every record, and removes those that it refuses.
func (c *coldStore) sweep(keep func(record []byte) bool) error {
	for _, run := range c.runs {
		r := coldReader{run: run}
		for r.next() {
			if !keep(r.record) {
				run.remove(r.ordinal)
			}
		}
		if r.err != nil {
			return r.err
		}
	}
	return c.tidy()
}

func (c *coldStore) close() error {
	for _, run := range c.runs {
		run.live = 0
	}
	return c.tidy()
}
