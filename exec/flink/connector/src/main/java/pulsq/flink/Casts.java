package pulsq.flink;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** CAST. */
final class Casts {
  private static final Pattern SPACE_AROUND = Pattern.compile("\\A\\p{IsWhite_Space}+|\\p{IsWhite_Space}+\\z");
  private static final Pattern INTEGER = Pattern.compile("[+-]?\\d+");

  private Casts() {}

  static Object cast(Object value, Type from, Type to) {
    try {
      return value == null ? null : castPresent(value, from, to);
    } catch (ArithmeticException | DateTimeException | IllegalArgumentException e) {
      throw new Misfit(String.format("cannot cast %.60s to %s", Json.write(value, from), to));
    }
  }

  private static Object castPresent(Object value, Type from, Type to) {
    if (from.kind == Type.Kind.JSON) {
      return JsonFunctions.cast(Json.parse((String) value), to);
    } else if (from.kind == Type.Kind.VARCHAR) {
      return to.kind == Type.Kind.VARCHAR ? value : parse(SPACE_AROUND.matcher((String) value).replaceAll(""), to);
    }
    return switch (to.kind) {
      case VARCHAR -> text(value, from);
      case DATE, TIMESTAMP, TIMESTAMPTZ -> Times.fit(to.kind == Type.Kind.TIMESTAMPTZ ? (ZonedDateTime) value : wall((ZonedDateTime) value), to);
      case ARRAY -> ((List<?>) value).stream().map(item -> cast(item, from.element(), to.element())).toList();
      case MAP -> {
        Map<Object, Object> map = new LinkedHashMap<>();
        ((Map<?, ?>) value).forEach((key, item) -> map.put(key, cast(item, from.element(), to.element())));
        yield map;
      }
      case ROW -> IntStream.range(0, to.parts.size()).mapToObj(i -> cast(((List<?>) value).get(i), from.parts.get(i), to.parts.get(i))).toList();
      case BOOLEAN -> value instanceof Number n ? (Object) (n.doubleValue() != 0) : value;
      case VARBINARY, MILLIS, MONTHS -> value;
      default -> number(value instanceof Boolean yes ? (Long) (yes ? 1L : 0L) : (Number) value, from, to);
    };
  }

  private static ZonedDateTime wall(ZonedDateTime time) {
    return time.withZoneSameLocal(ZoneOffset.UTC);
  }

  private static Object number(Number n, Type from, Type to) {
    if (to.isFloat()) {
      return Numbers.narrow(n.doubleValue(), to);
    } else if (n instanceof Double x) {
      return Numbers.fit(to.isInteger() ? new BigDecimal(x) : new BigDecimal(Numbers.shortest(x, from.kind == Type.Kind.REAL)), to);
    }
    return Numbers.fit(n instanceof BigDecimal exact ? exact : BigDecimal.valueOf(n.longValue()), to);
  }

  /** Returns the value that text spells, or throws. Bytes are in base64 and intervals are numbers, as in a program's constants. */
  static Object parse(String text, Type to) {
    return switch (to.kind) {
      case VARCHAR, JSON -> text;
      case VARBINARY -> Base64.getDecoder().decode(text);
      case BOOLEAN -> switch (text.toLowerCase(Locale.ROOT)) {
        case "true", "t", "1" -> true;
        case "false", "f", "0" -> false;
        default -> throw new IllegalArgumentException();
      };
      case TINYINT, SMALLINT, INTEGER, BIGINT, MILLIS, MONTHS -> (Object) Numbers.fit(Long.parseLong(isInteger(text) ? text : ""), to);
      case REAL, DOUBLE -> (Object) Numbers.parseFloat(text, to);
      case DECIMAL -> Numbers.fit(Numbers.parseDecimal(text), to);
      case DATE, TIMESTAMP, TIMESTAMPTZ -> {
        TimeText.Written written = TimeText.parse(text);
        if (written == null || to.kind == Type.Kind.DATE && (written.hasTime() || written.zone() != null)) {
          throw new IllegalArgumentException();
        }
        yield Times.fit(to.kind == Type.Kind.TIMESTAMPTZ ? written.zoned() : written.wall().atZone(ZoneOffset.UTC), to);
      }
      default -> throw new IllegalArgumentException();
    };
  }

  static boolean isInteger(String text) {
    return INTEGER.matcher(text).matches();
  }

  /** Returns the text that parse reads back. */
  static String text(Object value, Type type) {
    return switch (type.kind) {
      case REAL, DOUBLE -> Numbers.scientific((Double) value, type.kind == Type.Kind.REAL);
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case VARBINARY -> Base64.getEncoder().encodeToString((byte[]) value);
      case DATE, TIMESTAMP, TIMESTAMPTZ -> TimeText.shown((ZonedDateTime) value, type);
      default -> value.toString();
    };
  }
}
