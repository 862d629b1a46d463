package flink

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/types"
)

// accepts reports whether the connector gives a call pulsq's meaning for its arguments.
type accepts func(*expr.Call) bool

// translated has the operators and functions that the connector has. Names are separated by commas.
var translated = byName(map[string]accepts{
	"AND, OR, NOT, IS NULL, CASE, coalesce, try, LET, ARRAY, ROW, [], FIT, LIKE, ILIKE":                                         always,
	"abs, sign, ceiling, floor, truncate, round, sqrt, cbrt, exp, ln, log, log2, log10, power, degrees, radians":                always,
	"sin, cos, tan, asin, acos, atan, atan2, is_nan, is_infinite, is_finite, bitwise_and, bitwise_or, bitwise_xor, bitwise_not": always,
	"length, upper, lower, concat_ws, starts_with, trim, ltrim, rtrim, replace, chr, codepoint, split, split_part":              always,
	"to_utf8, to_hex, to_base64, md5, sha1, sha256, sha512, crc32":                                                              always,
	"date, date_trunc, date_add, date_diff, last_day_of_month, with_timezone, to_iso8601, to_milliseconds, to_unixtime":         always,
	"cardinality, element_at, flatten, slice, transform, filter, any_match, all_match, none_match":                              always,
	"map_keys, map_values, map_concat, map_filter, transform_values":                                                            always,
	"json_parse, json_format, json_extract, json_extract_scalar, json_size, json_array_length":                                  always,

	"+, -": always, "*, /, %, mod": without(isInterval),
	"=, <>, <, <=, >, >=, IS DISTINCT FROM, IS NOT DISTINCT FROM, IN, greatest, least":                     without((*types.Type).IsNested),
	"||, concat, substring, reverse, lpad, rpad":                                                           without(isKind(types.KindVarbinary)),
	"year, quarter, month, week, year_of_week, day, day_of_week, day_of_year":                              without(isInterval),
	"hour, minute, second, millisecond, at_timezone, AT TIME ZONE":                                         without(isInterval),
	"contains, array_position, array_min, array_max, array_remove, array_sort, array_distinct, array_join": ofPlainElements,
	"regexp_like, regexp_count, regexp_extract, regexp_extract_all, regexp_replace, regexp_split":          hasPortablePattern,

	"strpos, from_unixtime": func(c *expr.Call) bool { return len(c.Args) < 3 },
	"map":                   func(c *expr.Call) bool { return len(c.Args) == 2 },
	"date_format":           hasFormat(`^(%[aWbMpyYxvjcmedkHlhIisSfTr%]|[^%])*$`),
	"format_datetime":       hasFormat(`^('[^']*'|[yYxweEDMdaKhHkmsS]|[^a-zA-Z'])*$`),
	"CAST, TRY_CAST":        func(c *expr.Call) bool { return casts(c.Args[0].Type(), c.T) },
})

func byName(groups map[string]accepts) map[string]accepts {
	all := map[string]accepts{}
	for names, test := range groups {
		for name := range strings.SplitSeq(names, ", ") {
			all[name] = test
		}
	}
	return all
}

// Functions returns the names of the operators and functions that are translated.
func Functions() []string { return slices.Sorted(maps.Keys(translated)) }

func (t *translator) checkCall(c *expr.Call) {
	switch test := translated[c.Name]; {
	case test == nil:
		t.refuse("the function %s", c.Name)
	case test(c):
	case c.Name == expr.OpCast || c.Name == expr.OpTryCast:
		t.refuse("CAST from %s to %s", c.Args[0].Type(), c.T)
	default:
		var names []string
		for _, arg := range c.Args {
			names = append(names, arg.Type().String())
		}
		t.refuse("%s with (%s), as in %s,", c.Name, strings.Join(names, ", "), fmt.Sprintf("%.200s", c))
	}
}

func always(*expr.Call) bool { return true }

func isKind(kind types.Kind) func(*types.Type) bool {
	return func(of *types.Type) bool { return of.Kind == kind }
}

func without(unwanted func(*types.Type) bool) accepts {
	return func(c *expr.Call) bool {
		return !slices.ContainsFunc(c.Args, func(arg expr.Expr) bool { return unwanted(arg.Type()) })
	}
}

func hasLambda(c *expr.Call) bool {
	return slices.ContainsFunc(c.Args, func(arg expr.Expr) bool { _, ok := arg.(*expr.Lambda); return ok })
}

func ofPlainElements(c *expr.Call) bool {
	list := c.Args[0].Type()
	return list.Kind == types.KindArray && !list.Element().IsNested() && !isInterval(list.Element()) && !hasLambda(c)
}

// textAt returns an argument that is a constant other than NULL.
func textAt(c *expr.Call, i int) (string, bool) {
	if constant, ok := c.Args[i].(*expr.Constant); ok && !constant.IsNull() {
		return constant.Value.Strs[0], true
	}
	return "", false
}

func hasFormat(allowed string) accepts {
	return func(c *expr.Call) bool {
		format, ok := textAt(c, 1)
		matches, _ := regexp.MatchString(allowed, format) // the patterns are this file's own
		return ok && matches
	}
}

// hasPortablePattern refuses what Java reads otherwise, or can take long over: word boundaries, named classes, looking around,
// references back, and a repetition of a group that repeats.
func hasPortablePattern(c *expr.Call) bool {
	pattern, ok := textAt(c, 1)
	tree, err := syntax.Parse(pattern, syntax.Perl)
	differs := func(part string) bool { return strings.Contains(pattern, part) }
	return ok && err == nil && !hasLambda(c) && !nestsRepeats(tree, false) &&
		!slices.ContainsFunc([]string{`\b`, `\B`, `\p`, `\P`, `\S`, `\v`, "[:", "(?P", "(?U", "(?m"}, differs)
}

func nestsRepeats(tree *syntax.Regexp, inside bool) bool {
	repeats := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Max < 0
	return inside && (repeats || tree.Op == syntax.OpAlternate) ||
		slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return nestsRepeats(sub, inside || repeats) })
}

func casts(from, to *types.Type) bool {
	switch {
	case from.Kind == types.KindUnknown || from.Equal(to):
		return true
	case from.Kind == types.KindJSON:
		return !within(to, func(part *types.Type) bool {
			return part.Kind == types.KindRow || part.Kind == types.KindDate || part.IsTimestamp()
		})
	case from.IsNested():
		return from.Kind == to.Kind && slices.EqualFunc(from.Fields, to.Fields, func(f, t types.Field) bool { return casts(f.Type, t.Type) })
	}
	return !isInterval(from) && !isInterval(to) && !isJSON(to) && to.Kind != types.KindVarbinary
}
