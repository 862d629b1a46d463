package pulsq.flink;

/** Says that a message or a row cannot be used. It is a fault of the data, so the job can go on without it. */
final class Misfit extends RuntimeException {
  private static final long serialVersionUID = 1;

  static final Misfit LATE = new Misfit("late", "late"), NO_EVENT_TIME = new Misfit("no_event_time", "no event time"), NO_KEY = new Misfit("no_key", "no key");

  /** The kind of dead letter, as a local run names it. */
  final String kind;

  Misfit(String reason) {
    this("failed", reason);
  }

  Misfit(String kind, String reason) {
    super(reason, null, false, false);
    this.kind = kind;
  }

  static void unless(boolean fits, String reason) {
    if (!fits) {
      throw new Misfit(reason);
    }
  }
}
