package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resolve(t *testing.T, name string, args ...*types.Type) *Function {
	t.Helper()
	f, err := Resolve(name, args)
	must(t, err)
	return f
}

// sampleTypes are what the tests put for the letters in signatures.
var sampleTypes = map[string][]*types.Type{
	"T":            {types.Varchar},
	"K":            {types.BigInt},
	"V":            {types.Varchar},
	"O":            {types.BigInt, types.Double, types.Varchar, types.TimestampTZ(3), types.Decimal(30, 2)},
	"decimal(p,s)": {types.Decimal(10, 2), types.Decimal(30, 2)},
	"map(K,V)":     {types.Map(types.BigInt, types.Varchar)},
}

func everyCall(t *testing.T) (all []*Function) {
	for _, d := range aggregates {
		for _, signature := range d.signatures {
			parameters, _, _ := strings.Cut(signature, " -> ")
			calls := [][]*types.Type{nil}
			for _, parameter := range slices.DeleteFunc(strings.Split(parameters, ", "), func(p string) bool { return p == "" }) {
				choices, ok := sampleTypes[parameter]
				if !ok {
					choices = []*types.Type{namedType(parameter)}
				}
				var longer [][]*types.Type
				for _, choice := range choices {
					for _, call := range calls {
						longer = append(longer, append(slices.Clone(call), choice))
					}
				}
				calls = longer
			}
			for _, args := range calls {
				all = append(all, resolve(t, strings.Fields(d.names)[0], args...))
			}
		}
	}
	return all
}

func appendValue(v *vec.Vector, n int) {
	switch {
	case n == 0:
		v.AppendNull()
	case v.Layout == vec.Bools:
		v.AppendBool(n > 2)
	case v.Layout == vec.Floats:
		v.AppendFloat(float64(n) / 4)
	case v.Layout == vec.Wides:
		v.AppendWide(int128.From(int64(n - 5)))
	case v.Layout == vec.Strs:
		v.AppendString(strings.Repeat(fmt.Sprint(n), 2*n))
	case v.Layout == vec.Lists:
		for _, child := range v.Children {
			appendValue(child, n)
		}
		v.EndList()
	default:
		v.AppendInt(int64(n - 5))
	}
}

// randomRows gives the arguments that are settings, such as a count or a percentile, one valid value.
func randomRows(r *rand.Rand, f *Function, n int) []*vec.Vector {
	cols := vec.NewBatch(f.Args).Cols
	for c, col := range cols {
		last := c == len(cols)-1 && c > 0
		for range n {
			switch {
			case f.isTopN() && last, f.Name == "approx_most_frequent" && c != 1:
				col.AppendInt(20)
			case f.Name == "approx_distinct" && last:
				col.AppendFloat(0.01)
			case f.Name == "approx_percentile" && last:
				appendValue(col, 1)
			case f.Name == "approx_percentile" && c == 1:
				col.AppendFloat(float64(1 + r.IntN(3)))
			default:
				appendValue(col, r.IntN(12))
			}
		}
	}
	return cols
}

func result(t *testing.T, f *Function, a Accumulator, group int32) *vec.Vector {
	t.Helper()
	out := vec.New(f.Result)
	must(t, a.Result(out, []int32{group}))
	return out
}

func expectSame(t *testing.T, how string, got, want *vec.Vector) {
	t.Helper()
	near := got.Layout == vec.Floats && got.IsNull(0) == want.IsNull(0) && math.Abs(got.Floats[0]-want.Floats[0]) < 1e-6
	if !near && vec.Compare(got, 0, want, 0) != 0 {
		t.Fatalf("%s: got %s, want %s", how, scalar.Text(got, 0), scalar.Text(want, 0))
	}
}

// The script tests check plain adding against Trino. This checks that every other way to the same rows agrees with it.
func TestEveryRouteGivesTheResultOfAdding(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 5))
	for _, f := range everyCall(t) {
		t.Run(fmt.Sprint(f.Name, f.Args), func(t *testing.T) {
			for round := range 24 {
				options := Options{Retracts: round%2 == 1, Distinct: round%4 > 1 && len(f.Args) > 0}
				checkRoutes(t, r, f, options, []int{0, 1, 3, 40, 100, 300}[round/4])
			}
		})
	}
}

func checkRoutes(t *testing.T, r *rand.Rand, f *Function, options Options, n int) {
	rows, filled := randomRows(r, f, n), func(group int32, n int) []int32 { return slices.Repeat([]int32{group}, n) }
	added := func(from int) *vec.Vector {
		plain := f.New(Options{Distinct: options.Distinct})
		plain.Grow(1)
		must(t, plain.Add(filled(0, n-from), rows, from))
		return result(t, f, plain, 0)
	}
	a, other, cut := f.New(options), f.New(options), r.IntN(n+1)
	a.Grow(4)
	other.Grow(2)
	must(t, a.Add(filled(1, n), randomRows(r, f, n), 0))
	must(t, a.Add(filled(3, cut), rows, 0))
	a.Reset([]int32{1})
	must(t, a.Add(filled(-1, n), rows, 0))
	must(t, other.Add(filled(1, n-cut), rows, cut))
	must(t, a.Merge([]int32{3, -1, 3}, other, []int32{0, 1, 1}))
	expectSame(t, "merged", result(t, f, a, 3), added(0))
	expectSame(t, "source of a merge", result(t, f, other, 1), added(cut))

	must(t, a.Merge([]int32{1}, a, []int32{3}))
	rest, err := a.Decode(2, append(a.Encode(nil, 1), 42))
	if must(t, err); len(rest) != 1 {
		t.Fatalf("decoding left %d bytes", len(rest))
	}
	expectSame(t, "decoded", result(t, f, a, 2), added(0))

	// Which of several equal rows a retraction takes is not defined, where they are only counted.
	countsTies := f.SeesOrder() && options.Distinct || strings.HasSuffix(f.Name, "_by") && !f.isTopN()
	if options.Retracts && !countsTies {
		must(t, a.Retract(filled(2, cut), rows, 0))
		expectSame(t, "retracted", result(t, f, a, 2), added(cut))
		must(t, a.Retract(filled(2, n-cut), rows, cut))
		expectSame(t, "emptied", result(t, f, a, 2), added(n))
	}
}

func floats(values ...float64) []*vec.Vector {
	return []*vec.Vector{{Type: types.Double, Layout: vec.Floats, Floats: values}}
}

func TestRetractedFloatsLeaveNoTrace(t *testing.T) {
	passing := []float64{1e300, math.NaN(), 1e150, math.Inf(1), -1e20, math.MaxFloat64, math.MaxFloat64, 1e-300, 1e100}
	for name, want := range map[string]float64{"sum": 3e9 + 6, "avg": 1e9 + 2, "var_samp": 1, "max": 1e9 + 3} {
		f := resolve(t, name, types.Double)
		a := f.New(Options{Retracts: true})
		a.Grow(1)
		must(t, a.Add(make([]int32, len(passing)), floats(passing...), 0))
		must(t, a.Add(make([]int32, 3), floats(1e9+1, 1e9+2, 1e9+3), 0))
		must(t, a.Retract(make([]int32, len(passing)), floats(passing...), 0))
		if got := result(t, f, a, 0).Floats[0]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestMinByFollowsRetractionsInAnyOrder(t *testing.T) {
	r, f := rand.New(rand.NewPCG(6, 7)), resolve(t, "min_by", types.Double, types.Double)
	a, only := f.New(Options{Retracts: true}), []int32{0}
	a.Grow(1)
	var present []float64
	for step := range 5000 {
		if at := r.IntN(len(present) + 1); at < len(present) && len(present) > 1 && r.IntN(5000) < step {
			must(t, a.Retract(only, append(floats(-present[at]), floats(present[at])...), 0))
			present = slices.Delete(present, at, at+1)
		} else {
			present = append(present, float64(r.IntN(2000)))
			must(t, a.Add(only, append(floats(-present[len(present)-1]), floats(present[len(present)-1])...), 0))
		}
		if got, want := result(t, f, a, 0).Floats[0], -slices.Min(present); got != want {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
}

func TestApproximationsAreWithinTheirTolerance(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	for _, n := range []int{200, 1000, 5000, 200_000} {
		values := make([]float64, n)
		for i, place := range r.Perm(n) {
			values[i] = float64(place)
		}
		of := func(f *Function, args []*vec.Vector) *vec.Vector {
			a := f.New(Options{})
			a.Grow(1)
			must(t, a.Add(make([]int32, n), args, 0))
			if a.Memory() > 64<<10 {
				t.Errorf("%s of %d values holds %d bytes", f.Name, n, a.Memory())
			}
			return result(t, f, a, 0)
		}
		if got := of(resolve(t, "approx_distinct", types.Double), floats(values...)).Ints[0]; math.Abs(float64(got)/float64(n)-1) > 3*0.023 {
			t.Errorf("approx_distinct of %d values is %d", n, got)
		}
		for _, fraction := range []float64{0, 0.01, 0.5, 0.999, 1} {
			args := append(floats(values...), floats(slices.Repeat([]float64{fraction}, n)...)...)
			if got := of(resolve(t, "approx_percentile", types.Double, types.Double), args).Floats[0]; math.Abs(got/float64(n)-fraction) > 0.006 {
				t.Errorf("percentile %v of %d values is %v", fraction, n, got)
			}
		}
	}
}

// Released checkpoints have these in the form that best writes.
func TestWideExtremesAreStoredAsEncodedRows(t *testing.T) {
	tokyo, _ := types.ParseZone("Asia/Tokyo")
	for _, typ := range []*types.Type{types.TimestampTZ(9), types.Decimal(30, 2)} {
		f, values := resolve(t, "min", typ), vec.New(typ)
		for n := range 12 {
			appendValue(values, 11-n)
		}
		for i := range values.Extras {
			values.Extras[i] = vec.Extra{Nanos: uint16(i), Zone: tokyo}
		}
		wide, encoded, restored := newWideExtreme(f), newBest(f), newWideExtreme(f)
		for _, a := range []Accumulator{wide, encoded} {
			a.Grow(2)
			must(t, a.Add(make([]int32, values.Len()), []*vec.Vector{values}, 0))
		}
		restored.Grow(2)
		for group := range int32(2) {
			want := encoded.Encode(nil, group)
			_, err := restored.Decode(group, want)
			if must(t, err); !slices.Equal(wide.Encode(nil, group), want) || !slices.Equal(restored.Encode(nil, group), want) {
				t.Errorf("%s: group %d is not stored as %x", typ, group, want)
			}
		}
	}
}
