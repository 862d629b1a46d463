package pulsq.flink;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.ZonedDateTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.shade.org.apache.avro.LogicalTypes;
import org.apache.pulsar.shade.org.apache.avro.Schema;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericData;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericDatumWriter;
import org.apache.pulsar.shade.org.apache.avro.io.EncoderFactory;

/** Writes rows with a schema that pulsq has checked against their columns, which are matched to its fields by name. */
final class AvroEncoder {
  private final Schema schema;
  private final Type columns;
  private final GenericDatumWriter<Object> writer;

  AvroEncoder(String definition, Type columns) {
    this.columns = columns;
    schema = Payloads.parse(definition);
    writer = new GenericDatumWriter<>(schema);
  }

  byte[] encode(List<?> row) {
    var bytes = new ByteArrayOutputStream();
    try {
      writer.write(convert(row, columns, schema), EncoderFactory.get().directBinaryEncoder(bytes, null));
    } catch (IOException | RuntimeException e) { // such as a null in a field that allows none
      throw new Misfit("the row does not fit the topic's schema: " + e.getMessage());
    }
    return bytes.toByteArray();
  }

  private static Object convert(Object value, Type type, Schema field) {
    if (value == null) {
      return null;
    }
    Schema schema = field.isUnion() ? field.getTypes().get(field.getTypes().get(0).isNullable() ? 1 : 0) : field;
    return switch (schema.getType()) {
      case RECORD -> record((List<?>) value, type, schema);
      case ARRAY -> ((List<?>) value).stream().map(item -> convert(item, type.element(), schema.getElementType())).toList();
      case MAP -> {
        Map<Object, Object> map = new LinkedHashMap<>((Map<?, ?>) value);
        map.replaceAll((key, item) -> convert(item, type.element(), schema.getValueType()));
        yield map;
      }
      case ENUM -> new GenericData.EnumSymbol(schema, value);
      case FLOAT -> (Object) ((Double) value).floatValue();
      case INT -> (Object) Math.toIntExact(value instanceof ZonedDateTime date ? date.toLocalDate().toEpochDay() : (Long) value);
      case LONG -> value instanceof ZonedDateTime time ? (Object) count(time, schema.getLogicalType().getName()) : value;
      case BYTES -> ByteBuffer.wrap(schema.getLogicalType() instanceof LogicalTypes.Decimal decimal
          ? ((BigDecimal) value).setScale(decimal.getScale()).unscaledValue().toByteArray() : (byte[]) value);
      default -> value;
    };
  }

  private static long count(ZonedDateTime time, String logicalType) {
    return logicalType.endsWith("micros") ? Times.millis(time) * 1000 + time.getNano() / 1000 % 1000 : Times.millis(time);
  }

  private static GenericData.Record record(List<?> values, Type type, Schema schema) {
    var record = new GenericData.Record(schema);
    for (Schema.Field field : schema.getFields()) {
      int at = type.names.indexOf(field.name());
      record.put(field.pos(), at < 0 ? Payloads.defaultOf(field) : convert(values.get(at), type.parts.get(at), field.schema()));
    }
    return record;
  }
}
