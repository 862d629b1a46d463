package order

import (
	"bytes"
	"container/heap"
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
)

const (
	// mergeWidth is how many runs of one generation are merged into a run of the next.
	mergeWidth = 32
	// runBlock is about how many bytes of a run are read at a time.
	runBlock = 32 << 10
)

// run is a file of blocks of sorted records.
type run struct {
	*state.File
	generation int
}

// Spill writes the records in memory as a run.
func (s *sorter) Spill() error {
	if s.pile.count == 0 {
		return nil
	}
	err := s.addRun(0, func(write func(key, rest []byte) error) error {
		return s.pile.inOrder(s.env.Workers, func(*bucket) {}, func(b *bucket) error {
			for _, e := range b.entries {
				if err := write(b.record(e)); err != nil {
					return err
				}
			}
			return s.env.Context.Err()
		})
	})
	s.pile = pile{}
	for err == nil && len(s.runs) >= mergeWidth {
		first := len(s.runs) - mergeWidth
		oldest := s.runs[first]
		if oldest.generation != s.runs[len(s.runs)-1].generation {
			break
		}
		merged := slices.Clone(s.runs[first:])
		s.runs = s.runs[:first]
		err = s.addRun(oldest.generation+1, func(write func(key, rest []byte) error) error { return s.merge(merged, write) })
		err = errors.Join(err, closeRuns(merged))
	}
	return err
}

// addRun makes a run of the records that fill writes.
func (s *sorter) addRun(generation int, fill func(write func(key, rest []byte) error) error) error {
	file, err := state.NewFile(s.env)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, run{file, generation})
	var block []byte
	if err := fill(func(key, rest []byte) error {
		if len(block) >= runBlock {
			file.Bytes(block)
			block = block[:0]
		}
		block = appendRecord(block, key, rest)
		return nil
	}); err != nil {
		return err
	}
	file.Bytes(block)
	_, err = file.Reader()
	return err
}

// merge gives use the records of runs, in order. It may keep them.
func (s *sorter) merge(runs []run, use func(key, rest []byte) error) error {
	var open cursors
	for place, r := range runs {
		reader, err := r.Reader()
		if err != nil {
			return err
		}
		if c := (&cursor{reader: reader, place: place}); c.next() {
			open = append(open, c)
		} else if err := reader.Err(); err != nil {
			return err
		}
	}
	for heap.Init(&open); len(open) > 0; {
		c := open[0]
		if err := use(c.key, c.rest); err != nil {
			return err
		}
		if len(c.block) == 0 && s.env.Context.Err() != nil {
			return s.env.Context.Err()
		}
		if c.next() {
			heap.Fix(&open, 0)
		} else if heap.Pop(&open); c.reader.Err() != nil {
			return c.reader.Err()
		}
	}
	return nil
}

func closeRuns(runs []run) (err error) {
	for _, r := range runs {
		err = errors.Join(err, r.Close())
	}
	return err
}

// cursor is the next record of a run.
type cursor struct {
	reader           *operator.Reader
	place            int
	block, key, rest []byte
}

func (c *cursor) next() bool {
	if len(c.block) == 0 && c.reader.More() {
		c.block = c.reader.Bytes()
	}
	if len(c.block) == 0 || c.reader.Err() != nil {
		return false
	}
	key, rest, end := locateRecord(c.block, 0)
	c.key, c.rest, c.block = c.block[key:rest], c.block[rest:end], c.block[end:]
	return true
}

// cursors is a heap, in which the earlier run wins a tie.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].place < h[j].place
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
