package pulsq.flink;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Converts what Payloads gives to the plain values of columns. A declared type takes whatever has a plain meaning. An inferred
 * one takes only what was written as that type, and so never rounds.
 */
record Values(boolean inferred) {
  /** Returns an object's member, or null. A declared name matches in any case. */
  Object member(Object object, String name) {
    if (object == null || object instanceof Json json && json.isNull()) {
      return null;
    }
    if (object instanceof Json json && json.isObject()) {
      int at = json.keys().lastIndexOf(name);
      for (int i = json.keys().size() - 1; at < 0 && i >= 0 && !inferred; i--) {
        at = name.equalsIgnoreCase(json.keys().get(i)) ? i : -1;
      }
      return at < 0 ? null : json.items().get(at);
    }
    if (!(object instanceof Map<?, ?> map)) {
      throw new Misfit("the value that should hold " + name + " is not an object");
    }
    return map.get(map.containsKey(name) ? name : map.keySet().stream().filter(key -> name.equalsIgnoreCase((String) key)).findFirst().orElse(null));
  }

  Object convert(Object value, Type type) {
    try {
      return value == null || value instanceof Json json && json.isNull() ? null : convertPresent(value, type);
    } catch (ArithmeticException | ClassCastException | DateTimeException | IllegalArgumentException e) {
      throw new Misfit(String.format("%.60s is not a %s", value, type));
    }
  }

  private Object convertPresent(Object value, Type type) {
    switch (type.kind) {
      case ROW:
        return IntStream.range(0, type.parts.size()).mapToObj(i -> convert(member(value, type.names.get(i)), type.parts.get(i))).toList();
      case ARRAY:
        return (value instanceof Json json && json.isArray() ? json.items() : (List<?>) value).stream().map(item -> convert(item, type.element())).toList();
      case MAP:
        Map<Object, Object> map = new LinkedHashMap<>(value instanceof Json json && json.isObject() ? json.members() : (Map<?, ?>) value);
        map.replaceAll((key, item) -> convert(item, type.element()));
        return map;
      default:
        return value instanceof Json json ? fromJson(json, type) : fromTyped(value, type);
    }
  }

  /** Takes a value from Avro, or from a message's metadata. */
  private static Object fromTyped(Object value, Type type) {
    if (value instanceof ZonedDateTime time) {
      require(type.isTimestamp() || type.kind == Type.Kind.DATE);
      return Times.fit(time, type);
    } else if (value instanceof Long n && type.isInteger()) {
      return Numbers.fit(n, type);
    } else if (value instanceof Double x && type.isFloat()) {
      return Numbers.narrow(x, type);
    } else if (type.kind == Type.Kind.VARBINARY && value instanceof byte[] || type.kind == Type.Kind.VARCHAR && value instanceof String) {
      return value;
    }
    require(value instanceof Number || value instanceof String || value instanceof Boolean);
    return new Values(false).fromText(value.toString(), value instanceof String, type);
  }

  private Object fromJson(Json json, Type type) {
    if (type.kind == Type.Kind.JSON || type.kind == Type.Kind.VARCHAR && !json.isString() && !inferred) {
      return json.toString();
    }
    require(json.text() != null && (json.token().isBoolean() ? type.kind == Type.Kind.BOOLEAN
        : !inferred || (json.isString() ? type.kind == Type.Kind.VARCHAR || type.isTimestamp() : type.isNumber())));
    return fromText(json.text(), json.isString(), type);
  }

  private Object fromText(String text, boolean quoted, Type type) {
    if (type.isTimestamp()) {
      return timestamp(text, type);
    } else if (type.isFloat()) {
      double x = Numbers.parseFloat(text, type);
      require(!Double.isInfinite(x) || text.endsWith("Infinity"));
      return x;
    } else if (type.isNumber()) {
      BigDecimal number = Numbers.parseDecimal(text);
      return Numbers.fit(inferred || type.isInteger() ? number.setScale(type.scale, RoundingMode.UNNECESSARY) : number, type);
    } else if (type.kind == Type.Kind.DATE && !quoted) {
      return Times.fit(Times.ofDay(Long.parseLong(text)), type);
    }
    require(quoted || type.kind != Type.Kind.VARBINARY);
    return Casts.parse(text, type);
  }

  /** A whole number counts seconds, milliseconds or microseconds, as the precision needs. One with a fraction counts seconds. */
  private ZonedDateTime timestamp(String text, Type type) {
    TimeText.Written written = TimeText.parse(text);
    boolean zoned = type.kind == Type.Kind.TIMESTAMPTZ;
    require(!inferred || written != null && written.hasTime() && written.digits() <= type.precision && (zoned || written.zone() == null));
    if (written != null) {
      return Times.fit(zoned ? written.zoned() : written.zoned().withZoneSameInstant(ZoneOffset.UTC), type);
    } else if (Casts.isInteger(text)) {
      return Times.fit(Times.ofCount(Long.parseLong(text), type.precision == 0 ? 1 : type.precision <= 3 ? 1_000 : 1_000_000), type);
    }
    return Times.fit(Times.ofCount(Numbers.parseDecimal(text).movePointRight(9).setScale(0, RoundingMode.HALF_UP).longValueExact(), 1_000_000_000), type);
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new IllegalArgumentException();
    }
  }
}
