package pulsq.flink;

import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.IsoFields;
import java.time.temporal.TemporalAdjusters;
import java.time.temporal.TemporalField;
import java.util.Locale;
import java.util.Map;

/** Calendar arithmetic, in a session whose zone is UTC. */
final class Times {
  static final int MAX_YEAR = 200_000;
  private static final long DAY_MILLIS = 86_400_000;

  /** So many of one of Java's units. */
  private record Unit(ChronoUnit of, int count) {
    static Unit named(Call c) {
      Unit unit = switch (c.text(0).toLowerCase(Locale.ROOT)) {
        case "millisecond" -> new Unit(ChronoUnit.MILLIS, 1);
        case "second" -> new Unit(ChronoUnit.SECONDS, 1);
        case "minute" -> new Unit(ChronoUnit.MINUTES, 1);
        case "hour" -> new Unit(ChronoUnit.HOURS, 1);
        case "day" -> new Unit(ChronoUnit.DAYS, 1);
        case "week" -> new Unit(ChronoUnit.WEEKS, 1);
        case "month" -> new Unit(ChronoUnit.MONTHS, 1);
        case "quarter" -> new Unit(ChronoUnit.MONTHS, 3);
        case "year" -> new Unit(ChronoUnit.MONTHS, 12);
        default -> null;
      };
      Type type = c.types.get(c.types.size() - 1);
      if (unit == null || type.kind == Type.Kind.DATE && unit.of.isTimeBased()) {
        throw new Misfit(c.text(0) + " is not a unit of a " + type);
      }
      return unit;
    }

    ZonedDateTime truncate(ZonedDateTime time) {
      LocalDateTime day = time.toLocalDate().atStartOfDay();
      return switch (of) {
        case DAYS -> time.with(day);
        case WEEKS -> time.with(day.with(DayOfWeek.MONDAY));
        case MONTHS -> time.with(day.withDayOfMonth(1).minusMonths((day.getMonthValue() - 1) % count));
        default -> time.minus(Duration.between(time.toLocalDateTime().truncatedTo(of), time.toLocalDateTime()));
      };
    }

    ZonedDateTime add(ZonedDateTime time, long n) {
      long steps = Math.multiplyExact(n, count);
      return of.isTimeBased() ? time.plus(steps, of) : time.toLocalDateTime().plus(steps, of).atZone(time.getZone());
    }

    /** Counts whole units, to the millisecond, on the clocks of the first time. */
    long between(ZonedDateTime from, ZonedDateTime to) {
      ZonedDateTime start = from.truncatedTo(ChronoUnit.MILLIS), end = to.withZoneSameInstant(from.getZone()).truncatedTo(ChronoUnit.MILLIS);
      if (of != ChronoUnit.MONTHS) {
        return of.isTimeBased() ? of.between(start, end) : of.between(start.toLocalDateTime(), end.toLocalDateTime());
      }
      LocalDateTime a = start.toLocalDateTime(), b = end.toLocalDateTime();
      return (b.isBefore(a) ? -months(b, a) : months(a, b)) / count;
    }

    private static long months(LocalDateTime start, LocalDateTime end) {
      long months = end.getLong(ChronoField.PROLEPTIC_MONTH) - start.getLong(ChronoField.PROLEPTIC_MONTH);
      return start.plusMonths(months).isAfter(end) ? months - 1 : months;
    }
  }

  private Times() {}

  static void define(Map<String, Call.Body> f) {
    Map.<String, TemporalField>of("year", ChronoField.YEAR, "quarter", IsoFields.QUARTER_OF_YEAR, "month", ChronoField.MONTH_OF_YEAR,
        "week", IsoFields.WEEK_OF_WEEK_BASED_YEAR, "year_of_week", IsoFields.WEEK_BASED_YEAR, "day", ChronoField.DAY_OF_MONTH,
        "day_of_week", ChronoField.DAY_OF_WEEK, "day_of_year", ChronoField.DAY_OF_YEAR)
        .forEach((name, field) -> f.put(name, c -> c.time(0).getLong(field)));
    Map.of("hour", ChronoField.HOUR_OF_DAY, "minute", ChronoField.MINUTE_OF_HOUR, "second", ChronoField.SECOND_OF_MINUTE, "millisecond", ChronoField.MILLI_OF_SECOND)
        .forEach((name, field) -> f.put(name, c -> c.time(0).getLong(field)));
    f.put("date", c -> Casts.cast(c.values[0], c.types.get(0), c.result));
    f.put("date_trunc", c -> fit(Unit.named(c).truncate(c.time(1)), c.result));
    f.put("date_add", c -> fit(Unit.named(c).add(c.time(2), c.integer(1)), c.result));
    f.put("date_diff", c -> Unit.named(c).between(c.time(1), c.time(2)));
    f.put("last_day_of_month", c -> fit(c.time(0).with(TemporalAdjusters.lastDayOfMonth()), c.result));
    f.put("at_timezone", c -> c.time(0).withZoneSameInstant(c.parsed(1, TimeText::knownZone)));
    f.put("AT TIME ZONE", f.get("at_timezone"));
    f.put("with_timezone", c -> c.time(0).toLocalDateTime().atZone(c.parsed(1, TimeText::knownZone)));
    f.put("to_milliseconds", c -> c.values[0]);
    f.put("to_unixtime", c -> millis(c.time(0)) / 1e3 + c.time(0).getNano() % 1_000_000 / 1e9);
    f.put("from_unixtime", c -> {
      Misfit.unless(Double.isFinite(c.real(0)), "from_unixtime needs a finite number");
      ZonedDateTime time = fit(ofCount((long) Math.floor(c.real(0) * 1000 + 0.5), 1000), c.result);
      return c.values.length == 1 ? time : time.withZoneSameInstant(c.parsed(1, TimeText::knownZone));
    });
  }

  /** Whether a + or a - has a date or a timestamp as an operand. */
  static boolean isShift(Call c) {
    return c.values[0] instanceof ZonedDateTime || c.values[1] instanceof ZonedDateTime;
  }

  static Object shift(Call c, int sign) {
    int time = c.values[0] instanceof ZonedDateTime ? 0 : 1;
    if (c.values[1 - time] instanceof ZonedDateTime) {
      return Instant.EPOCH.plus(Duration.between(c.time(1), c.time(0))).plusNanos(500_000).toEpochMilli();
    }
    boolean months = c.types.get(1 - time).kind == Type.Kind.MONTHS;
    long n = sign * c.integer(1 - time);
    Misfit.unless(months || c.result.kind != Type.Kind.DATE || n % DAY_MILLIS == 0, "cannot move a date by part of a day");
    return fit(new Unit(months ? ChronoUnit.MONTHS : ChronoUnit.MILLIS, 1).add(c.time(time), n), c.result);
  }

  /** Rounds a time to the precision of a type, or takes its date. */
  static ZonedDateTime fit(ZonedDateTime time, Type type) {
    Misfit.unless(Math.abs(time.getYear()) <= MAX_YEAR, "the time is too far from now");
    if (type.kind == Type.Kind.DATE) {
      return time.toLocalDate().atStartOfDay(ZoneOffset.UTC);
    }
    long tick = (long) Math.pow(10, 9 - type.precision);
    return time.plusNanos((time.getNano() + tick / 2) / tick * tick - time.getNano());
  }

  static long millis(ZonedDateTime time) {
    return time.toInstant().toEpochMilli();
  }

  static ZonedDateTime ofDay(long days) {
    return LocalDate.ofEpochDay(days).atStartOfDay(ZoneOffset.UTC);
  }

  /** Returns the time that is a count of units after 1970. */
  static ZonedDateTime ofCount(long count, long perSecond) {
    return Instant.ofEpochSecond(Math.floorDiv(count, perSecond), Math.floorMod(count, perSecond) * (1_000_000_000 / perSecond)).atZone(ZoneOffset.UTC);
  }
}
