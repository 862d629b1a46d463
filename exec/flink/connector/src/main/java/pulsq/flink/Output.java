package pulsq.flink;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/**
 * A topic that is written, and the form of its payloads.
 *
 * @param schema is empty for JSON that has none
 */
record Output(String topic, boolean json, String schema, Type columns) implements Serializable {
  /** Registers a schema for payloads that are already encoded. */
  private record Encoded(SchemaInfo getSchemaInfo) implements Schema<byte[]> {
    @Override
    public byte[] encode(byte[] payload) {
      return payload;
    }

    @Override
    public Schema<byte[]> clone() {
      return this;
    }
  }

  static Output of(UnaryOperator<String> option) {
    return new Output(option.apply("topic"), option.apply("encoding").equals("json"), option.apply("schema"), new Type(Json.parse(option.apply("columns"))));
  }

  /** Returns a function from a row's values to its payload. It throws a Misfit for a row that the schema does not allow. */
  Function<List<?>, byte[]> encoder() {
    AvroEncoder avro = schema.isEmpty() ? null : new AvroEncoder(schema, columns);
    return row -> {
      byte[] checked = avro == null ? null : avro.encode(row);
      return json ? Json.write(row, columns).getBytes(StandardCharsets.UTF_8) : checked;
    };
  }

  ProducerBuilder<byte[]> producer(Client client) {
    SchemaInfo info = SchemaInfo.builder().name("").type(json ? SchemaType.JSON : SchemaType.AVRO)
        .schema(schema.getBytes(StandardCharsets.UTF_8)).properties(Map.of()).build();
    return client.pulsar.newProducer(schema.isEmpty() ? Schema.BYTES : new Encoded(info)).topic(topic).sendTimeout(0, TimeUnit.SECONDS).blockIfQueueFull(true);
  }
}
