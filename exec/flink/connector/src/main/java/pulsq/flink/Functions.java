package pulsq.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.ArgumentCount;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.ConstantArgumentCount;
import org.apache.flink.table.types.inference.InputTypeStrategy;
import org.apache.flink.table.types.inference.Signature;
import org.apache.flink.table.types.inference.TypeInference;

/** The functions by which a script runs a Program. Each takes its text, and then its columns. */
public final class Functions {
  private Functions() {}

  /** The value of a program. One that fails stops the job. */
  public static class Value extends ScalarFunction implements SpecializedFunction {
    String text;
    transient Program program;

    @Override
    public UserDefinedFunction specialize(SpecializedContext context) {
      Value value = new Value();
      value.text = literal(context.getCallContext(), 0);
      return value;
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory types) {
      return inference(UnaryOperator.identity());
    }

    @Override
    public boolean supportsConstantFolding() {
      return false;
    }

    @Override
    public void open(FunctionContext context) {
      program = new Program(Json.parse(text));
    }

    public Object eval(Object... arguments) {
      return program.result.toFlink(program.run(row(program, arguments)));
    }
  }

  /** Whether a program is true. If it fails, the row is a dead letter of the topic and subscription that are the last arguments. */
  public static final class Keep extends Value {
    private Settings settings;
    private String topic, subscription;
    private transient Rejects rejects;

    @Override
    public UserDefinedFunction specialize(SpecializedContext context) {
      CallContext call = context.getCallContext();
      Keep keep = new Keep();
      keep.text = literal(call, 0);
      keep.topic = literal(call, call.getArgumentDataTypes().size() - 2);
      keep.subscription = literal(call, call.getArgumentDataTypes().size() - 1);
      keep.settings = Settings.of(context.getConfiguration());
      return keep;
    }

    /** This keeps Flink's planner from moving the call to where it would see other rows. */
    @Override
    public boolean isDeterministic() {
      return false;
    }

    @Override
    public void open(FunctionContext context) {
      super.open(context);
      rejects = new Rejects(settings, topic, subscription);
    }

    @Override
    public Object eval(Object... arguments) {
      List<Object> row = row(program, arguments);
      try {
        return Boolean.TRUE.equals(program.run(row));
      } catch (Misfit e) {
        rejects.add(row, program.columns, e);
        return false;
      }
    }

    @Override
    public void close() {
      if (rejects != null) {
        rejects.close();
      }
    }
  }

  /** The rows in the array that a program gives. */
  public static final class Expand extends TableFunction<RowData> implements SpecializedFunction {
    private String text;
    private transient Program program;

    @Override
    public UserDefinedFunction specialize(SpecializedContext context) {
      Expand expand = new Expand();
      expand.text = literal(context.getCallContext(), 0);
      return expand;
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory types) {
      return inference(Type::element);
    }

    @Override
    public void open(FunctionContext context) {
      program = new Program(Json.parse(text));
    }

    public void eval(Object... arguments) {
      for (Object row : (List<?>) program.run(row(program, arguments))) {
        collect((RowData) program.result.element().toFlink(row));
      }
    }
  }

  private static String literal(CallContext call, int position) {
    return call.getArgumentValue(position, String.class).orElseThrow();
  }

  private static List<Object> row(Program program, Object[] arguments) {
    List<Object> row = new ArrayList<>();
    for (Type column : program.columns.parts) {
      row.add(column.fromFlink(arguments[row.size() + 1]));
    }
    return row;
  }

  /** Takes any arguments, and gives the type that follows from that of the program, all in Flink's internal form. */
  private static TypeInference inference(UnaryOperator<Type> result) {
    InputTypeStrategy internal = new InputTypeStrategy() {
      @Override
      public ArgumentCount getArgumentCount() {
        return ConstantArgumentCount.from(1);
      }

      @Override
      public Optional<List<DataType>> inferInputTypes(CallContext call, boolean throwOnFailure) {
        return Optional.of(call.getArgumentDataTypes().stream().map(DataType::toInternal).toList());
      }

      @Override
      public List<Signature> getExpectedSignatures(FunctionDefinition definition) {
        return List.of(Signature.of(Signature.Argument.of("program"), Signature.Argument.ofVarying("column")));
      }
    };
    return TypeInference.newBuilder().inputTypeStrategy(internal)
        .outputTypeStrategy(call -> Optional.of(result.apply(new Program(Json.parse(literal(call, 0))).result).carrier().toInternal())).build();
  }
}
