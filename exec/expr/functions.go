package expr

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
)

// FunctionInfo describes a function for SHOW FUNCTIONS, completion and the reference page.
type FunctionInfo struct {
	Name string
	// Kind is "scalar", "aggregate" or "window". Category is the heading on the reference page.
	Kind, Category string
	Signatures     []Signature
	// Description is one sentence. Example is an expression.
	Description, Example string
	Deterministic        bool
}

// Signature is one way to call a function, as text: "varchar, bigint" and "varchar".
type Signature struct{ Arguments, Result string }

// Functions lists the scalar functions by name, each alias apart.
func Functions() []FunctionInfo {
	var list []FunctionInfo
	for _, category := range builtin.Categories() {
		for _, definition := range category.Definitions {
			info := Describe(definition)
			info.Category = category.Name
			for _, name := range append([]string{definition.Name}, definition.Aliases...) {
				if info.Name = name; info.Description != "" {
					list = append(list, info)
				}
			}
		}
	}
	slices.SortFunc(list, func(a, b FunctionInfo) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// Describe returns the entry for a scalar function.
func Describe(definition *function.Definition) FunctionInfo {
	info := FunctionInfo{
		Name: definition.Name, Kind: "scalar", Description: definition.Description, Example: definition.Example,
		Deterministic: definition.Volatility != function.Random,
	}
	for _, overload := range definition.Overloads {
		shape := overload.Signature()
		info.Signatures = append(info.Signatures, Signature{Arguments: shape.Arguments(), Result: shape.Result.String()})
	}
	return info
}

// IsFunction reports whether a call can name this built-in, as it cannot an operator.
func IsFunction(name string) bool {
	definition := builtin.Lookup(name)
	return definition != nil && (definition.Description != "" || strings.HasPrefix(name, "$"))
}

// IsReserved reports whether a name is that of a built-in function which no user's function can take the place of.
func IsReserved(name string) bool { return IsFunction(name) && !builtin.Lookup(name).Yields }
