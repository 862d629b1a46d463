INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS windows_final_tumble WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM tumble(bids, ts, INTERVAL '2' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_final_hop WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM hop(bids, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_final_cumulate WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM cumulate(bids, ts, INTERVAL '1' MINUTE, INTERVAL '4' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_final_session WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM session(bids, ts, INTERVAL '45' SECOND) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_corrected_tumble WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM tumble(loose_bids, ts, INTERVAL '2' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_corrected_hop WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM hop(loose_bids, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_corrected_cumulate WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM cumulate(loose_bids, ts, INTERVAL '1' MINUTE, INTERVAL '4' MINUTE) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_corrected_session WITH (format = 'json') AS
SELECT window_start, window_end, who, count(*) AS n, sum(price) AS total, max(id) AS newest, count(DISTINCT item) AS items
FROM session(loose_bids, ts, INTERVAL '45' SECOND) GROUP BY window_start, window_end, who;

CREATE TABLE IF NOT EXISTS windows_session_rows WITH (format = 'json') AS
SELECT id, window_start, window_end FROM TABLE(SESSION(TABLE bids PARTITION BY who, DESCRIPTOR(ts), INTERVAL '45' SECOND));

CREATE TABLE IF NOT EXISTS windows_cascade WITH (format = 'json') AS
SELECT window_start, max(n) AS most
FROM tumble((SELECT window_time AS at, count(*) AS n FROM tumble(bids, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end, window_time, who), at, INTERVAL '4' MINUTE)
GROUP BY window_start, window_end;
