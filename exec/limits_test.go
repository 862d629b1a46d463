package exec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
)

// series joins n copies of a form, in which %[1]d is the copy's number from 1, and %[2]d the one before.
func series(n int, form, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(form+"%.0[3]s", i+1, i, "")
	}
	return strings.Join(parts, separator)
}

func TestStringsAreUTF8(t *testing.T) {
	for _, literal := range []string{"'\x85'", "VARCHAR '\x85'", "JSON '\"\x85\"'"} {
		_, _, err := exectest.Run(t.Context(), exec.NewSession(exec.Config{}), "SELECT "+literal, exec.Options{})
		if err == nil || !strings.Contains(err.Error(), "not valid UTF-8") {
			t.Errorf("%q gave %v", literal, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const thousand = " FROM UNNEST(sequence(1, 1000)) t(n)"
	const large = " FROM (SELECT rpad('x', 9000000 + n, 'y') AS s FROM (VALUES 1) t(n))"
	const valueLimit, rowLimit = "the limit of 32 MiB", "the limit of 128 MiB"
	chain := func(n int, selected string) string {
		return "WITH c0 AS (SELECT 1 AS a), " + series(n, "c%[1]d AS (SELECT "+selected+" FROM c%[2]d)", ", ") + fmt.Sprint(" SELECT count(*) FROM c", n)
	}
	for name, c := range map[string]struct{ sql, want string }{
		"items":      {"SELECT " + series(20_001, "1", ","), "SELECT has more than 20000 items"},
		"stars":      {chain(40, "*, *"), "more than 100000 columns"},
		"types":      {chain(40, "ROW(a, a) AS a"), "more than 200000 parts"},
		"named":      {chain(1000, "a"), "WITH has more than 1000 items"},
		"joins":      {"SELECT 1 FROM " + series(502, "(VALUES 1) t%[1]d", ","), "more than 500 joins"},
		"subqueries": {"SELECT " + series(501, "(SELECT %[1]d)", ","), "more than 500 subqueries"},
		"lambdas": {
			"SELECT " + series(40, "reduce(ARRAY[1.5], 0, (s%[1]d, x%[1]d) -> x%[1]d + ", "") + "1" + series(40, ", s -> s)", ""), "lambdas are too many",
		},
		"doubling subqueries": {series(40, "SELECT 1, 2 WHERE (1, 2) IN (", "") + "SELECT 1, 2" + strings.Repeat(")", 40), "nested queries are written out"},
		"wide grouping sets":  {"SELECT 1" + thousand + " GROUP BY ROLLUP (" + series(1000, "n + %[1]d", ",") + ")", "the limit of 500000 columns"},
		"a long chain":        {chain(999, "a + 1 AS a"), "1"},
		"nested joins": {
			"SELECT count(*) FROM (VALUES 1) t(a) WHERE " + series(40, "EXISTS (SELECT 1 FROM (VALUES 1) u%[1]d(a) WHERE u%[1]d.a = t.a AND ", "") + "true" + strings.Repeat(")", 40), "1",
		},

		"captured text":       {"SELECT transform(sequence(1, 100000), x -> s)" + large, rowLimit},
		"constant text":       {"SELECT transform(sequence(1, 100000), x -> rpad('x', 9000000, 'y'))", rowLimit},
		"repeated text":       {"SELECT concat(s" + strings.Repeat(", s", 1000) + ")" + large, valueLimit},
		"repeated separators": {"SELECT concat_ws(s" + strings.Repeat(", 'a'", 1000) + ")" + large, valueLimit},
		"repeated elements":   {"SELECT ARRAY[s" + strings.Repeat(", s", 1000) + "]" + large, rowLimit},
		"many parts":          {"SELECT split(s, 'y')" + large, valueLimit},
		"a long format":       {"SELECT date_format(now(), s)" + large, "the limit of 1 MiB"},
		"a doubling state":    {"SELECT reduce(sequence(1, 99), ARRAY[s], (a, x) -> flatten(ARRAY[a, a]), a -> 1)" + large, rowLimit},
		"many constants":      {"SELECT " + series(100, "rpad('%[1]d', 9000000, 'y')", ","), rowLimit},
		"one row's results":   {"SELECT transform(sequence(1, 100000), x -> sequence(1, 100000))", rowLimit},

		"large results in a projection": {"SELECT sum(length(rpad('x', 150000 + n, 'y')))" + thousand, "150500500"},
		"large results in a filter":     {"SELECT count(*)" + thousand + " WHERE length(rpad('x', 150000 + n, 'y')) % 2 = 0", "500"},
		"many aggregates":               {"SELECT " + series(5000, "sum(n + %[1]d)", ",") + " FROM UNNEST(sequence(1, 3000)) t(n)", "| 19498500 | 19501500"},
		"a kept array":                  {"SELECT sum(a[n]) FROM (SELECT sequence(1, 3000) AS a), UNNEST(a) t(n)", "4501500"},
	} {
		t.Run(name, func(t *testing.T) {
			out, _, err := exectest.Run(t.Context(), exec.NewSession(exec.Config{}), c.sql, exec.Options{})
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %.200v, want %q", err, c.want)
				}
			} else if rows, _ := out.Take(); len(rows) != 1 || !strings.HasSuffix(rows[0].Row, c.want) {
				t.Errorf("got %.200v, want %q", rows, c.want)
			}
		})
	}
}
