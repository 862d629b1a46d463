INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS groups_adding WITH (format = 'json') AS
SELECT who, count(*) AS n, count_if(price > 20) AS dear, count(DISTINCT item) AS items, sum(id) AS ids, sum(price) AS total, avg(price) AS mean,
  round(sum(weight), 6) AS weight, min(id) AS first_id, max(weight) AS heaviest, max(ts) AS newest, min(CAST(price AS VARCHAR)) AS least_text,
  max_by(price, id) AS last_price, max(id, 3) AS last_ids, bool_or(price > 45) AS any_dear, bitwise_xor_agg(id) AS parity, bitwise_or_agg(id) AS bits,
  array_agg(id ORDER BY id) AS every_id, listagg(CAST(item AS VARCHAR), ',') WITHIN GROUP (ORDER BY id) AS item_list, element_at(histogram(item), 1) AS ones,
  round(stddev(weight), 6) AS spread, round(corr(weight, CAST(id AS DOUBLE)), 6) AS trend, round(skewness(weight), 6) AS skew,
  approx_distinct(item) AS about_items, approx_percentile(id, 0.5) AS median,
  arbitrary(id) AS some_id, element_at(map_agg(item, id), 1) AS first_of_one
FROM loose_bids GROUP BY who;

CREATE TABLE IF NOT EXISTS groups_retracting WITH (format = 'json') AS
SELECT who, count(*) AS n, count_if(price > 20) AS dear, count(DISTINCT item) AS items, sum(id) AS ids, sum(price) AS total, avg(price) AS mean,
  round(sum(weight), 6) AS weight, min(id) AS first_id, max(weight) AS heaviest, max(ts) AS newest, min(CAST(price AS VARCHAR)) AS least_text,
  max_by(price, id) AS last_price, max(id, 3) AS last_ids, bool_or(price > 45) AS any_dear, bitwise_xor_agg(id) AS parity, bitwise_or_agg(id) AS bits,
  array_agg(id ORDER BY id) AS every_id, listagg(CAST(item AS VARCHAR), ',') WITHIN GROUP (ORDER BY id) AS item_list, element_at(histogram(item), 1) AS ones,
  round(stddev(weight), 6) AS spread, round(corr(weight, CAST(id AS DOUBLE)), 6) AS trend, round(skewness(weight), 6) AS skew,
  approx_distinct(item) AS about_items, approx_percentile(id, 0.5) AS median
FROM last_bids GROUP BY who;

CREATE TABLE IF NOT EXISTS groups_whole WITH (format = 'json') AS
SELECT count(*) AS n, sum(price) AS total FROM loose_bids;

CREATE TABLE IF NOT EXISTS groups_sketches WITH (format = 'json') AS
SELECT approx_distinct(100 * id + k) AS about, approx_percentile(k % 3, 0.5) AS median FROM loose_bids CROSS JOIN UNNEST(sequence(1, 30)) AS t (k);

CREATE TABLE IF NOT EXISTS groups_by_number WITH (format = 'json') AS
SELECT item, count(*) AS n FROM loose_bids GROUP BY item;

CREATE TABLE IF NOT EXISTS groups_rolled_up WITH (format = 'json') AS
SELECT who, item, sum(n) AS n FROM (SELECT who, item, count(*) AS n FROM loose_bids GROUP BY ROLLUP (who, item)) GROUP BY who, item;

CREATE TABLE IF NOT EXISTS groups_pairs WITH (format = 'json') AS
SELECT DISTINCT who, item FROM loose_bids;

CREATE TABLE IF NOT EXISTS groups_current_prices WITH (format = 'json') AS
SELECT DISTINCT price FROM last_bids;

CREATE TABLE IF NOT EXISTS groups_unmatched WITH (format = 'json') AS
SELECT id FROM loose_bids EXCEPT SELECT floor FROM loose_items;
