-- The bids again, in three partitions, with keys and tombstones. Such rows carry their place in the merge.

CREATE TABLE IF NOT EXISTS topics_newest WITH (format = 'json') AS
SELECT __key__ AS bid_key, id FROM latest(keyed_bids);

CREATE TABLE IF NOT EXISTS topics_by_column WITH (format = 'json') AS
SELECT who, id FROM latest(keyed_bids, who);

CREATE TABLE IF NOT EXISTS topics_last_rows WITH (format = 'json') AS
SELECT who, sum(id) AS ids FROM recent(keyed_bids, 50) GROUP BY who;

CREATE TABLE IF NOT EXISTS topics_last_bytes WITH (format = 'json') AS
SELECT who, sum(id) AS ids FROM recent(keyed_bids, '4KB') GROUP BY who;

CREATE TABLE IF NOT EXISTS topics_last_days WITH (format = 'json') AS
SELECT who, sum(id) AS ids FROM recent(keyed_bids, INTERVAL '100000' DAY) GROUP BY who;

CREATE TABLE IF NOT EXISTS topics_forgetting WITH (format = 'json') AS
SELECT who, item, id FROM latest(recent(keyed_bids, 50), who, item);
