package group

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// event is a row of the tests' input. Its columns are the key, the time and the value.
type event struct {
	key, time, value int64
	retracts         bool
}

var eventTypes = []*types.Type{types.BigInt, types.Timestamp(3), types.BigInt}

func columns(of ...*types.Type) (out []plan.Column) {
	for _, t := range of {
		out = append(out, plan.Column{Type: t})
	}
	return out
}

func source(updating bool) plan.Base {
	input := &plan.Aggregate{Out: columns(eventTypes...)}
	input.Updating = updating
	return plan.On(input)
}

// testCalls are count(*), sum(value), max(value) and count(DISTINCT value), which summary works out the plain way.
func testCalls() []plan.Call {
	of := func(name string, distinct bool, args ...int) plan.Call {
		f, _ := aggregate.Resolve(name, operator.TypesAt(eventTypes, args))
		return plan.Call{Func: f, Args: args, Distinct: distinct}
	}
	return []plan.Call{of("count", false), of("sum", false, 2), of("max", false, 2), of("count", true, 2)}
}

var callTypes = slices.Repeat([]*types.Type{types.BigInt}, 4)

func summary(events []event) string {
	if len(events) == 0 {
		return "0 NULL NULL 0"
	}
	sum, values := int64(0), map[int64]bool{}
	for _, e := range events {
		sum, values[e.value] = sum+e.value, true
	}
	return fmt.Sprint(len(events), sum, slices.Max(slices.Collect(maps.Keys(values))), len(values))
}

// harness drives an operator, and folds what it emits.
type harness struct {
	t       *testing.T
	random  *rand.Rand
	env     *operator.Env
	node    plan.Node
	op      operator.Operator
	partial operator.Partial
	// present is the input less its retractions and rejections.
	present  []event
	rejected int
	folded   map[string]int
	log      []string
}

func newHarness(t *testing.T, seed int, node plan.Node, follow bool, adjust ...func(*settings.Settings)) *harness {
	defaults, dir := settings.Default(), t.TempDir()
	for _, change := range adjust {
		change(&defaults)
	}
	h := &harness{t: t, random: rand.New(rand.NewPCG(uint64(seed), 1)), node: node, folded: map[string]int{}}
	h.env = &operator.Env{
		Context: t.Context(), Settings: &defaults, Clock: clock.System{}, Follow: follow,
		TempDir: func() (string, error) { return dir, nil },
		Reject: func(_ operator.Rejection, rows *vec.Batch, row int) {
			h.rejected++
			h.forget(event{key: rows.Cols[0].Ints[row], time: rows.Cols[1].Ints[row], value: rows.Cols[2].Ints[row]})
		},
	}
	h.build()
	t.Cleanup(func() { h.must(h.stateful().Close()) })
	return h
}

func (h *harness) forget(e event) {
	at := slices.Index(h.present, e)
	h.present = slices.Delete(h.present, at, at+1)
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

type stateless struct{}

func (stateless) Memory() int64                  { return 0 }
func (stateless) Spill() error                   { return nil }
func (stateless) Save(*operator.Writer) error    { return nil }
func (stateless) Restore(*operator.Reader) error { return nil }
func (stateless) Close() error                   { return nil }

func (h *harness) stateful() operator.Stateful {
	if s, ok := h.op.(operator.Stateful); ok {
		return s
	}
	return stateless{}
}

func (h *harness) build() {
	var err error
	switch n := h.node.(type) {
	case *plan.Aggregate:
		h.op, err = NewAggregate(h.env, n, h.take)
	case *plan.Window:
		h.op, err = NewWindow(h.env, n, h.take)
	case *plan.WindowAggregate:
		h.op, err = NewWindowAggregate(h.env, n, h.take)
	}
	h.must(err)
	if splitter, ok := h.op.(operator.Splitter); ok {
		h.partial = splitter.NewPartial(0)
	}
}

func (h *harness) take(rows *vec.Batch) error {
	for row := range rows.Len {
		var values []string
		for _, col := range rows.Cols {
			if col.Type.IsTimestamp() {
				values = append(values, fmt.Sprint(col.Ints[row]))
			} else {
				values = append(values, scalar.Text(col, row))
			}
		}
		text, op := strings.Join(values, " "), rows.Op(row)
		h.log = append(h.log, op.String()+" "+text)
		if !op.Retracts() {
			h.folded[text]++
		} else if h.folded[text]--; h.folded[text] < 0 || !h.node.Stream().Updating {
			h.t.Fatalf("%s was retracted, which is not allowed", text)
		}
	}
	return nil
}

// push sends events, whole or through the operator's Partial.
func (h *harness) push(events []event) {
	rows := vec.NewBatch(eventTypes)
	for _, e := range events {
		for c, value := range []int64{e.key, e.time, e.value} {
			rows.Cols[c].AppendInt(value)
		}
		if e.retracts {
			rows.EndRow(vec.Delete)
			h.forget(event{key: e.key, time: e.time, value: e.value})
		} else {
			rows.EndRow(vec.Insert)
			h.present = append(h.present, e)
		}
	}
	if h.partial == nil || h.random.IntN(3) == 0 {
		h.must(h.op.Push(0, rows))
		return
	}
	h.must(h.partial.Prepare(rows))
	h.must(h.partial.Merge())
}

// changes makes up to n events, some of which retract earlier ones if the input updates.
func (h *harness) changes(n int, next func() event) (events []event) {
	present := slices.Clone(h.present)
	for range 1 + h.random.IntN(n) {
		if !h.node.Inputs()[0].Stream().Updating || len(present) == 0 || h.random.IntN(5) < 3 {
			events = append(events, next())
			present = append(present, events[len(events)-1])
			continue
		}
		at := h.random.IntN(len(present))
		events = append(events, event{present[at].key, present[at].time, present[at].value, true})
		present = slices.Delete(present, at, at+1)
	}
	return events
}

// restart moves the operator's state to a new one. It must follow a Flush.
func (h *harness) restart() {
	var saved bytes.Buffer
	w := operator.NewWriter(&saved)
	h.must(h.stateful().Save(w))
	h.must(w.Flush())
	h.must(h.stateful().Close())
	h.build()
	h.must(h.stateful().Restore(operator.NewReader(&saved)))
}

func (h *harness) expect(when string, want []string) {
	h.t.Helper()
	var got []string
	for row, count := range h.folded {
		got = append(got, slices.Repeat([]string{row}, count)...)
	}
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		extra := slices.DeleteFunc(slices.Clone(got), func(row string) bool { return slices.Contains(want, row) })
		missing := slices.DeleteFunc(want, func(row string) bool { return slices.Contains(got, row) })
		h.t.Fatalf("%s: %d rows; unexpected %q, missing %q", when, len(got), extra, missing)
	}
}

// byKey splits events by key, in the order first seen.
func byKey(events []event) (groups [][]event) {
	places := map[int64]int{}
	for _, e := range events {
		if _, ok := places[e.key]; !ok {
			places[e.key], groups = len(groups), append(groups, nil)
		}
		groups[places[e.key]] = append(groups[places[e.key]], e)
	}
	return groups
}
