INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS views_newest WITH (format = 'json') AS
SELECT * FROM last_bids;

CREATE TABLE IF NOT EXISTS views_last_rows WITH (format = 'json') AS
SELECT who, sum(id) AS ids FROM recent(loose_bids, 50) GROUP BY who;

CREATE TABLE IF NOT EXISTS views_forgetting WITH (format = 'json') AS
SELECT who, item, id FROM latest(recent(loose_bids, 50), who, item);

CREATE TABLE IF NOT EXISTS views_sliding WITH (format = 'json') AS
SELECT who, count(*) AS n FROM loose_bids WHERE ts > now() - INTERVAL '100000' DAY GROUP BY who;

CREATE TABLE IF NOT EXISTS views_remembered WITH (format = 'json') AS
SELECT who, item, id, year(now()) > 2000 AS lately FROM last_bids;
