package pulsq.flink;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Functions of arrays, maps and rows. */
final class Lists {
  private Lists() {}

  static void define(Map<String, Call.Body> f) {
    f.put("ARRAY", c -> Arrays.asList(c.values.clone()));
    f.put("ROW", f.get("ARRAY"));
    f.put("FIELD", c -> c.list(0).get((int) c.integer(1)));
    f.put("[]", c -> element(c, false));
    f.put("element_at", c -> element(c, true));
    f.put("cardinality", c -> (long) (c.values[0] instanceof Map<?, ?> map ? map.size() : c.list(0).size()));
    f.put("contains", c -> Order.contains(c.list(0), c.values[1]));
    f.put("array_position", c -> IntStream.range(0, c.list(0).size()).filter(i -> Order.equal(c.list(0).get(i), c.values[1])).findFirst().orElse(-1) + 1L);
    f.put("array_min", c -> Order.extreme(c.list(0), -1));
    f.put("array_max", c -> Order.extreme(c.list(0), 1));
    f.put("array_remove", c -> c.list(0).stream().filter(item -> !Order.equal(item, c.values[1])).toList());
    f.put("array_sort", c -> c.list(0).stream().sorted(Order::compare).toList());
    f.put("array_distinct", c -> c.list(0).stream().filter(new TreeSet<Object>(Order::compare)::add).toList());
    f.put("array_join", c -> Texts.join(c.list(0).stream().map(item -> item == null ? c.text(2, null) : Casts.text(item, c.types.get(0).element())), c.text(1)));
    f.put("flatten", c -> c.list(0).stream().filter(list -> list != null).flatMap(list -> ((List<?>) list).stream()).toList());
    f.put("slice", Lists::slice);

    f.put("transform", c -> c.list(0).stream().map(item -> c.lambda(1).apply(item)).toList());
    f.put("filter", c -> c.list(0).stream().filter(item -> Boolean.TRUE.equals(c.lambda(1).apply(item))).toList());
    f.put("any_match", c -> matches(c, true, true));
    f.put("all_match", c -> matches(c, false, false));
    f.put("none_match", c -> matches(c, true, false));

    f.put("map", Lists::map);
    f.put("map_keys", c -> new ArrayList<>(c.map(0).keySet()));
    f.put("map_values", c -> new ArrayList<>(c.map(0).values()));
    f.put("map_concat", c -> {
      Map<Object, Object> all = new LinkedHashMap<>();
      Arrays.stream(c.values).forEach(map -> all.putAll((Map<?, ?>) map));
      return all;
    });
    f.put("map_filter", c -> {
      Map<Object, Object> kept = new LinkedHashMap<>(c.map(0));
      kept.entrySet().removeIf(entry -> !Boolean.TRUE.equals(c.lambda(1).apply(entry.getKey(), entry.getValue())));
      return kept;
    });
    f.put("transform_values", c -> {
      Map<Object, Object> changed = new LinkedHashMap<>(c.map(0));
      changed.replaceAll((key, value) -> c.lambda(1).apply(key, value));
      return changed;
    });
  }

  private static Object element(Call c, boolean lenient) {
    if (c.values[0] instanceof Map<?, ?> map) {
      Misfit.unless(lenient || map.containsKey(c.values[1]), "the map has no such key");
      return map.get(c.values[1]);
    }
    Misfit.unless(c.integer(1) != 0, "array positions count from 1, not 0");
    long position = c.integer(1) < 0 && lenient ? c.integer(1) + c.list(0).size() + 1 : c.integer(1);
    boolean within = position >= 1 && position <= c.list(0).size();
    Misfit.unless(lenient || within, "the array has no such position");
    return within ? c.list(0).get((int) position - 1) : null;
  }

  /** Gives the answer if the function has the deciding value for some element. */
  private static Boolean matches(Call c, boolean deciding, boolean answer) {
    Boolean found = Order.contains(c.list(0).stream().map(item -> c.lambda(1).apply(item)).toList(), deciding);
    return found == null ? null : found == answer;
  }

  private static List<?> slice(Call c) {
    Misfit.unless(c.integer(1) != 0 && c.integer(2) >= 0, "slice needs a start other than 0 and a length that is not negative");
    int size = c.list(0).size();
    long from = c.integer(1) > 0 ? c.integer(1) - 1 : size + c.integer(1);
    return from < 0 || from >= size ? List.of() : c.list(0).subList((int) from, (int) (from + Math.min(c.integer(2), size - from)));
  }

  private static Map<Object, Object> map(Call c) {
    Misfit.unless(c.list(0).size() == c.list(1).size(), "a map needs as many keys as values");
    Map<Object, Object> map = new LinkedHashMap<>();
    for (Object key : c.list(0)) {
      Misfit.unless(key != null && !map.containsKey(key), "a map's keys must differ and not be NULL");
      map.put(key, c.list(1).get(map.size()));
    }
    return map;
  }

  /** An argument that is nested less deeply than the result is one element. */
  static List<Object> concat(Call c) {
    List<Object> all = new ArrayList<>();
    for (int i = 0; i < c.values.length; i++) {
      all.addAll(depth(c.types.get(i)) == depth(c.result) ? c.list(i) : List.of(c.values[i]));
    }
    Call.reserve(all.size());
    return all;
  }

  private static int depth(Type type) {
    return type.kind == Type.Kind.ARRAY ? 1 + depth(type.element()) : 0;
  }

  static List<Object> reverse(List<?> list) {
    List<Object> reversed = new ArrayList<>(list);
    Collections.reverse(reversed);
    return reversed;
  }
}
