INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS timed_joins_interval_join WITH (format = 'json') AS
SELECT b.id, i.name FROM bids b JOIN items i ON b.item = i.item AND i.ts BETWEEN b.ts - INTERVAL '40' SECOND AND b.ts + INTERVAL '30' SECOND;

CREATE TABLE IF NOT EXISTS timed_joins_outer_interval_join WITH (format = 'json') AS
SELECT b.id, i.name FROM bids b FULL JOIN items i ON b.item = i.item AND i.ts BETWEEN b.ts - INTERVAL '40' SECOND AND b.ts + INTERVAL '30' SECOND;

CREATE TABLE IF NOT EXISTS timed_joins_corrected_interval_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM loose_bids b LEFT JOIN loose_items i ON b.item = i.item AND i.ts BETWEEN b.ts - INTERVAL '40' SECOND AND b.ts + INTERVAL '30' SECOND)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS timed_joins_window_join WITH (format = 'json') AS
SELECT b.id, i.name FROM tumble(bids, ts, INTERVAL '2' MINUTE) b LEFT JOIN tumble(items, ts, INTERVAL '2' MINUTE) i
  ON b.item = i.item AND b.window_start = i.window_start AND b.window_end = i.window_end;

CREATE TABLE IF NOT EXISTS timed_joins_temporal_join WITH (format = 'json') AS
SELECT b.id, i.name FROM bids b LEFT JOIN latest(items, item) FOR SYSTEM_TIME AS OF b.ts AS i ON i.item = b.item;

CREATE TABLE IF NOT EXISTS timed_joins_corrected_temporal_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM loose_bids b JOIN latest(items, item) FOR SYSTEM_TIME AS OF b.ts AS i ON i.item = b.item)
GROUP BY 1, 2;
