package flink

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
)

// maxIntervalDays is the limit of Flink's interval literals.
const maxIntervalDays = 999

// closing says which rows a step still wants. Lengths are in microseconds.
type closing struct {
	// A row is wanted until the watermark is grace past the end of its slice of time. With no slice it is never late.
	slice, offset, grace int64
	// takesNull is whether a row with no time is wanted.
	takesNull bool
}

// The closings of a step that needs each row before the watermark has passed it, and of one that takes whole windows.
var (
	rowByRow       = closing{slice: scalar.Milli}
	windowByWindow = closing{slice: scalar.Milli, grace: -scalar.Milli}
)

// timely returns the rows that the next step will not drop, and makes dead letters of the others. The source has dealt with
// those behind their own partition's watermark; these are at a partition that was quiet while time moved on.
func (t *translator) timely(in relation, column int, c closing, user string) relation {
	time, ok := in.times[column]
	if !ok || time.ends != (c == windowByWindow) {
		t.refuse("%s over %s, which does not come straight from a table's watermark column,", user, in.fields[column].Name)
	}
	with := in.and(field("watermark", types.Timestamp(eventTimePrecision)), "CURRENT_WATERMARK("+time.column+")")
	watermark := with.column(len(in.fields))
	if c.slice == 0 {
		watermark = expr.Null(watermark.Type())
	}
	test := step("TIMELY", types.Boolean, in.column(column), expr.Bool(c.takesNull), watermark,
		whole(t.millis(c.slice)), whole(t.millis(c.offset)), whole(t.millis(c.grace)))
	out := t.view(in, in.name+where(t.keep(test, with)))
	if !ok {
		out.times[column] = attribute{}
	}
	return out
}

func (t *translator) millis(micros int64) int64 {
	if micros%scalar.Milli != 0 {
		t.refuse("an interval finer than milliseconds")
	}
	return micros / scalar.Milli
}

// interval returns the literal for a length, which is not negative.
func (t *translator) interval(micros int64) string {
	days := micros / scalar.Day
	if days > maxIntervalDays {
		t.refuse("an interval of more than %d days", maxIntervalDays)
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(3) TO SECOND(3)", days, time.UnixMilli(t.millis(micros)).UTC().Format("15:04:05.000"))
}

// windowed returns the rows of a window function, under a name that is its call.
func (t *translator) windowed(input plan.Node, w plan.Windowing, grouped bool) relation {
	if s := input.Stream(); !s.Final {
		t.refuseUndeclared("a window over " + input.Columns()[w.Time].Name)
	}
	function, lengths, c := "TUMBLE", []int64{w.Size}, closing{slice: w.Slide, offset: w.Offset}
	switch {
	case w.Kind == plan.Session:
		function, c = "SESSION", closing{slice: scalar.Milli, grace: w.Size - scalar.Milli}
	case w.Size%w.Slide != 0:
		t.refuse("a window whose size is not a multiple of its slide")
	case w.Kind == plan.Hop:
		function, lengths = "HOP", []int64{w.Slide, w.Size}
	case w.Kind == plan.Cumulate:
		function, lengths = "CUMULATE", []int64{w.Slide, w.Size}
	}
	if w.Offset != 0 {
		lengths = append(lengths, scalar.FloorMod(w.Offset, w.Size))
	}
	if !grouped && w.Kind != plan.Session {
		c = closing{} // what takes the windows judges their rows
	}
	in := t.timely(t.relation(input), w.Time, c, "a window")
	table := in.name
	if len(w.Partition) > 0 {
		table += " PARTITION BY (" + strings.Join(pick(in.columns, w.Partition), ", ") + ")"
	}
	for _, key := range pick(in.fields, w.Partition) {
		if within(key.Type, hasSpellings) || key.Type.IsNested() {
			t.refuse("sessions that are partitioned by a value of type %s", key.Type)
		}
	}
	in.name = fmt.Sprintf("TABLE(%s(TABLE %s, DESCRIPTOR(%s), %s))", function, table, in.times[w.Time].column, strings.Join(mapped(lengths, t.interval), ", "))
	in.times = nil
	return in
}

// withBounds adds the three columns that a window function gives, which have the given types.
func (t *translator) withBounds(in relation, bounds []plan.Column) relation {
	flinks := relation{fields: slices.Repeat(field("bound", types.Timestamp(eventTimePrecision)), len(bounds)),
		columns: []string{"window_start", "window_end", "(window_end - " + t.interval(scalar.Milli) + ")"}}
	start := len(in.fields)
	for i, bound := range bounds {
		in = in.and(bounds[i:i+1], t.value(cast(flinks.column(i), bound.Type), flinks))
	}
	in.times = map[int]attribute{start + 1: {"window_time", true}, start + 2: {column: "window_time"}}
	return in
}

func (t *translator) window(n *plan.Window) relation {
	in := t.windowed(n.In[0], n.Windows, false)
	return t.view(t.withBounds(in, n.Added), in.name)
}

func (t *translator) windowAggregate(n *plan.WindowAggregate) relation {
	in, start := t.windowed(n.In[0], n.Windows, true), len(n.Keys)
	if t.options.First.Apart>>t.windows&1 != 0 {
		in.name += where("window_start < window_end") // Flink cannot merge windows into an aggregate past a test of their bounds
	}
	t.windows++
	g := t.groupBy(in, n.Keys)
	g.out = t.withBounds(g.out, n.Out[start:start+3])
	g.by = append(g.by, flinkWindow...)
	return g.finish(n.Calls, n.Out)
}

var flinkWindow = []string{"window_start", "window_end", "window_time"}

// byWindow returns rows that come from windows, in a form in which Flink can tell which are complete whatever steps they
// have been through: each in a window of its last millisecond. The name is a call of TUMBLE.
func (t *translator) byWindow(in relation, end int) relation {
	in = t.timely(in, end, windowByWindow, "a window")
	in.name = fmt.Sprintf("TABLE(TUMBLE(TABLE %s, DESCRIPTOR(%s), %s))", in.name, in.times[end].column, t.interval(scalar.Milli))
	in.times = map[int]attribute{end: {"window_time", true}}
	return in
}
