package aggregate

import (
	"slices"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// New returns an accumulator with no groups. The function must be an aggregate.
func (f *Function) New(options Options) Accumulator {
	columns := slices.Concat(f.Args, options.OrderTypes)
	inner := f.newOrdered(columns, options)
	if options.Distinct && f.CountsRepeats() {
		return &distinct{bag: newBag(columns), inner: inner}
	}
	return inner
}

// CountsRepeats reports whether a repeated row can change the result, so that DISTINCT means something.
func (f *Function) CountsRepeats() bool {
	switch f.Name {
	case "min", "max":
		return len(f.Args) > 1
	case "min_by", "max_by":
		return len(f.Args) > 2
	case "arbitrary", "bool_and", "bool_or", "bitwise_and_agg", "bitwise_or_agg", "approx_distinct", "map_agg", "map_union":
		return false
	}
	return true
}

// SeesOrder reports whether the order of rows can change the result, rounding aside.
func (f *Function) SeesOrder() bool {
	switch f.Name {
	case "min_by", "max_by", "arbitrary", "array_agg", "listagg", "map_agg", "multimap_agg", "map_union", "histogram", "approx_most_frequent":
		return true
	}
	return false
}

func (f *Function) newOrdered(columns []*types.Type, options Options) Accumulator {
	if finish := f.collector(); finish != nil {
		return newLog(columns, options.OrderBy, finish)
	}
	if len(options.OrderBy) > 0 && f.Name == "arbitrary" {
		return newLog(columns, options.OrderBy, replay(f.newAdding()))
	}
	if f.isTopN() {
		return newTopN(f, options.Retracts)
	}
	if !options.Retracts {
		return f.newAdding()
	}
	if retracting := f.newRetracting(); retracting != nil {
		return retracting
	}
	return newLog(f.Args, nil, replay(f.newAdding()))
}

func (f *Function) isTopN() bool {
	switch f.Name {
	case "min", "max", "min_by", "max_by":
		return f.CountsRepeats()
	}
	return false
}

// collector returns how to finish a function whose result holds all of its rows, or nil.
func (f *Function) collector() finisher {
	switch f.Name {
	case "array_agg":
		return finishArray
	case "listagg":
		return finishList(len(f.Args) > 1)
	case "map_agg", "map_union", "multimap_agg":
		return finishMap(f)
	}
	return nil
}

// newAdding returns the cheapest accumulator, which may be unable to retract.
func (f *Function) newAdding() Accumulator {
	switch f.Name {
	case "count", "count_if":
		return newCount(f)
	case "sum", "avg", "geometric_mean":
		if f.Args[0].IsFloat() {
			return newFloatSum(f)
		}
		return newExactSum(f)
	case "min", "max":
		switch vec.LayoutOf(f.Args[0]) {
		case vec.Ints:
			return newNumberExtreme(f, func(v *vec.Vector) *[]int64 { return &v.Ints }, offerInts)
		case vec.Floats:
			return newNumberExtreme(f, func(v *vec.Vector) *[]float64 { return &v.Floats }, offerFloats)
		case vec.Wides, vec.Instants:
			if f.Args[0].Kind != types.KindUUID {
				return newWideExtreme(f)
			}
		default:
		}
		return newBest(f)
	case "min_by", "max_by", "arbitrary":
		return newBest(f)
	case "bool_and", "bool_or":
		return newBoolean(f)
	case "bitwise_and_agg", "bitwise_or_agg", "bitwise_xor_agg":
		return newBitwise(f)
	case "histogram", "approx_most_frequent":
		return &histogram{bag: newBag(f.Args), name: f.Name}
	case "skewness", "kurtosis":
		return newShape(f)
	case "approx_distinct":
		return newDistinctSketch(f)
	case "approx_percentile":
		return newPercentile(f)
	}
	return newSpread(f)
}

// newRetracting returns an accumulator that retracts without going over a group's rows again, or nil.
func (f *Function) newRetracting() Accumulator {
	switch f.Name {
	case "sum", "avg", "geometric_mean":
		if f.Args[0].IsFloat() {
			return newRetractingFloatSum(f)
		}
		return f.newAdding()
	case "count", "count_if", "bool_and", "bool_or", "bitwise_xor_agg", "histogram", "approx_most_frequent":
		return f.newAdding()
	case "min", "max", "min_by", "max_by":
		return newRanked(f)
	case "approx_distinct":
		return &distinct{bag: newBag(f.Args), inner: newCount(f)}
	case "arbitrary", "bitwise_and_agg", "bitwise_or_agg", "skewness", "kurtosis", "approx_percentile":
		return nil
	}
	return newRetractingSpread(f)
}
