INCLUDE 'tables.sql';

CREATE TABLE IF NOT EXISTS joins_inner_join WITH (format = 'json') AS
SELECT b.id, i.name FROM loose_bids b JOIN loose_items i ON b.id = i.floor;

CREATE TABLE IF NOT EXISTS joins_left_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM loose_bids b LEFT JOIN loose_items i ON b.id = i.floor)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS joins_full_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM loose_bids b FULL JOIN loose_items i ON b.id = i.floor AND b.item <> i.item)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS joins_semi_join WITH (format = 'json') AS
SELECT id FROM loose_bids WHERE id IN (SELECT floor FROM loose_items);

CREATE TABLE IF NOT EXISTS joins_anti_join WITH (format = 'json') AS
SELECT id, count(*) AS copies
FROM (SELECT id FROM loose_bids b WHERE NOT EXISTS (SELECT 1 FROM loose_items i WHERE i.floor = b.id))
GROUP BY 1;

CREATE TABLE IF NOT EXISTS joins_not_in WITH (format = 'json') AS
SELECT id, count(*) AS copies
FROM (SELECT id FROM loose_bids WHERE id NOT IN (SELECT floor FROM loose_items))
GROUP BY 1;

CREATE TABLE IF NOT EXISTS joins_unequal_join WITH (format = 'json') AS
SELECT b.id, i.name FROM loose_bids b JOIN loose_items i ON i.floor BETWEEN b.id - 1 AND b.id + 1;

CREATE TABLE IF NOT EXISTS joins_updating_join WITH (format = 'json') AS
SELECT id, name, count(*) AS copies
FROM (SELECT b.id, i.name FROM last_bids b JOIN latest(loose_items, item) i ON b.item = i.item)
GROUP BY 1, 2;

CREATE TABLE IF NOT EXISTS joins_fixed_side WITH (format = 'json') AS
SELECT b.id, t.label FROM loose_bids b JOIN (VALUES (1, 'one'), (2, 'two')) t (item, label) ON b.item = t.item;

CREATE TABLE IF NOT EXISTS joins_scalar WITH (format = 'json') AS
SELECT id, count(*) AS copies
FROM (SELECT id FROM loose_bids WHERE price > (SELECT avg(price) FROM loose_bids))
GROUP BY 1;
