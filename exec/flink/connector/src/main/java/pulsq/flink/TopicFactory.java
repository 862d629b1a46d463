package pulsq.flink;

import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsSourceWatermark;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/**
 * The connector "pulsq". Only pulsq writes its options. The sources and sinks have ids of their own, so that a
 * savepoint still finds them after the steps between have changed.
 */
public final class TopicFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  @Override
  public String factoryIdentifier() {
    return "pulsq";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(ConfigOptions.key("topic").stringType().noDefaultValue());
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    return new SourceTable(Scan.of(Settings.of(context.getConfiguration()), context.getCatalogTable().getOptions()), context);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    boolean updates = context.getPrimaryKeyIndexes().length > 0;
    TopicSink sink = TopicSink.of(Settings.of(context.getConfiguration()), context.getCatalogTable().getOptions(), updates);
    return new SinkTable(sink, context.getObjectIdentifier().getObjectName());
  }

  private record SourceTable(Scan scan, org.apache.flink.table.factories.DynamicTableFactory.Context table)
      implements ScanTableSource, SupportsSourceWatermark {
    @Override
    public ChangelogMode getChangelogMode() {
      return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      return new DataStreamScanProvider() {
        @Override
        public DataStream<RowData> produceDataStream(ProviderContext provider, StreamExecutionEnvironment env) {
          return env.fromSource(new TopicSource(scan), WatermarkStrategy.noWatermarks(), scan.topic(),
                  context.<RowData>createTypeInformation(table.getPhysicalRowDataType()))
              .uid(scan.topic() + " " + scan.subscription());
        }

        @Override
        public boolean isBounded() {
          return false;
        }
      };
    }

    @Override
    public void applySourceWatermark() {}

    @Override
    public DynamicTableSource copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return scan.topic();
    }
  }

  private record SinkTable(TopicSink sink, String name) implements DynamicTableSink {
    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
      return sink.updates() ? ChangelogMode.upsert(false) : ChangelogMode.insertOnly();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
      return (DataStreamSinkProvider) (provider, rows) ->
          rows.sinkTo(sink).name(sink.output().topic()).uid(name).setParallelism(rows.getParallelism());
    }

    @Override
    public DynamicTableSink copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return sink.output().topic();
    }
  }
}
