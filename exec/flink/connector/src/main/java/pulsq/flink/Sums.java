package pulsq.flink;

import java.math.BigDecimal;
import java.math.MathContext;
import org.apache.flink.table.functions.AggregateFunction;

/** Aggregates of doubles whose sums are exact, so that a row which is retracted, or leaves a frame, leaves no trace. */
public abstract class Sums extends AggregateFunction<Double, Sums.State> {
  /** The accumulator. Flink has no type for decimals of any length but text. */
  public static final class State {
    public long count, nan, above, below;
    public String values = "0", squares = "0";
  }

  public static final class Sum extends Sums {
    @Override
    public Double getValue(State state) {
      return quotient(state, 1);
    }
  }

  public static final class Mean extends Sums {
    @Override
    public Double getValue(State state) {
      return quotient(state, state.count);
    }
  }

  public static final class Variance extends Sums {
    @Override
    public Double getValue(State state) {
      return variance(state, state.count);
    }
  }

  public static final class SampleVariance extends Sums {
    @Override
    public Double getValue(State state) {
      return variance(state, state.count - 1);
    }
  }

  @Override
  public State createAccumulator() {
    return new State();
  }

  public void accumulate(State state, Double x) {
    change(state, x, 1);
  }

  public void retract(State state, Double x) {
    change(state, x, -1);
  }

  public void merge(State state, Iterable<State> others) {
    for (State other : others) {
      state.count += other.count;
      state.nan += other.nan;
      state.above += other.above;
      state.below += other.below;
      add(state, new BigDecimal(other.values), new BigDecimal(other.squares));
    }
  }

  private static void change(State state, Double x, int sign) {
    if (x == null) {
      return;
    }
    state.count += sign;
    state.nan += x.isNaN() ? sign : 0;
    state.above += x == Double.POSITIVE_INFINITY ? sign : 0;
    state.below += x == Double.NEGATIVE_INFINITY ? sign : 0;
    if (Double.isFinite(x)) {
      add(state, new BigDecimal(x * sign), new BigDecimal(x * sign).multiply(new BigDecimal(x)));
    }
  }

  private static void add(State state, BigDecimal values, BigDecimal squares) {
    state.values = new BigDecimal(state.values).add(values).toString();
    state.squares = new BigDecimal(state.squares).add(squares).toString();
  }

  static Double quotient(State state, long divisor) {
    double notFinite = (state.nan > 0 ? Double.NaN : 0) + (state.above > 0 ? Double.POSITIVE_INFINITY : 0) + (state.below > 0 ? Double.NEGATIVE_INFINITY : 0);
    return state.count == 0 ? null : (Double) (notFinite + new BigDecimal(state.values).doubleValue() / divisor);
  }

  static Double variance(State state, long divisor) {
    if (divisor <= 0 || state.nan + state.above + state.below > 0) {
      return divisor <= 0 ? null : (Double) Double.NaN;
    }
    BigDecimal n = BigDecimal.valueOf(state.count), spread = new BigDecimal(state.squares).multiply(n).subtract(new BigDecimal(state.values).pow(2));
    return spread.divide(n.multiply(BigDecimal.valueOf(divisor)), MathContext.DECIMAL128).doubleValue();
  }
}
