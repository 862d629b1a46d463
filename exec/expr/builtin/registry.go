// Package builtin holds the operators, casts and scalar functions that every session has.
package builtin

import (
	"strings"
	"sync"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
)

// Category is a group of functions on the reference page. Operators have no description, and are not shown.
type Category struct {
	Name        string
	Definitions []*fn.Definition
}

var categories = sync.OnceValue(func() []Category {
	return []Category{
		{"Operators", operators()},
		{"General", generalFunctions()},
		{"Maths", mathFunctions()},
		{"Bits", bitFunctions()},
		{"Text", textFunctions()},
		{"Regular expressions", regexpFunctions()},
		{"Dates and times", timeFunctions()},
		{"Arrays", arrayFunctions()},
		{"Maps", mapFunctions()},
		{"JSON", append(jsonFunctions(), sqlJSONFunctions()...)},
		{"URLs", urlFunctions()},
		{"Bytes, encodings and hashes", binaryFunctions()},
	}
})

var byName = sync.OnceValue(func() map[string]*fn.Definition {
	index := make(map[string]*fn.Definition, 512)
	for _, category := range categories() {
		for _, definition := range category.Definitions {
			index[definition.Name] = definition
			for _, alias := range definition.Aliases {
				index[alias] = definition
			}
		}
	}
	return index
})

// Categories returns every definition. The result must not be changed.
func Categories() []Category { return categories() }

// Lookup returns the operator or function with a name, or nil.
func Lookup(name string) *fn.Definition { return byName()[name] }

// define declares a function. Names holds its name and then its aliases, separated by spaces.
func define(names, description, example string, overloads ...fn.Overload) *fn.Definition {
	all := strings.Fields(names)
	return &fn.Definition{Name: all[0], Aliases: all[1:], Description: description, Example: example, Overloads: overloads}
}

func operator(name string, overloads ...fn.Overload) *fn.Definition {
	return &fn.Definition{Name: name, Overloads: overloads}
}

func volatile(volatility fn.Volatility, definition *fn.Definition) *fn.Definition {
	definition.Volatility = volatility
	return definition
}

// on gives an implementation a signature, in the form that fn.ParseSignature reads.
func on(signature string, impl fn.Impl) fn.Overload { return typed(signature, nil, impl) }

// typed is on for a result type that depends on the arguments.
func typed(signature string, result func(s *fn.Site) (*types.Type, error), impl fn.Impl) fn.Overload {
	return fn.Overload{Signature: sync.OnceValue(func() fn.Signature { return fn.ParseSignature(signature) }), Result: result, Impl: impl}
}

// forEach repeats a signature with each of some types in place of $.
func forEach(names []string, signature string, impl fn.Impl) []fn.Overload {
	overloads := make([]fn.Overload, len(names))
	for i, name := range names {
		overloads[i] = on(strings.ReplaceAll(signature, "$", name), impl)
	}
	return overloads
}

var (
	integers = []string{"bigint", "integer", "smallint", "tinyint"}
	floats   = []string{"double", "real"}
)

// intOr returns argument k, or fallback if the call has no such argument.
func intOr(c *fn.Call, k, i int, fallback int64) int64 {
	if k < len(c.Args) {
		return c.Args[k].Ints[i]
	}
	return fallback
}

// textOr is intOr for text.
func textOr(c *fn.Call, k, i int, fallback string) string {
	if k < len(c.Args) {
		return c.Args[k].Strs[i]
	}
	return fallback
}
