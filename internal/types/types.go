// Package types describes SQL types. A Type is immutable and shared by pointer; compare with Equal.
package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is a type without its parameters. The comment on each gives its form in a column.
type Kind uint8

// The kinds. Their numbers are stored in checkpoints, so new ones go at the end.
const (
	KindUnknown      Kind = iota // the type of a bare NULL; Bools, always null
	KindBoolean                  // Bools
	KindTinyInt                  // Ints
	KindSmallInt                 // Ints
	KindInteger                  // Ints
	KindBigInt                   // Ints
	KindReal                     // Floats, each exactly a float32
	KindDouble                   // Floats
	KindDecimal                  // unscaled: Ints up to MaxShortDecimal digits, else Wides
	KindVarchar                  // Strs, valid UTF-8
	KindVarbinary                // Strs
	KindDate                     // Ints: days since 1970
	KindTime                     // Ints: nanoseconds since midnight
	KindTimestamp                // Ints: wall-clock microseconds since 1970; with Extras above precision 6
	KindTimestampTZ              // Ints: UTC microseconds since 1970, with Extras
	KindIntervalDay              // Ints: milliseconds
	KindIntervalYear             // Ints: months
	KindUUID                     // Wides: the first eight bytes, big-endian, in Hi
	KindJSON                     // Strs: compact JSON text
	KindArray                    // Offsets into one child
	KindMap                      // Offsets into two children, keys and values
	KindRow                      // one child per field
)

// Limits on type parameters.
const (
	MaxShortDecimal  = 18
	MaxDecimal       = 38
	MaxTimePrecision = 9
)

// Type is a SQL type.
type Type struct {
	Kind Kind
	// Precision is the digits of a decimal, or the fractional digits of a time or timestamp.
	Precision int
	Scale     int
	// Fields are a row's fields, an array's element, or a map's key and value. Only rows name them.
	Fields []Field
	// InUTC marks a timestamp that a source stores as an instant, and gives as the time in UTC. Equal ignores it.
	InUTC bool
}

// Field is a named part of a row. An anonymous field has no name.
type Field struct {
	Name string
	Type *Type
}

// The types without parameters.
var (
	Unknown      = &Type{Kind: KindUnknown}
	Boolean      = &Type{Kind: KindBoolean}
	TinyInt      = &Type{Kind: KindTinyInt}
	SmallInt     = &Type{Kind: KindSmallInt}
	Integer      = &Type{Kind: KindInteger}
	BigInt       = &Type{Kind: KindBigInt}
	Real         = &Type{Kind: KindReal}
	Double       = &Type{Kind: KindDouble}
	Varchar      = &Type{Kind: KindVarchar}
	Varbinary    = &Type{Kind: KindVarbinary}
	Date         = &Type{Kind: KindDate}
	IntervalDay  = &Type{Kind: KindIntervalDay}
	IntervalYear = &Type{Kind: KindIntervalYear}
	UUID         = &Type{Kind: KindUUID}
	JSON         = &Type{Kind: KindJSON}
)

// Decimal returns DECIMAL(precision, scale).
func Decimal(precision, scale int) *Type {
	return &Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Time returns TIME(precision).
func Time(precision int) *Type { return &Type{Kind: KindTime, Precision: precision} }

// Timestamp returns TIMESTAMP(precision).
func Timestamp(precision int) *Type { return &Type{Kind: KindTimestamp, Precision: precision} }

// Instant returns TIMESTAMP(precision), marked InUTC.
func Instant(precision int) *Type {
	return &Type{Kind: KindTimestamp, Precision: precision, InUTC: true}
}

// Zoned returns the type with WITH TIME ZONE for each timestamp in it that is marked InUTC. If there is none it returns t.
func (t *Type) Zoned() *Type {
	return t.mapScalars(func(s *Type) *Type {
		if s.InUTC {
			return TimestampTZ(s.Precision)
		}
		return s
	})
}

// AsInstants returns the type with each timestamp in it that has no zone marked InUTC.
func (t *Type) AsInstants() *Type {
	return t.mapScalars(func(s *Type) *Type {
		if s.Kind == KindTimestamp {
			return Instant(s.Precision)
		}
		return s
	})
}

// HasZone reports whether the type is, or holds, a timestamp with a time zone.
func (t *Type) HasZone() bool {
	return t.Kind == KindTimestampTZ || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasZone() })
}

// mapScalars replaces the types in t that are not nested. It returns t itself if none changes.
func (t *Type) mapScalars(replace func(*Type) *Type) *Type {
	if !t.IsNested() {
		return replace(t)
	}
	mapped := t
	for i, f := range t.Fields {
		if part := f.Type.mapScalars(replace); part != f.Type {
			if mapped == t {
				mapped = &Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
			}
			mapped.Fields[i].Type = part
		}
	}
	return mapped
}

// TimestampTZ returns TIMESTAMP(precision) WITH TIME ZONE.
func TimestampTZ(precision int) *Type { return &Type{Kind: KindTimestampTZ, Precision: precision} }

// Array returns ARRAY(element).
func Array(element *Type) *Type { return &Type{Kind: KindArray, Fields: []Field{{Type: element}}} }

// Map returns MAP(key, value).
func Map(key, value *Type) *Type {
	return &Type{Kind: KindMap, Fields: []Field{{Type: key}, {Type: value}}}
}

// Row returns ROW(fields).
func Row(fields ...Field) *Type { return &Type{Kind: KindRow, Fields: fields} }

// Key returns a map's key type.
func (t *Type) Key() *Type { return t.Fields[0].Type }

// Element returns an array's element type or a map's value type.
func (t *Type) Element() *Type { return t.Fields[len(t.Fields)-1].Type }

// IsInteger reports whether t is one of the four integer types.
func (t *Type) IsInteger() bool { return t.Kind >= KindTinyInt && t.Kind <= KindBigInt }

// IsFloat reports whether t is REAL or DOUBLE.
func (t *Type) IsFloat() bool { return t.Kind == KindReal || t.Kind == KindDouble }

// IsNumber reports whether t is an integer, a float or a decimal.
func (t *Type) IsNumber() bool { return t.Kind >= KindTinyInt && t.Kind <= KindDecimal }

// IsTimestamp reports whether t is a timestamp, with or without a zone.
func (t *Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampTZ }

// IsNested reports whether t is an array, a map or a row.
func (t *Type) IsNested() bool { return t.Kind == KindArray || t.Kind == KindMap || t.Kind == KindRow }

// Equal reports whether the types are the same, field names included.
func (t *Type) Equal(o *Type) bool {
	return t == o || t.Kind == o.Kind && t.Precision == o.Precision && t.Scale == o.Scale &&
		slices.EqualFunc(t.Fields, o.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

var kindNames = [...]string{
	"unknown", "boolean", "tinyint", "smallint", "integer", "bigint", "real", "double", "decimal", "varchar", "varbinary",
	"date", "time", "timestamp", "timestamp with time zone", "interval day to second", "interval year to month",
	"uuid", "json", "array", "map", "row",
}

// String returns Trino's name for the kind.
func (k Kind) String() string { return kindNames[k] }

// String returns Trino's spelling of the type.
func (t *Type) String() string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case KindTime, KindTimestamp:
		return t.Kind.String() + "(" + strconv.Itoa(t.Precision) + ")"
	case KindTimestampTZ:
		return "timestamp(" + strconv.Itoa(t.Precision) + ") with time zone"
	case KindArray, KindMap, KindRow:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = f.Type.String()
			if f.Name != "" {
				parts[i] = quoteField(f.Name) + " " + parts[i]
			}
		}
		return t.Kind.String() + "(" + strings.Join(parts, ", ") + ")"
	default:
		return t.Kind.String()
	}
}

func quoteField(name string) string {
	for i, c := range name {
		letter := c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return name
}
