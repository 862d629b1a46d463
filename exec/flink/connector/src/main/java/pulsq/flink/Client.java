package pulsq.flink;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.impl.PulsarClientImpl;

/** A Pulsar client that the tasks of one JVM share. The last to close it ends it. */
final class Client implements AutoCloseable {
  private record Key(String url, String conf, boolean transactions) {}

  private static final Map<Key, Client> OPEN = new HashMap<>();

  final PulsarClientImpl pulsar;
  private final Key key;
  private int users;

  private Client(Key key) {
    this.key = key;
    ClientBuilder builder = PulsarClient.builder().serviceUrl(key.url).enableTransaction(key.transactions).enableTlsHostnameVerification(true);
    try {
      pulsar = (PulsarClientImpl) (key.conf == null ? builder : configure(builder, key.conf)).build();
    } catch (IOException e) {
      throw new FlinkRuntimeException("cannot connect to " + key.url, e);
    }
  }

  /** Applies the settings of a client.conf that pulsq itself reads, apart from the addresses. */
  private static ClientBuilder configure(ClientBuilder builder, String path) throws IOException {
    Properties conf = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(path))) {
      conf.load(file);
    }
    UnaryOperator<String> get = name -> conf.getProperty(name, "").isBlank() ? null : conf.getProperty(name).strip();
    try {
      builder.authentication(get.apply("authPlugin"), get.apply("authParams"));
    } catch (IOException | RuntimeException e) { // its message may quote the secret
      throw new IOException("cannot use the authPlugin and authParams of " + path + ": the plugin must be the name of a Java class");
    }
    if (get.apply("listenerName") != null) {
      builder.listenerName(get.apply("listenerName"));
    }
    return builder.tlsTrustCertsFilePath(get.apply("tlsTrustCertsFilePath"))
        .tlsCertificateFilePath(get.apply("tlsCertificateFilePath")).tlsKeyFilePath(get.apply("tlsKeyFilePath"))
        .allowTlsInsecureConnection("true".equalsIgnoreCase(get.apply("tlsAllowInsecureConnection")))
        .enableTlsHostnameVerification(!"false".equalsIgnoreCase(get.apply("tlsEnableHostnameVerification")));
  }

  static Client open(Settings settings, boolean transactions) {
    synchronized (OPEN) {
      Client client = OPEN.computeIfAbsent(new Key(settings.url(), settings.clientConf(), transactions), Client::new);
      client.users++;
      return client;
    }
  }

  @Override
  public void close() {
    synchronized (OPEN) {
      if (--users == 0) {
        OPEN.remove(key);
        pulsar.closeAsync();
      }
    }
  }
}
