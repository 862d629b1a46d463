package builtin

import (
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// FitText names the function behind a cast to VARCHAR(n) of a value that is not text, which must not be cut short.
// Its arguments are the text, n, and whether to give NULL in place of an error.
const FitText = "FIT"

func operators() []*fn.Definition {
	return slices.Concat(comparisons(), arithmeticOperators(), []*fn.Definition{
		operator("NOT", on("boolean -> boolean", fn.Batch(not).Fast())),
		operator("IS NULL", on("any -> boolean", fn.Batch(isNull).Fast().WithNulls())),
		operator("LIKE", likeOverloads(false)...),
		operator("ILIKE", likeOverloads(true)...),
		operator("||", concatOverloads()...),
		operator("[]", subscriptOverloads()...),
		operator("AT TIME ZONE", atTimeZoneOverloads()...),
		operator("ARRAY", on("-> array(T)", makeArray()), on("T... -> array(T)", gathering(makeArray()))),
		operator("ROW", typed("any... -> row", rowType, gathering(fn.Batch(makeRow)).Safe().WithNulls())),
		operator(FitText, on("varchar, bigint, boolean -> varchar", fn.Try3(fitText))),
	})
}

// generalFunctions also lists, for the reference page, the special forms that are written as functions.
func generalFunctions() []*fn.Definition {
	form := func(signature string) fn.Overload { return on(signature, fn.Impl{}) }
	return []*fn.Definition{
		define("coalesce", "The first argument that is not NULL; later ones are not evaluated.", "coalesce(NULL, 2, 3)", form("T... -> T")),
		define("if", "The second argument if the condition is true, else the third or NULL.", "if(1 < 2, 'yes', 'no')",
			form("boolean, T -> T"), form("boolean, T, T -> T")),
		define("nullif", "NULL if the arguments are equal, else the first.", "nullif(0, 0)", form("T, T -> T")),
		define("try", "The argument, or NULL where a bad value would make it fail.", "try(1 / 0)", form("T -> T")),
		define("typeof", "The name of the argument's type.", "typeof(1.50)", form("any -> varchar")),
		sessionName("catalog", "The catalog in which unqualified names are looked for, or NULL.", func(env *fn.Env) string { return env.Catalog }),
		sessionName("schema", "The schema in which unqualified names are looked for, or NULL.", func(env *fn.Env) string { return env.Schema }),
		sessionName("user", "The name of the server's client; NULL outside the server.", func(env *fn.Env) string { return env.User }),
		define("greatest", "The largest argument, or NULL if any is NULL.", "greatest(1, 5, 3)", on("O... -> O", extreme(1))),
		define("least", "The smallest argument, or NULL if any is NULL.", "least(1, 5, 3)", on("O... -> O", extreme(-1))),
	}
}

func sessionName(what, description string, pick func(*fn.Env) string) *fn.Definition {
	return define("current_"+what, description, "current_"+what,
		on("-> varchar", fn.PerSite(func(s *fn.Site) fn.Impl {
			name := pick(s.Env)
			return fn.Compute(func(*fn.Call, int) (string, error) { return name, nullUnless(name != "") })
		}).Safe()))
}

func not(c *fn.Call) error {
	out := fn.Results[bool](c)
	for i, b := range fn.Arg[bool](c, 0) {
		out[i] = !b
	}
	return nil
}

func isNull(c *fn.Call) error {
	out := fn.Results[bool](c)
	clear(out[copy(out, c.Args[0].Nulls):])
	return nil
}

func makeArray() fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		for _, item := range c.Args {
			refRow(c.Out.Children[0], item, i)
		}
		c.Out.EndList()
		return nil
	}).Safe().WithNulls()
}

// refRow appends row i of src to v, sharing the bytes of strings.
func refRow(v, src *vec.Vector, i int) {
	switch {
	case v.Layout == vec.Ints && !src.IsNull(i):
		v.Ints = append(v.Ints, src.Ints[i])
	case v.Layout == vec.Strs && !src.IsNull(i):
		v.AppendRef(src.Strs[i])
	default:
		v.RefRange(src, i, i+1)
	}
}

func rowType(s *fn.Site) (*types.Type, error) {
	fields := make([]types.Field, len(s.Args))
	for i, t := range s.Args {
		fields[i].Type = t
	}
	return types.Row(fields...), nil
}

func makeRow(c *fn.Call) error {
	for f, field := range c.Args {
		c.Out.Children[f].RefRange(field, 0, c.Len)
	}
	return nil
}

func fitText(text string, length int64, lenient bool) (string, error) {
	switch {
	case textLength(text) <= length:
		return text, nil
	case lenient:
		return "", fn.ErrNull
	}
	return "", usererr.Dataf("%s does not fit in varchar(%d)", fn.Quote(text), length)
}

// extreme picks the greatest argument if direction is 1, and the least if it is -1.
func extreme(direction int) fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		best := c.Args[0]
		for _, arg := range c.Args[1:] {
			if beats(arg, i, best, i, direction) {
				best = arg
			}
		}
		refRow(c.Out, best, i)
		return nil
	}).Safe()
}

// beats reports whether a value is greater than another if direction is 1, or less if it is -1. NaN beats nothing.
func beats(a *vec.Vector, i int, b *vec.Vector, j, direction int) bool {
	if isNaN(a, i) || isNaN(b, j) {
		return !isNaN(a, i)
	}
	return vec.Compare(a, i, b, j)*direction > 0
}
