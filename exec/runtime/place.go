package runtime

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/vec"
)

// placeColumn is a column of a scan that the driver fills, since a place depends on the rows before it.
type placeColumn struct {
	plan.Place
	column int
}

func placeColumns(p *plan.Scan) (columns []placeColumn) {
	for i, x := range p.Computed {
		if place, ok := plan.AsPlace(x); ok {
			columns = append(columns, placeColumn{place, len(p.Fields) + i})
		}
	}
	return columns
}

// reach is the greatest merge time and publish time that a split has delivered.
type reach struct{ merged, published int64 }

var noReach = reach{operator.NoWatermark, operator.NoWatermark}

// sizePlaces makes room for the places of a decoded chunk.
func (t *task) sizePlaces() {
	for _, place := range t.scan.places {
		column := t.rows.Cols[place.column]
		if column == nil {
			column = vec.New(t.scan.plan.Out[place.column].Type)
		}
		column.Wides, t.rows.Cols[place.column] = slices.Grow(column.Wides[:0], t.rows.Len)[:t.rows.Len], column
	}
}

// fillPlaces fills in the places of some rows of the head.
func (p *split) fillPlaces(from, to int) {
	s, t := p.scan, p.head
	if s.places == nil {
		return
	}
	published := t.rows.Cols[s.plan.PublishTime.Column]
	for i := from; i < to; i++ {
		if p.reach.merged = max(p.reach.merged, t.mergeTime(i)); !published.IsNull(i) {
			p.reach.published = max(p.reach.published, published.Ints[i])
		}
		if !s.plan.Live {
			p.placed++
		}
		for _, place := range s.places {
			at := int128.Int{Hi: p.reach.published, Lo: uint64(place.Table)<<50 | uint64(p.number)<<32 | uint64(p.placed)}
			if place.ByEventTime {
				at.Hi = p.reach.merged
			}
			t.rows.Cols[place.column].Wides[i] = at
		}
	}
}
