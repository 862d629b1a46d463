package pulsq.flink;

import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.api.transaction.TxnID;

/**
 * A transaction that is to be committed once its checkpoint is complete.
 *
 * @param tasks is the parallelism of the job that wrote it
 * @param safeUntil is a time by the clock before which it cannot have timed out
 * @param first is null in the savepoints of the first version, which kept only the id
 * @param changes is null if they were too large to keep
 */
record Prepared(TxnID id, String job, int tasks, long safeUntil, First first, List<Change> changes) implements Serializable {
  /**
   * Where the transaction's first message is.
   *
   * @param unblockedAt is a time by which the job's transactions that hide it from readers have all timed out
   */
  record First(String partition, Partition.Position position, long unblockedAt) implements Serializable {}

  /** A message. The payload of a tombstone is null. */
  record Change(String key, long eventTime, byte[] payload) implements Serializable {
    CompletableFuture<MessageId> send(TypedMessageBuilder<byte[]> message) {
      if (key != null) {
        message.key(key);
      }
      if (eventTime > 0) {
        message.eventTime(eventTime);
      }
      return message.value(payload).sendAsync();
    }

    int size() {
      return (key == null ? 0 : key.length()) + (payload == null ? 0 : payload.length);
    }
  }

  /** TxnID's own text does not survive serialization. */
  String name() {
    return id.getMostSigBits() + ":" + id.getLeastSigBits();
  }

  static Prepared of(Serializable stored) {
    return stored instanceof TxnID id ? new Prepared(id, "", 0, 0, null, null) : (Prepared) stored;
  }
}
