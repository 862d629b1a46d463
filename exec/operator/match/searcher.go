package match

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
)

// minPausedRows is the length from which an unfinished match keeps its searcher, so that it is not searched again
// from its start whenever rows come.
const minPausedRows = 1024

// searcher is a matcher with all else that is compiled against its rows.
type searcher struct {
	*matcher
	measures []*reading
	skipTo   *subset
	// last is the last row that is loaded, and trimmed is how many of the first have left the store.
	last    rowstore.ID
	trimmed int
}

func newSearcher(env *operator.Env, node *plan.Match) (*searcher, error) {
	m, err := newMatcher(env, node)
	if err != nil {
		return nil, err
	}
	s := &searcher{matcher: m, skipTo: m.subset(node.SkipTo)}
	for i := range node.Measures {
		measure, err := newReading(env, &m.attempt, &node.Measures[i])
		if err != nil {
			return nil, err
		}
		s.measures = append(s.measures, measure)
	}
	return s, nil
}

// isWorthPausing reports whether an undecided match is long, and is most of the rows that are loaded.
func (s *searcher) isWorthPausing() bool { return len(s.labels) >= max(minPausedRows, s.start) }

// pausedSearchers is by partition. As a state.Payload it stores nothing, since a search can always start again.
type pausedSearchers map[int32]*searcher

func (pausedSearchers) Encode(dst []byte, _ int32) []byte { return dst }
func (pausedSearchers) Decode(int32, []byte) error        { return nil }
func (p pausedSearchers) Free(id int32)                   { delete(p, id) }
func (p pausedSearchers) Clear()                          { clear(p) }

func (p pausedSearchers) Memory() (total int64) {
	for _, s := range p {
		total += s.rows.Memory() + int64(8*cap(s.labels)*(1+len(s.subsets))+16*cap(s.forks)+4*cap(s.visits))
	}
	return total
}
