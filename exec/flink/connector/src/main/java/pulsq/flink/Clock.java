package pulsq.flink;

import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * Gives the time to the tasks of a job whose partitions are all quiet, as a local run does: that of the rest of their table,
 * or else that of the other tables, or else one that moves on from the greatest watermark at the speed of the clock.
 *
 * <p>No task is ever idle in Flink's sense. The watermark of a task is therefore never behind that of a step which it feeds,
 * and so shows which rows that step would drop. The enumerators of a job share a clock, as they share the job manager's JVM.
 */
final class Clock {
  static final long QUIET = Long.MAX_VALUE;
  private static final Report UNHEARD = new Report(Partition.NO_TIME, Partition.NO_TIME, Partition.NO_TIME);
  private static final Map<String, Clock> JOBS = new HashMap<>();

  /** From a task: the least watermark of its partitions that are not quiet, the greatest of all, and its own. */
  record Report(long least, long greatest, long emitted) implements SourceEvent {}

  /** To a task that is quiet. */
  record Time(long watermark) implements SourceEvent {}

  private final String job;
  private final Map<Object, Report[]> sources = new IdentityHashMap<>();
  private boolean coasting;
  /** While time coasts, how far it is ahead of the clock. */
  private long offset;

  private Clock(String job) {
    this.job = job;
  }

  static synchronized Clock join(String job, Object source, int tasks) {
    Clock clock = JOBS.computeIfAbsent(job, Clock::new);
    Report[] reports = new Report[tasks];
    Arrays.fill(reports, UNHEARD);
    clock.sources.put(source, reports);
    return clock;
  }

  void leave(Object source) {
    synchronized (Clock.class) {
      sources.remove(source);
      if (sources.isEmpty()) {
        JOBS.remove(job, this);
      }
    }
  }

  /** Has a task that has failed hold time back. */
  void forget(Object source, int task) {
    note(source, task, UNHEARD);
  }

  /** Takes a task's report, and returns the time for the quiet tasks of its source. */
  long note(Object source, int task, Report report) {
    synchronized (Clock.class) {
      sources.get(source)[task] = report;
      long own = QUIET, least = QUIET, greatest = Partition.NO_TIME;
      for (var entry : sources.entrySet()) {
        for (Report each : entry.getValue()) {
          own = entry.getKey() == source ? Math.min(own, each.least) : own;
          least = Math.min(least, each.least);
          greatest = Math.max(greatest, each.greatest);
        }
      }
      long now = System.nanoTime() / 1_000_000;
      offset = coasting ? offset : greatest - now;
      coasting = least == QUIET && greatest != Partition.NO_TIME;
      return coasting ? now + offset : own != QUIET ? own : least != QUIET ? least : Partition.NO_TIME;
    }
  }

  /** Returns the watermark that all of a source's tasks have reached. */
  long reached(Object source) {
    synchronized (Clock.class) {
      return Arrays.stream(sources.get(source)).mapToLong(Report::emitted).min().orElseThrow();
    }
  }
}
