package pulsq.flink;

import java.io.IOException;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.pulsar.client.api.transaction.Transaction;
import org.apache.pulsar.client.api.transaction.TxnID;

/**
 * Writes rows to a topic. If it is transactional, each checkpoint's rows are one transaction, committed after it.
 *
 * @param row has the output's columns, then perhaps the message's event time and its key
 * @param source and subscription name the dead letters of rows that the topic cannot hold
 */
record TopicSink(Settings settings, Output output, Type row, boolean updates, boolean transactional, String source, String subscription)
    implements Sink<RowData>, SupportsCommitter<Serializable>, SupportsWriterState<RowData, TxnID> {

  static TopicSink of(Settings settings, Map<String, String> options, boolean updates) {
    return new TopicSink(settings, Output.of(options::get), new Type(Json.parse(options.get("row"))), updates,
        options.get("delivery").equals("exactly_once"), options.get("source"), options.get("subscription"));
  }

  Transaction begin(Client client) {
    return client.pulsar.newTransaction().withTransactionTimeout(settings.transactionMillis(), TimeUnit.MILLISECONDS).build().join();
  }

  @Override
  public TopicWriter createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public TopicWriter restoreWriter(WriterInitContext context, Collection<TxnID> abandoned) throws IOException {
    TopicWriter writer = new TopicWriter(this, context);
    try {
      writer.open(abandoned);
    } catch (IOException | RuntimeException e) {
      writer.close();
      throw e;
    }
    return writer;
  }

  @Override
  public Committer<Serializable> createCommitter(CommitterInitContext context) {
    return new TopicCommitter(this, context);
  }

  @Override
  public SimpleVersionedSerializer<Serializable> getCommittableSerializer() {
    return new StateSerializer<>();
  }

  @Override
  public SimpleVersionedSerializer<TxnID> getWriterStateSerializer() {
    return new StateSerializer<>();
  }
}
