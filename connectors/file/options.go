package file

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/pulsq/pulsq/connectors/format/csv"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The formats.
const (
	formatJSON    = "json"
	formatCSV     = "csv"
	formatTSV     = "tsv"
	formatAvro    = "avro"
	formatParquet = "parquet"
)

// formatNames maps file extensions, and values of the format option, to formats.
var formatNames = map[string]string{
	"json": formatJSON, "jsonl": formatJSON, "ndjson": formatJSON, "csv": formatCSV, "tsv": formatTSV, "tab": formatTSV,
	"avro": formatAvro, "parquet": formatParquet,
}

// options are those of CREATE TABLE … WITH. Whatever is not set is detected.
type options struct {
	path, format string
	encoding     encoding.Encoding
	csv          csv.Options
}

func parseOptions(given map[string]string) (options, error) {
	var o options
	setters := map[string]func(value string) (expected string){
		"connector": func(string) string { return "" },
		"path":      func(value string) string { o.path = value; return "" },
		"format":    func(value string) string { return choose(&o.format, value, formatNames) },
		"encoding": func(value string) string {
			if o.encoding, _ = ianaindex.IANA.Encoding(value); o.encoding == nil {
				return "the name of a character set, such as 'windows-1252'"
			}
			return ""
		},
		"delimiter": func(value string) string {
			return choose(&o.csv.Separator, value, map[string]byte{",": ',', ";": ';', "|": '|', ":": ':', "^": '^', "~": '~', "\t": '\t', `\t`: '\t'})
		},
		"quoting": func(value string) string {
			return choose(&o.csv.Quoting, value, map[string]csv.Quoting{"double": csv.Doubled, "backslash": csv.Backslashed, "none": csv.Unquoted})
		},
		"header": func(value string) string {
			return choose(&o.csv.Header, value, map[string]*bool{"true": new(true), "false": new(false)})
		},
		"date_order": func(value string) string {
			return choose(&o.csv.DateOrder, value, map[string]csv.DateOrder{"dmy": csv.DayFirst, "mdy": csv.MonthFirst})
		},
		"decimal_mark": func(value string) string {
			return choose(&o.csv.DecimalMark, value, map[string]csv.DecimalMark{".": csv.Point, ",": csv.Comma})
		},
		"skip_lines": func(value string) string {
			n, err := strconv.Atoi(value)
			if o.csv.SkipLines = &n; err != nil || n < 0 {
				return "a number of lines"
			}
			return ""
		},
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set, known := setters[name]
		if !known {
			return o, usererr.Invalidf(usererr.Span{}, "a file has no option %q", name).Suggest(name, slices.Sorted(maps.Keys(setters)))
		}
		if expected := set(given[name]); expected != "" {
			return o, usererr.Invalidf(usererr.Span{}, "option %s is %q, but must be %s", name, given[name], expected)
		}
	}
	if o.path == "" {
		return o, usererr.Invalidf(usererr.Span{}, "a file needs a path")
	}
	return o, nil
}

// choose sets an option to one of its choices, or returns a list of them.
func choose[T any](option *T, value string, choices map[string]T) (expected string) {
	chosen, ok := choices[strings.ToLower(value)]
	if ok {
		*option = chosen
		return ""
	}
	names := slices.Sorted(maps.Keys(choices))
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	return "one of " + strings.Join(names, ", ")
}
