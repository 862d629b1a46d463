package parquet

import (
	"slices"
	"sync"

	"github.com/pulsq/pulsq/internal/vec"
)

// sieve tests a condition once for each entry of a column's dictionary, so that the rows which fail it need not be made.
type sieve struct {
	*leaf
	condition *Condition
	// passes has 1 for each place in judged that may meet the condition, after a 0 for NULL.
	passes []uint8
	judged *vec.Vector
}

// choose returns how many of the wanted rows to read next, and which of them may meet the conditions.
// If too many do for that to save work, chosen is nil.
func (r *Reader) choose(wanted int) (rows int, chosen []int32, err error) {
	rows = wanted
	for _, s := range r.sieves {
		if err := s.findEntries(); err != nil {
			return 0, nil, explain(s.node.name, err)
		}
		rows = min(rows, s.packed)
	}
	for _, s := range r.sieves {
		if !s.coded {
			continue
		}
		if err := s.nextWindow(rows); err != nil {
			return 0, nil, explain(s.node.name, err)
		}
		if chosen == nil {
			chosen = append(r.room[:0], everyRow()[:rows]...)
			r.room = chosen
		}
		chosen = s.sift(chosen)
	}
	if 2*len(chosen) > rows {
		chosen = nil
	}
	return rows, chosen, nil
}

var everyRow = sync.OnceValue(func() *[window]int32 {
	var rows [window]int32
	for i := range rows {
		rows[i] = int32(i)
	}
	return &rows
})

// sift keeps those of the window's rows that pass.
func (s *sieve) sift(rows []int32) []int32 {
	if s.judged != s.dictionary {
		s.judge()
	}
	places, passes, kept := s.placeOfEachRow(), s.passes, 0
	for _, row := range rows {
		rows[kept] = row
		kept += int(passes[places[row]+1])
	}
	return rows[:kept]
}

// judge lets an entry that cannot be read pass, so that its rows are reported.
func (s *sieve) judge() {
	s.judged, s.passes = s.dictionary, make([]uint8, 1+s.dictionary.Len())
	for i := range s.dictionary.Len() {
		if s.dictionary.IsNull(i) || !s.condition.excludes(s.dictionary, i, i) {
			s.passes[1+i] = 1
		}
	}
}

// placeOfEachRow returns the places in the dictionary for the window of a flat column, with -1 for NULL.
func (l *leaf) placeOfEachRow() []int32 {
	if len(l.unreadPlaces) == l.left {
		return l.unreadPlaces
	}
	return l.spread(l.unread.definitions, l.unreadPlaces)
}

// readChosen is node.read for only the chosen of the next rows. A bad value is reported by its position in chosen.
func (o *output) readChosen(v *vec.Vector, rows int, chosen []int32, fail func(int, error)) error {
	if l := o.node.leaves[0]; o.node.put != nil {
		if err := l.nextWindow(rows); err != nil {
			return err
		}
		if l.coded && l.left == rows && l.badEntries == nil {
			places, picked := l.placeOfEachRow(), resize(&l.picked, len(chosen))
			for i, row := range chosen {
				picked[i] = places[row]
			}
			v.RefRows(l.dictionary, picked)
			l.left = 0
			return nil
		}
	}
	if o.all == nil {
		o.all = vec.New(o.node.t)
	}
	o.all.Reset()
	err := o.node.read(o.all, rows, func(row int, reason error) {
		if i, isChosen := slices.BinarySearch(chosen, int32(row)); isChosen {
			fail(i, reason)
		}
	})
	if err == nil && o.all.Len() == rows {
		v.AppendRows(o.all, chosen)
	}
	return err
}
