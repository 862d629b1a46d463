package pulsq.flink;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.regex.Pattern;
import org.apache.pulsar.shade.com.fasterxml.jackson.core.io.NumberOutput;

/** Arithmetic, the mathematical functions, and numbers as text. */
final class Numbers {
  /** Past this exponent a number fits no exact type, and rounding it would take very long. */
  private static final int MAX_EXPONENT = 2000;
  private static final Pattern DECIMAL = Pattern.compile("[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?");

  private Numbers() {}

  static void define(Map<String, Call.Body> f) {
    Call.Body add = arithmetic(Math::addExact, Double::sum, BigDecimal::add);
    Call.Body subtract = arithmetic(Math::subtractExact, (a, b) -> a - b, BigDecimal::subtract);
    Call.Body divide = arithmetic((a, b) -> b == -1 ? Math.negateExact(a) : a / b, (a, b) -> a / b, null);
    f.put("+", c -> Times.isShift(c) ? Times.shift(c, 1) : add.apply(c));
    f.put("-", c -> {
      if (c.values.length == 1) {
        return c.result.isFloat() ? (Object) (-c.real(0)) : fit(c.exact(0).negate(), c.result);
      }
      return Times.isShift(c) ? Times.shift(c, -1) : subtract.apply(c);
    });
    f.put("*", arithmetic(Math::multiplyExact, (a, b) -> a * b, BigDecimal::multiply));
    f.put("/", c -> c.result.kind == Type.Kind.DECIMAL ? fit(c.exact(0).divide(c.exact(1), c.result.scale, RoundingMode.HALF_UP), c.result) : divide.apply(c));
    f.put("%", arithmetic((a, b) -> a % b, (a, b) -> a % b, BigDecimal::remainder));
    f.put("mod", f.get("%"));

    f.put("abs", c -> c.result.isFloat() ? (Object) Math.abs(c.real(0)) : fit(c.exact(0).abs(), c.result));
    f.put("sign", c -> c.result.isFloat() ? (Object) Math.signum(c.real(0)) : fit(BigDecimal.valueOf(c.exact(0).signum()), c.result));
    f.put("ceiling", c -> c.result.isFloat() ? (Object) Math.ceil(c.real(0)) : toPlaces(c, RoundingMode.CEILING));
    f.put("floor", c -> c.result.isFloat() ? (Object) Math.floor(c.real(0)) : toPlaces(c, RoundingMode.FLOOR));
    f.put("truncate", c -> c.result.isFloat() ? (Object) Math.copySign(Math.floor(Math.abs(c.real(0))), c.real(0)) : toPlaces(c, RoundingMode.DOWN));
    f.put("round", c -> c.result.isFloat() ? (Object) narrow(round(c.real(0), c.integer(1, 0)), c.result) : toPlaces(c, RoundingMode.HALF_UP));

    Map.<String, DoubleUnaryOperator>of("sqrt", Math::sqrt, "cbrt", Math::cbrt, "exp", Math::exp, "ln", Math::log, "log10", Math::log10,
        "log2", Numbers::log2, "degrees", x -> x * (180 / Math.PI), "radians", x -> x * (Math.PI / 180))
        .forEach((name, function) -> f.put(name, c -> function.applyAsDouble(c.real(0))));
    Map.<String, DoubleUnaryOperator>of("sin", Math::sin, "cos", Math::cos, "tan", Math::tan, "asin", Math::asin, "acos", Math::acos, "atan", Math::atan)
        .forEach((name, function) -> f.put(name, c -> function.applyAsDouble(c.real(0))));
    f.put("atan2", c -> Math.atan2(c.real(0), c.real(1)));
    f.put("log", c -> Math.log(c.real(1)) / Math.log(c.real(0)));
    f.put("power", c -> Math.pow(c.real(0), c.real(1)));
    f.put("is_nan", c -> Double.isNaN(c.real(0)));
    f.put("is_infinite", c -> Double.isInfinite(c.real(0)));
    f.put("is_finite", c -> Double.isFinite(c.real(0)));
    f.put("bitwise_and", c -> c.integer(0) & c.integer(1));
    f.put("bitwise_or", c -> c.integer(0) | c.integer(1));
    f.put("bitwise_xor", c -> c.integer(0) ^ c.integer(1));
    f.put("bitwise_not", c -> ~c.integer(0));
  }

  private static Call.Body arithmetic(LongBinaryOperator integers, DoubleBinaryOperator floats, BinaryOperator<BigDecimal> decimals) {
    return c -> switch (c.result.kind) {
      case REAL, DOUBLE -> (Object) narrow(floats.applyAsDouble(c.real(0), c.real(1)), c.result);
      case DECIMAL -> fit(decimals.apply(c.exact(0), c.exact(1)), c.result);
      default -> (Object) fit(integers.applyAsLong(c.integer(0), c.integer(1)), c.result);
    };
  }

  /** Is exact at the powers of two. */
  private static double log2(double x) {
    int exponent = Math.getExponent(x);
    return x == Math.scalb(1.0, exponent) && Double.isFinite(x) ? exponent : Math.log(x) / Math.log(2);
  }

  private static Object toPlaces(Call c, RoundingMode mode) {
    int places = (int) Math.max(-MAX_EXPONENT, Math.min(c.integer(1, 0), c.exact(0).scale()));
    return fit(c.exact(0).setScale(places, mode), c.result);
  }

  static double round(double x, long places) {
    double factor = places == 0 ? 1 : Double.parseDouble("1e" + places), size = Math.abs(x * factor), whole = Math.floor(size);
    if (!Double.isFinite(size)) {
      return x;
    }
    return factor == 0 || x == 0 ? 0 : Math.copySign(size - whole >= 0.5 ? whole + 1 : whole, x) / factor;
  }

  static double narrow(double x, Type type) {
    return type.kind == Type.Kind.REAL ? (float) x : x;
  }

  static long fit(long n, Type type) {
    long cut = switch (type.kind) {
      case TINYINT -> (byte) n;
      case SMALLINT -> (short) n;
      case INTEGER, MONTHS -> (int) n;
      default -> n;
    };
    if (cut != n) {
      throw new Misfit(n + " is out of range for " + type);
    }
    return n;
  }

  /** Rounds a number to an integer or decimal type. */
  static Object fit(BigDecimal number, Type type) {
    BigDecimal rounded = number.setScale(type.scale, RoundingMode.HALF_UP);
    if (type.kind == Type.Kind.DECIMAL ? rounded.precision() > type.precision : rounded.unscaledValue().bitLength() >= Long.SIZE) {
      throw new Misfit(number + " is out of range for " + type);
    }
    return type.kind == Type.Kind.DECIMAL ? rounded : (Object) fit(rounded.longValue(), type);
  }

  static BigDecimal parseDecimal(String text) {
    BigDecimal number = DECIMAL.matcher(text).matches() ? new BigDecimal(text) : null;
    if (number == null || Math.abs(number.scale()) > MAX_EXPONENT) {
      throw new NumberFormatException();
    }
    return number;
  }

  static double parseFloat(String text, Type type) {
    if (!DECIMAL.matcher(text).matches() && !text.matches("[+-]?(NaN|Infinity)")) {
      throw new NumberFormatException();
    }
    return type.kind == Type.Kind.REAL ? Float.parseFloat(text) : Double.parseDouble(text);
  }

  /** Returns the fewest digits that stand for a float, which Java's own toString does not before version 19. */
  static String shortest(double x, boolean single) {
    return single ? NumberOutput.toString((float) x, true) : NumberOutput.toString(x, true);
  }

  /** Returns a float as a cast to text gives it: 1.5E0, 1.0E2, 0E0. */
  static String scientific(double x, boolean single) {
    if (!Double.isFinite(x)) {
      return Double.toString(x);
    }
    String sign = Math.copySign(1, x) < 0 ? "-" : "";
    BigDecimal number = new BigDecimal(shortest(Math.abs(x), single)).stripTrailingZeros();
    String digits = number.unscaledValue().toString();
    return sign + (x == 0 ? "0E0" : digits.charAt(0) + "." + (digits.length() > 1 ? digits.substring(1) : "0") + "E" + (digits.length() - 1 - number.scale()));
  }
}
