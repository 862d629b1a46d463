package builtin

import (
	"strings"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

func jsonFunctions() []*fn.Definition {
	const sample = `'{"a": [1, "two"]}'`
	documents := []string{"json", "varchar"}
	var containing []fn.Overload
	for _, value := range []string{"bigint", "double", "boolean", "varchar"} {
		containing = append(containing, forEach(documents, "$, "+value+" -> boolean", fn.Compute(jsonContains).Safe())...)
	}
	return []*fn.Definition{
		define("json_parse", "The JSON value that text spells, with the keys of its objects sorted.", "json_parse("+sample+")",
			on("varchar -> json", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
				return jsonval.AppendCanonical(dst, c.Args[0].Strs[i])
			}))),
		define("json_format", "A JSON value as text.", "json_format(JSON "+sample+")", on("json -> varchar", identity())),
		define("json_extract", "The JSON value at a path, or NULL.", "json_extract("+sample+", '$.a')",
			forEach(documents, "$, varchar -> json", parsingBuild(1, bounded(jsonval.ParsePath), func(dst []byte, c *fn.Call, i int, path jsonval.Path) ([]byte, error) {
				value, ok := findJSON(c, i, path)
				return jsonval.AppendCompact(dst, value), nullUnless(ok)
			}))...),
		define("json_extract_scalar", "The string, number or boolean at a path as text, or NULL.", "json_extract_scalar("+sample+", '$.a[1]')",
			forEach(documents, "$, varchar -> varchar", parsing(1, bounded(jsonval.ParsePath), func(c *fn.Call, i int, path jsonval.Path) error {
				value, ok := findJSON(c, i, path)
				if !ok || !jsonval.IsScalar(value) || value == "null" {
					return fn.ErrNull
				}
				c.Out.AppendRef(jsonval.Unquote(value))
				return nil
			}))...),
		define("json_size", "The number of items in the array or object at a path; 0 for any other value.", "json_size("+sample+", '$.a')",
			forEach(documents, "$, varchar -> bigint", parsing(1, bounded(jsonval.ParsePath), func(c *fn.Call, i int, path jsonval.Path) error {
				value, ok := findJSON(c, i, path)
				if ok {
					c.Out.AppendInt(jsonval.Size(value))
				}
				return nullUnless(ok)
			}))...),
		define("json_array_length", "The number of elements of a JSON array, or NULL.", "json_array_length('[1, 2]')",
			forEach(documents, "$ -> bigint", fn.Compute(func(c *fn.Call, i int) (int64, error) {
				array, ok := jsonArray(c, i)
				return jsonval.Size(array), nullUnless(ok)
			}).Safe())...),
		define("json_array_get", "The element of a JSON array at an index, counted from 0 or back from the end.", "json_array_get('[1, 2]', -1)",
			forEach(documents, "$, bigint -> json", fn.Build(jsonElement).Safe())...),
		define("json_array_contains", "Whether a JSON array holds a value.", "json_array_contains('[1, 2]', 2)", containing...),
		define("is_json_scalar", "Whether a JSON value is neither an array nor an object.", "is_json_scalar('1')",
			forEach(documents, "$ -> boolean", fn.Compute(func(c *fn.Call, i int) (bool, error) {
				value, err := documentAt(c, i)
				return err == nil && jsonval.IsScalar(value), err
			}))...),
	}
}

// findJSON follows a path in the first argument. Text that is not JSON has nothing at any path.
func findJSON(c *fn.Call, i int, path jsonval.Path) (value string, found bool) {
	text := c.Args[0].Strs[i]
	if kind := c.Args[0].Type.Kind; kind != types.KindJSON && !jsonval.IsValid(text) || kind == types.KindVarbinary && !utf8.ValidString(text) {
		return "", false
	}
	return path.Find(jsonval.Trim(text))
}

// jsonArray returns the first argument, or an empty array and false if that is not an array.
func jsonArray(c *fn.Call, i int) (string, bool) {
	if value, ok := findJSON(c, i, nil); ok && value[0] == '[' {
		return value, true
	}
	return "[]", false
}

func jsonElement(dst []byte, c *fn.Call, i int) ([]byte, error) {
	array, _ := jsonArray(c, i)
	index := c.Args[1].Ints[i]
	if index < 0 {
		index += jsonval.Size(array)
	}
	value, ok := jsonval.Element(array, index)
	return jsonval.AppendCompact(dst, value), nullUnless(ok && value != "null")
}

func jsonContains(c *fn.Call, i int) (bool, error) {
	array, ok := jsonArray(c, i)
	for _, element := range jsonval.Items(array) {
		if jsonEquals(element, c.Args[1], i) {
			return true, nil
		}
	}
	return false, nullUnless(ok)
}

func jsonEquals(element string, v *vec.Vector, i int) bool {
	switch v.Layout {
	case vec.Ints:
		n, ok := scalar.ParseInt(element)
		return ok && n == v.Ints[i]
	case vec.Floats:
		f, ok := scalar.ParseFloat(element, 64)
		return ok && f == v.Floats[i] && strings.ContainsAny(element, ".eE")
	case vec.Bools:
		return element == "true" && v.Bools[i] || element == "false" && !v.Bools[i]
	default:
		return element[0] == '"' && jsonval.Unquote(element) == v.Strs[i]
	}
}
