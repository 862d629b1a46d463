package pulsq.flink;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;

/**
 * One of pulsq's types, and the form in which Flink carries its values.
 *
 * <p>The connector works on plain values. Integers and intervals are Long, floats Double, decimals BigDecimal, text and JSON
 * String, arrays and rows List, and maps Map. Dates and timestamps are ZonedDateTime, in UTC unless their type has a zone.
 */
final class Type implements Serializable {
  private static final long serialVersionUID = 1;

  enum Kind {
    BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, REAL, DOUBLE, DECIMAL, VARCHAR, VARBINARY, DATE, TIMESTAMP, TIMESTAMPTZ, MILLIS, MONTHS, JSON,
    ARRAY, MAP, ROW
  }

  final Kind kind;
  final int precision, scale;
  /** The fields of a row, the element of an array, or the value of a map, whose keys are text. */
  final List<Type> parts = new ArrayList<>();
  final List<String> names = new ArrayList<>();
  private final List<RowData.FieldGetter> fields = new ArrayList<>();
  private final ArrayData.ElementGetter elements;

  /** Reads "bigint", "decimal 10 2", ["array", T], ["map", T] or ["row", "name", T, …]. */
  Type(Json written) {
    List<Json> items = written.items();
    String[] words = (items.isEmpty() ? written : items.get(0)).text().split(" ");
    kind = Kind.valueOf(words[0].toUpperCase(Locale.ROOT));
    precision = words.length > 1 ? Integer.parseInt(words[1]) : 0;
    scale = words.length > 2 ? Integer.parseInt(words[2]) : 0;
    for (int i = 1; i < items.size(); i++) {
      if (kind == Kind.ROW) {
        names.add(items.get(i++).text());
      }
      Type part = new Type(items.get(i));
      fields.add(RowData.createFieldGetter(part.carrier().getLogicalType(), parts.size()));
      parts.add(part);
    }
    elements = parts.isEmpty() ? null : ArrayData.createElementGetter(element().carrier().getLogicalType());
  }

  Type element() {
    return parts.get(0);
  }

  boolean isInteger() {
    return kind == Kind.TINYINT || kind == Kind.SMALLINT || kind == Kind.INTEGER || kind == Kind.BIGINT;
  }

  boolean isFloat() {
    return kind == Kind.REAL || kind == Kind.DOUBLE;
  }

  boolean isNumber() {
    return isInteger() || isFloat() || kind == Kind.DECIMAL;
  }

  boolean isTimestamp() {
    return kind == Kind.TIMESTAMP || kind == Kind.TIMESTAMPTZ;
  }

  /** Agrees with typeName in pulsq's translator. */
  DataType carrier() {
    return switch (kind) {
      case BOOLEAN -> DataTypes.BOOLEAN();
      case TINYINT -> DataTypes.TINYINT();
      case SMALLINT -> DataTypes.SMALLINT();
      case INTEGER, MONTHS -> DataTypes.INT();
      case BIGINT, MILLIS -> DataTypes.BIGINT();
      case REAL -> DataTypes.FLOAT();
      case DOUBLE -> DataTypes.DOUBLE();
      case DECIMAL -> DataTypes.DECIMAL(precision, scale);
      case VARCHAR, JSON -> DataTypes.STRING();
      case VARBINARY -> DataTypes.BYTES();
      case DATE -> DataTypes.DATE();
      case TIMESTAMP -> DataTypes.TIMESTAMP(precision);
      case TIMESTAMPTZ -> DataTypes.ROW(DataTypes.FIELD("utc", DataTypes.TIMESTAMP(precision)), DataTypes.FIELD("shown", DataTypes.STRING()));
      case ARRAY -> DataTypes.ARRAY(element().carrier());
      case MAP -> DataTypes.MAP(DataTypes.STRING(), element().carrier());
      case ROW -> DataTypes.ROW(IntStream.range(0, parts.size())
          .mapToObj(i -> DataTypes.FIELD(names.get(i).isEmpty() ? "_" + i : names.get(i), parts.get(i).carrier())).toList());
    };
  }

  Object toFlink(Object value) {
    return value == null ? null : switch (kind) {
      case BOOLEAN, BIGINT, MILLIS, DOUBLE, VARBINARY -> value;
      case TINYINT -> (Object) ((Long) value).byteValue();
      case SMALLINT -> (Object) ((Long) value).shortValue();
      case INTEGER, MONTHS -> (Object) ((Long) value).intValue();
      case REAL -> (Object) ((Double) value).floatValue();
      case DECIMAL -> DecimalData.fromBigDecimal((BigDecimal) value, precision, scale);
      case VARCHAR, JSON -> StringData.fromString((String) value);
      case DATE -> (Object) (int) ((ZonedDateTime) value).toLocalDate().toEpochDay();
      case TIMESTAMP -> TimestampData.fromInstant(((ZonedDateTime) value).toInstant());
      case TIMESTAMPTZ -> GenericRowData.of(
          TimestampData.fromInstant(((ZonedDateTime) value).toInstant()), StringData.fromString(((ZonedDateTime) value).getZone().getId()));
      case ARRAY -> new GenericArrayData(((List<?>) value).stream().map(element()::toFlink).toArray());
      case MAP -> {
        Map<Object, Object> map = new LinkedHashMap<>();
        ((Map<?, ?>) value).forEach((key, item) -> map.put(StringData.fromString((String) key), element().toFlink(item)));
        yield new GenericMapData(map);
      }
      case ROW -> GenericRowData.of(IntStream.range(0, parts.size()).mapToObj(i -> parts.get(i).toFlink(((List<?>) value).get(i))).toArray());
    };
  }

  Object fromFlink(Object value) {
    return value == null ? null : switch (kind) {
      case BOOLEAN, VARBINARY -> value;
      case TINYINT, SMALLINT, INTEGER, BIGINT, MILLIS, MONTHS -> (Object) ((Number) value).longValue();
      case REAL, DOUBLE -> (Object) ((Number) value).doubleValue();
      case DECIMAL -> ((DecimalData) value).toBigDecimal().setScale(scale);
      case VARCHAR, JSON -> value.toString();
      case DATE -> Times.ofDay((Integer) value);
      case TIMESTAMP -> ((TimestampData) value).toInstant().atZone(ZoneOffset.UTC);
      case TIMESTAMPTZ -> ((RowData) value).getTimestamp(0, precision).toInstant().atZone(ZoneId.of(((RowData) value).getString(1).toString()));
      case ARRAY -> list((ArrayData) value);
      case MAP -> {
        ArrayData keys = ((MapData) value).keyArray();
        Map<String, Object> map = new LinkedHashMap<>();
        for (Object item : list(((MapData) value).valueArray())) {
          map.put(keys.getString(map.size()).toString(), item);
        }
        yield map;
      }
      case ROW -> IntStream.range(0, parts.size()).mapToObj(i -> parts.get(i).fromFlink(fields.get(i).getFieldOrNull((RowData) value))).toList();
    };
  }

  private List<Object> list(ArrayData array) {
    return IntStream.range(0, array.size()).mapToObj(i -> element().fromFlink(elements.getElementOrNull(array, i))).toList();
  }

  @Override
  public String toString() {
    String name = kind == Kind.TIMESTAMPTZ ? "timestamp with time zone" : kind.name().toLowerCase(Locale.ROOT);
    return kind == Kind.DECIMAL ? name + "(" + precision + "," + scale + ")" : name;
  }
}
