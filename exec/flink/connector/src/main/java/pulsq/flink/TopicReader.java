package pulsq.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;
import org.apache.pulsar.client.api.Message;

/** Reads one task's partitions, always the one that is furthest behind in time. */
final class TopicReader implements SourceReader<RowData, Partition> {
  private static final long TICK_MILLIS = 200;

  private final Scan scan;
  private final SourceReaderContext context;
  private final Client client;
  private final Rejects rejects;
  private final Rows rows;
  private final List<Partition> unopened = new ArrayList<>();
  private final List<Feed> feeds = new ArrayList<>();
  private final TreeMap<Long, Map<Feed, Partition.Position>> checkpoints = new TreeMap<>();
  private volatile CompletableFuture<Void> available = CompletableFuture.completedFuture(null);
  private boolean assigned;
  private long nextTick;
  /** The task's watermark, and the time that the job's clock last gave. */
  private long emitted = Partition.NO_TIME, quietTime = Partition.NO_TIME;

  TopicReader(Scan scan, SourceReaderContext context) {
    this.scan = scan;
    this.context = context;
    client = Client.open(scan.settings(), false);
    rejects = new Rejects(scan.settings(), scan.topic(), scan.subscription());
    rows = new Rows(scan, new Payloads(client, scan.topic()));
  }

  @Override
  public void start() {}

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) throws Exception {
    if (!assigned) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    while (!unopened.isEmpty()) {
      Feed feed = new Feed(scan, unopened.remove(0), rejects, this::wake);
      feeds.add(feed);
      feed.open(client);
    }
    long now = System.currentTimeMillis();
    if (now >= nextTick && scan.time() != null) {
      nextTick = now + TICK_MILLIS;
      advance(output, now);
    }
    Feed chosen = null;
    for (Feed feed : feeds) {
      if (feed.isReady() && (chosen == null || feed.partition.newest < chosen.partition.newest
          || feed.partition.newest == chosen.partition.newest && feed.lastRead < chosen.lastRead)) {
        chosen = feed;
      }
    }
    if (chosen == null) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    Message<byte[]> message = chosen.take(now);
    RowData row = null;
    try {
      row = message == null ? null : rows.of(message, chosen.partition);
    } catch (Misfit why) {
      context.metricGroup().getNumRecordsInErrorsCounter().inc();
      rejects.add(message, why);
    }
    if (row != null) {
      output.collect(row);
    }
    return InputStatus.MORE_AVAILABLE;
  }

  /** Emits the least watermark of the partitions that are not quiet or, if there are none, the job's time. */
  private void advance(ReaderOutput<RowData> output, long now) {
    long least = Clock.QUIET, greatest = emitted;
    for (Feed feed : feeds) {
      least = feed.isQuiet(now) ? least : Math.min(least, feed.watermark());
      greatest = Math.max(greatest, feed.watermark());
    }
    long watermark = least == Clock.QUIET ? quietTime : least;
    if (watermark > emitted) {
      emitted = watermark;
      feeds.forEach(feed -> feed.partition.closed = watermark);
      output.emitWatermark(new Watermark(watermark));
    }
    context.sendSourceEventToCoordinator(new Clock.Report(least, greatest, emitted));
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    quietTime = ((Clock.Time) event).watermark();
    wake();
  }

  private void wake() {
    available.complete(null);
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    if (available.isDone()) {
      available = new CompletableFuture<Void>().completeOnTimeout(null, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }
    if (assigned && !unopened.isEmpty() || feeds.stream().anyMatch(Feed::isReady)) {
      wake();
    }
    return available;
  }

  @Override
  public void addSplits(List<Partition> partitions) {
    unopened.addAll(partitions);
    wake();
  }

  @Override
  public void notifyNoMoreSplits() {
    assigned = true;
    wake();
  }

  @Override
  public List<Partition> snapshotState(long checkpoint) {
    rejects.flush();
    List<Partition> state = new ArrayList<>(unopened);
    Map<Feed, Partition.Position> positions = new HashMap<>();
    for (Feed feed : feeds) {
      state.add(feed.partition);
      positions.put(feed, feed.partition.resumesAt());
    }
    checkpoints.put(checkpoint, positions);
    return state;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    checkpoints.getOrDefault(checkpoint, Map.of()).forEach(Feed::release);
    checkpoints.headMap(checkpoint, true).clear();
  }

  @Override
  public void close() {
    try (client; rejects) {
      CompletableFuture.allOf(feeds.stream().map(Feed::close).toArray(CompletableFuture[]::new)).join();
    }
  }
}
