SET idle_timeout = '876000h';
CREATE TABLE bids (id BIGINT, who VARCHAR, item BIGINT, price DECIMAL(8,2), weight DOUBLE, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '15' SECOND) WITH (path = 'bids.jsonl');
CREATE TABLE items (item BIGINT, name VARCHAR, floor BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '15' SECOND) WITH (path = 'items.jsonl');
-- The same rows with no declared watermark, so that results update.
CREATE TABLE loose_bids (id BIGINT, who VARCHAR, item BIGINT, price DECIMAL(8,2), weight DOUBLE, ts TIMESTAMP(3)) WITH (path = 'bids.jsonl');
CREATE TABLE loose_items (item BIGINT, name VARCHAR, floor BIGINT, ts TIMESTAMP(3)) WITH (path = 'items.jsonl');
CREATE VIEW last_bids AS SELECT * FROM latest(loose_bids, who, item);
