INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS over_running WITH (format = 'json') AS
SELECT id, row_number() OVER w AS place, sum(price) OVER w AS total, lag(id, 2) OVER w AS before, first_value(id) OVER w AS opening
FROM bids WINDOW w AS (PARTITION BY who ORDER BY ts);

CREATE TABLE IF NOT EXISTS over_framed WITH (format = 'json') AS
SELECT id, max(price) OVER (w ROWS 3 PRECEDING) AS dearest, sum(id) OVER (w RANGE INTERVAL '2' MINUTE PRECEDING) AS ids
FROM bids WINDOW w AS (PARTITION BY who ORDER BY ts);

CREATE TABLE IF NOT EXISTS over_corrected WITH (format = 'json') AS
SELECT id, ids, following_id, count(*) AS copies
FROM (SELECT id, sum(id) OVER w AS ids, lead(id) OVER w AS following_id FROM loose_bids WINDOW w AS (PARTITION BY who ORDER BY item, id))
GROUP BY 1, 2, 3;

CREATE TABLE IF NOT EXISTS over_updating_over WITH (format = 'json') AS
SELECT id, total, count(*) AS copies
FROM (SELECT id, sum(price) OVER (PARTITION BY who) AS total FROM last_bids)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS over_rises WITH (format = 'json') AS
SELECT * FROM bids MATCH_RECOGNIZE (
  PARTITION BY who ORDER BY ts MEASURES FIRST(id) AS opening, count(up.id) AS steps, LAST(up.price) AS peak
  PATTERN (low up+ down) WITHIN INTERVAL '5' MINUTE DEFINE up AS price > PREV(price), down AS price < PREV(price));

CREATE TABLE IF NOT EXISTS over_every_row WITH (format = 'json') AS
SELECT id, number, part FROM bids MATCH_RECOGNIZE (
  PARTITION BY who ORDER BY ts MEASURES match_number() AS number, classifier() AS part ALL ROWS PER MATCH AFTER MATCH SKIP TO NEXT ROW
  PATTERN (cheap+ dear) DEFINE cheap AS price < 30, dear AS price >= 30);
