package pulsq.flink;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The functions that no query names. The translator builds a pipeline's steps from them. */
final class Steps {
  /** Added to an exact number, it gives a positive one of a fixed length. */
  private static final BigInteger BIAS = BigInteger.valueOf(3).shiftLeft(128);
  private static final int DESCENDING = 1, NULLS_FIRST = 2, NAN_LAST = 4;

  private Steps() {}

  static void define(Map<String, Call.Body> f) {
    f.put("KEY", Steps::key);
    f.put("KEY TEXT", c -> keyText(c.values[0], c.types.get(0)));
    f.put("TIMELY", Steps::timely);
    f.put("SUCCEEDS", c -> true);
    f.put("RANK", Steps::rank);
    // A rank, then a space and a value if that is not null. Flink's MIN of such texts finds the value that comes first.
    f.put("RANKED", c -> c.values[1] == null ? c.text(0) : c.text(0) + " " + Casts.text(c.values[1], c.types.get(1)));
    f.put("UNRANKED", c -> {
      int space = c.text(0).indexOf(' ');
      return space < 0 ? null : Casts.parse(c.text(0).substring(space + 1), c.result);
    });
    // Takes rows of a rank and a value, and gives the values in order.
    f.put("SORTED", c -> c.list(0).stream().map(row -> (List<?>) row).sorted(Comparator.comparing(row -> (String) row.get(0))).map(row -> row.get(1)).toList());
    f.put("UNNEST", Steps::unnest);
  }

  /** The message key of a row. One value stands alone unless it could be taken for the array that stands for any other key. */
  private static String key(Call c) {
    String only = c.values.length == 1 && c.values[0] != null ? keyText(c.values[0], c.types.get(0)) : "";
    if (!only.isEmpty() && !only.equals("[null]") && !(only.startsWith("[\"") && only.endsWith("\"]"))) {
      return only;
    }
    StringJoiner array = new StringJoiner(",", "[", "]");
    for (int i = 0; i < c.values.length; i++) {
      array.add(Json.write(c.values[i], c.types.get(i)));
    }
    return array.toString();
  }

  private static String keyText(Object value, Type type) {
    return type.isNumber() || !type.parts.isEmpty() ? Json.write(value, type) : Json.scalar(value, type);
  }

  /**
   * Fails for a row that Flink's next step would drop. It takes a time, whether that may be null, and the watermark; then the
   * length and offset of the slices in which time closes, and how long after its slice's end a row is still wanted.
   */
  private static boolean timely(Call c) {
    if (c.values[0] == null && !(Boolean) c.values[1]) {
      throw Misfit.NO_EVENT_TIME;
    }
    if (c.values[0] != null && c.values[2] != null) {
      long time = Times.millis(c.time(0)), end = time - Math.floorMod(time - c.integer(4), c.integer(3)) + c.integer(3);
      if (end + c.integer(5) - 1 <= Times.millis(c.time(2))) {
        throw Misfit.LATE;
      }
    }
    return true;
  }

  /** Takes keys, each followed by the bits of its order, and returns ASCII text with no space that sorts as they do. */
  private static String rank(Call c) {
    StringBuilder rank = new StringBuilder();
    for (int i = 0; i < c.values.length; i += 2) {
      Object key = c.values[i];
      long order = c.integer(i + 1);
      if (key == null || Order.isNaN(key) && (order & NAN_LAST) != 0) {
        rank.append(key != null ? '2' : (order & NULLS_FIRST) != 0 ? '0' : '3');
        continue;
      }
      byte[] bytes = key instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : key instanceof byte[] own ? own.clone() : magnitude(key).add(BIAS).toByteArray();
      boolean descends = (order & DESCENDING) != 0;
      for (int at = 0; descends && at < bytes.length; at++) {
        bytes[at] = (byte) ~bytes[at];
      }
      rank.append('1').append(HexFormat.of().formatHex(bytes)).append(descends ? 'z' : '!');
    }
    return rank.toString();
  }

  private static BigInteger magnitude(Object key) {
    if (key instanceof Double x) {
      long bits = Double.doubleToLongBits(x + 0.0);
      return BigInteger.valueOf(bits < 0 ? bits ^ Long.MAX_VALUE : bits);
    } else if (key instanceof ZonedDateTime time) {
      return BigInteger.valueOf(time.toEpochSecond()).shiftLeft(Integer.SIZE).add(BigInteger.valueOf(time.getNano()));
    } else if (key instanceof BigDecimal exact) {
      return exact.unscaledValue();
    }
    return BigInteger.valueOf(key instanceof Boolean yes ? yes ? 1 : 0 : (Long) key);
  }

  /** Takes whether to give a row where there is none, whether to number the rows, and then the arrays and maps. */
  private static List<List<Object>> unnest(Call c) {
    List<List<?>> columns = new ArrayList<>();
    for (int i = 2; i < c.values.length; i++) {
      Type type = c.types.get(i);
      if (type.kind == Type.Kind.MAP) {
        Map<?, ?> map = c.values[i] == null ? Map.of() : c.map(i);
        columns.add(new ArrayList<>(map.keySet()));
        columns.add(new ArrayList<>(map.values()));
        continue;
      }
      List<?> list = c.values[i] == null ? List.of() : c.list(i);
      if (type.element().kind != Type.Kind.ROW) {
        columns.add(list);
        continue;
      }
      for (int f = 0; f < type.element().parts.size(); f++) {
        int field = f;
        columns.add(list.stream().map(row -> row == null ? null : ((List<?>) row).get(field)).toList());
      }
    }
    List<List<Object>> rows = new ArrayList<>();
    for (int n = 0, count = columns.stream().mapToInt(List::size).max().orElse(0); n < count; n++) {
      List<Object> row = new ArrayList<>();
      for (List<?> column : columns) {
        row.add(n < column.size() ? column.get(n) : null);
      }
      if ((Boolean) c.values[1]) {
        row.add(n + 1L);
      }
      rows.add(row);
    }
    return rows.isEmpty() && (Boolean) c.values[0] ? List.of(Collections.nCopies(c.result.element().parts.size(), null)) : rows;
  }
}
