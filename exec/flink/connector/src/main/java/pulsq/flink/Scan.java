package pulsq.flink;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What to read from a topic. A row has the columns, then Flink's time attribute if there is an event time, then the row's
 * place in the table's order if it is ordered.
 *
 * @param paths lead into the payload, or name an internal column
 * @param time is a program that gives the event time, or null
 * @param key has the columns by which a row replaces another, if any
 * @param inferred says that the types are guesses, which take only what was written as that type
 */
record Scan(Settings settings, String topic, String subscription, Type columns, List<List<String>> paths, String time, long delayMillis,
    long idleMillis, List<Integer> key, boolean ordered, boolean inferred, boolean failOnError) implements Serializable {

  static Scan of(Settings settings, Map<String, String> options) {
    return new Scan(settings, options.get("topic"), options.get("subscription"), new Type(Json.parse(options.get("columns"))),
        Json.parse(options.get("fields")).items().stream().map(path -> path.items().stream().map(Json::text).toList()).toList(),
        options.get("time"), Long.parseLong(options.getOrDefault("delay-ms", "0")), Long.parseLong(options.getOrDefault("idle-ms", "0")),
        Json.parse(options.getOrDefault("key", "[]")).items().stream().map(column -> Integer.valueOf(column.text())).toList(),
        options.containsKey("ordered"), options.containsKey("inferred"), options.containsKey("fail-on-error"));
  }

  /** Whether rows replace one another by something other than the message key, which is all that a tombstone has. */
  boolean tracesKeys() {
    return key.size() > 1 || key.size() == 1 && !paths.get(key.get(0)).get(0).equals("__key__");
  }
}
