package pulsq.flink;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.pulsar.common.naming.TopicName;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;
import org.apache.pulsar.shade.org.apache.avro.LogicalTypes;
import org.apache.pulsar.shade.org.apache.avro.Schema;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericData;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericDatumReader;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericFixed;
import org.apache.pulsar.shade.org.apache.avro.generic.GenericRecord;
import org.apache.pulsar.shade.org.apache.avro.io.DecoderFactory;

/** Decodes each payload by the version of the schema that it was written with: to Json, or to maps, lists and plain values. */
final class Payloads {
  private interface Decoder {
    Object read(byte[] payload) throws IOException;
  }

  private final Client client;
  private final TopicName topic;
  private final Map<ByteBuffer, Decoder> versions = new HashMap<>();

  Payloads(Client client, String topic) {
    this.client = client;
    this.topic = TopicName.get(topic);
  }

  /** The version is null or empty in a message that names none. */
  Object read(byte[] payload, byte[] version) {
    byte[] named = version == null || version.length == 0 ? null : version;
    Decoder decoder = versions.computeIfAbsent(named == null ? null : ByteBuffer.wrap(named), key -> decoder(named));
    Object record;
    try {
      record = decoder.read(payload);
    } catch (IOException | RuntimeException e) {
      throw new Misfit("malformed: " + e.getMessage());
    }
    Misfit.unless(record instanceof Map || record instanceof Json json && json.isObject(), "the payload is not an object");
    return record;
  }

  private Decoder decoder(byte[] version) {
    Optional<SchemaInfo> latest = client.pulsar.getLookup().getSchema(topic).join();
    Optional<SchemaInfo> written = version == null ? latest : client.pulsar.getLookup().getSchema(topic, version).join();
    SchemaType type = written.map(SchemaInfo::getType).orElse(SchemaType.NONE);
    return switch (type) {
      case NONE, BYTES, STRING, JSON -> payload -> Json.parse(StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(payload)).toString());
      case AVRO -> {
        Schema writer = parse(new String(written.get().getSchema(), StandardCharsets.UTF_8));
        Schema current = latest.filter(s -> s.getType() == type).map(s -> parse(new String(s.getSchema(), StandardCharsets.UTF_8))).orElse(writer);
        var reader = new GenericDatumReader<Object>(writer);
        yield payload -> plain(reader.read(null, DecoderFactory.get().binaryDecoder(payload, null)), writer, current);
      }
      default -> throw new IllegalStateException(topic + " has messages with a " + type + " schema, which is not supported on Flink");
    };
  }

  static Schema parse(String definition) {
    return new Schema.Parser().setValidate(false).setValidateDefaults(false).parse(definition);
  }

  /** The current schema, which may be null, gives the aliases and defaults of fields that the writer lacked. */
  private static Object plain(Object value, Schema writer, Schema current) {
    if (value == null) {
      return null;
    }
    Schema written = writer.isUnion() ? writer.getTypes().get(GenericData.get().resolveUnion(writer, value)) : writer;
    Schema now = branch(current, written.getType());
    String logical = written.getLogicalType() == null ? "" : written.getLogicalType().getName().replace("local-", "");
    return switch (written.getType()) {
      case RECORD -> plainRecord((GenericRecord) value, written, now);
      case ARRAY -> ((Collection<?>) value).stream().map(item -> plain(item, written.getElementType(), now == null ? null : now.getElementType())).toList();
      case MAP -> {
        Map<String, Object> map = new LinkedHashMap<>();
        ((Map<?, ?>) value).forEach((key, item) -> map.put(key.toString(), plain(item, written.getValueType(), now == null ? null : now.getValueType())));
        yield map;
      }
      case STRING, ENUM -> value.toString();
      case BYTES, FIXED -> {
        byte[] bytes = value instanceof GenericFixed fixed ? fixed.bytes() : bytesOf((ByteBuffer) value);
        yield written.getLogicalType() instanceof LogicalTypes.Decimal decimal ? new BigDecimal(new BigInteger(bytes), decimal.getScale()) : bytes;
      }
      default -> switch (logical) {
        case "date" -> Times.ofDay((Integer) value);
        case "timestamp-millis" -> Times.ofCount((Long) value, 1_000);
        case "timestamp-micros" -> Times.ofCount((Long) value, 1_000_000);
        default -> value instanceof Integer n ? (Object) n.longValue() : value instanceof Float x ? (Object) x.doubleValue() : value;
      };
    };
  }

  private static Map<String, Object> plainRecord(GenericRecord record, Schema written, Schema current) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (Schema.Field field : written.getFields()) {
      Schema.Field same = current == null ? null : current.getField(field.name());
      map.put(field.name(), plain(record.get(field.pos()), field.schema(), same == null ? null : same.schema()));
    }
    if (current != null) {
      for (Schema.Field field : current.getFields()) {
        if (!map.containsKey(field.name())) {
          Optional<String> alias = field.aliases().stream().filter(map::containsKey).findFirst();
          map.put(field.name(), alias.isPresent() ? map.get(alias.get()) : plain(defaultOf(field), field.schema(), null));
        }
      }
    }
    return map;
  }

  /** Returns a field's default, or null. */
  static Object defaultOf(Schema.Field field) {
    boolean none = field.defaultVal() == null || field.defaultVal() == Schema.Field.NULL_VALUE;
    return none ? null : GenericData.get().getDefaultValue(field);
  }

  private static Schema branch(Schema schema, Schema.Type type) {
    if (schema != null && schema.isUnion()) {
      return schema.getTypes().stream().filter(branch -> branch.getType() == type).findFirst().orElse(null);
    }
    return schema != null && schema.getType() == type ? schema : null;
  }

  private static byte[] bytesOf(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }
}
