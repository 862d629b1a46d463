-- The pipeline of TestDeploy for the steps that flink_queries.sql lacks, on the same topics. Rows with a negative id only move time on.
SET idle_timeout = '1h';
CREATE TABLE all_orders (
  id BIGINT, product BIGINT, region VARCHAR, quantity INTEGER, weight DOUBLE, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (topic = '${IN}/orders');
CREATE TABLE all_payments (id BIGINT, amount BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH (topic = '${IN}/payments');
CREATE TABLE guessed (paid AS from_unixtime(ts / 1000), WATERMARK FOR paid AS paid - INTERVAL '5' SECOND) WITH (topic = '${IN}/payments');
CREATE TABLE products WITH (topic = '${IN}/products');
CREATE TABLE makers WITH (topic = '${IN}/makers');
CREATE VIEW orders AS SELECT * FROM all_orders WHERE id >= 0;
CREATE VIEW payments AS SELECT * FROM all_payments WHERE id >= 0;

CREATE TABLE sessions WITH (topic = '${OUT}/sessions') AS
SELECT product, window_start, window_end, count(*) AS n, max_by(id, quantity) AS largest
FROM TABLE(SESSION(TABLE orders PARTITION BY product, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY product, window_start, window_end;

CREATE TABLE shifted WITH (topic = '${OUT}/shifted', format = 'json') AS
SELECT window_start, array_agg(id ORDER BY amount) AS ids, round(stddev(amount), 6) AS spread
FROM tumble(guessed, paid, INTERVAL '1' MINUTE, INTERVAL '-10' SECOND) WHERE id >= 0 GROUP BY window_start, window_end;

CREATE TABLE busiest WITH (topic = '${OUT}/busiest') AS
WITH counted AS (SELECT window_end, product, count(*) AS n FROM tumble(orders, ts, INTERVAL '1' MINUTE) GROUP BY product, window_start, window_end)
SELECT window_end, product, n FROM counted QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY n DESC) <= 2
UNION ALL
SELECT window_end, NULL, max(n) FROM counted GROUP BY window_end;

CREATE TABLE same_window WITH (topic = '${OUT}/same_window') AS
WITH o AS (SELECT * FROM tumble(orders, ts, INTERVAL '30' SECOND)), p AS (SELECT * FROM tumble(payments, ts, INTERVAL '30' SECOND))
SELECT o.id, p.amount FROM o FULL JOIN p ON o.id = p.id AND o.window_end = p.window_end AND p.amount > o.quantity
UNION ALL
SELECT id, -1 FROM o WHERE NOT EXISTS (SELECT 1 FROM p WHERE o.id = p.id AND o.window_end = p.window_end);

CREATE TABLE settled WITH (topic = '${OUT}/settled') AS
SELECT id, BIGINT '1' AS n FROM orders o WHERE EXISTS (SELECT 1 FROM payments p WHERE p.id = o.id AND p.amount > o.quantity * 9)
UNION ALL
SELECT id, 0 FROM orders o WHERE NOT EXISTS (SELECT 1 FROM payments p WHERE p.id = o.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10' SECOND)
UNION ALL
SELECT DISTINCT product, quantity FROM orders;

CREATE TABLE cascaded WITH (topic = '${OUT}/cascaded') AS
WITH paid AS (SELECT o.ts FROM orders o JOIN payments p ON p.id = o.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '20' SECOND),
  counted AS (SELECT window_time AS at, count(*) AS n FROM tumble(paid, ts, INTERVAL '10' SECOND) GROUP BY window_start, window_end, window_time)
SELECT window_start, max(n) AS n FROM tumble(counted, at, INTERVAL '1' MINUTE) GROUP BY window_start, window_end;

CREATE TABLE running WITH (topic = '${OUT}/running') AS
SELECT id, row_number() OVER w AS n, lag(amount, 2, -1) OVER w AS before, sum(amount) OVER w AS total,
  avg(amount * 0.5e0) FILTER (WHERE amount > 20) OVER (w RANGE INTERVAL '10' SECOND PRECEDING) AS recent
FROM payments WINDOW w AS (PARTITION BY id % 3 ORDER BY ts);

CREATE TABLE current_top WITH (topic = '${OUT}/current_top') AS
SELECT region, id, row_number() OVER (PARTITION BY region ORDER BY weight DESC, ts DESC) AS place FROM orders QUALIFY place <= 3;

CREATE TABLE current_marks WITH (topic = '${OUT}/current_marks') AS
SELECT p.id, p.maker IN (SELECT nullif(__key__, 'm2') FROM latest(makers)) AS known, (SELECT sum(length(name) * 0.1e0) FROM latest(makers)) AS letters
FROM latest(products, id) p;

CREATE TABLE current_leaders WITH (topic = '${OUT}/current_leaders') AS
SELECT maker, count(*) AS n, min(title) AS title FROM latest(products, id) p
WHERE NOT EXISTS (SELECT 1 FROM latest(makers) m WHERE m.__key__ IS NOT DISTINCT FROM p.maker) GROUP BY maker ORDER BY n DESC LIMIT 2;
