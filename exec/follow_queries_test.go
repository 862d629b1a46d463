package exec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// streamQueries makes random queries over the topics a and b, and wa and wb, which are the same with a declared
// watermark. Every relation that it makes has the columns k, v and s, so that any can be the input of any other.
type streamQueries struct {
	*rand.Rand
	// timed is set once the query has a part that waits for the watermark.
	// final is set if that watermark may be a declared one.
	timed, final bool
}

func (g *streamQueries) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

// expand replaces each {x|y} with one of its choices, innermost first.
func (g *streamQueries) expand(form string) string {
	for {
		end := strings.IndexByte(form, '}')
		if end < 0 {
			return form
		}
		start := strings.LastIndexByte(form[:end], '{')
		form = form[:start] + g.oneOf(strings.Split(form[start+1:end], "|")...) + form[end+1:]
	}
}

const (
	viewed = "(SELECT k, v, s FROM {a|wa} {WHERE v > 0|UNION ALL SELECT v, k, s FROM {a|b|wb}|CROSS JOIN UNNEST(ARRAY[1, 2]) u(n)|" +
		"JOIN (VALUES 1, 2, 3) u(n) ON n = k|WHERE k IN (VALUES 1, 3)})"
	anyJoin  = "{|LEFT|RIGHT|FULL} JOIN"
	joined   = "SELECT coalesce(l.k, r.k) AS k, coalesce(l.v, 7) - coalesce(r.v, 9) AS v, {l|r}.s FROM "
	residual = "{|| AND l.v <= r.v| AND l.s <> r.s}"
	ranking  = "{row_number|row_number|rank|dense_rank}()"
	partedBy = "{PARTITION BY k|PARTITION BY k|PARTITION BY s|}"
	summary  = "{count(*)|sum(v)|min(v)|max(v)|count(DISTINCT v)}"
	framed   = "{sum(v)|count(*)|min(v)|max(v)|first_value(v)|last_value(v)|last_value(v) IGNORE NULLS|first_value(v) IGNORE NULLS|nth_value(v, 2)}"
	backward = "{" + ranking + " OVER w|lag(v) OVER w|lag(v, 2, -1) OVER w|lag(v) IGNORE NULLS OVER w|" + framed + " OVER (w {|ROWS UNBOUNDED PRECEDING|" +
		"ROWS 2 PRECEDING|GROUPS 1 PRECEDING|ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING|ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING})}"
	byTime  = "{sum(v)|count(*)|max(v)} OVER (w RANGE {UNBOUNDED|INTERVAL '{0|1|3|6}' SECOND|INTERVAL '{2|104}' SECOND} PRECEDING)"
	forward = "{lead(v) OVER w|lead(v, 2) OVER w|ntile(3) OVER w|" + framed +
		" OVER (w {ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING|ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING|GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING})}"
)

var tableForms = []string{
	"SELECT k, v, s FROM {a|b}{|| WHERE v > 1}",
	"SELECT k, v, s FROM latest({a|b|wa}{|, id|, v})",
	"SELECT k, v, s FROM latest(" + viewed + ", {v|k})",
	"SELECT k, v, s FROM recent(" + viewed + ", {1|6})",
	"SELECT k, v, s FROM latest({a|b})",
	joined + "latest(a) l " + anyJoin + " recent(b, 9) r ON {l.k = r.k AND|} r.ts BETWEEN l.ts - INTERVAL '2' SECOND AND l.ts + INTERVAL '1' SECOND",
	"SELECT k, v, s FROM recent({a|b|wb}, {1|7|'600B'|INTERVAL '3' SECOND|INTERVAL '102' SECOND})",
	"SELECT k, v, s FROM latest(recent({a|b|wa}, {9|'600B'|INTERVAL '3' SECOND}){|, id|, v})",
}

// In these, @ is w if watermarks are declared, and # is a window.
var timedForms = []string{
	"SELECT k, " + summary + " AS v, CAST(window_end AS varchar) AS s FROM #a GROUP BY k, window_start, window_end",
	"SELECT k, " + summary + " AS v, CAST(window_end AS varchar) AS s " +
		"FROM TABLE(SESSION(TABLE @a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' SECOND)) GROUP BY k, window_start, window_end",
	joined + "@a l " + anyJoin + " @{a|b} r ON {l.k = r.k AND|l.k = r.k AND|} r.ts BETWEEN l.ts {- INTERVAL '2' SECOND||+ INTERVAL '1' SECOND} AND l.ts + INTERVAL '{1|4}' SECOND" + residual,
	"SELECT k, v, s FROM @a l WHERE {|NOT} EXISTS (SELECT 1 FROM @b r WHERE l.k = r.k AND r.ts > l.ts - INTERVAL '3' SECOND AND r.ts < l.ts + INTERVAL '2' SECOND)",
	joined + "#a l " + anyJoin + " #b r ON l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end" + residual,
	"SELECT k, v, s FROM #a l WHERE {|NOT} EXISTS (SELECT 1 FROM #b r WHERE l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end)",
	joined + "@a l {|LEFT} JOIN latest(@b, id) FOR SYSTEM_TIME AS OF l.ts AS r ON l.v = r.id" + residual,
	"SELECT k, v * 10 + n AS v, s FROM (SELECT k, v, s, " + ranking + " OVER (PARTITION BY window_start, window_end ORDER BY v DESC, k, s) AS n FROM #a) WHERE n <= 2",
	"SELECT k, v, s FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts {|DESC}, v, s) AS n FROM @a) WHERE n = 1",
	"SELECT k, coalesce(" + backward + ", 0) + 10 * " + backward + " AS v, s FROM @a WHERE ts IS NOT NULL WINDOW w AS (" + partedBy + " ORDER BY ts{, v, s, k|, v DESC, s, k})",
	"SELECT k, " + byTime + " AS v, s FROM b WINDOW w AS (" + partedBy + " ORDER BY ts {|DESC|NULLS FIRST})",
	"SELECT k, " + byTime + " + 10 * " + byTime + " + 100 * {0|rank() OVER w} AS v, s FROM @b WHERE ts IS NOT NULL WINDOW w AS (" + partedBy + " ORDER BY ts)",
	"SELECT * FROM (SELECT k, v, s, ts FROM wa) MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts, v, s MEASURES {sum(y.v)|count(*)|match_number()|last(z.v)} AS v, x.s AS s " +
		"AFTER MATCH SKIP {PAST LAST ROW|TO NEXT ROW} PATTERN (x y{+|*|+?|?} z{|?|+}) WITHIN INTERVAL '9' SECOND " +
		"DEFINE y AS {y.v >= PREV(y.v)|y.v > x.v|sum(y.v) < 7}, z AS z.v {< 3|<> x.v})",
}

// In these, each $ is a relation.
var composedForms = []string{
	"SELECT k, " + summary + " AS v, {min|max}(s) AS s FROM $ GROUP BY k{|| HAVING count(*) > 1}",
	"SELECT count(*) % 4 AS k, " + summary + " AS v, max(s) AS s FROM $",
	"SELECT DISTINCT k, v % 2 AS v, s FROM $",
	"SELECT k, v, s FROM (SELECT DISTINCT k, v, s, uuid() AS u FROM $)",
	"SELECT * FROM $ {UNION|UNION ALL|EXCEPT|INTERSECT|EXCEPT ALL|INTERSECT ALL} SELECT * FROM $",
	joined + "$ l " + anyJoin + " $ r ON {l.k = r.k|l.k = r.k|l.v = r.k AND l.s = r.s|l.k IS NOT DISTINCT FROM r.k}" + residual,
	joined + "$ l " + anyJoin + " $ r ON {l.k = r.v|l.v < r.k - 1}" + residual,
	joined + "$ l " + anyJoin + " (VALUES (1, 2, 'x'), (1, 5, 'y'), (3, 0, NULL), (NULL, 1, 'z')) r(k, v, s) ON l.k = r.k" + residual,
	"SELECT * FROM $ l WHERE {|NOT} EXISTS (SELECT 1 FROM $ r WHERE l.k = r.k" + residual + ")",
	"SELECT * FROM $ l WHERE v {|NOT} IN (SELECT k FROM $ r{| WHERE k IS NOT NULL| WHERE r.s = l.s})",
	"SELECT k, v, CAST(v IN (SELECT k FROM $ r{| WHERE r.s = l.s| WHERE r.v > l.k}) AS varchar) AS s FROM $ l",
	"SELECT k, (SELECT " + summary + " FROM $ r{| WHERE r.k = l.k}) AS v, s FROM $ l",
	"SELECT * FROM $ ORDER BY v {|DESC} {|OFFSET 2|OFFSET 5} FETCH FIRST {1|4} ROWS WITH TIES",
	"SELECT * FROM (SELECT * FROM $ ORDER BY v {|DESC}, k, s LIMIT 6) ORDER BY {k|s|v} LIMIT 3",
	"SELECT * FROM $ ORDER BY v {|DESC|NULLS FIRST}, k, s {|OFFSET 1} LIMIT {1|5}",
	"SELECT k, {v|v * 10 + n} AS v, s FROM (SELECT *, {rank|dense_rank}() OVER (" + partedBy + " ORDER BY v {|DESC}) AS n FROM $) WHERE n {<= 2|= 1|= 2}",
	"SELECT k, {v|v * 10 + n} AS v, s FROM (SELECT *, row_number() OVER (" + partedBy + " ORDER BY s {|DESC}, v, k) AS n FROM $) WHERE n {<= 3|= 1|= 2}",
	"SELECT k, coalesce(" + backward + ", 0) + 10 * {" + backward + "|" + forward + "} AS v, s FROM $ WINDOW w AS (" + partedBy + " ORDER BY s, v DESC, k)",
	"SELECT k, {sum(v)|count(*)|min(v)} OVER (" + partedBy + " {|ORDER BY s|ORDER BY v RANGE BETWEEN 1 PRECEDING AND {CURRENT ROW|2 FOLLOWING}}) AS v, s FROM $",
}

var windowForms = []string{
	"TABLE(TUMBLE(TABLE @%s, DESCRIPTOR(ts), INTERVAL '4' SECOND))",
	"TABLE(HOP(TABLE @%s, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '6' SECOND))",
	"TABLE(CUMULATE(TABLE @%s, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '6' SECOND))",
}

func (g *streamQueries) relation(depth int) string {
	switch {
	case depth > 0:
		form := g.expand(g.oneOf(composedForms...))
		for strings.Contains(form, "$") {
			form = strings.Replace(form, "$", "("+g.relation(g.IntN(depth))+")", 1)
		}
		return form
	case g.IntN(2) == 0:
		return g.expand(g.oneOf(tableForms...))
	}
	g.timed = true
	window := g.oneOf(windowForms...)
	form := strings.NewReplacer("#a", fmt.Sprintf(window, "a"), "#b", fmt.Sprintf(window, "b")).Replace(g.oneOf(timedForms...))
	declared := g.oneOf("", "w")
	g.final = g.final || declared != "" || strings.Contains(form, "FROM wa")
	return g.expand(strings.ReplaceAll(form, "@", declared))
}
