package pulsq.flink;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The functions of JSON, and casts from it. */
final class JsonFunctions {
  private static final Pattern STEP = Pattern.compile("\\G(?:\\.([\\p{L}\\p{Nd}_:-]+)|\\[([\\p{L}\\p{Nd}_:-]+)]|\\[\"([^\"\\\\]*)\"]|\\['(.*?)'])");
  private static final String SHORT_ESCAPES = "\"\\\n\r\t\b\f";

  private JsonFunctions() {}

  static void define(Map<String, Call.Body> f) {
    f.put("json_parse", c -> canonical(Json.parse(c.text(0))));
    f.put("json_format", c -> c.values[0]);
    f.put("json_extract", atPath(value -> value.compact(JsonFunctions::respell)));
    f.put("json_extract_scalar", atPath(value -> value.isNull() ? null : value.text()));
    f.put("json_size", atPath(value -> (long) value.items().size()));
    f.put("json_array_length", c -> {
      Json value = valid(c.text(0));
      return value != null && value.isArray() ? (Long) (long) value.items().size() : null;
    });
  }

  private static Json valid(String text) {
    try {
      return Json.parse(text);
    } catch (Misfit e) {
      return null;
    }
  }

  private static Call.Body atPath(Function<Json, Object> answer) {
    return c -> {
      List<String> path = c.parsed(1, JsonFunctions::path);
      Json value = valid(c.text(0));
      for (int i = 0; value != null && i < path.size(); i++) {
        String step = path.get(i);
        int at = !value.isArray() ? value.keys().indexOf(step) : step.length() < 10 && Casts.isInteger(step) ? Integer.parseInt(step) : -1;
        value = at >= 0 && at < value.items().size() ? value.items().get(at) : null;
      }
      return value == null ? null : answer.apply(value);
    };
  }

  private static List<String> path(String text) {
    Misfit.unless(text.startsWith("$"), "a JSON path starts with $");
    List<String> steps = new ArrayList<>();
    int end = 1;
    for (Matcher m = STEP.matcher(text).region(end, text.length()); m.find(); end = m.end()) {
      for (int group = 1; group <= m.groupCount(); group++) {
        if (m.group(group) != null) {
          steps.add(m.group(group));
        }
      }
    }
    Misfit.unless(end == text.length(), text + " is not a valid JSON path");
    return steps;
  }

  /** Spells a number with a point or an exponent as a double, unless that would lose digits. */
  private static String respell(String number) {
    double x = Double.parseDouble(number);
    if (Casts.isInteger(number) || Double.isInfinite(x)) {
      return number;
    }
    String respelt = Numbers.shortest(x, false);
    return new BigDecimal(respelt).compareTo(new BigDecimal(number)) == 0 ? respelt : number;
  }

  private static String canonical(Json value) {
    if (value.isArray()) {
      return "[" + String.join(",", value.items().stream().map(JsonFunctions::canonical).toList()) + "]";
    } else if (!value.isObject()) {
      return value.isString() ? Json.quote(value.text(), SHORT_ESCAPES) : value.compact(JsonFunctions::respell);
    }
    Map<String, Json> sorted = new TreeMap<>(Order::compare);
    sorted.putAll(value.members());
    StringJoiner members = new StringJoiner(",", "{", "}");
    sorted.forEach((key, item) -> members.add(Json.quote(key, SHORT_ESCAPES) + ":" + canonical(item)));
    return members.toString();
  }

  /** Casts to any type but a row. */
  static Object cast(Json value, Type to) {
    if (to.kind == Type.Kind.JSON) {
      return value.toString();
    } else if (value.isNull()) {
      return null;
    } else if (value.isArray() && to.kind == Type.Kind.ARRAY) {
      return value.items().stream().map(item -> cast(item, to.element())).toList();
    } else if (value.isObject() && to.kind == Type.Kind.MAP && value.members().size() == value.keys().size()) {
      Map<String, Object> map = new LinkedHashMap<>();
      value.members().forEach((key, item) -> map.put(key, cast(item, to.element())));
      return map;
    } else if (value.text() == null) {
      throw new IllegalArgumentException();
    }
    String text = value.text();
    boolean number = value.token().isNumeric(), fraction = number && !Casts.isInteger(text);
    if (value.token().isBoolean() && to.isNumber()) {
      text = text.equals("true") ? "1" : "0";
    } else if (number && to.kind == Type.Kind.BOOLEAN) {
      return Double.parseDouble(text) != 0;
    } else if (fraction && to.isInteger()) {
      return Numbers.fit(Numbers.parseDecimal(text), to);
    } else if (fraction && to.kind == Type.Kind.VARCHAR) {
      return Numbers.scientific(Double.parseDouble(text), false);
    }
    return Casts.parse(text, to);
  }
}
