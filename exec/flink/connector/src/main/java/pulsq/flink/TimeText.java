package pulsq.flink;

import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.SignStyle;
import java.time.format.TextStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.IsoFields;
import java.time.temporal.TemporalField;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Times as text. */
final class TimeText {
  private static final Pattern TIMESTAMP = Pattern.compile(
      "([+-]?\\d{4,6})-(\\d\\d?+)-(\\d\\d?+)(?:[ Tt](\\d\\d?):(\\d\\d?+)(?::(\\d\\d?+)(?:\\.(\\d++))?+)?+)?+(?: *+(.+))?");
  private static final Pattern OFFSET = Pattern.compile("([+-])(\\d\\d?+)(?::?([0-5]\\d))?");
  private static final Pattern JODA_ITEM = Pattern.compile("''|'((?:[^']|'')*)'?|([a-zA-Z])\\2*|.", Pattern.DOTALL);
  private static final Pattern MYSQL_ITEM = Pattern.compile("%(.?)|[^%]+", Pattern.DOTALL);
  private static final int MAX_OFFSET_MINUTES = 14 * 60;
  private static final Map<String, String> ZONES = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private static final Map<Character, TemporalField> JODA_FIELDS = Map.ofEntries(
      Map.entry('y', ChronoField.YEAR), Map.entry('Y', ChronoField.YEAR), Map.entry('x', IsoFields.WEEK_BASED_YEAR),
      Map.entry('w', IsoFields.WEEK_OF_WEEK_BASED_YEAR), Map.entry('e', ChronoField.DAY_OF_WEEK), Map.entry('E', ChronoField.DAY_OF_WEEK),
      Map.entry('D', ChronoField.DAY_OF_YEAR), Map.entry('M', ChronoField.MONTH_OF_YEAR), Map.entry('d', ChronoField.DAY_OF_MONTH),
      Map.entry('a', ChronoField.AMPM_OF_DAY), Map.entry('K', ChronoField.HOUR_OF_AMPM), Map.entry('h', ChronoField.CLOCK_HOUR_OF_AMPM),
      Map.entry('H', ChronoField.HOUR_OF_DAY), Map.entry('k', ChronoField.CLOCK_HOUR_OF_DAY), Map.entry('m', ChronoField.MINUTE_OF_HOUR),
      Map.entry('s', ChronoField.SECOND_OF_MINUTE));

  static {
    ZoneId.getAvailableZoneIds().forEach(name -> ZONES.put(name, name));
  }

  /** A timestamp as it was written. The zone is null if it had none, and digits counts those after the point. */
  record Written(LocalDateTime wall, boolean hasTime, int digits, ZoneId zone) {
    ZonedDateTime zoned() {
      return wall.atZone(zone == null ? ZoneOffset.UTC : zone);
    }
  }

  private TimeText() {}

  static void define(Map<String, Call.Body> f) {
    f.put("to_iso8601", c -> iso(c.time(0), c.types.get(0)));
    f.put("date_format", c -> c.parsed(1, TimeText::mysql).format(toMillis(c)));
    f.put("format_datetime", c -> c.parsed(1, TimeText::joda).format(toMillis(c)));
  }

  /** Reads a date, then perhaps a T or a space and a time, then perhaps a zone. It returns null for anything else. */
  static Written parse(String text) {
    Matcher m = TIMESTAMP.matcher(text);
    if (!m.matches() || Math.abs(number(m, 1)) > Times.MAX_YEAR) {
      return null;
    }
    String fraction = m.group(7) == null ? "" : m.group(7);
    try {
      LocalDateTime wall = LocalDateTime.of(number(m, 1), number(m, 2), number(m, 3), number(m, 4), number(m, 5), number(m, 6),
          Integer.parseInt((fraction + "000000000").substring(0, 9)));
      return new Written(wall, m.group(4) != null, fraction.length(), m.group(8) == null ? null : knownZone(m.group(8)));
    } catch (DateTimeException e) {
      return null;
    }
  }

  private static int number(Matcher m, int group) {
    return m.group(group) == null ? 0 : Integer.parseInt(m.group(group));
  }

  /** Reads Z, an offset such as +05:30, +0530 or +05, or a zone's name. */
  static ZoneId knownZone(String name) {
    Matcher m = OFFSET.matcher(name);
    if (m.matches() && number(m, 2) * 60 + number(m, 3) <= MAX_OFFSET_MINUTES) {
      return ZoneOffset.ofTotalSeconds((number(m, 2) * 60 + number(m, 3)) * (m.group(1).equals("-") ? -60 : 60));
    } else if (name.equalsIgnoreCase("Z") || name.equalsIgnoreCase("UTC")) {
      return ZoneOffset.UTC;
    } else if (!ZONES.containsKey(name)) {
      throw new DateTimeException(name + " is not a time zone");
    }
    return ZoneId.of(ZONES.get(name));
  }

  /** Returns a time as a cast to text gives it. */
  static String shown(ZonedDateTime time, Type type) {
    String zone = time.getZone().equals(ZoneOffset.UTC) ? "UTC" : time.getZone().getId();
    return wall(time, type, ' ') + (type.kind == Type.Kind.TIMESTAMPTZ ? " " + zone : "");
  }

  static String iso(ZonedDateTime time, Type type) {
    ZoneOffset offset = ZoneOffset.ofTotalSeconds(time.getOffset().getTotalSeconds() / 60 * 60); // old zones have seconds
    return wall(time.withZoneSameInstant(offset), type, 'T') + (type.kind == Type.Kind.TIMESTAMPTZ ? offset.getId() : "");
  }

  private static String wall(ZonedDateTime time, Type type, char separator) {
    if (type.kind == Type.Kind.DATE) {
      return time.toLocalDate().toString();
    }
    String fraction = type.precision == 0 ? "" : "." + Integer.toString(1_000_000_000 + time.getNano()).substring(1, 1 + type.precision);
    return time.toLocalDate().toString() + separator + time.toLocalTime().withNano(0).format(DateTimeFormatter.ISO_LOCAL_TIME) + fraction;
  }

  /** Formats work to the millisecond, to which a time with no zone is rounded. */
  private static ZonedDateTime toMillis(Call c) {
    return c.types.get(0).kind == Type.Kind.TIMESTAMP ? c.time(0).plusNanos(500_000) : c.time(0);
  }

  private static DateTimeFormatter joda(String pattern) {
    DateTimeFormatterBuilder format = new DateTimeFormatterBuilder();
    for (Matcher item = JODA_ITEM.matcher(pattern); item.find(); ) {
      if (item.group(2) != null) {
        addField(format, item.group());
      } else {
        format.appendLiteral((item.group(1) == null ? item.group() : item.group(1)).replace("''", "'"));
      }
    }
    return format.toFormatter(Locale.US);
  }

  private static DateTimeFormatter mysql(String pattern) {
    DateTimeFormatterBuilder format = new DateTimeFormatterBuilder();
    for (Matcher item = MYSQL_ITEM.matcher(pattern); item.find(); ) {
      String code = item.group(1);
      String joda = code == null ? null : switch (code) {
        case "a" -> "EEE";
        case "W" -> "EEEE";
        case "b" -> "MMM";
        case "M" -> "MMMM";
        case "p" -> "a";
        case "y" -> "yy";
        case "Y" -> "yyyy";
        case "x" -> "xxxx";
        case "v" -> "ww";
        case "j" -> "DDD";
        case "c" -> "M";
        case "m" -> "MM";
        case "e" -> "d";
        case "d" -> "dd";
        case "k" -> "H";
        case "H" -> "HH";
        case "l" -> "h";
        case "h", "I" -> "hh";
        case "i" -> "mm";
        case "s", "S" -> "ss";
        case "f" -> "SSSSSS";
        case "T" -> "HH:mm:ss";
        case "r" -> "hh:mm:ss a";
        default -> null;
      };
      if (joda == null) {
        format.appendLiteral(code == null ? item.group() : code);
      } else {
        format.append(joda(joda));
      }
    }
    return format.toFormatter(Locale.US);
  }

  private static void addField(DateTimeFormatterBuilder format, String letters) {
    char letter = letters.charAt(0);
    int width = letters.length();
    TemporalField field = JODA_FIELDS.get(letter);
    if (letter == 'S') {
      format.appendFraction(ChronoField.MILLI_OF_SECOND, Math.min(width, 3), Math.min(width, 3), false).appendLiteral("0".repeat(Math.max(width - 3, 0)));
    } else if (letter == 'E' || letter == 'a' || letter == 'M' && width >= 3) {
      format.appendText(field, width >= 4 ? TextStyle.FULL : TextStyle.SHORT);
    } else if (width == 2 && "yYx".indexOf(letter) >= 0) {
      format.appendValueReduced(field, 2, 2, 2000);
    } else {
      format.appendValue(field, width, 19, SignStyle.NORMAL);
    }
  }
}
