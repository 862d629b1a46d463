package expr

import (
	"strings"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

var typeSynonyms = map[string]string{"int": "integer", "numeric": "decimal", "dec": "decimal", "string": "varchar"}

// foreignTypes gives the counterparts of other dialects' types.
var foreignTypes = map[string]string{
	"float": "DOUBLE or REAL", "long": "BIGINT", "int64": "BIGINT", "number": "DECIMAL or DOUBLE", "text": "VARCHAR", "bool": "BOOLEAN",
	"datetime": "TIMESTAMP", "timestamptz": "TIMESTAMP WITH TIME ZONE", "bytes": "VARBINARY", "bytea": "VARBINARY", "struct": "ROW",
}

var typeNames = []string{
	"boolean", "tinyint", "smallint", "integer", "bigint", "real", "double", "decimal", "varchar", "varbinary",
	"date", "time", "timestamp", "uuid", "json", "array", "map", "row",
}

// TypeOf returns the type that was written.
func TypeOf(written *ast.Type) (*types.Type, error) {
	name, params, span := written.Name, written.Params, written.Span()
	if synonym, ok := typeSynonyms[name]; ok {
		name = synonym
	}
	switch name {
	case "decimal":
		return decimalType(params, span)
	case "time":
		return timeType(types.KindTime, params, span)
	case "timestamp":
		return timeType(types.KindTimestamp, params, span)
	case "timestamp with time zone":
		return timeType(types.KindTimestampTZ, params, span)
	case "array":
		return nestedType(types.KindArray, 1, written)
	case "map":
		return nestedType(types.KindMap, 2, written)
	case "row":
		return nestedType(types.KindRow, max(1, len(written.Fields)), written)
	case "char", "character":
		return nil, usererr.Invalidf(span, "the type CHAR is not supported").WithHint("use VARCHAR")
	case "time with time zone", "ipaddress", "hyperloglog":
		return nil, usererr.Invalidf(span, "the type %s is not supported", strings.ToUpper(name))
	}
	t := function.PlainType(name)
	switch {
	case foreignTypes[name] != "":
		return nil, usererr.Invalidf(span, "unknown type %s", name).WithHint("use %s", foreignTypes[name])
	case t == nil:
		return nil, usererr.Invalidf(span, "unknown type %s", name).Suggest(name, typeNames)
	case len(params) > 1 || len(params) == 1 && t.Kind != types.KindVarchar:
		return nil, usererr.Invalidf(span, "too many parameters for the type %s", name)
	}
	return t, nil
}

func decimalType(params []int, span usererr.Span) (*types.Type, error) {
	shape := [...]int{types.MaxDecimal, 0}
	if copy(shape[:], params) < len(params) || shape[0] < 1 || shape[0] > types.MaxDecimal || shape[1] > shape[0] {
		return nil, usererr.Invalidf(span, "DECIMAL takes a precision from 1 to %d, and a scale no greater", types.MaxDecimal)
	}
	return types.Decimal(shape[0], shape[1]), nil
}

func timeType(kind types.Kind, params []int, span usererr.Span) (*types.Type, error) {
	precision := [...]int{3}
	if copy(precision[:], params) < len(params) || precision[0] > types.MaxTimePrecision {
		return nil, usererr.Invalidf(span, "%s takes a precision from 0 to %d", strings.ToUpper(kind.String()), types.MaxTimePrecision)
	}
	return &types.Type{Kind: kind, Precision: precision[0]}, nil
}

func nestedType(kind types.Kind, parts int, written *ast.Type) (*types.Type, error) {
	if len(written.Fields) != parts {
		return nil, usererr.Invalidf(written.Span(), "wrong number of types inside %s", strings.ToUpper(written.Name))
	}
	t := &types.Type{Kind: kind}
	for _, field := range written.Fields {
		inner, err := TypeOf(field.Type)
		if err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, types.Field{Name: field.Name.Text, Type: inner})
	}
	return t, nil
}
