package pulsq.flink;

import java.io.IOException;
import java.io.Serializable;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.MessageIdAdv;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.transaction.Transaction;
import org.apache.pulsar.client.api.transaction.TxnID;
import org.apache.pulsar.common.naming.TopicName;
import pulsq.flink.Prepared.Change;

/**
 * Publishes one task's rows. Its state is the transaction that the next rows will go into, so that after a crash it can
 * abort that one, which would keep the topic's readers waiting until it timed out.
 */
final class TopicWriter implements CommittingSinkWriter<RowData, Serializable>, StatefulSinkWriter<RowData, TxnID> {
  private static final int MAX_PENDING = 10_000;
  /** The size that leaves room for metadata in a message of Pulsar's default limit. */
  private static final int MAX_MESSAGE = (5 << 20) - (10 << 10);
  /** How much of the heap the copy of a transaction's messages may take, and what each takes besides its bytes. */
  private static final long MAX_KEPT = 64 << 20, OVERHEAD = 64;
  /** A broker looks for transactions that have timed out well within this time. */
  private static final long TIMEOUT_LAG_MILLIS = 2000;

  private final TopicSink sink;
  private final WriterInitContext context;
  private final Function<List<?>, byte[]> encoder;
  private final int keyColumn, timeColumn;
  private final Client client;
  private final Rejects rejects;
  /** The last change to each key. Flink retracts a row before it replaces it, and that must not become a tombstone. */
  private final Map<String, Change> changes = new LinkedHashMap<>();
  private final List<CompletableFuture<?>> sending = new ArrayList<>();
  private Producer<byte[]> producer;

  private Transaction transaction;
  private long begun, keptSize;
  private CompletableFuture<Prepared.First> first;
  private List<Change> kept;

  TopicWriter(TopicSink sink, WriterInitContext context) {
    this.sink = sink;
    this.context = context;
    encoder = sink.output().encoder();
    keyColumn = sink.row().names.indexOf("__key__");
    timeColumn = sink.row().names.indexOf("__event_time__");
    client = Client.open(sink.settings(), sink.transactional());
    rejects = new Rejects(sink.settings(), sink.source(), sink.subscription());
  }

  void open(Collection<TxnID> abandoned) throws IOException {
    producer = sink.output().producer(client).create();
    if (sink.transactional()) {
      abandoned.forEach(this::abort);
      begin();
    }
  }

  private void begin() {
    begun = System.currentTimeMillis();
    transaction = sink.begin(client);
    first = null;
    kept = new ArrayList<>();
    keptSize = 0;
  }

  /** A failure is no matter: the transaction has ended already, or will time out. */
  private void abort(TxnID id) {
    client.pulsar.getTcClient().abortAsync(id).exceptionally(failure -> null).join();
  }

  @Override
  public void write(RowData row, Context unused) throws IOException {
    List<?> values = (List<?>) sink.row().fromFlink(row);
    Change change;
    try {
      change = change(values, row.getRowKind() == RowKind.DELETE);
    } catch (Misfit why) {
      rejects.add(values, sink.output().columns(), why);
      return;
    }
    if (sink.updates()) {
      changes.put(change.key(), change);
    } else {
      send(change);
    }
    if (changes.size() + sending.size() >= MAX_PENDING) {
      flush(false);
    }
  }

  private Change change(List<?> values, boolean deletes) {
    String key = keyColumn < 0 ? null : (String) values.get(keyColumn);
    ZonedDateTime time = timeColumn < 0 || deletes ? null : (ZonedDateTime) values.get(timeColumn);
    Misfit.unless(time == null || Times.millis(time) > 0, "__event_time__ must be after the start of 1970");
    Change change = new Change(key == null || key.isEmpty() ? null : key, time == null ? 0 : Times.millis(time), deletes ? null : encoder.apply(values));
    Misfit.unless(change.size() <= MAX_MESSAGE, "the row is too large for a message");
    return change;
  }

  private void send(Change change) {
    CompletableFuture<MessageId> sent = change.send(transaction == null ? producer.newMessage() : producer.newMessage(transaction));
    sending.add(sent);
    if (transaction == null) {
      return;
    }
    if (first == null) {
      first = sent.thenApply(this::locate);
    }
    keptSize += change.size() + OVERHEAD;
    if (keptSize > MAX_KEPT) {
      kept = null;
    } else {
      kept.add(change);
    }
  }

  private Prepared.First locate(MessageId id) {
    String partition = TopicName.get(sink.output().topic()).getPartition(((MessageIdAdv) id).getPartitionIndex()).toString();
    return new Prepared.First(partition, Partition.Position.of(id), System.currentTimeMillis() + sink.settings().transactionMillis() + TIMEOUT_LAG_MILLIS);
  }

  @Override
  public void flush(boolean endOfInput) throws IOException {
    changes.values().forEach(this::send);
    changes.clear();
    producer.flush();
    sending.forEach(CompletableFuture::join);
    sending.clear();
  }

  @Override
  public Collection<Serializable> prepareCommit() {
    long timeout = sink.settings().transactionMillis(), margin = timeout / 60;
    if (transaction == null || first == null && System.currentTimeMillis() - begun < margin) {
      return List.of();
    }
    List<Serializable> prepared = List.of();
    if (first == null) {
      abort(transaction.getTxnID()); // and replaced, so that rows get nearly all of the timeout
    } else {
      prepared = List.of(new Prepared(transaction.getTxnID(), context.getJobInfo().getJobId().toString(),
          context.getTaskInfo().getNumberOfParallelSubtasks(), begun + timeout - margin, first.join(), kept));
    }
    begin();
    return prepared;
  }

  @Override
  public List<TxnID> snapshotState(long checkpoint) {
    return transaction == null ? List.of() : List.of(transaction.getTxnID());
  }

  @Override
  public void close() {
    try (client; rejects) {
      if (transaction != null) {
        abort(transaction.getTxnID());
      }
      if (producer != null) {
        producer.closeAsync();
      }
    }
  }
}
