package builtin

import (
	"math"
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/search"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func splitFunctions() []*fn.Definition {
	return []*fn.Definition{
		define("split", "The parts between delimiters; with a limit, the last part holds the rest.", "split('a,b,c', ',')",
			on("varchar, varchar -> array(varchar)", fn.Rows(split)), on("varchar, varchar, bigint -> array(varchar)", fn.Rows(split))),
		define("split_part", "The nth part between delimiters, counted from 1, or NULL.", "split_part('a,b,c', ',', 2)",
			on("varchar, varchar, bigint -> varchar", fn.PerSite(func(s *fn.Site) fn.Impl {
				if delimiter, n := s.Constants[1], s.Constants[2]; isSet(delimiter) && isSet(n) && len(delimiter.Strs[0]) == 1 && n.Ints[0] > 0 {
					return fn.Batch(func(c *fn.Call) error {
						search.Fields(fn.Results[string](c), fn.Arg[string](c, 0), delimiter.Strs[0][0], n.Ints[0], c.Out.SetNull)
						return nil
					})
				}
				return fn.Batch(splitParts)
			}))),
		define("split_to_map", "A map from text, given what parts the entries and what parts a key from its value.", "split_to_map('a=1,b=2', ',', '=')",
			on("varchar, varchar, varchar -> map(varchar, varchar)", fn.Rows(func(c *fn.Call, i int) error {
				if err := splitPairs(c, i, c.Out.Children[0], c.Out.Children[1]); err != nil {
					return err
				}
				return endMap(c, i)
			}))),
		define("split_to_multimap", "As split_to_map, with an array of the values of each key.", "split_to_multimap('a=1,a=2', ',', '=')",
			on("varchar, varchar, varchar -> map(varchar, array(varchar))", fn.PerSite(func(*fn.Site) fn.Impl {
				keys, values := vec.New(types.Varchar), vec.New(types.Varchar)
				return fn.Rows(func(c *fn.Call, i int) error {
					keys.Reset()
					values.Reset()
					if err := splitPairs(c, i, keys, values); err != nil {
						return err
					}
					return groupEntries(c, i, keys, values, 0, keys.Len())
				})
			}))),
	}
}

func split(c *fn.Call, i int) error {
	s, delimiter, limit := c.Args[0].Strs[i], c.Args[1].Strs[i], intOr(c, 2, i, math.MaxInt64)
	if delimiter == "" || limit <= 0 {
		return usererr.Dataf("split needs a delimiter that is not empty, and a limit above 0")
	}
	parts, from := c.Out.Children[0], 0
	for at := range search.All(s, delimiter) {
		if limit--; limit == 0 {
			break
		}
		if err := addPart(c, i, s[from:at]); err != nil {
			return err
		}
		from = at + len(delimiter)
	}
	parts.AppendRef(s[from:])
	c.Out.EndList()
	return nil
}

func splitParts(c *fn.Call) error {
	texts, delimiters, numbers, out := fn.Arg[string](c, 0), fn.Arg[string](c, 1), fn.Arg[int64](c, 2), fn.Results[string](c)
	for i, s := range texts {
		var found bool
		switch n := numbers[i]; {
		case n <= 0:
			if err := c.Fail(i, usererr.Dataf("split_part counts from 1, not %d", n)); err != nil {
				return err
			}
		case delimiters[i] == "":
			out[i] = firstCharacters(skipCharacters(s, n-1), 1)
			found = out[i] != ""
		default:
			out[i], found = search.Field(s, delimiters[i], n)
		}
		if !found {
			c.Out.SetNull(i)
		}
	}
	return nil
}

func splitPairs(c *fn.Call, i int, keys, values *vec.Vector) error {
	s, between, within := c.Args[0].Strs[i], c.Args[1].Strs[i], c.Args[2].Strs[i]
	if between == "" || within == "" || between == within {
		return usererr.Dataf("the delimiters %s and %s must differ and not be empty", fn.Quote(between), fn.Quote(within))
	}
	if len(s) > maxElements && strings.Count(s, between) > maxElements {
		return fn.TooLarge()
	}
	for s != "" {
		var entry string
		entry, s, _ = strings.Cut(s, between)
		key, value, found := strings.Cut(entry, within)
		if !found || strings.Contains(value, within) {
			return usererr.Dataf("the entry %s must hold %s exactly once", fn.Quote(entry), fn.Quote(within))
		}
		keys.AppendRef(key)
		values.AppendRef(value)
	}
	return nil
}
