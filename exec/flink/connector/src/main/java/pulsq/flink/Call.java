package pulsq.flink;

import java.math.BigDecimal;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** One use of a function in a program, with its arguments for the current row. */
final class Call {
  /** The limit of a value that a function makes, in characters or elements. */
  private static final long MAX_SIZE = 32 << 20;

  /** What a function does. Unless it is registered as lenient, no argument is null. */
  interface Body {
    Object apply(Call call);
  }

  /** A function that is an argument. */
  interface Lambda {
    Object apply(Object... arguments);
  }

  final Type result;
  final List<Type> types;
  final Object[] values;
  private String parsedText;
  private Object parsed;

  Call(Type result, List<Type> types) {
    this.result = result;
    this.types = types;
    values = new Object[types.size()];
  }

  String text(int i) {
    return (String) values[i];
  }

  String text(int i, String otherwise) {
    return i < values.length ? text(i) : otherwise;
  }

  long integer(int i) {
    return (Long) values[i];
  }

  long integer(int i, long otherwise) {
    return i < values.length ? integer(i) : otherwise;
  }

  double real(int i) {
    return (Double) values[i];
  }

  /** Returns an integer or a decimal. */
  BigDecimal exact(int i) {
    return values[i] instanceof Long n ? BigDecimal.valueOf(n) : (BigDecimal) values[i];
  }

  byte[] bytes(int i) {
    return (byte[]) values[i];
  }

  ZonedDateTime time(int i) {
    return (ZonedDateTime) values[i];
  }

  List<?> list(int i) {
    return (List<?>) values[i];
  }

  Map<?, ?> map(int i) {
    return (Map<?, ?>) values[i];
  }

  Lambda lambda(int i) {
    return (Lambda) values[i];
  }

  /** Returns what a parser makes of an argument, which is mostly the same for every row. */
  @SuppressWarnings("unchecked")
  <T> T parsed(int i, Function<String, T> parser) {
    if (!text(i).equals(parsedText)) {
      parsed = parser.apply(text(i));
      parsedText = text(i);
    }
    return (T) parsed;
  }

  static void reserve(long size) {
    Misfit.unless(size <= MAX_SIZE, "the value would be over the limit of 32 MiB");
  }
}
