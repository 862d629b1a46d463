package pulsq.flink;

import java.io.IOException;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.common.naming.TopicName;

/** Turns messages into rows, and judges which are bad, late or keyless as a local run does. */
final class Rows {
  /** An event time this far ahead of its publish time moves no watermark. */
  private static final long TOO_FAR_AHEAD_MILLIS = 3_600_000;

  private final Scan scan;
  private final Payloads payloads;
  private final Values values;
  private final Program eventTime;

  Rows(Scan scan, Payloads payloads) {
    this.scan = scan;
    this.payloads = payloads;
    values = new Values(scan.inferred());
    eventTime = scan.time() == null ? null : new Program(Json.parse(scan.time()));
  }

  /** Returns null for a message that has no effect, and throws a Misfit for a dead letter. */
  RowData of(Message<byte[]> message, Partition partition) throws IOException {
    byte[] payload = message.getData();
    boolean tombstone = payload == null || payload.length == 0;
    List<Object> row = new ArrayList<>();
    ZonedDateTime happened;
    try {
      Object record = tombstone ? null : payloads.read(payload, message.getSchemaVersion());
      for (List<String> path : scan.paths()) {
        row.add(values.convert(find(path, record, message), scan.columns().parts.get(row.size())));
      }
      happened = eventTime == null ? null : (ZonedDateTime) eventTime.run(row);
    } catch (Misfit e) {
      if (scan.failOnError()) {
        throw new IOException("cannot read " + message.getMessageId() + " of " + partition.topic + ": " + e.getMessage());
      }
      throw new Misfit("undecodable", e.getMessage());
    }
    long time = eventTime == null ? message.getPublishTime() : timeOf(happened, message.getPublishTime(), tombstone, partition);
    String order = scan.ordered() ? order(partition, time) : "";
    if (!scan.key().isEmpty() && tombstone) {
      order = !message.hasKey() ? null : scan.tracesKeys() ? restoreKey(row, partition, message.getKey()) : order;
    } else if (scan.key().stream().anyMatch(column -> row.get(column) == null)) {
      throw Misfit.NO_KEY;
    } else if (scan.tracesKeys()) {
      noteKey(row, partition, message.getKey(), order);
    }
    return order == null ? null : toFlink(row, time, order);
  }

  private long timeOf(ZonedDateTime happened, long published, boolean tombstone, Partition partition) {
    if (happened == null) {
      boolean isVersion = !scan.key().isEmpty() && !scan.ordered();
      if (isVersion && !tombstone) {
        throw Misfit.NO_EVENT_TIME;
      }
      // Flink needs a time. The query tests the column itself, which stays NULL.
      return isVersion ? published : Math.max(partition.newest, 0);
    }
    long time = Times.millis(happened);
    if (partition.newest != Partition.NO_TIME && time < partition.newest - scan.delayMillis()) {
      throw Misfit.LATE;
    }
    if (time <= published + TOO_FAR_AHEAD_MILLIS) {
      partition.newest = Math.max(partition.newest, time);
    }
    return time;
  }

  private RowData toFlink(List<Object> values, long time, String order) {
    List<Object> fields = new ArrayList<>();
    for (Type column : scan.columns().parts) {
      fields.add(column.toFlink(values.get(fields.size())));
    }
    if (eventTime != null) {
      fields.add(TimestampData.fromEpochMillis(time));
    }
    if (scan.ordered()) {
      fields.add(StringData.fromString(order));
    }
    return GenericRowData.of(fields.toArray());
  }

  private Object find(List<String> path, Object record, Message<byte[]> message) {
    return switch (path.get(0)) {
      case "__key__" -> message.getKey();
      case "__partition__" -> (Object) (long) TopicName.getPartitionIndex(message.getTopicName());
      case "__publish_time__" -> Times.ofCount(message.getPublishTime(), 1000);
      case "__event_time__" -> message.getEventTime() == 0 ? null : Times.ofCount(message.getEventTime(), 1000);
      case "__sequence_id__" -> (Object) message.getSequenceId();
      case "__producer_name__" -> message.getProducerName();
      case "__raw__" -> message.getData();
      case "__tombstone__" -> record == null;
      case "__error__" -> null; // a message that has one gives no row
      case "__unlisted__" -> false; // the columns are fixed
      default -> {
        for (String name : path) {
          record = values.member(record, name);
        }
        yield record;
      }
    };
  }

  /** Returns text that sorts as pulsq merges partitions: by time, but with no partition reordered. */
  private static String order(Partition partition, long time) {
    partition.orderTime = Math.max(partition.orderTime, time);
    HexFormat hex = HexFormat.of();
    return hex.toHexDigits(partition.orderTime ^ Long.MIN_VALUE) + hex.toHexDigits(partition.number)
        + hex.toHexDigits(partition.last.ledger()) + hex.toHexDigits(partition.last.entry()) + hex.toHexDigits(partition.last.index() + 1);
  }

  private void noteKey(List<Object> row, Partition partition, String messageKey, String order) {
    List<String> key = scan.key().stream().map(column -> row.get(column).toString()).toList();
    partition.rows.remove(partition.messageKeys.remove(key));
    if (messageKey != null) {
      Partition.Written before = partition.rows.put(messageKey, new Partition.Written(key, order));
      if (before != null) {
        partition.messageKeys.remove(before.key());
      }
      partition.messageKeys.put(key, messageKey);
    }
  }

  /** Gives a tombstone the key of the row that it deletes. Returns a place right after that row, or null if there is none. */
  private String restoreKey(List<Object> row, Partition partition, String messageKey) {
    Partition.Written deleted = partition.rows.remove(messageKey);
    if (deleted == null) {
      return null;
    }
    partition.messageKeys.remove(deleted.key());
    for (int i = 0; i < scan.key().size(); i++) {
      row.set(scan.key().get(i), Casts.parse(deleted.key().get(i), scan.columns().parts.get(scan.key().get(i))));
    }
    return deleted.order() + "+";
  }
}
