package pulsq.flink;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.impl.ProducerBuilderImpl;

/**
 * Keeps, at least once, the messages and rows that a job cannot use. They go to the pipeline's dead-letter topic in the form
 * that a local run gives them or, if it has none, as they are to a topic that is named after their source in Pulsar's way.
 */
final class Rejects implements AutoCloseable {
  private final Settings settings;
  private final String source, subscription;
  private final Function<List<?>, byte[]> encoder;
  private final List<CompletableFuture<?>> sending = new ArrayList<>();
  private Client client;
  private Producer<byte[]> producer;

  Rejects(Settings settings, String source, String subscription) {
    this.settings = settings;
    this.source = source;
    this.subscription = subscription;
    encoder = settings.letters() == null ? null : settings.letters().encoder();
  }

  /** The message is safe after the next flush. */
  void add(Message<byte[]> message, Misfit why) {
    String id = message.getMessageId().toString();
    var letter = letter(why, id, message.getData(), null);
    if (encoder == null) {
      letter.properties(message.getProperties()).property("message_id", id);
    }
    send(encoder == null && message.hasKey() ? letter.key(message.getKey()) : letter, why);
  }

  /** The row is safe on return, since a function is not told of checkpoints. */
  void add(List<?> row, Type columns, Misfit why) {
    send(letter(why, null, null, Json.write(row, columns)), why);
    flush();
  }

  private TypedMessageBuilder<byte[]> letter(Misfit why, String id, byte[] raw, String fields) {
    if (producer == null) {
      open();
    }
    return producer.newMessage().value(encoder != null
        ? encoder.apply(Arrays.asList(ZonedDateTime.now(ZoneOffset.UTC), why.kind, source, id, why.getMessage(), raw, fields))
        : fields == null ? raw : fields.getBytes(StandardCharsets.UTF_8));
  }

  private void send(TypedMessageBuilder<byte[]> letter, Misfit why) {
    sending.add((encoder != null ? letter : letter.property("kind", why.kind).property("reason", why.getMessage())).sendAsync());
  }

  private void open() {
    client = Client.open(settings, false);
    var builder = encoder != null ? settings.letters().producer(client)
        : ((ProducerBuilderImpl<byte[]>) client.pulsar.newProducer()).initialSubscriptionName(subscription).topic(source + "-" + subscription + "-DLQ");
    try {
      producer = builder.blockIfQueueFull(true).enableBatching(false).enableChunking(true).create();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write the dead letters of " + source, e);
    }
  }

  void flush() {
    sending.forEach(CompletableFuture::join);
    sending.clear();
  }

  @Override
  public void close() {
    if (producer != null) {
      producer.closeAsync();
    }
    if (client != null) {
      client.close();
    }
  }
}
