package pulsq.flink;

import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/** Comparisons of values that are not nested. */
final class Order {
  private Order() {}

  static void define(Map<String, Call.Body> f) {
    f.put("=", comparison(order -> order == 0));
    f.put("<", comparison(order -> order < 0));
    f.put("<=", comparison(order -> order <= 0));
    f.put(">", comparison(order -> order > 0));
    f.put(">=", comparison(order -> order >= 0));
    f.put("<>", c -> !equal(c.values[0], c.values[1]));
    f.put("IS DISTINCT FROM", c -> compare(c.values[0], c.values[1]) != 0);
    f.put("IS NOT DISTINCT FROM", c -> compare(c.values[0], c.values[1]) == 0);
    f.put("IS NULL", c -> c.values[0] == null);
    f.put("NOT", c -> !(Boolean) c.values[0]);
    f.put("IN", c -> c.values[0] == null ? null : contains(Arrays.asList(c.values).subList(1, c.values.length), c.values[0]));
    f.put("greatest", c -> extreme(Arrays.asList(c.values), 1));
    f.put("least", c -> extreme(Arrays.asList(c.values), -1));
  }

  private static Call.Body comparison(IntPredicate holds) {
    return c -> !isNaN(c.values[0]) && !isNaN(c.values[1]) && holds.test(compare(c.values[0], c.values[1]));
  }

  static boolean isNaN(Object value) {
    return value instanceof Double number && number.isNaN();
  }

  static boolean equal(Object a, Object b) {
    return !isNaN(a) && compare(a, b) == 0;
  }

  /** A total order, in which NaN comes after the numbers and null comes last. */
  @SuppressWarnings("unchecked")
  static int compare(Object a, Object b) {
    if (a == null || b == null) {
      return Boolean.compare(a == null, b == null);
    } else if (a instanceof String text) {
      return compareText(text, (String) b);
    } else if (a instanceof Double number) {
      return Double.compare(number + 0.0, (Double) b + 0.0);
    } else if (a instanceof byte[] bytes) {
      return Arrays.compareUnsigned(bytes, (byte[]) b);
    } else if (a instanceof ZonedDateTime time) {
      return time.toInstant().compareTo(((ZonedDateTime) b).toInstant());
    }
    return ((Comparable<Object>) a).compareTo(b);
  }

  private static int compareText(String a, String b) {
    for (int i = 0; i < a.length() && i < b.length(); i++) {
      if (a.charAt(i) != b.charAt(i)) {
        return Integer.compare(a.codePointAt(i), b.codePointAt(i));
      }
    }
    return a.length() - b.length();
  }

  /** Returns null if only a null might be the value. */
  static Boolean contains(List<?> list, Object value) {
    Boolean found = false;
    for (Object item : list) {
      if (item == null) {
        found = null;
      } else if (equal(item, value)) {
        return true;
      }
    }
    return found;
  }

  /** Returns the greatest value if direction is 1 and the least if it is -1, or null if any is null. NaN beats nothing. */
  static Object extreme(List<?> values, int direction) {
    Object best = null;
    for (Object value : values) {
      if (value == null) {
        return null;
      } else if (best == null || !isNaN(value) && (isNaN(best) || compare(value, best) * direction > 0)) {
        best = value;
      }
    }
    return best;
  }
}
