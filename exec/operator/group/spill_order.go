package group

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// resultFile is a file of results, being read in the order of their ordinals.
type resultFile struct {
	reader *operator.Reader
	block  *vec.Batch
	row    int
}

// ordinals returns those of the rows that are left of a block, which are none only at the end.
func (f *resultFile) ordinals() []int64 {
	for f.row == f.block.Len && f.reader.More() {
		f.block.Reset()
		f.reader.Batch(f.block)
		f.row = 0
	}
	return f.block.Cols[0].Ints[f.row:]
}

// mergeByOrdinal takes a range of ordinals at a time. No two are the same, so each row's place is known at once.
func mergeByOrdinal(files []*state.File, columns []*types.Type, emit operator.Emit) error {
	var open []*resultFile
	for _, file := range files {
		reader, err := file.Reader()
		if err != nil {
			return err
		}
		open = append(open, &resultFile{reader: reader, block: withOrdinal(columns)})
	}
	taken, out, places := withOrdinal(columns), withOrdinal(columns), make([]int32, 2*vec.BatchRows)
	for {
		first, last := operator.EndOfTime, operator.EndOfTime
		for _, f := range open {
			if ordinals := f.ordinals(); f.reader.Err() != nil {
				return f.reader.Err()
			} else if len(ordinals) > 0 {
				first, last = min(first, ordinals[0]), min(last, ordinals[len(ordinals)-1])
			}
		}
		if first == operator.EndOfTime {
			return nil
		}
		last = min(last, first+int64(len(places))-1)
		taken.Reset()
		for _, f := range open {
			n, _ := slices.BinarySearch(f.ordinals(), last+1)
			taken.AppendRange(f.block, f.row, f.row+n)
			f.row += n
		}
		order, n := places[:last-first+1], 0
		clear(order)
		for row, ordinal := range taken.Cols[0].Ints {
			order[ordinal-first] = int32(row + 1)
		}
		for _, place := range order {
			order[n] = place - 1
			n += oneIf(place != 0)
		}
		out.Gather(taken, order[:n])
		if err := emit(out); err != nil {
			return err
		}
	}
}
