import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Uses a JDBC driver as an application would, and prints what it sees. The argument is the URL. */
public class JdbcCheck {
    static void print(String title, ResultSet rows, String... columns) throws SQLException {
        List<String> seen = new ArrayList<>();
        while (rows.next()) {
            List<String> values = new ArrayList<>();
            for (String column : columns) values.add(rows.getString(column));
            seen.add(String.join(" ", values));
        }
        System.out.println(title + ": " + String.join("; ", seen));
    }

    public static void main(String[] args) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("Africa/Abidjan"));
        try (Connection c = DriverManager.getConnection(args[0], "tester", null); Statement s = c.createStatement()) {
            ResultSet r = s.executeQuery("SELECT true, TINYINT '1', SMALLINT '2', 3, BIGINT '4', REAL '1.5', nan(), 12345678901234567890.12, 'é\"', X'00ff', "
                + "DATE '2024-02-29', TIME '01:02:03.456', TIMESTAMP '2024-02-29 01:02:03.123456789', TIMESTAMP '2024-02-29 01:02:03.000 Europe/Paris', "
                + "INTERVAL '2' DAY, INTERVAL '3' MONTH, UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59', JSON '{\"a\":1}', ARRAY[1, NULL], "
                + "MAP(ARRAY[1], ARRAY['x']), CAST(ROW(1, 'y') AS ROW(n bigint, t varchar)), NULL");
            r.next();
            for (int i = 1; i <= r.getMetaData().getColumnCount(); i++) {
                Object value = r.getObject(i);
                if (value instanceof byte[]) value = Arrays.toString((byte[]) value);
                if (value instanceof Array) value = Arrays.toString((Object[]) ((Array) value).getArray());
                if (value instanceof Time) value = r.getString(i);
                System.out.println(r.getMetaData().getColumnTypeName(i).toLowerCase().replace(", ", ",")
                    .replace(" with time zone(3)", "(3) with time zone") // as Presto's driver spells it
                    + " = " + value);
            }

            try (PreparedStatement p = c.prepareStatement("SELECT id, total + ? AS more FROM orders WHERE name = ? AND id > ? ORDER BY id")) {
                p.setBigDecimal(1, new BigDecimal("0.25"));
                p.setString(2, "it's");
                p.setLong(3, 1);
                print("prepared", p.executeQuery(), "id", "more");
                System.out.println("described: " + p.getMetaData().getColumnName(2));
            }

            s.execute("CREATE VIEW big AS SELECT id FROM orders WHERE total > 15");
            print("view", s.executeQuery("SELECT * FROM big ORDER BY id"), "id");
            s.execute("SET SESSION show_internal_columns = true");
            System.out.println("columns: " + s.executeQuery("SELECT * FROM orders").getMetaData().getColumnCount());
            s.execute("RESET SESSION show_internal_columns");

            DatabaseMetaData m = c.getMetaData();
            print("catalogs", m.getCatalogs(), "TABLE_CAT");
            print("schemas", m.getSchemas("test", null), "TABLE_CATALOG", "TABLE_SCHEM");
            print("tables", m.getTables("test", "default", "%", null), "TABLE_NAME", "TABLE_TYPE");
            print("columns", m.getColumns("test", "default", "orders", "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE");
            print("table types", m.getTableTypes(), "TABLE_TYPE");
            print("keys", m.getPrimaryKeys("test", "default", "orders"));
            print("procedures", m.getProcedures(null, null, null));
            System.out.println("types: " + m.getTypeInfo().next() + ", version: " + m.getDatabaseProductVersion());

            System.out.println("user: " + m.getUserName() + ", label: " + m.getSchemas().getMetaData().getColumnLabel(1));

            s.execute("SET TIME ZONE 'Asia/Tokyo'");
            print("zone", s.executeQuery("SELECT current_timezone() AS z"), "z");
            s.execute("SET TIME ZONE LOCAL");
            print("local zone", s.executeQuery("SELECT current_timezone() AS z"), "z");

            c.setAutoCommit(false);
            c.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            print("in a transaction", s.executeQuery("SELECT count(*) AS n FROM orders"), "n");
            c.commit();
            print("in another", s.executeQuery("SELECT count(*) AS n FROM orders"), "n");
            c.rollback();
            c.setAutoCommit(true);

            try (Statement limited = c.createStatement(); PreparedStatement p = c.prepareStatement("SELECT coalesce(?, 'none') AS v")) {
                p.setNull(1, Types.CHAR);
                p.setQueryTimeout(600);
                print("null", p.executeQuery(), "v");
                limited.setQueryTimeout(1);
                limited.executeQuery("SELECT * FROM orders WHERE id = 0 EMIT CHANGES").next();
            } catch (SQLException e) {
                System.out.println("timed out: " + e.getErrorCode());
            }

            s.execute("USE demo.shop");
            System.out.println("in: " + c.getCatalog() + "." + c.getSchema());
            try {
                s.executeQuery("SELECT 1,\n  nope").next();
            } catch (SQLException e) {
                System.out.println("error: " + e.getMessage().replaceAll(".*(line \\d+:\\d+).*", "$1") + ", code " + e.getErrorCode());
            }

            // Trino's driver hands rows to the application a hundred at a time.
            r = s.executeQuery("SELECT i, count(*) AS n FROM test.default.orders, UNNEST(sequence(1, 200)) t(i) GROUP BY i EMIT CHANGES");
            r.next();
            System.out.println("followed: " + r.getString("__op__") + " " + r.getLong("n"));
            r.close();
        }
    }
}
