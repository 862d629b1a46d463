package pulsq.flink;

import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * An expression with pulsq's meaning, out of sight of Flink's planner, whose functions and rewrites have another. It is not
 * for use by two threads.
 *
 * <p>It is written as [columns, node], where the columns are a row type. A node is the number of a column or of a lambda's
 * parameter, or else [name, type, arguments…].
 */
final class Program {
  private static final Map<String, Call.Body> FUNCTIONS = new HashMap<>();
  /** The functions that take nulls. Any other gives null for one. */
  private static final Set<String> LENIENT = Set.of(
      "IS NULL", "IS DISTINCT FROM", "IS NOT DISTINCT FROM", "IN", "ARRAY", "ROW", "concat_ws", "KEY", "RANK", "RANKED", "SUCCEEDS", "TIMELY", "UNNEST");

  static {
    Order.define(FUNCTIONS);
    Numbers.define(FUNCTIONS);
    Texts.define(FUNCTIONS);
    Patterns.define(FUNCTIONS);
    Times.define(FUNCTIONS);
    TimeText.define(FUNCTIONS);
    Lists.define(FUNCTIONS);
    JsonFunctions.define(FUNCTIONS);
    Steps.define(FUNCTIONS);
    FUNCTIONS.put("CAST", c -> Casts.cast(c.values[0], c.types.get(0), c.result));
  }

  private interface Step {
    Object run();
  }

  private record Node(Type type, Step step) {
    Object value() {
      return step.run();
    }

    boolean holds() {
      return Boolean.TRUE.equals(value());
    }
  }

  final Type columns, result;
  private final Node root;
  private final List<Type> slotTypes;
  private final Object[] slots;

  Program(Json written) {
    columns = new Type(written.items().get(0));
    slotTypes = new ArrayList<>(columns.parts);
    root = compile(written.items().get(1));
    result = root.type;
    slots = new Object[slotTypes.size()];
  }

  /** Returns the value for a row of plain values, or throws a Misfit. */
  Object run(List<?> row) {
    for (int i = 0; i < columns.parts.size(); i++) {
      slots[i] = row.get(i);
    }
    return root.value();
  }

  private Node compile(Json written) {
    if (!written.isArray()) {
      int slot = Integer.parseInt(written.text());
      return new Node(slotTypes.get(slot), () -> slots[slot]);
    }
    List<Json> items = written.items();
    String name = items.get(0).text();
    Type type = new Type(items.get(1));
    if (name.equals("CONST")) {
      Object value = items.get(2).isNull() ? null : Casts.parse(items.get(2).text(), type);
      return new Node(type, () -> value);
    } else if (name.equals("->")) {
      return lambda(type, items.get(2));
    }
    List<Node> args = new ArrayList<>();
    items.subList(2, items.size()).forEach(item -> args.add(compile(item)));
    if (name.startsWith("regexp_")) {
      Patterns.regex((String) args.get(1).value()); // a constant, so that a pattern which Java refuses stops the deployment
    }
    return new Node(type, form(name, type, args));
  }

  /** The parameters take the next slots, in the order in which the lambdas are written. */
  private Node lambda(Type parameters, Json body) {
    int first = slotTypes.size();
    slotTypes.addAll(parameters.parts);
    Node node = compile(body);
    Call.Lambda lambda = arguments -> {
      System.arraycopy(arguments, 0, slots, first, arguments.length);
      return node.value();
    };
    return new Node(node.type, () -> lambda);
  }

  private static Step form(String name, Type type, List<Node> args) {
    return switch (name) {
      case "AND" -> () -> connect(args, false);
      case "OR" -> () -> connect(args, true);
      case "CASE" -> () -> {
        int i = 0;
        while (i + 1 < args.size() && !args.get(i).holds()) {
          i += 2;
        }
        return args.get(Math.min(i + 1, args.size() - 1)).value();
      };
      case "coalesce" -> () -> {
        Object value = null;
        for (int i = 0; value == null && i < args.size(); i++) {
          value = args.get(i).value();
        }
        return value;
      };
      case "LET" -> () -> ((Call.Lambda) args.get(1).value()).apply(args.get(0).value());
      case "try" -> () -> {
        try {
          return args.get(0).value();
        } catch (Misfit e) {
          return null;
        }
      };
      case "TRY_CAST" -> () -> {
        Object value = args.get(0).value();
        try {
          return Casts.cast(value, args.get(0).type, type);
        } catch (Misfit e) {
          return null;
        }
      };
      default -> function(name, type, args);
    };
  }

  private static Boolean connect(List<Node> terms, boolean deciding) {
    Boolean answer = !deciding;
    for (Node term : terms) {
      Object value = term.value();
      if (value == null) {
        answer = null;
      } else if (value.equals(deciding)) {
        return deciding;
      }
    }
    return answer;
  }

  private static Step function(String name, Type type, List<Node> args) {
    Call.Body body = FUNCTIONS.get(name);
    if (body == null) {
      throw new IllegalArgumentException("this pulsq-flink.jar lacks " + name + "; build it from the source of the pulsq that deploys");
    }
    Call call = new Call(type, args.stream().map(Node::type).toList());
    boolean strict = !LENIENT.contains(name);
    return () -> {
      Arrays.setAll(call.values, i -> args.get(i).value());
      try {
        return strict && Arrays.asList(call.values).contains(null) ? null : body.apply(call);
      } catch (ArithmeticException | DateTimeException | IllegalArgumentException | IndexOutOfBoundsException e) {
        throw new Misfit(name + ": " + e.getMessage());
      } catch (StackOverflowError e) {
        throw new Misfit(name + ": the value is too long for Java to match");
      }
    };
  }
}
