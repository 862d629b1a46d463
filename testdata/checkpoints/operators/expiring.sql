INCLUDE 'tables.sql';
SET state_ttl = '876000h';

CREATE TABLE IF NOT EXISTS expiring_by_number WITH (format = 'json') AS
SELECT item, count(*) AS n FROM loose_bids GROUP BY item;

CREATE TABLE IF NOT EXISTS expiring_pairs WITH (format = 'json') AS
SELECT DISTINCT who, item FROM loose_bids;

CREATE TABLE IF NOT EXISTS expiring_corrected_tumble WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM tumble(loose_bids, ts, INTERVAL '2' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS expiring_left_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM loose_bids b LEFT JOIN loose_items i ON b.id = i.floor)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS expiring_newest WITH (format = 'json') AS
SELECT * FROM last_bids;

CREATE TABLE IF NOT EXISTS expiring_numbered WITH (format = 'json') AS
SELECT who, row_number() OVER (PARTITION BY who ORDER BY price DESC, id) AS place, id FROM loose_bids QUALIFY place <= 3;

CREATE TABLE IF NOT EXISTS expiring_updating_top WITH (format = 'json') AS
SELECT who, item, id FROM last_bids QUALIFY row_number() OVER (PARTITION BY who ORDER BY price DESC, id) <= 2;

CREATE TABLE IF NOT EXISTS expiring_updating_over WITH (format = 'json') AS
SELECT id, total, count(*) AS copies
FROM (SELECT id, sum(price) OVER (PARTITION BY who) AS total FROM last_bids)
GROUP BY 1, 2;
