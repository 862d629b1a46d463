import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.table.gateway.SqlGateway;
import org.apache.flink.table.gateway.service.context.DefaultContext;
import org.apache.flink.table.gateway.service.session.SessionManager;

/** A Flink session cluster of 16 slots, and its SQL Gateway, on loopback. The arguments are their two ports. */
public class Cluster {
  public static void main(String[] args) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      System.exit(1);
    });
    Map<String, String> settings = new HashMap<>(Map.of(
        "rest.port", args[0], "sql-gateway.endpoint.rest.port", args[1],
        "execution.target", "remote", "jobmanager.scheduler", "adaptive",
        "jobmanager.adaptive-scheduler.executing.cooldown-after-rescaling", "0s",
        "taskmanager.memory.managed.size", "1g", "taskmanager.memory.network.min", "512m", "taskmanager.memory.network.max", "512m"));
    settings.putAll(Map.of("heartbeat.timeout", "5min", "pekko.ask.timeout", "2min")); // for a busy machine
    settings.put("table.generated-code.max-length", "40000"); // splitting code for the JIT compiler takes most of the planner's time
    for (String address : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host",
        "taskmanager.bind-host", "sql-gateway.endpoint.rest.address", "sql-gateway.endpoint.rest.bind-address")) {
      settings.put(address, "127.0.0.1");
    }
    Configuration configuration = Configuration.fromMap(settings);
    new MiniCluster(new MiniClusterConfiguration.Builder().setConfiguration(configuration).setNumSlotsPerTaskManager(16).build()).start();
    SqlGateway gateway = new SqlGateway(configuration, SessionManager.create(new DefaultContext(configuration, List.of())));
    gateway.start();
    gateway.waitUntilStop();
  }
}
