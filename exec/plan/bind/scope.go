package bind

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

// relation is a bound table or query. Its node may have columns that no field names.
type relation struct {
	node   plan.Node
	fields []field
	// order is the query's ORDER BY.
	order []vec.SortKey
}

// role says how a field can be reached.
type role uint8

const (
	shown     role = iota
	internal       // by name, but not by *
	qualified      // only after its table's name
	hidden         // only by the binder
	// The rest have no name that can be written. They travel with *, and lose their meaning without it.
	opening // has no value; says that origin's table may have columns that were not seen
	record  // the whole payload, which can stand for the fields that have the same inRecord
	failure // why the payload could not be read
)

// field is something that a name can mean.
type field struct {
	name string
	// table is the name of the field's table, which may have several parts.
	table []string
	role  role
	// x is a column wherever the field belongs to a relation.
	x expr.Expr
	// origin is set on the fields of an inferred table.
	origin   *plan.FieldPath
	inRecord expr.Expr
}

func fieldsOf(columns []plan.Column) []field {
	return rel.Map(columns, func(c plan.Column) field { return field{name: c.Name, x: rel.Read(c)} })
}

func (f field) id() int {
	column, _ := f.x.(*expr.Column)
	return column.Index
}

func (f field) travelsWithStar() bool { return f.role >= opening }

// only returns the fields that have one of the roles.
func only(fields []field, roles ...role) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !slices.Contains(roles, f.role) })
}

// without returns the fields that have none of the roles.
func without(fields []field, roles ...role) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return slices.Contains(roles, f.role) })
}

func valuesOf(fields []field) []expr.Expr {
	return rel.Map(fields, func(f field) expr.Expr { return f.x })
}

func namesOf(fields []field) []string { return rel.Map(fields, func(f field) string { return f.name }) }

// engineColumn returns one of the columns that a connector adds to a table.
func (r *relation) engineColumn(name string) plan.Optional {
	for _, f := range r.fields {
		if f.name == name && !f.travelsWithStar() {
			return plan.Some(f.id())
		}
	}
	return plan.Optional{}
}

// scope is the names that an expression can see. An inner scope hides its parent's.
type scope struct {
	parent   *scope
	fields   []field
	with     *namedQuery
	resolver Resolver
	// byName holds the fields by foldedName, once there have been enough searches to pay for that.
	byName   map[string][]field
	searches int
}

// fieldsLike returns, in order, at least the fields that have a name in any letter case.
func (s *scope) fieldsLike(name string) []field {
	const fewSearches = 16
	if s.searches++; s.searches <= fewSearches {
		return s.fields
	}
	if s.byName == nil {
		s.byName = map[string][]field{}
		for _, f := range s.fields {
			s.byName[foldedName(f.name)] = append(s.byName[foldedName(f.name)], f)
		}
	}
	return s.byName[foldedName(name)]
}

func foldedName(name string) string { return strings.ToLower(strings.ToUpper(name)) }

func (s *scope) nest(fields []field) *scope {
	return &scope{parent: s, fields: fields, with: s.with, resolver: s.resolver}
}

// belongsTo reports whether a written table name means the field's table. Either may leave out leading parts.
func (f field) belongsTo(table ast.Name) bool {
	if len(f.table) == 0 {
		return false
	}
	for i := 1; i <= min(len(table), len(f.table)); i++ {
		if !strings.EqualFold(table[len(table)-i].Text, f.table[len(f.table)-i]) {
			return false
		}
	}
	return true
}

// tableFields returns the fields of the table with the given name, or all if there is no name.
func tableFields(fields []field, table ast.Name) []field {
	if len(table) == 0 {
		return fields
	}
	matching, _ := rel.Split(fields, func(f field) bool { return f.belongsTo(table) })
	return matching
}

// named returns the fields that a name could mean.
func named(fields []field, table ast.Name, name ast.Ident) []field {
	var candidates []field
	for _, f := range fields {
		reachable := f.role == shown || f.role == internal || f.role == qualified && len(table) > 0
		if reachable && strings.EqualFold(f.name, name.Text) && (len(table) == 0 || f.belongsTo(table)) {
			candidates = append(candidates, f)
		}
	}
	return rel.Map(catalog.Name{Text: name.Text}.Match(namesOf(candidates)), func(i int) field { return candidates[i] })
}

// maxTableParts is the length of catalog.schema.table.
const maxTableParts = 3

// find returns the field that a dotted path starts with, and the rest of the path.
func (c site) find(path ast.Name) (field, ast.Name, error) {
	for s := c.scope; s != nil; s = s.parent {
		for parts := min(len(path)-1, maxTableParts); parts >= 0; parts-- {
			matches := named(s.fieldsLike(path[parts].Text), path[:parts], path[parts])
			if len(matches) == 0 {
				continue
			}
			for _, other := range matches[1:] {
				if !expr.Equal(matches[0].x, other.x) {
					return field{}, nil, c.ambiguous(path[:parts+1], matches[0], other)
				}
			}
			return matches[0], path[parts+1:], nil
		}
	}
	return field{}, nil, c.unknown(path)
}

func texts(name ast.Name) []string { return rel.Map(name, func(i ast.Ident) string { return i.Text }) }
