INCLUDE 'tables.sql';
CREATE VIEW labels AS SELECT * FROM (VALUES (1, 'one'), (2, 'two'), (3, 'three'), (4, 'four'), (5, 'five')) t (item, label);

CREATE TABLE IF NOT EXISTS fixed_sides_top WITH (format = 'json') AS
SELECT b.id, t.label FROM loose_bids b JOIN (SELECT * FROM labels ORDER BY label LIMIT 3) t ON b.item = t.item;

CREATE TABLE IF NOT EXISTS fixed_sides_limit WITH (format = 'json') AS
SELECT b.id, t.label FROM loose_bids b JOIN (SELECT * FROM labels LIMIT 3) t ON b.item = t.item;

CREATE TABLE IF NOT EXISTS fixed_sides_over WITH (format = 'json') AS
SELECT b.id, t.before FROM loose_bids b JOIN (SELECT item, lag(label) OVER (ORDER BY label) AS before FROM labels) t ON b.item = t.item;

CREATE TABLE IF NOT EXISTS fixed_sides_groups WITH (format = 'json') AS
SELECT b.id, t.n FROM loose_bids b LEFT JOIN (SELECT item % 2 AS item, count(*) AS n FROM labels GROUP BY 1) t ON b.item = t.item;
