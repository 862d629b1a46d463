package parquet

import (
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	layout "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// putter appends a value that is not NULL, or appends nothing and fails.
type putter func(v *vec.Vector, value parquet.Value) error

func logicalType(t parquet.Type) layout.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// scalarOf returns the SQL type of a leaf. A logical type that SQL lacks is read as it is stored.
func scalarOf(t parquet.Type, element *layout.SchemaElement) (*types.Type, putter) {
	if _, isHalf := element.LogicalType.Value.(*layout.Float16Type); isHalf && t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 {
		return types.Real, putHalf
	}
	switch logical := logicalType(t).(type) {
	case *layout.NullType:
		return types.Varchar, func(*vec.Vector, parquet.Value) error { return errors.New("its type is not supported") }
	case *layout.StringType, *layout.EnumType:
		return types.Varchar, putText
	case *layout.JsonType:
		return types.JSON, putJSON
	case *layout.UUIDType:
		return types.UUID, func(v *vec.Vector, value parquet.Value) error {
			id, _ := int128.FromBytes(value.ByteArray())
			v.AppendWide(id)
			return nil
		}
	case *layout.DateType:
		return types.Date, putInteger
	case *layout.TimeType:
		precision := precisionOf(logical.Unit)
		return types.Time(precision), func(v *vec.Vector, value parquet.Value) error {
			v.AppendInt(scalar.FloorMod(integer(value)*scalar.Tick(precision), scalar.Day*1000))
			return nil
		}
	case *layout.TimestampType:
		return timestampOf(logical)
	case *layout.DecimalType:
		if logical.Precision >= 1 && logical.Scale >= 0 && logical.Scale <= logical.Precision {
			return decimalOf(int(logical.Precision), int(logical.Scale))
		}
	case *layout.IntType:
		return integerOf(logical)
	}
	return storedType(t.Kind())
}

func storedType(kind parquet.Kind) (*types.Type, putter) {
	switch kind {
	case parquet.Boolean:
		return types.Boolean, func(v *vec.Vector, value parquet.Value) error { v.AppendBool(value.Boolean()); return nil }
	case parquet.Int32:
		return types.Integer, putInteger
	case parquet.Int64:
		return types.BigInt, putInteger
	case parquet.Int96:
		return types.Timestamp(types.MaxTimePrecision), putJulian
	case parquet.Float:
		return types.Real, func(v *vec.Vector, value parquet.Value) error { v.AppendFloat(float64(value.Float())); return nil }
	case parquet.Double:
		return types.Double, func(v *vec.Vector, value parquet.Value) error { v.AppendFloat(value.Double()); return nil }
	default:
		return types.Varbinary, func(v *vec.Vector, value parquet.Value) error { v.AppendBytes(value.ByteArray()); return nil }
	}
}

func integerOf(logical *layout.IntType) (*types.Type, putter) {
	switch bits := int(logical.BitWidth); {
	case logical.IsSigned && bits == 8:
		return types.TinyInt, putInteger
	case logical.IsSigned && bits == 16, bits == 8:
		return types.SmallInt, putInteger
	case logical.IsSigned && bits == 32, bits == 16:
		return types.Integer, putInteger
	case logical.IsSigned:
		return types.BigInt, putInteger
	case bits == 32:
		return types.BigInt, func(v *vec.Vector, value parquet.Value) error { v.AppendInt(int64(value.Uint32())); return nil }
	}
	return types.Decimal(len("18446744073709551615"), 0), func(v *vec.Vector, value parquet.Value) error {
		v.AppendWide(int128.Int{Lo: value.Uint64()})
		return nil
	}
}

func precisionOf(unit layout.TimeUnit) int {
	switch unit.Value.(type) {
	case *layout.MilliSeconds:
		return 3
	case *layout.MicroSeconds:
		return 6
	}
	return types.MaxTimePrecision
}

func timestampOf(logical *layout.TimestampType) (*types.Type, putter) {
	precision := precisionOf(logical.Unit)
	t, perSecond := types.Timestamp(precision), 1e9/scalar.Tick(precision)
	if logical.IsAdjustedToUTC {
		t = types.TimestampTZ(precision)
	}
	return t, func(v *vec.Vector, value parquet.Value) error { return format.AppendEpoch(v, value.Int64(), perSecond) }
}

func integer(value parquet.Value) int64 {
	if value.Kind() == parquet.Int32 {
		return int64(value.Int32())
	}
	return value.Int64()
}

func putInteger(v *vec.Vector, value parquet.Value) error {
	v.AppendInt(integer(value))
	return nil
}

func putText(v *vec.Vector, value parquet.Value) error {
	if !utf8.Valid(value.ByteArray()) {
		return format.ErrNotUTF8
	}
	v.AppendBytes(value.ByteArray())
	return nil
}

func putJSON(v *vec.Vector, value parquet.Value) error {
	compact, err := json.Compact(value.ByteArray())
	if err == nil {
		v.AppendRef(vec.String(compact))
	}
	return err
}

func putHalf(v *vec.Vector, value parquet.Value) error {
	v.AppendFloat(float64(float16.Frombits(binary.LittleEndian.Uint16(value.ByteArray())).Float32()))
	return nil
}

// decimalOf gives text where a DECIMAL has too few digits.
func decimalOf(precision, scale int) (*types.Type, putter) {
	if precision > types.MaxDecimal {
		return types.Varchar, func(v *vec.Vector, value parquet.Value) error {
			return format.AppendDecimalText(v, unscaled(value, new([8]byte)), int64(scale))
		}
	}
	return types.Decimal(precision, scale), func(v *vec.Vector, value parquet.Value) error {
		return format.AppendDecimal(v, unscaled(value, new([8]byte)))
	}
}

// unscaled returns a decimal's number in big-endian bytes, however it is stored.
func unscaled(value parquet.Value, room *[8]byte) []byte {
	if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
		return binary.BigEndian.AppendUint64(room[:0], uint64(integer(value)))
	}
	return value.ByteArray()
}

// putJulian reads the timestamps of Hive and Spark: nanoseconds since midnight, then a Julian day.
func putJulian(v *vec.Vector, value parquet.Value) error {
	const julian1970 = 2440588
	stored := value.ByteArray()
	nanos, day := int64(binary.LittleEndian.Uint64(stored)), int64(int32(binary.LittleEndian.Uint32(stored[8:])))
	return format.AppendUnix(v, (day-julian1970)*(scalar.Day/scalar.Second)+nanos/1e9, nanos%1e9)
}
