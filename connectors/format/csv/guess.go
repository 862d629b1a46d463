package csv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
)

// guess sums up the values of a column under each way of reading them.
type guess struct {
	count      int
	notBoolean bool
	marks      rivals
	numbers    [2]format.Numbers
	orders     rivals
	times      format.Times
	hasTime    bool
}

// rivals are the two decimal marks, or the two date orders, in the order of their constants.
type rivals struct {
	failed [2]bool
	// disputed is a value that both can read, with different results.
	disputed string
}

func (r *rivals) add(s string, first, second, same bool) {
	r.failed = [2]bool{r.failed[0] || !first, r.failed[1] || !second}
	if first && second && !same && r.disputed == "" {
		r.disputed = strings.Clone(s)
	}
}

func (r rivals) possible() bool { return !r.failed[0] || !r.failed[1] }

// winner returns the constant of the only one that can read every value, or zero.
func (r rivals) winner() uint8 {
	switch r.failed {
	case [2]bool{false, true}:
		return 1
	case [2]bool{true, false}:
		return 2
	}
	return 0
}

func (g *guess) isText() bool { return g.notBoolean && !g.marks.possible() && !g.orders.possible() }

func (g *guess) add(s string) {
	if s = strings.TrimSpace(s); isMissing(s) || g.isText() {
		return
	}
	g.count++
	g.notBoolean = g.notBoolean || !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false")
	if g.marks.possible() {
		withPoint, pointOK := plainNumber(s, Point)
		withComma, commaOK := plainNumber(s, Comma)
		number := !isCode(s)
		g.marks.add(s, number && pointOK && g.numbers[0].Add(withPoint), number && commaOK && g.numbers[1].Add(withComma), withPoint == withComma)
	}
	if g.orders.possible() {
		dayFirst, dayOK := parseTimestamp(s, DayFirst)
		monthFirst, monthOK := parseTimestamp(s, MonthFirst)
		g.orders.add(s, dayOK, monthOK, dayFirst == monthFirst)
		for _, t := range []scalar.Timestamp{dayFirst, monthFirst} {
			g.times.Add(t)
			g.hasTime = g.hasTime || t.HasTime
		}
	}
}

// sqlType returns the type of the values, where numbers have this mark.
func (g *guess) sqlType(mark DecimalMark) *types.Type {
	switch {
	case g.count == 0:
		return types.Varchar
	case !g.notBoolean:
		return types.Boolean
	case !g.marks.failed[mark-1]:
		return g.numbers[mark-1].Type()
	case !g.orders.possible():
		return types.Varchar
	case g.hasTime || g.times.Type().Kind == types.KindTimestampTZ:
		return g.times.Type()
	}
	return types.Date
}

// byKind has a guess for each kind of value in a column: text, booleans, numbers and times.
type byKind [4]guess

func (k *byKind) add(s string) {
	var alone guess
	switch alone.add(s); {
	case alone.isText():
		k[0] = guess{count: k[0].count + 1, notBoolean: true, marks: alone.marks, orders: alone.orders}
	case !alone.notBoolean:
		k[1].add(s)
	case alone.marks.possible():
		k[2].add(s)
	default:
		k[3].add(s)
	}
}

// commonest returns the guess of the kind that most values have, or that of text if it has as many.
func (k *byKind) commonest() *guess {
	return new(slices.MaxFunc(k[:], func(a, b guess) int { return cmp.Compare(a.count, b.count) }))
}
