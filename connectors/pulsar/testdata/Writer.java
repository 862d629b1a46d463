import com.google.protobuf.Duration;
import com.google.protobuf.Field;
import com.google.rpc.RetryInfo;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.util.*;
import java.util.concurrent.TimeUnit;
import org.apache.avro.reflect.AvroDefault;
import org.apache.avro.reflect.AvroSchema;
import org.apache.pulsar.client.api.*;
import org.apache.pulsar.client.api.transaction.Transaction;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;

/** Writes the topics that java_test.go reads. Arguments: service URL, namespace, public key file. It prints the id of a transaction left open. */
public class Writer {
    public enum Tier { FREE, PAID }

    public static class Place {
        public String city;
    }

    public static class Order {
        public long id;
        public String item;
        public Tier tier;
        public Place place;
        public List<Integer> sizes;
    }

    public static class Ledger {
        @AvroSchema("{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":36,\"scale\":18}")
        public BigDecimal amount;
    }

    public static class Node {
        public int n;
        public Node next;
    }

    public static class V0 {
        public int id;
        public String dropped;
    }

    public static class V1 {
        public long id;
        @AvroDefault("7")
        public int added;
    }

    /** The producers' clock, which gives publish times. */
    static class SettableClock extends Clock {
        volatile Instant fixed;

        public Instant instant() { return fixed == null ? Instant.now() : fixed; }
        public ZoneId getZone() { return ZoneOffset.UTC; }
        public Clock withZone(ZoneId zone) { return this; }
    }

    static final SettableClock clock = new SettableClock();
    static PulsarClient client;
    static String namespace;

    public static void main(String[] args) throws Exception {
        // The client's threads would otherwise keep a failed run alive.
        Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            System.exit(1);
        });
        client = PulsarClient.builder().serviceUrl(args[0]).clock(clock).enableTransaction(true).operationTimeout(2, TimeUnit.MINUTES).build();
        namespace = args[1];
        compressions();
        primitives();
        records();
        keyValues();
        metadata();
        chunks();
        transactions();
        encrypted(args[2]);
        timed("timed", n -> n);
        timed("slow-clock", n -> n >= 290 && n < 310 ? n - 280 : n);
        timed("fast-clock", n -> n == 330 ? 5000 : n);
        System.exit(0);
    }

    /** Batches end only at flush. */
    static <T> ProducerBuilder<T> producer(String topic, Schema<T> schema) {
        return client.newProducer(schema).topic(namespace + "/" + topic).batchingMaxPublishDelay(1, TimeUnit.HOURS).sendTimeout(0, TimeUnit.SECONDS);
    }

    @SafeVarargs
    static <T> void write(ProducerBuilder<T> builder, T... values) throws Exception {
        try (Producer<T> producer = builder.create()) {
            for (T value : values) {
                producer.newMessage().value(value).sendAsync();
            }
            producer.flush();
        }
    }

    static Order order(int id) {
        Order order = new Order();
        order.id = id;
        order.item = "item-" + id;
        order.tier = Tier.values()[id % 2];
        order.place = new Place();
        order.place.city = "city-" + id;
        order.sizes = List.of(id, id + 1);
        return order;
    }

    static void compressions() throws Exception {
        for (CompressionType type : CompressionType.values()) {
            String padding = "x".repeat(5000); // Newer clients leave small payloads uncompressed.
            write(producer("compressed", Schema.STRING).compressionType(type), type + " 0" + padding, type + " 1" + padding);
            write(producer("compressed", Schema.STRING).compressionType(type).enableBatching(false), type + " 2" + padding);
        }
    }

    static void primitives() throws Exception {
        long millis = 1_700_000_000_123L;
        write(producer("bytes", Schema.BYTES), new byte[] {0, 1, (byte) 0xff});
        write(producer("string", Schema.STRING), "h\u00e9llo", "", null);
        write(producer("bool", Schema.BOOL), true, false);
        write(producer("int8", Schema.INT8), (byte) -8);
        write(producer("int16", Schema.INT16), (short) -1600);
        write(producer("both-orders", Schema.INT16), (short) 256, (short) 512);
        write(producer("both-orders", Schema.INT16).enableBatching(false), (short) 256);
        write(producer("int32", Schema.INT32), -320000);
        write(producer("int64", Schema.INT64), Long.MIN_VALUE);
        write(producer("float", Schema.FLOAT), 1.5f);
        write(producer("double", Schema.DOUBLE), -2.25);
        write(producer("date", Schema.DATE), new Date(millis));
        write(producer("time", Schema.TIME), new java.sql.Time(3_723_004));
        write(producer("timestamp", Schema.TIMESTAMP), new java.sql.Timestamp(millis));
        write(producer("instant", Schema.INSTANT), Instant.ofEpochSecond(1_700_000_000, 123_456_789));
        write(producer("local-date", Schema.LOCAL_DATE), LocalDate.of(2024, 2, 29));
        write(producer("local-time", Schema.LOCAL_TIME), LocalTime.of(1, 2, 3, 456_789_012));
        write(producer("local-date-time", Schema.LOCAL_DATE_TIME), LocalDateTime.of(2024, 2, 29, 1, 2, 3, 456_789_012));
    }

    static void records() throws Exception {
        write(producer("avro", Schema.AVRO(Order.class)), order(1), null, order(2));
        write(producer("json", Schema.JSON(Order.class)), order(1), null, order(2));

        Ledger ledger = new Ledger();
        ledger.amount = new BigDecimal("123456789012345678.123456789012345678");
        write(producer("decimal", Schema.AVRO(Ledger.class)), ledger);

        Node node = new Node();
        node.n = 1;
        node.next = new Node();
        node.next.n = 2;
        write(producer("recursive", Schema.AVRO(Node.class)), node);

        V0 old = new V0();
        old.id = 1;
        old.dropped = "gone";
        write(producer("versions", Schema.AVRO(V0.class)), old);
        V1 current = new V1();
        current.id = 1L << 40;
        current.added = 8;
        write(producer("versions", Schema.AVRO(V1.class)), current);

        Field field = Field.newBuilder().setName("total").setNumber(3).setKind(Field.Kind.TYPE_DOUBLE).build();
        write(producer("protobuf", Schema.PROTOBUF(Field.class)), field);
        write(producer("protobuf-native", Schema.PROTOBUF_NATIVE(Field.class)), field, Field.getDefaultInstance());
        write(producer("well-known", Schema.PROTOBUF_NATIVE(RetryInfo.class)),
            RetryInfo.newBuilder().setRetryDelay(Duration.newBuilder().setSeconds(90)).build());
    }

    static void keyValues() throws Exception {
        for (KeyValueEncodingType encoding : KeyValueEncodingType.values()) {
            write(producer("kv-" + encoding, Schema.KeyValue(Schema.INT32, Schema.AVRO(Order.class), encoding)),
                new KeyValue<>(1, order(1)), new KeyValue<>(2, null), new KeyValue<>(null, order(3)));
        }
    }

    static void metadata() throws Exception {
        for (boolean batching : new boolean[] {true, false}) {
            try (Producer<String> p = producer("metadata-" + batching, Schema.STRING).producerName("writer").enableBatching(batching).create()) {
                p.newMessage().value("a").key("k1").property("p", "say \"hi\"").eventTime(1_700_000_000_123L).sequenceId(10).sendAsync();
                p.newMessage().value("b").sequenceId(11).sendAsync();
                p.newMessage().value("c").keyBytes(new byte[] {(byte) 0xff, 0}).sequenceId(20).sendAsync();
                p.newMessage().value("d").keyBytes("text".getBytes(StandardCharsets.UTF_8)).sequenceId(21).sendAsync();
                p.newMessage().value("e").key("").sequenceId(22).sendAsync();
                p.flush();
                p.newMessage().value("f").deliverAfter(1, TimeUnit.DAYS).sequenceId(23).send();
            }
        }
    }

    static void chunks() throws Exception {
        Random random = new Random(1);
        StringBuilder text = new StringBuilder("start ");
        random.ints(5000, 'a', 'z').forEach(text::appendCodePoint);
        for (CompressionType type : List.of(CompressionType.NONE, CompressionType.LZ4)) {
            write(producer("chunked", Schema.STRING).enableBatching(false).enableChunking(true).chunkMaxMessageSize(1000).compressionType(type), text + " end");
        }
    }

    static void transactions() throws Exception {
        try (Producer<String> p = producer("transactions", Schema.STRING).enableBatching(false).create()) {
            p.send("before");
            p.send("before too");
            Transaction aborted = client.newTransaction().build().get();
            Transaction committed = client.newTransaction().build().get();
            p.newMessage(aborted).value("aborted").send();
            p.newMessage(committed).value("committed").send();
            p.send("between");
            committed.commit().get();
            p.newMessage(aborted).value("aborted last").send();
            aborted.abort().get();
        }
        try (Producer<String> p = producer("open", Schema.STRING).enableBatching(false).create()) {
            p.send("before");
            Transaction open = client.newTransaction().withTransactionTimeout(1, TimeUnit.HOURS).build().get();
            p.newMessage(open).value("undecided").send();
            p.send("after");
            System.out.print(open.getTxnID().getMostSigBits() + "/" + open.getTxnID().getLeastSigBits());
        }
    }

    /** Message n is published so many minutes into 2024. */
    static void timed(String topic, java.util.function.IntUnaryOperator minute) throws Exception {
        try (Producer<Integer> p = producer(topic, Schema.INT32).enableBatching(false).create()) {
            for (int n = 0; n < 600; n++) {
                clock.fixed = Instant.parse("2024-01-01T00:00:00Z").plusSeconds(60L * minute.applyAsInt(n));
                p.sendAsync(n);
            }
            p.flush();
        }
    }

    static void encrypted(String publicKeyFile) throws Exception {
        String key = "file://" + publicKeyFile;
        write(producer("encrypted", Schema.STRING).addEncryptionKey("main").defaultCryptoKeyReader(key).compressionType(CompressionType.ZSTD), "one", "two");
        write(producer("encrypted", Schema.STRING).addEncryptionKey("main").defaultCryptoKeyReader(key)
            .enableBatching(false).enableChunking(true).chunkMaxMessageSize(1000), "three" + " ".repeat(3000));
    }
}
