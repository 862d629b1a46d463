package flink

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
)

// The finest times that Flink has: as values, and as event time.
const (
	maxPrecision       = 6
	eventTimePrecision = 3
)

// plainTypes has the types with no parameters: the name of each in the connector, and the Flink type that carries it.
var plainTypes = map[types.Kind]struct{ name, carrier string }{
	types.KindBoolean: {"boolean", "BOOLEAN"}, types.KindTinyInt: {"tinyint", "TINYINT"}, types.KindSmallInt: {"smallint", "SMALLINT"},
	types.KindInteger: {"integer", "INT"}, types.KindBigInt: {"bigint", "BIGINT"}, types.KindReal: {"real", "FLOAT"},
	types.KindDouble: {"double", "DOUBLE"}, types.KindVarchar: {"varchar", "STRING"}, types.KindUnknown: {"varchar", "STRING"},
	types.KindVarbinary: {"varbinary", "BYTES"}, types.KindDate: {"date", "DATE"}, types.KindJSON: {"json", "STRING"},
	types.KindIntervalDay: {"millis", "BIGINT"}, types.KindIntervalYear: {"months", "INT"},
}

// forms returns a type as the connector's class Type reads it, and the Flink type that carries its values.
func (t *translator) forms(of *types.Type) (written, carrier string) {
	switch plain := plainTypes[of.Kind]; {
	case plain.name != "":
		return jsonText(plain.name), plain.carrier
	case of.Kind == types.KindDecimal:
		return fmt.Sprintf(`"decimal %d %d"`, of.Precision, of.Scale), fmt.Sprintf("DECIMAL(%d, %d)", of.Precision, of.Scale)
	case of.Kind == types.KindTimestamp && of.Precision <= maxPrecision:
		return fmt.Sprintf(`"timestamp %d"`, of.Precision), fmt.Sprintf("TIMESTAMP(%d)", of.Precision)
	case of.Kind == types.KindTimestampTZ && of.Precision <= maxPrecision:
		return fmt.Sprintf(`"timestamptz %d"`, of.Precision), fmt.Sprintf("ROW<utc TIMESTAMP(%d), shown STRING>", of.Precision)
	case of.Kind == types.KindArray:
		written, carrier = t.forms(of.Element())
		return jsonList(`"array"`, written), "ARRAY<" + carrier + ">"
	case of.Kind == types.KindMap && of.Key().Kind == types.KindVarchar:
		written, carrier = t.forms(of.Element())
		return jsonList(`"map"`, written), "MAP<STRING, " + carrier + ">"
	case of.Kind == types.KindRow:
		parts, fields := []string{`"row"`}, []string{}
		for i, f := range of.Fields {
			written, carrier = t.forms(f.Type)
			parts, fields = append(parts, jsonText(f.Name), written), append(fields, identifier(cmp.Or(f.Name, fmt.Sprint("_", i)))+" "+carrier)
		}
		return jsonList(parts...), "ROW<" + strings.Join(fields, ", ") + ">"
	}
	t.refuse("the type %s", of)
	return "", ""
}

func (t *translator) writtenType(of *types.Type) string {
	written, _ := t.forms(of)
	return written
}

func (t *translator) typeName(of *types.Type) string {
	_, carrier := t.forms(of)
	return carrier
}

func rowOf(columns []plan.Column) *types.Type {
	row := &types.Type{Kind: types.KindRow}
	for _, c := range columns {
		row.Fields = append(row.Fields, types.Field{Name: c.Name, Type: c.Type})
	}
	return row
}

// within reports whether a type, or any part of it, passes a test.
func within(of *types.Type, test func(*types.Type) bool) bool {
	return test(of) || slices.ContainsFunc(of.Fields, func(f types.Field) bool { return within(f.Type, test) })
}

func isInterval(of *types.Type) bool {
	return of.Kind == types.KindIntervalDay || of.Kind == types.KindIntervalYear
}

func isJSON(of *types.Type) bool { return of.Kind == types.KindJSON }

// hasSpellings reports whether equal values of a type can differ in their bytes, by which Flink compares keys.
func hasSpellings(of *types.Type) bool { return of.IsFloat() || of.Kind == types.KindTimestampTZ }

func jsonText(text string) string {
	encoded, _ := json.Marshal(text) // text can always be encoded
	return string(encoded)
}

func jsonList(items ...string) string { return "[" + strings.Join(items, ",") + "]" }
