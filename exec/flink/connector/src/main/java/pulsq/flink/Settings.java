package pulsq.flink;

import java.io.Serializable;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;

/**
 * What a script sets for the whole job, under names that start with "pulsq.".
 *
 * @param clientConf is the path of a client.conf on each of Flink's machines, or null. Only that file holds secrets
 * @param letters is the pipeline's own dead-letter topic, or null
 * @param inDoubt says what became of an earlier job's transactions if Pulsar no longer shows it
 */
record Settings(String url, String clientConf, Output letters, long transactionMillis, String inDoubt) implements Serializable {
  static Settings of(ReadableConfig config) {
    UnaryOperator<String> get = name -> config.get(ConfigOptions.key("pulsq." + name).stringType().noDefaultValue());
    if (get.apply("url") == null) {
      throw new IllegalArgumentException("this pulsq-flink.jar is not that of the pulsq that deploys");
    }
    return new Settings(get.apply("url"), get.apply("client-conf"),
        get.apply("letters.topic") == null ? null : Output.of(name -> get.apply("letters." + name)),
        Long.parseLong(get.apply("transaction-timeout-ms")), get.apply("in-doubt"));
  }
}
