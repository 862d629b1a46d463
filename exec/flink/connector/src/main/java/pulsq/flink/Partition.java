package pulsq.flink;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.impl.MessageIdImpl;

/**
 * A partition, or a topic that has none, and all that must be known to read on from the last message. Savepoints hold it in
 * Java's serialized form, so a field that is added must make sense as null or 0.
 */
final class Partition implements SourceSplit, Serializable {
  private static final long serialVersionUID = 1;

  static final long NO_TIME = Long.MIN_VALUE;

  /** A message, down to its place in a batch. */
  record Position(long ledger, long entry, int index) implements Serializable {
    static Position of(MessageId id) {
      MessageIdAdv parts = (MessageIdAdv) id;
      return new Position(parts.getLedgerId(), parts.getEntryId(), parts.getBatchIndex());
    }

    boolean isAfter(Position other) {
      return ledger != other.ledger ? ledger > other.ledger : entry != other.entry ? entry > other.entry : index > other.index;
    }

    MessageId entryId() {
      return new MessageIdImpl(ledger, entry, -1);
    }
  }

  /** The key of a row, as text, and its place in the table's order. */
  record Written(List<String> key, String order) implements Serializable {}

  final String topic;
  final int number;
  /** Null until a message has been read. */
  Position last;
  /** Where the chunks of a message that comes after the last one may begin, if that is before it. */
  Position chunksFrom;
  /** Who sent the last message, and under which sequence id. */
  String producer;
  long sequence;
  /** The event time that the watermark trails, and the time by which the last row is ordered. */
  long newest = NO_TIME, orderTime = NO_TIME;
  /** The watermark that Flink has been given, which the steps after the source remember across a restart. */
  Long closed;
  /** The current rows by message key, and the reverse, if the scan traces keys. */
  final Map<String, Written> rows = new HashMap<>();
  final Map<List<String>, String> messageKeys = new HashMap<>();

  Partition(String topic, int number, Long closed) {
    this.topic = topic;
    this.number = number;
    this.closed = closed;
  }

  /** Returns the first message that a restart reads, or null for the oldest. */
  Position resumesAt() {
    return chunksFrom == null ? last : chunksFrom;
  }

  @Override
  public String splitId() {
    return topic;
  }
}
