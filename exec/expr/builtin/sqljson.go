package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// The parser turns a call that has clauses into one of a function whose name starts with $, which takes them as arguments.
// A behaviour is the keyword of ON EMPTY or ON ERROR in lower case, or the text that takes the result's place.

func sqlJSONFunctions() []*fn.Definition {
	const sample = `'{"a": [{"b": 1}, {"b": 2}]}'`
	documents := []string{"varchar", "json", "varbinary"}
	definitions := []*fn.Definition{
		define("json_exists", "Whether an SQL/JSON path leads to any value.", "json_exists("+sample+", 'lax $.a[*] ? (@.b > 1)')",
			forEach(documents, "$, varchar -> boolean", querying(jsonExists))...),
		define("json_value", "The one string, number or boolean at an SQL/JSON path, or NULL.", "json_value("+sample+", 'lax $.a[last].b' RETURNING integer)",
			forEach(documents, "$, varchar -> varchar", querying(jsonValue))...),
		define("json_query", "What is at an SQL/JSON path as JSON text, or NULL.", "json_query("+sample+", 'lax $.a[*].b' WITH ARRAY WRAPPER)",
			forEach(documents, "$, varchar -> varchar", querying(jsonQuery))...),
		define("json_array", "The text of a JSON array; NULLs are left out.", "json_array(1, 'two', NULL)",
			on("-> varchar", fn.Const("[]")), typed("any... -> varchar", convertible, constructing('[', false))),
		define("json_object", "The text of a JSON object.", "json_object('a': 1, 'b': json_array(2))",
			on("-> varchar", fn.Const("{}")), typed("varchar, any... -> varchar", keysAndValues, constructing('{', true))),

		operator("$json_exists", forEach(documents, "$, varchar, varchar -> boolean", querying(jsonExists))...),
		operator("$json_value", typed("varchar, varchar, varchar, T, varchar, T -> T", returnable, querying(jsonValue)),
			typed("json, varchar, varchar, T, varchar, T -> T", returnable, querying(jsonValue)),
			typed("varbinary, varchar, varchar, T, varchar, T -> T", returnable, querying(jsonValue))),
		operator("$json_query", forEach(documents, "$, varchar, varchar, varchar, varchar -> varchar", querying(jsonQuery))...),
		operator("$json_array", typed("any... -> varchar", convertible, constructing('[', true))),
		operator("$json_object", typed("varchar, any... -> varchar", keysAndValues, constructing('{', false))),
		operator("$json_text", forEach(documents, "$ -> json", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
			document, err := documentAt(c, i)
			return jsonval.AppendCompact(dst, document), err
		}))...),
	}
	for _, definition := range definitions {
		definition.Yields = true
	}
	return definitions
}

func returnable(s *fn.Site) (*types.Type, error) {
	if t := s.Args[3]; t.IsNested() || t.Kind == types.KindUnknown || !jsonval.Converts(t) {
		return nil, usererr.Invalidf(usererr.Span{}, "json_value cannot return %s", t).WithHint("use CAST(json_extract(json, path) AS type)")
	}
	return s.Args[3], nil
}

func convertible(s *fn.Site) (*types.Type, error) {
	if at := slices.IndexFunc(s.Args, func(t *types.Type) bool { return !jsonval.Converts(t) }); at >= 0 {
		return nil, usererr.Invalidf(usererr.Span{}, "JSON cannot hold %s", s.Args[at])
	}
	return types.Varchar, nil
}

func keysAndValues(s *fn.Site) (*types.Type, error) {
	for k := 0; k < len(s.Args); k += 2 {
		if k+1 == len(s.Args) || !fn.CanCoerce(s.Args[k], types.Varchar) {
			return nil, usererr.Invalidf(usererr.Span{}, "json_object takes pairs of a text and a value").WithHint("write json_object('name': value, …)")
		}
	}
	return convertible(s)
}

func documentAt(c *fn.Call, i int) (string, error) {
	if document, ok := findJSON(c, i, nil); ok {
		return document, nil
	}
	return "", usererr.Dataf("%s is not valid JSON", fn.Show(c.Args[0], i))
}

// pathResult is the values that a path led to for a row, or why it could not be followed.
type pathResult struct {
	values []string
	err    error
	zone   types.Zone
}

// querying implements a function of a document and a path. Only a NULL in one of those makes it NULL.
func querying(row func(c *fn.Call, i int, found pathResult) error) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		queries, found := memo[*jsonval.Query]{parse: bounded(jsonval.ParseQuery)}, pathResult{zone: s.Env.Zone}
		return fn.Rows(func(c *fn.Call, i int) error {
			if c.Args[0].IsNull(i) || c.Args[1].IsNull(i) {
				return fn.ErrNull
			}
			query, err := queries.get(c.Args[1].Strs[i])
			if err != nil {
				return err
			}
			document, err := documentAt(c, i)
			if found.values, found.err = found.values[:0], err; err != nil {
				return row(c, i, found)
			}
			if found.values, err = query.Append(found.values, document); errors.Is(err, jsonval.ErrNoMatch) {
				found.err = pathError(c, i, "does not fit")
			} else if err != nil {
				return err
			}
			return row(c, i, found)
		})
	}).Slowly().WithNulls()
}

func pathError(c *fn.Call, i int, problem string) error {
	return usererr.Dataf("the path %s %s %s", fn.Show(c.Args[1], i), problem, fn.Show(c.Args[0], i))
}

func jsonExists(c *fn.Call, i int, found pathResult) error {
	switch onError := textOr(c, 2, i, "false"); {
	case found.err == nil || onError == "true" || onError == "false":
		c.Out.AppendBool(len(found.values) > 0 || found.err != nil && onError == "true")
		return nil
	case onError == "error":
		return found.err
	}
	return fn.ErrNull
}

// jsonValue may have a behaviour and a default ON EMPTY, and then the same ON ERROR.
func jsonValue(c *fn.Call, i int, found pathResult) error {
	behaviour, problem := 4, "leads to more than a scalar in"
	switch {
	case found.err != nil:
	case len(found.values) == 0:
		behaviour, problem = 2, "leads to nothing in"
	case len(found.values) > 1 || !jsonval.IsScalar(found.values[0]):
	case jsonval.Read(c.Out, found.values[0], found.zone):
		return nil
	default:
		c.Out.Truncate(i)
		problem = "leads to no " + c.Out.Type.String() + " in"
	}
	switch {
	case behaviour >= len(c.Args):
		return fn.ErrNull
	case c.Args[behaviour].Strs[i] == "error":
		return cmp.Or(found.err, pathError(c, i, problem))
	}
	refRow(c.Out, c.Args[behaviour+1], i)
	return nil
}

// jsonQuery may have a form, which is "with", "conditional" or "omit" quotes, and behaviours ON EMPTY and ON ERROR.
func jsonQuery(c *fn.Call, i int, found pathResult) error {
	form, values := textOr(c, 2, i, ""), found.values
	wraps := form == "with" || form == "conditional" && (len(values) != 1 || jsonval.IsScalar(values[0]))
	behaviour, problem := textOr(c, 4, i, "null"), "leads to several values in"
	switch {
	case found.err != nil:
	case len(values) == 0:
		behaviour, problem = textOr(c, 3, i, "null"), "leads to nothing in"
	case form == "omit" && len(values) == 1 && values[0][0] == '"':
		c.Out.AppendRef(jsonval.Unquote(values[0]))
		return nil
	case wraps || len(values) == 1:
		return addJSONText(c, values, wraps)
	}
	switch behaviour {
	case "null":
		return fn.ErrNull
	case "error":
		return cmp.Or(found.err, pathError(c, i, problem))
	}
	c.Out.AppendRef(behaviour)
	return nil
}

func addJSONText(c *fn.Call, values []string, wraps bool) error {
	size := len(values) + 1
	for _, value := range values {
		size += len(value)
	}
	if err := c.Reserve(int64(size), 1); err != nil {
		return err
	}
	text := append(c.Out.Room(size)[:0], '[')
	for _, value := range values {
		text = append(jsonval.AppendCompact(text, value), ',')
	}
	if text[len(text)-1] = ']'; !wraps {
		text = text[1 : len(text)-1]
	}
	c.Out.AppendBytes(text)
	return nil
}

// constructing makes an array of the arguments or, if it opens with a brace, an object of pairs of them.
func constructing(open byte, keepsNulls bool) fn.Impl {
	return gathering(fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
		keys := make([]string, 0, 16)
		dst = append(dst, open)
		for k := 0; k < len(c.Args); k++ {
			key := c.Args[k]
			if open == '{' {
				if k++; key.IsNull(i) {
					return nil, usererr.Dataf("a JSON object cannot have NULL as a key")
				}
			}
			if c.Args[k].IsNull(i) && !keepsNulls {
				continue
			}
			if open == '{' {
				if slices.Contains(keys, key.Strs[i]) {
					return nil, usererr.Dataf("a JSON object cannot have the key %s twice", fn.Show(key, i))
				}
				dst, keys = append(jsonval.AppendQuoted(dst, key.Strs[i]), ':'), append(keys, key.Strs[i])
			}
			dst = append(jsonval.Append(dst, c.Args[k], i), ',')
		}
		const toCloser = ']' - '['
		return append(bytes.TrimSuffix(dst, []byte(",")), open+toCloser), nil
	})).WithNulls()
}
