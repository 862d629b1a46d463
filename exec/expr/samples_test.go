package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Samples are separated by |. Those that a type cannot hold are passed over.
const (
	wholes    = "0|1|-1|2|3|-2|5|10|16|-15|64|127|-128|32767|2147483647|-2147483648|9223372036854775807|-9223372036854775808"
	fractions = "0|1|-1|0.5|-0.5|1.5|2.5|-2.5|0.15|2.675|3|10|45|100|999.99|-123.456|0.001|1700000000.1235|999999999999999999|" +
		"9999999999999999999999999999.9999999999|-0.0000000001"
	clocks = "1970-01-01 00:00:00|1969-12-31 23:59:59.9995|2024-02-29 13:45:10.123456789|2024-01-31 23:59:59.5|2021-01-03 12:00:00|" +
		"2023-02-28 00:00:00.001|2024-12-30 06:07:08|2024-03-31 02:30:00|2024-10-27 02:30:00|1900-03-01 01:02:03"
	documents = `null|1|-1.50|1e3|true|"a"|"12"|"é\n"|[]|[1,2,null]|[1.5,"a",true]|{}|{"a":1,"b":{"c":[10,"x"]}}|{"b":null,"a":[{"c":2}]}|[[1],[2,3]]`
	addresses = "https://u:p@example.com:8443/a%20b/c?q=x+y%26&r&q=2#t%20p|http://example.com|/path?q=1|mailto:a@example.com|a b|" +
		"http://[::1]:80/|http://a_b/x|file:///tmp/é|//example.com/?=1|%zz|a+b%C3%A9*~|"
)

var samplesByKind = map[types.Kind]string{
	types.KindBoolean: "true|false", types.KindDecimal: fractions,
	types.KindTinyInt: wholes, types.KindSmallInt: wholes, types.KindInteger: wholes, types.KindBigInt: wholes,
	types.KindReal:      fractions + "|-0|NaN|Infinity|-Infinity",
	types.KindDouble:    fractions + "|-0|NaN|Infinity|-Infinity|1e300|1e-7",
	types.KindVarchar:   "||a|a|b|ab|abc|banana|an|,|a,b,,c| a\t|Éß世界😀|世|12|-7|1.5|true|79927398713|a=1,b=2|=|YWJj|CAFE",
	types.KindVarbinary: "|a|abcd|abcdefgh|0123456789abcdef|é|\xff\xfe|YQ==",
	types.KindDate:      "1970-01-01|1969-12-31|2024-02-29|2024-01-31|2021-01-03|2023-02-28|2024-12-30|1900-03-01",
	types.KindTime:      "00:00:00|23:59:59.9995|13:45:10.123456789|12:00:00.5",
	types.KindTimestamp: clocks,
	types.KindTimestampTZ: clocks + "|2024-03-30 02:30:00 Europe/Berlin|2024-03-31 03:00:00 Europe/Berlin|2024-10-27 03:30:00 Europe/Berlin|" +
		"2024-11-03 01:30:00.25 America/New_York|2024-02-29 23:00:00 -03:30|2020-06-15 00:10:00 Asia/Kathmandu",
	types.KindIntervalDay:  "0 00:00:00|1 00:00:00|-2 00:00:00|0 01:30:00|-0 00:00:00.001|3 04:05:06.789|400 00:00:00",
	types.KindIntervalYear: "0-0|0-1|-0-1|1-0|2-7|-1-3",
	types.KindUUID:         "00000000-0000-0000-0000-000000000001|f2151fd2-7586-11e9-8f9e-2a86e4085a59|12151fd2-7586-11e9-8f9e-2a86e4085a59",
	types.KindJSON:         documents,
}

// samplesByPlace holds the samples for arguments that take text of a special form, by the start of a name and an index.
var samplesByPlace = []struct {
	names   string
	index   int
	samples string
}{
	{"date_trunc date_add date_diff", 0, "millisecond|second|minute|hour|day|week|month|quarter|YEAR|day|month|eon"},
	{"at_timezone with_timezone from_unixtime AT", 1, "UTC|Europe/Berlin|+05:30|-08:00|America/Sao_Paulo"},
	{"date_format", 1, "%Y-%m-%d %T.%f|%a %b %c %e %h %I %j %k %l|%M %p %r %S %v %W %x %y %% %q|%Y-%m-%d|%Y-%m-%d|%H:%i"},
	{"format_datetime", 1, "yyyy-MM-dd'T'HH:mm:ss.SSSZ|G C YY y x w e E EEEE D DDD|M MMM MMMM d a K h k m s S SSSSSS|ZZ ZZZ 'o''clock' ''|b"},
	{"date_parse parse_datetime", 0, "2024-02-29|2023-02-29|2024-2-9|20240229|29 feb 24 01:02 PM|12:30:45.1239|2024-02-29 10:00 +0530|02-29"},
	{"date_parse", 1, "%Y-%m-%d|%Y%m%d|%d %b %y %h:%i %p|%T.%f|%m-%d"},
	{"parse_datetime", 1, "yyyy-MM-dd|yyyyMMdd|dd MMM yy hh:mm a|HH:mm:ss.SSSS|yyyy-MM-dd HH:mm Z|MM-dd"},
	{"from_iso8601", 0, "2024-02-29|2024-02-29T10:20:30.123456789Z|2024-02-29T10:20+05:30|2024-W09-4|2024-060|2024-02|2024|2024-02-29T10|" +
		"2024-02-29T10:20:30,5-0800|2024-02-30|x"},
	{"parse_duration parse_data_size", 0, "1.5h|42 ms|3d|1500us|7|1B|1.5MB|2.3kB|5 m|-1s"},
	{"json_ is_json", 0, documents + `| {"b" : 1.0, "a" : [ 1 , 2 ]} |nope|`},
	{"json_extract json_size", 1, `$|$.a|$.b.c[1]|$[0]|$["b"]|$.a[0].c|$[1][1]|$.1|a`},
	{"url_", 0, addresses},
	{"url_extract_parameter", 1, "q|r|x|"},
	{"regexp_", 1, `a|(a)(n)?|^\w+$|\d*|[^,]+|\b|(?i)É|(?<x>.)\1?(?=a)||(`},
	{"regexp_replace", 2, `|x|[$0]|$1|\$`},
	{"LIKE ILIKE", 1, `%|a%|%a|%an%|_|a_c|%_a_|世%|%界_|b%n%a||a,%,c|a=%`},
	{"LIKE ILIKE", 2, "=|,|a"},
}

func samplesFor(name string, index int, t *types.Type) []string {
	for _, place := range samplesByPlace {
		applies := slices.ContainsFunc(strings.Fields(place.names), func(start string) bool { return strings.HasPrefix(name, start) })
		if applies && place.index == index && t.Kind == types.KindVarchar {
			return strings.Split(place.samples, "|")
		}
	}
	if name == expr.OpCast && t.Kind == types.KindVarchar {
		return strings.Split("|x|1|-128|1.5|1e2|.5|t|FALSE|NaN|-Infinity|2024-02-29|2024-2-9 1:2|12:34:56.7895|2024-02-29 13:45:10.9995 Europe/Berlin|"+
			samplesByKind[types.KindUUID], "|")
	}
	return strings.Split(samplesByKind[t.Kind], "|")
}

// addSample appends a random value, sometimes NULL, and sometimes with a value left under the NULL.
func addSample(r *rand.Rand, v *vec.Vector, name string, index int) {
	row := v.Len()
	switch t := v.Type; {
	case t.Kind == types.KindRow:
		for _, child := range v.Children {
			addSample(r, child, "", 0)
		}
	case t.IsNested():
		for range r.IntN(5) {
			addEntry(r, v)
		}
		v.EndList()
	default:
		for samples := samplesFor(name, index, t); v.Len() == row; {
			if text := samples[r.IntN(len(samples))]; t.Kind == types.KindJSON {
				canonical, _ := jsonval.AppendCanonical(nil, text)
				v.AppendBytes(canonical)
			} else {
				scalar.ParseInto(v, text, types.UTC)
			}
		}
	}
	if r.IntN(12) == 0 {
		v.SetNull(row)
	}
}

func addEntry(r *rand.Rand, v *vec.Vector) {
	first, keys := int(v.Offsets[v.Len()]), v.Children[0]
	last := keys.Len()
	if addSample(r, keys, "", 0); v.Type.Kind == types.KindArray {
		return
	}
	for e := first; e <= last; e++ {
		if keys.IsNull(last) || e < last && vec.Compare(keys, e, keys, last) == 0 {
			keys.Truncate(last)
			return
		}
	}
	addSample(r, v.Children[1], "", 0)
}

// variants is the number of ways in which each signature is given types.
const variants = 3

func typeFor(p function.Pattern, variant, index int) *types.Type {
	var fields []types.Field
	for _, arg := range p.Args {
		fields = append(fields, types.Field{Type: typeFor(arg, variant, index)})
	}
	precision := [...]int{3, 9, 0}[variant]
	if p.Exact != nil {
		return p.Exact
	}
	if t, ok := map[string]*types.Type{
		"decimal": [...]*types.Type{types.Decimal(5, 2), types.Decimal(18, 0), types.Decimal(38, 10)}[variant*(index+1)%variants],
		"time":    types.Time(precision), "timestamp": types.Timestamp(precision), "timestamptz": types.TimestampTZ(precision),
		"array": {Kind: types.KindArray, Fields: fields}, "map": {Kind: types.KindMap, Fields: fields}, "row": types.Row(fields...),
		"K": [...]*types.Type{types.Integer, types.Varchar, types.Date}[variant],
	}[p.Name]; ok {
		return t
	}
	return [...]*types.Type{types.Integer, types.Varchar, types.Double}[variant]
}

var scalarTypes = []*types.Type{
	types.Boolean, types.TinyInt, types.Integer, types.BigInt, types.Real, types.Double, types.Decimal(5, 2), types.Decimal(18, 0),
	types.Decimal(38, 10), types.Varchar, types.Varbinary, types.Date, types.Time(3), types.Timestamp(0), types.Timestamp(9),
	types.TimestampTZ(3), types.TimestampTZ(9), types.IntervalDay, types.IntervalYear, types.UUID, types.JSON,
}

var nestedTypes = []*types.Type{
	types.Array(types.Integer), types.Array(types.Varchar), types.Array(types.Array(types.Double)), types.Map(types.Varchar, types.Integer),
	types.Row(types.Field{Name: "a", Type: types.Integer}, types.Field{Name: "b", Type: types.Varchar}),
}

// trial is one call of an operator, a cast or a function on columns of samples.
type trial struct {
	name string
	call expr.Expr
	rows *vec.Batch
}

func columnsOf(argTypes []*types.Type) []expr.Expr {
	columns := make([]expr.Expr, len(argTypes))
	for i, t := range argTypes {
		columns[i] = &expr.Column{Index: i, T: t, Name: string(rune('a' + i))}
	}
	return columns
}

// trials covers every cast, every comparison of each type, and every signature that has no lambda.
func trials(rows int) []trial {
	var all []trial
	add := func(name string, argTypes []*types.Type, call expr.Expr, err error) {
		title := fmt.Sprint(call, argTypes)
		if err != nil || !expr.IsDeterministic(call) || slices.ContainsFunc(all, func(t trial) bool { return t.name == title }) {
			return
		}
		r, batch := rand.New(rand.NewPCG(1, vec.HashString(0, title))), vec.NewBatch(argTypes)
		for ; batch.Len < rows; batch.Len++ {
			for i, column := range batch.Cols {
				addSample(r, column, name, i)
			}
		}
		all = append(all, trial{title, call, batch})
	}
	addCall := func(name string, argTypes ...*types.Type) {
		call, err := expr.Resolve(name, columnsOf(argTypes), usererr.Span{})
		add(name, argTypes, call, err)
	}
	for _, from := range slices.Concat(scalarTypes, nestedTypes) {
		for _, to := range slices.Concat(scalarTypes, nestedTypes) {
			if from != to {
				call, err := expr.Cast(columnsOf([]*types.Type{from})[0], to, usererr.Span{})
				add(expr.OpCast, []*types.Type{from}, call, err)
			}
		}
		for _, op := range []string{expr.OpEq, expr.OpLe, expr.OpDistinct, expr.OpCoalesce} {
			addCall(op, from, from)
		}
		addCall(expr.OpIn, from, from, from)
	}
	for _, category := range builtin.Categories() {
		for _, definition := range category.Definitions {
			for _, argTypes := range argumentLists(definition) {
				addCall(definition.Name, argTypes...)
			}
		}
	}
	return all
}

func argumentLists(definition *function.Definition) (lists [][]*types.Type) {
	for _, overload := range definition.Overloads {
		shape := overload.Signature()
		if shape.Variadic {
			shape.Params = append(shape.Params, shape.Param(len(shape.Params)))
		}
		for variant := range variants {
			var argTypes []*types.Type
			for i, p := range shape.Params {
				argTypes = append(argTypes, typeFor(p, variant, i))
			}
			if !slices.ContainsFunc(shape.Params, function.Pattern.IsLambda) {
				lists = append(lists, argTypes)
			}
		}
	}
	return lists
}
