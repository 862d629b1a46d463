package pulsq.flink;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.Reader;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import pulsq.flink.Partition.Position;

/**
 * The messages of one partition. The checkpoint alone says where to resume: the last entry is read again, and the
 * messages that were already taken are passed over. The subscription only keeps retention from removing the rest.
 */
final class Feed {
  /** The chunks of a message are taken to be published within this time, as Pulsar's client takes them to be. */
  private static final long CHUNK_MILLIS = 60_000;
  private static final int MAX_UNFINISHED_MESSAGES = 1000;

  /** Entries that were passed without a message, as chunks are until their last one comes. */
  private record Hole(Position after, long publishTime) {}

  final Partition partition;
  long lastRead = System.currentTimeMillis();

  private final Scan scan;
  private final Rejects rejects;
  private final Runnable wake;
  private final ArrayDeque<Hole> holes = new ArrayDeque<>();
  private CompletableFuture<Consumer<byte[]>> hold;
  private CompletableFuture<Reader<byte[]>> reader;
  private CompletableFuture<Message<byte[]>> next;
  private CompletableFuture<Boolean> hasMore;
  private Position previous, released;
  private boolean resuming, quiet;

  Feed(Scan scan, Partition partition, Rejects rejects, Runnable wake) {
    this.scan = scan;
    this.partition = partition;
    this.rejects = rejects;
    this.wake = wake;
  }

  void open(Client client) {
    previous = partition.resumesAt();
    resuming = previous != null;
    MessageId start = resuming ? previous.entryId() : MessageId.earliest;
    hold = client.pulsar.newConsumer().topic(partition.topic).subscriptionName(scan.subscription())
        .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest).receiverQueueSize(0).subscribeAsync();
    // By default the client drops a message whose chunks take a minute to read, as they can under back-pressure.
    reader = hold.thenCompose(held -> client.pulsar.newReader().topic(partition.topic).startMessageIdInclusive().startMessageId(start)
        .maxPendingChunkedMessage(MAX_UNFINISHED_MESSAGES).expireTimeOfIncompleteChunkedMessage(0, TimeUnit.SECONDS).createAsync());
    request();
  }

  private void request() {
    next = reader.thenCompose(Reader::readNextAsync);
    next.whenComplete((message, failure) -> wake.run());
  }

  boolean isReady() {
    return next.isDone();
  }

  /** Returns the message that is ready, or null if it was taken before. */
  Message<byte[]> take(long now) throws IOException {
    // Waiting for a message costs two switches of thread, so one that the client already has is taken directly.
    Message<byte[]> message = next.join(), following = reader.join().readNext(0, TimeUnit.SECONDS);
    if (following == null) {
      request();
    } else {
      next = CompletableFuture.completedFuture(following);
    }
    lastRead = now;
    hasMore = null;
    quiet = false;
    Position position = Position.of(message.getMessageId());
    noteHoles(position, message.getPublishTime());
    boolean isNew = partition.last == null || position.isAfter(partition.last);
    if (resuming && isNew) {
      checkGap(message);
    }
    resuming = false;
    if (!isNew) {
      return null;
    }
    partition.last = position;
    partition.chunksFrom = holes.isEmpty() ? null : holes.getFirst().after;
    partition.producer = message.getProducerName();
    partition.sequence = message.getSequenceId();
    return message;
  }

  private void noteHoles(Position position, long publishTime) {
    Position before = previous == null ? new Position(position.ledger(), 0, -1) : previous;
    if (position.ledger() != before.ledger() || position.entry() > before.entry() + (previous == null ? 0 : 1)) {
      holes.add(new Hole(before, publishTime));
    }
    while (!holes.isEmpty() && holes.getFirst().publishTime < publishTime - CHUNK_MILLIS) {
      holes.removeFirst();
    }
    previous = position;
  }

  /**
   * Judges the first message after a restart, when retention has removed the last one that was read. As in a local run,
   * only a producer's sequence ids can tell whether it has removed later ones too.
   */
  private void checkGap(Message<byte[]> first) {
    String where = " of " + partition.topic + " before " + first.getMessageId();
    if (!first.getProducerName().equals(partition.producer)) {
      rejects.add(first, new Misfit("gap", "this message was used, but retention has removed those" + where + ", perhaps before all were read"));
    } else if (first.getSequenceId() > partition.sequence + 1) {
      throw new SuppressRestartsException(new IOException("retention removed messages" + where + " that were not yet read; deploy --reset starts anew"));
    }
  }

  /** Returns the partition's own watermark. A row at pulsq's watermark is on time, and one at Flink's is late. */
  long watermark() {
    long own = partition.newest == Partition.NO_TIME ? Partition.NO_TIME : partition.newest - scan.delayMillis() - 1;
    return partition.closed == null ? own : Math.max(own, partition.closed);
  }

  /** Whether the broker has confirmed a long enough silence. A partition that is cut off is never quiet. */
  boolean isQuiet(long now) {
    if (isReady() || !reader.isDone() || !reader.join().isConnected()) {
      quiet = false;
      hasMore = null;
      return false;
    }
    if (!quiet && hasMore == null && now - lastRead >= scan.idleMillis()) {
      hasMore = reader.thenCompose(Reader::hasMessageAvailableAsync).exceptionally(failure -> true);
    } else if (hasMore != null && hasMore.isDone()) {
      quiet = !hasMore.join() && !isReady();
      hasMore = null;
    }
    return quiet;
  }

  /** Lets go of the entries before a position, which may be null. */
  void release(Position position) {
    if (position != null && position.entry() > 0 && !position.equals(released)) {
      released = position;
      hold.thenAccept(held -> held.acknowledgeCumulativeAsync(new Position(position.ledger(), position.entry() - 1, -1).entryId()));
    }
  }

  CompletableFuture<Void> close() {
    return CompletableFuture.allOf(reader.thenCompose(Reader::closeAsync), hold.thenCompose(Consumer::closeAsync)).exceptionally(failure -> null);
  }
}
