INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS ranking_top WITH (format = 'json') AS
SELECT who, count(*) AS n, sum(id) AS ids
FROM (SELECT * FROM loose_bids QUALIFY row_number() OVER (PARTITION BY who ORDER BY price DESC, id) <= 3) GROUP BY who;

CREATE TABLE IF NOT EXISTS ranking_numbered WITH (format = 'json') AS
SELECT who, row_number() OVER (PARTITION BY who ORDER BY price DESC, id) AS place, id FROM loose_bids QUALIFY place <= 3;

CREATE TABLE IF NOT EXISTS ranking_ranked WITH (format = 'json') AS
SELECT id, place, count(*) AS copies
FROM (SELECT id, rank() OVER (PARTITION BY who ORDER BY item) AS place FROM loose_bids QUALIFY place <= 4)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS ranking_dense WITH (format = 'json') AS
SELECT id, count(*) AS copies
FROM (SELECT id FROM loose_bids QUALIFY dense_rank() OVER (PARTITION BY who ORDER BY item) <= 2)
GROUP BY 1;

CREATE TABLE IF NOT EXISTS ranking_updating_top WITH (format = 'json') AS
SELECT who, item, id FROM last_bids QUALIFY row_number() OVER (PARTITION BY who ORDER BY price DESC, id) <= 2;

CREATE TABLE IF NOT EXISTS ranking_leaders WITH (format = 'json') AS
SELECT item, sum(id) AS ids FROM loose_bids GROUP BY item ORDER BY ids DESC LIMIT 3;

CREATE TABLE IF NOT EXISTS ranking_first_rows WITH (format = 'json') AS
SELECT who, item, id FROM bids QUALIFY row_number() OVER (PARTITION BY who, item ORDER BY ts) = 1;

CREATE TABLE IF NOT EXISTS ranking_last_rows WITH (format = 'json') AS
SELECT who, item, id FROM bids QUALIFY row_number() OVER (PARTITION BY who, item ORDER BY ts DESC) = 1;

CREATE TABLE IF NOT EXISTS ranking_window_top WITH (format = 'json') AS
SELECT window_start, id FROM tumble(bids, ts, INTERVAL '3' MINUTE) QUALIFY row_number() OVER (PARTITION BY window_start, window_end ORDER BY price DESC, id) <= 2;
