package pulsq.flink;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/** Follows a topic from its oldest message. */
record TopicSource(Scan scan) implements Source<RowData, Partition, TopicSource.Found> {
  private static final long DISCOVERY_MILLIS = 10_000;

  /** The partitions seen so far, those of them that no reader has, and the watermark, if any, at which a new one starts. */
  record Found(HashSet<String> names, ArrayList<Partition> unassigned, Long reached) implements Serializable {}

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, Partition> createReader(SourceReaderContext context) {
    return new TopicReader(scan, context);
  }

  @Override
  public SplitEnumerator<Partition, Found> createEnumerator(SplitEnumeratorContext<Partition> context) {
    return restoreEnumerator(context, new Found(new HashSet<>(), new ArrayList<>(), null));
  }

  @Override
  public SplitEnumerator<Partition, Found> restoreEnumerator(SplitEnumeratorContext<Partition> context, Found found) {
    return new Enumerator(scan, context, found);
  }

  @Override
  public SimpleVersionedSerializer<Partition> getSplitSerializer() {
    return new StateSerializer<>();
  }

  @Override
  public SimpleVersionedSerializer<Found> getEnumeratorCheckpointSerializer() {
    return new StateSerializer<>();
  }

  private static final class Enumerator implements SplitEnumerator<Partition, Found> {
    private final Scan scan;
    private final SplitEnumeratorContext<Partition> context;
    private final Client client;
    /** Null if the scan has no event time. */
    private final Clock clock;
    private Found found;

    Enumerator(Scan scan, SplitEnumeratorContext<Partition> context, Found found) {
      this.scan = scan;
      this.context = context;
      this.found = found;
      client = Client.open(scan.settings(), false);
      String job = context.metricGroup().getAllVariables().get("<job_id>");
      clock = scan.time() == null ? null : Clock.join(Objects.requireNonNull(job), this, context.currentParallelism());
    }

    @Override
    public void start() {
      add(list());
      context.callAsync(this::list, (names, failure) -> {
        if (failure == null) { // otherwise the next round asks again
          add(names);
        }
      }, DISCOVERY_MILLIS, DISCOVERY_MILLIS);
    }

    private List<String> list() {
      return client.pulsar.getPartitionsForTopic(scan.topic(), false).join();
    }

    private void add(List<String> names) {
      for (int i = 0; i < names.size(); i++) {
        if (found.names.add(names.get(i))) {
          found.unassigned.add(new Partition(names.get(i), i, found.reached));
        }
      }
      assign();
    }

    private void assign() {
      found.unassigned.removeIf(partition -> {
        int reader = Math.floorMod((long) scan.topic().hashCode() + partition.number, context.currentParallelism());
        boolean ready = context.registeredReaders().containsKey(reader);
        if (ready) {
          context.assignSplit(partition, reader);
        }
        return ready;
      });
    }

    @Override
    public void addReader(int reader) {
      assign();
      // Only now does the reader know all the partitions that hold its time back.
      context.signalNoMoreSplits(reader);
    }

    @Override
    public void addSplitsBack(List<Partition> partitions, int reader) {
      found.unassigned.addAll(partitions);
      if (clock != null) {
        clock.forget(this, reader);
      }
    }

    @Override
    public void handleSourceEvent(int reader, SourceEvent event) {
      Clock.Report report = (Clock.Report) event;
      long time = clock.note(this, reader, report);
      if (report.least() == Clock.QUIET && time > report.emitted() && context.registeredReaders().containsKey(reader)) {
        context.sendEventToSourceReader(reader, new Clock.Time(time));
      }
    }

    @Override
    public void handleSplitRequest(int reader, String host) {}

    @Override
    public Found snapshotState(long checkpoint) {
      if (clock != null && clock.reached(this) != Partition.NO_TIME) {
        found = new Found(found.names, found.unassigned, clock.reached(this));
      }
      return found;
    }

    @Override
    public void close() {
      if (clock != null) {
        clock.leave(this);
      }
      client.close();
    }
  }
}
