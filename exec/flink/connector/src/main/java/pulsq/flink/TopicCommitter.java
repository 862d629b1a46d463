package pulsq.flink;

import java.io.IOException;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.transaction.Transaction;
import org.apache.pulsar.client.api.transaction.TransactionCoordinatorClientException.InvalidTxnStatusException;
import org.apache.pulsar.client.api.transaction.TransactionCoordinatorClientException.TransactionNotFoundException;
import pulsq.flink.Partition.Position;

/**
 * Commits the transactions of complete checkpoints. Pulsar forgets a transaction once it has ended, so after a restart only the
 * topic shows whether one was committed or timed out. The rows of one that timed out are published again from the checkpoint.
 */
final class TopicCommitter implements Committer<Serializable> {
  /** The property that marks the first of the messages that stand in for a transaction's. */
  private static final String REPLACES = "pulsq-replaces";
  private static final int READ_SECONDS = 10, POLL_MILLIS = 500;

  private final TopicSink sink;
  private final CommitterInitContext context;
  private final Client client;

  TopicCommitter(TopicSink sink, CommitterInitContext context) {
    this.sink = sink;
    this.context = context;
    client = Client.open(sink.settings(), sink.transactional());
  }

  @Override
  public void commit(Collection<CommitRequest<Serializable>> requests) throws IOException, InterruptedException {
    for (CommitRequest<Serializable> request : requests) {
      Prepared prepared = Prepared.of(request.getCommittable());
      try {
        client.pulsar.getTcClient().commit(prepared.id());
      } catch (TransactionNotFoundException | InvalidTxnStatusException e) {
        if (e instanceof InvalidTxnStatusException || System.currentTimeMillis() >= prepared.safeUntil()) {
          recover(prepared);
        }
      }
    }
  }

  private void recover(Prepared prepared) throws IOException, InterruptedException {
    String inDoubt = prepared.job().equals(context.getJobInfo().getJobId().toString()) ? "" : sink.settings().inDoubt();
    if ("committed".equals(inDoubt) || prepared.first() != null && isPublished(prepared)) {
      return;
    }
    boolean aborted = prepared.first() != null && isRetained(prepared.first());
    if (prepared.changes() != null && (aborted || "resend".equals(inDoubt))) {
      resend(prepared);
    } else if (!"skip".equals(inDoubt)) {
      throw fatal(prepared, (aborted ? "timed out" : "may have timed out") + (prepared.changes() == null
          ? ", and the checkpoint does not hold its rows; deploy --reset, or --from-savepoint with --in-doubt skip"
          : ", and the topic no longer shows which; deploy --from-savepoint with --in-doubt resend or skip"));
    }
  }

  private SuppressRestartsException fatal(Prepared prepared, String problem) {
    return new SuppressRestartsException(new IOException("transaction " + prepared.name() + " on " + sink.output().topic() + " " + problem));
  }

  /** Whether readers get the transaction's first message, or the one that an earlier restart sent in its place. */
  private boolean isPublished(Prepared prepared) throws IOException, InterruptedException {
    Prepared.First first = prepared.first();
    for (boolean unblocked = false; !unblocked; Thread.sleep(POLL_MILLIS)) {
      unblocked = System.currentTimeMillis() > first.unblockedAt();
      try (Reader<byte[]> reader = read(first, first.position().entryId())) {
        for (Message<byte[]> message = next(reader); message != null; message = next(reader)) {
          if (Position.of(message.getMessageId()).entryId().equals(first.position().entryId()) || prepared.name().equals(message.getProperty(REPLACES))) {
            return true;
          }
          unblocked = true;
        }
      }
    }
    return false;
  }

  /** Whether the ledger of a message is known to exist. Retention removes the oldest ledgers first. */
  private boolean isRetained(Prepared.First first) throws IOException {
    try (Reader<byte[]> reader = read(first, MessageId.earliest)) {
      Message<byte[]> oldest = next(reader);
      return oldest != null && Position.of(oldest.getMessageId()).ledger() <= first.position().ledger();
    }
  }

  private Reader<byte[]> read(Prepared.First first, MessageId from) throws IOException {
    return client.pulsar.newReader().topic(first.partition()).startMessageId(from).startMessageIdInclusive().create();
  }

  private static Message<byte[]> next(Reader<byte[]> reader) throws IOException {
    if (!reader.hasMessageAvailable()) {
      return null;
    }
    Message<byte[]> message = reader.readNext(READ_SECONDS, TimeUnit.SECONDS);
    if (message == null && !reader.isConnected()) {
      throw new IOException("lost the connection to " + reader.getTopic());
    }
    return message;
  }

  /** Flink calls this before the task's writer takes a row, so that each key's changes stay in order if the task has the same keys. */
  private void resend(Prepared prepared) throws IOException {
    if (sink.updates() && prepared.tasks() != context.getTaskInfo().getNumberOfParallelSubtasks()) {
      throw fatal(prepared, "timed out; to send its changes again in order, deploy --from-savepoint with --parallelism " + prepared.tasks());
    }
    Transaction transaction = sink.begin(client);
    List<Prepared.Change> changes = prepared.changes();
    try (Producer<byte[]> marking = sink.output().producer(client).topic(prepared.first().partition()).create();
        Producer<byte[]> producer = sink.output().producer(client).create()) {
      changes.get(0).send(marking.newMessage(transaction).property(REPLACES, prepared.name())).join();
      changes.stream().skip(1).map(change -> change.send(producer.newMessage(transaction))).toList().forEach(CompletableFuture::join);
    } catch (IOException | RuntimeException e) {
      transaction.abort();
      throw e;
    }
    transaction.commit().join();
  }

  @Override
  public void close() {
    client.close();
  }
}
