package order

import (
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// maxShortlisted is the longest top for which a shortlist pays.
	maxShortlisted = 32
	// minShortlist is the fewest rows that are worth sifting.
	minShortlist = 1 << 16
)

// shortlist holds back the rows that may be among the top, with ties, of many small partitions. It knows only the
// best sort prefixes of each partition, which is one cache line where the rows themselves are many, and most of the
// rows that it holds are ruled out by later ones before they are ever stored.
type shortlist struct {
	size int
	// best has size places for each partition: its least distinct prefixes, as merits, the worst first.
	best     []uint64
	rows     *vec.Batch
	ids      []int32
	prefixes []int64
	chosen   []int32
}

func (s *shortlist) add(rows *vec.Batch, ids []int32, prefixes []int64, partitions int) {
	s.best, s.chosen = state.Grown(s.best, partitions*s.size), state.Sized(s.chosen, len(ids))
	chosen := 0
	for i, id := range ids {
		if s.chosen[chosen] = int32(i); s.admits(id, prefixes[i]) {
			chosen++
		}
	}
	held := len(s.ids)
	s.ids, s.prefixes = state.Grown(s.ids, held+chosen), state.Grown(s.prefixes, held+chosen)
	for n, i := range s.chosen[:chosen] {
		s.ids[held+n], s.prefixes[held+n] = ids[i], prefixes[i]
		keepBest(s.best[int(ids[i])*s.size:][:s.size], meritOf(prefixes[i]))
	}
	s.rows.AppendRows(rows, s.chosen[:chosen])
}

func (s *shortlist) admits(id int32, prefix int64) bool {
	return meritOf(prefix) >= s.best[int(id)*s.size]
}

// keepBest puts a value in its place in an ascending list, unless it is there, and drops the least.
func keepBest(best []uint64, value uint64) {
	below := 0
	for _, other := range best {
		if other == value {
			return
		}
		if other < value {
			below++
		}
	}
	for i := 1; i < below; i++ {
		best[i-1] = best[i]
	}
	if below > 0 {
		best[below-1] = value
	}
}

func (s *shortlist) isLong() bool { return len(s.ids) >= max(minShortlist, 4*len(s.best)) }

// drain lends use the rows that can still be among the top, a partition at a time, with their partitions.
func (s *shortlist) drain(use func(rows *vec.Batch, ids []int32)) {
	places := make([]int32, len(s.best)/s.size+1)
	for i, id := range s.ids {
		if s.admits(id, s.prefixes[i]) {
			places[id+1]++
		} else {
			s.ids[i] = -1
		}
	}
	for id := 1; id < len(places); id++ {
		places[id] += places[id-1]
	}
	survivors, owners := make([]int32, places[len(places)-1]), make([]int32, places[len(places)-1])
	for i, id := range s.ids {
		if id >= 0 {
			survivors[places[id]], owners[places[id]] = int32(i), id
			places[id]++
		}
	}
	part := vec.NewBatch(s.rows.Types())
	for from := 0; from < len(survivors); from += vec.BatchRows {
		to := min(from+vec.BatchRows, len(survivors))
		part.Gather(s.rows, survivors[from:to])
		use(part, owners[from:to])
	}
	s.rows.Reset()
	s.ids, s.prefixes = s.ids[:0], s.prefixes[:0]
}

func (s *shortlist) memory() int64 {
	return s.rows.Memory() + int64(8*(cap(s.best)+cap(s.prefixes))+4*cap(s.ids))
}
