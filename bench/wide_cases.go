package main

import (
	"slices"
	"strings"
)

const (
	shippedOrders = "SELECT count(*) AS n FROM $orders.%s WHERE total > 100 AND status = 'shipped'"
	orderColumns  = "SELECT id, customer, total, status, url, note FROM $orders"
	timedOrders   = "(SELECT CAST(ts AS TIMESTAMP) AS t, id, customer, country, quantity FROM $orders)"
	// markedOrders declares the table o, whose rows come in order of time.
	markedOrders = "CREATE TABLE o (WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH (path = $orders); "
)

var untilCaughtUp = []string{"--set", "until=caught_up"}

var wideCases = slices.Concat(formatCases(), doorCases(), []wideCase{
	{title: "format: parquet, one row by id", sql: "SELECT id, note FROM $orders.parquet WHERE id = 1000"},
	{title: "format: parquet, lists", sql: "SELECT id, numbers, items FROM $lists.parquet"},
	own("format: avro", orderColumns+".avro"),

	{title: "rows: 181 columns, two read", sql: "SELECT sum(n80) AS n, max(s3) AS s FROM $columns"},
	{title: "rows: 181 columns, all out", sql: "SELECT *, id + 1 AS next FROM $columns"},
	{title: "rows: 181 columns in CSV", sql: "SELECT * FROM $columns.csv"},
	{title: "rows: 181 columns in Parquet", sql: "SELECT * FROM $columns.parquet"},
	own("rows: 1,000 columns with gaps", "SELECT sum(n900) AS n FROM $thousand"),
	{title: "rows: 12 deep, one leaf", sql: "SELECT sum(d.a.a.a.a.a.a.a.a.a.a.a.a.n) AS n FROM $deep AS d"},
	{title: "rows: 12 deep, sorted", sql: "SELECT id, a FROM $deep ORDER BY id DESC"},
	{title: "rows: 1 MB, searched", sql: "SELECT sum(length(body)) AS n FROM $megabyte WHERE body LIKE '%six six six%'"},
	{title: "rows: 1 MB, sorted", sql: "SELECT id, body FROM $megabyte ORDER BY body"},
	{title: "rows: 1 MB in CSV", sql: "SELECT id, body FROM $megabyte.csv"},
	{title: "rows: 1 MB in Parquet", sql: "SELECT id, body FROM $megabyte.parquet"},
	{title: "rows: doubles in and out", sql: "SELECT id, x * 3 AS y FROM $keys"},

	{title: "text: case", sql: "SELECT max(upper(note)) AS a, min(lower(url)) AS b FROM $orders"},
	{title: "text: case, non-ASCII", sql: "SELECT sum(length(upper(note))) AS a, min(lower(note)) AS b FROM $foreign"},
	{title: "text: positions, non-ASCII", sql: "SELECT max(substr(note, 9, 20)) AS a, sum(strpos(note, 'door')) AS b, max(reverse(note)) AS c FROM $foreign"},
	{title: "text: building", sql: "SELECT max(replace(note, 'door', 'gate') || lpad(country, 8, '*') || trim(split_part(url, '/', 5))) AS a FROM $orders"},
	{title: "text: LIKE", sql: "SELECT count(*) AS n FROM $foreign WHERE note LIKE '%th_ %東京%door%'"},
	{title: "text: format", sql: "SELECT max(format('%s %05d', country, id)) AS a FROM $orders", duckDB: "SELECT max(printf('%s %05d', country, id)) AS a FROM $orders"},
	{title: "text: edit distance", sql: "SELECT sum(levenshtein_distance(note, customer)) AS n FROM $orders", duckDB: "SELECT sum(levenshtein(note, customer)) AS n FROM $orders"},
	{title: "text: hashes", sql: "SELECT max(lower(to_hex(sha256(to_utf8(note))))) AS a FROM $orders", duckDB: "SELECT max(sha256(note)) AS a FROM $orders"},
	own("text: URLs", "SELECT max(url_extract_host(url)), max(url_extract_parameter(url, 'from')) FROM $orders"),
	own("text: split and join", "SELECT max(array_join(split(note, ' '), '-')), max(concat_ws('/', status, country, customer)) FROM $orders"),
	own("text: split to a map", "SELECT max(split_to_map(url, '?', ':')['https']) FROM (SELECT url || ':' AS url FROM $orders)"),
	own("text: translate, non-ASCII", "SELECT max(translate(note, 'ßöé', 'soe')) FROM $foreign"),
	own("text: normalize, non-ASCII", "SELECT max(normalize(note, NFD)) FROM $foreign"),
	own("text: URL escapes, non-ASCII", "SELECT max(url_decode(url_encode(note))) FROM $foreign"),
	own("bytes: encodings", "SELECT max(from_base64(to_base64(to_utf8(note)))), max(from_hex(to_hex(to_big_endian_64(id)))) FROM $orders"),
	own("bytes: checksums", "SELECT max(xxhash64(to_utf8(note))), max(crc32(to_utf8(url))), max(md5(to_utf8(customer))) FROM $orders"),
	own("bytes: HMAC and UUIDs", "SELECT max(hmac_sha256(to_utf8(note), X'0102')), max(CAST(uuid() AS VARCHAR)) FROM $orders"),
	own("regexp: all matches and split", `SELECT sum(cardinality(regexp_extract_all(url, '\d+'))), sum(cardinality(regexp_split(note, '\s+'))) FROM $orders`),
	own("regexp: looking around", `SELECT count_if(regexp_like(note, '(?<=front )door(?! ring)')) FROM $orders`),
	{
		title: "regexp: replace", sql: "SELECT max(regexp_replace(note, '[aeiou]+', '-')) AS a FROM $orders",
		duckDB: "SELECT max(regexp_replace(note, '[aeiou]+', '-', 'g')) AS a FROM $orders",
	},
	{title: "regexp: groups, non-ASCII", sql: `SELECT max(regexp_extract(note, '(\p{Greek}+) (\S+)', 2)) AS a FROM $foreign`},
	{
		title: "regexp: 1 MB rows", sql: "SELECT count(*) AS n FROM $megabyte WHERE regexp_like(body, '(gift|wrap) [a-z]+ [0-9]')",
		duckDB: "SELECT count(*) AS n FROM $megabyte WHERE regexp_matches(body, '(gift|wrap) [a-z]+ [0-9]')",
	},
	{title: "numbers: functions", sql: "SELECT max(round(sqrt(abs(x)) + ln(n + 1) * power(x, 2) + sin(x), 3)) AS a FROM $keys"},
	{title: "numbers: decimals", sql: "SELECT sum(CAST(total AS DECIMAL(30, 4)) * quantity) AS a FROM $orders"},
	{title: "numbers: casts", sql: "SELECT sum(CAST(CAST(other AS VARCHAR) AS BIGINT)) AS a FROM $keys"},
	{title: "numbers: CASE and IN", sql: "SELECT sum(CASE WHEN n IN (1, 5, 9, 77, 400, 512) THEN 1 WHEN n BETWEEN 20 AND 90 THEN hot ELSE n % 7 END) AS a FROM $keys"},
	own("numbers: bits and bases", "SELECT sum(bit_count(bitwise_xor(id, other), 64)), max(from_base(to_base(other, 36), 36)) FROM $keys"),
	own("numbers: decimal division", "SELECT sum(round(CAST(total AS DECIMAL(30, 4)) / quantity, 2)), max(CAST(CAST(total AS DECIMAL(30, 4)) AS DOUBLE)) FROM $orders"),
	own("general: TRY of failing casts", "SELECT count(TRY(CAST(name AS BIGINT))), count(TRY(n / hot)), count(coalesce(nullif(hot, 0), greatest(n, other))) FROM $keys"),
	own("general: SQL function", "CREATE FUNCTION label(a VARCHAR, n BIGINT) RETURNS VARCHAR RETURN if(n > 4, upper(a), a); SELECT max(label(note, quantity)) FROM $orders"),
	own("general: JavaScript function", "CREATE FUNCTION label(a VARCHAR, n BIGINT) RETURNS VARCHAR LANGUAGE JAVASCRIPT AS $$ return n > 4 ? a.toUpperCase() : a $$; "+
		"SELECT max(label(note, quantity)) FROM $orders"),
	{
		title: "times: format", sql: "SELECT max(date_format(t, '%Y-%m-%d %H:%i')) AS a FROM " + timedOrders + " AS o",
		duckDB: "SELECT max(strftime(t, '%Y-%m-%d %H:%M')) AS a FROM " + timedOrders + " AS o",
	},
	{title: "times: arithmetic", sql: "SELECT max(date_trunc('month', t + INTERVAL '1' MONTH)) AS a, sum(week(t) + quarter(t)) AS b FROM " + timedOrders + " AS o"},
	own("times: zones", "SELECT sum(hour(t AT TIME ZONE 'Europe/Paris')) FROM "+timedOrders+" AS o"),
	own("times: parse", "SELECT max(date_parse(format_datetime(t, 'dd/MM/yyyy HH:mm'), '%d/%m/%Y %H:%i')), max(from_iso8601_timestamp(to_iso8601(t))) FROM "+timedOrders),
	own("times: differences", "SELECT sum(date_diff('day', from_unixtime(id), t)), sum(date_diff('month', DATE '2020-01-31', t)), max(to_unixtime(date_add('hour', id, t))) FROM "+timedOrders),
	{
		title: "arrays: lambdas", sql: "SELECT sum(cardinality(filter(transform(numbers, v -> v * 2), v -> v > id % 50))) AS a FROM $lists",
		duckDB: "SELECT sum(len(list_filter(list_transform(numbers, lambda v: v * 2), lambda v: v > id % 50))) AS a FROM $lists",
	},
	{
		title: "arrays: sort and distinct", sql: "SELECT id, array_sort(array_distinct(numbers)) AS a FROM $lists",
		duckDB: "SELECT id, list_sort(list_distinct(numbers)) AS a FROM $lists",
	},
	own("arrays: sets", "SELECT sum(cardinality(array_intersect(numbers, ARRAY[1, 2, 3, 40]))), count_if(contains(numbers, 7)), sum(array_max(slice(numbers, 1, 5))) FROM $lists"),
	own("arrays: reduce and zip", "SELECT sum(reduce(zip_with(numbers, reverse(numbers), (a, b) -> a * b), 0, (s, v) -> s + v, s -> s)) FROM $lists"),
	own("arrays: rows inside", "SELECT count_if(any_match(items, i -> i.sku = 's7')), max(items[2].sku) FROM $lists"),
	{title: "arrays: unnest", sql: "SELECT v, count(*) AS n FROM $lists AS l CROSS JOIN UNNEST(l.numbers) AS u (v) GROUP BY v"},
	own("maps", "SELECT max(element_at(map(ARRAY['a', 'b'], ARRAY[status, country]), 'b')) FROM $orders"),
	own("maps: lambdas", "SELECT sum(cardinality(map_filter(transform_values(array_histogram(numbers), (k, v) -> v * k), (k, v) -> v > 9))) FROM $lists"),
	{
		title: "JSON: paths", sql: "SELECT max(json_extract_scalar(doc, '$.a.b[0]')) AS a FROM $lists",
		duckDB: "SELECT max(json_extract_string(doc, '$.a.b[0]')) AS a FROM $lists",
	},
	own("JSON: parse and cast", "SELECT max(json_format(json_parse(doc))), max(json_format(CAST(items AS JSON))) FROM $lists"),
	own("JSON: cast to a row", "SELECT max(CAST(json_parse(doc) AS ROW(a ROW(b ARRAY(BIGINT)), c VARCHAR)).a.b[1]), sum(json_size(doc, '$.a')) FROM $lists"),

	{title: "group: millions of keys", sql: "SELECT count(*) AS a, sum(s) AS b FROM (SELECT name, sum(n) AS s FROM $millions GROUP BY name) AS g"},
	{title: "group: one hot key", sql: "SELECT hot, count(DISTINCT other) AS a, max(name) AS b FROM $keys GROUP BY hot"},
	{title: "group: statistics", sql: "SELECT hot, round(stddev(x), 5) AS a, round(covar_pop(x, n), 3) AS b, max_by(id, name) AS c FROM $keys GROUP BY hot"},
	own("group: sketches", "SELECT hot, approx_distinct(name), approx_percentile(x, 0.9) FROM $keys GROUP BY hot"),
	{title: "group: ordered arrays", sql: "SELECT hot, array_agg(id ORDER BY name) AS a FROM $keys GROUP BY hot"},
	own("group: maps and lists", "SELECT country, cardinality(histogram(customer)), cardinality(map_agg(id, status)), length(listagg(status, ',') WITHIN GROUP (ORDER BY id)) FROM $orders GROUP BY 1"),
	own("group: past memory_limit", "SELECT count(*), sum(s) FROM (SELECT name, sum(n) AS s FROM $millions GROUP BY name)", "--set", "memory_limit=16MB").
		because("only the large input spills to disk"),
	own("sort: past memory_limit", "SELECT id, url FROM $orders ORDER BY note", "--set", "memory_limit=4MB"),
	own("join: past memory_limit", "SELECT sum(a.n * b.n) FROM $keys AS a JOIN $keys AS b ON a.other = b.id", "--set", "memory_limit=4MB"),
	{title: "group: cube", sql: "SELECT country, status, gift, sum(quantity) AS a FROM $orders GROUP BY CUBE (country, status, gift)"},
	{title: "group: union and except", sql: "SELECT count(*) AS a FROM (SELECT id FROM $keys UNION SELECT n FROM $keys EXCEPT SELECT other FROM $keys) AS u"},
	{title: "sort: millions of text keys", sql: "SELECT id, name FROM $millions ORDER BY name"},
	{title: "sort: long shared prefixes", sql: "SELECT id, url FROM $orders ORDER BY url, note"},
	{title: "sort: top-N of rising keys", sql: "SELECT id, name FROM $keys ORDER BY id DESC LIMIT 10000"},

	{title: "join: millions of keys", sql: "SELECT sum(a.n * b.n) AS s FROM $millions AS a JOIN $millions AS b ON a.other = b.id"},
	{title: "join: text keys, full", sql: "SELECT count(*) AS s FROM $keys AS a FULL JOIN (SELECT name FROM $keys WHERE n < 500) AS b ON a.name = b.name"},
	{title: "join: one hot key", sql: "SELECT sum(b.n) AS s FROM $keys AS a LEFT JOIN $keys AS b ON a.id = b.hot"},
	{title: "join: EXISTS on a hot key", sql: "SELECT count(*) AS s FROM $keys AS a WHERE EXISTS (SELECT 1 FROM $keys AS b WHERE b.hot = a.hot)"},
	{title: "join: NOT IN", sql: "SELECT count(*) AS s FROM $keys WHERE id NOT IN (SELECT other FROM $keys)"},
	{title: "join: correlated aggregate", sql: "SELECT count(*) AS s FROM $keys AS a WHERE n > (SELECT avg(n) FROM $keys AS b WHERE b.hot = a.hot)"},
	{
		title: "join: ranges",
		sql:   "SELECT sum(b.id) AS s FROM $keys AS a JOIN (SELECT id FROM $keys WHERE id % 100 = 0) AS b ON a.other BETWEEN b.id AND b.id + 99",
	},
	{title: "join: lateral top row", sql: "SELECT sum(b.n) AS s FROM $keys AS a, LATERAL (SELECT n FROM $keys AS k WHERE k.other = a.id ORDER BY k.id LIMIT 1) AS b"},
	{
		title: "join: recursive",
		sql:   "WITH RECURSIVE r (id) AS (SELECT id FROM $keys WHERE id = 1 UNION SELECT k.id FROM r JOIN $keys AS k ON (k.id - k.id % 2) = r.id * 2) SELECT count(*) AS n FROM r",
	},

	over("rank on a hot key", "rank() OVER (PARTITION BY hot ORDER BY n)"),
	over("lag, a key for each row", "lag(n, 1, 0) OVER (PARTITION BY other ORDER BY id)"),
	over("sliding maximum", "max(other) OVER (ORDER BY id ROWS BETWEEN 1000 PRECEDING AND CURRENT ROW)"),
	over("range frame", "sum(n) OVER (PARTITION BY hot ORDER BY other RANGE BETWEEN 500 PRECEDING AND 500 FOLLOWING)"),
	over("to the end", "min(other) OVER (PARTITION BY hot ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"),
	over("running distinct count", "count(DISTINCT other) OVER (PARTITION BY hot ORDER BY id)"),
	stream("tumble", "SELECT count(*) FROM (SELECT 1 FROM tumble(o, t, INTERVAL '1' MINUTE) GROUP BY window_start, window_end, customer)"),
	stream("hop", "SELECT count(*) FROM hop(o, t, INTERVAL '1' MINUTE, INTERVAL '1' HOUR) GROUP BY window_start, window_end, country"),
	stream("cumulate", "SELECT count(*) FROM cumulate(o, t, INTERVAL '1' MINUTE, INTERVAL '1' HOUR) GROUP BY window_start, window_end, country"),
	stream("session", "SELECT count(*) FROM session(o, t, INTERVAL '1' SECOND) GROUP BY window_start, window_end"),
	stream("latest", "SELECT country, sum(quantity) FROM latest(o, customer) GROUP BY country"),
	stream("interval join, few keys", "SELECT count(*) FROM o AS a JOIN o AS b ON a.country = b.country AND b.t BETWEEN a.t AND a.t + INTERVAL '5' SECOND"),
	stream("last rows", "SELECT country, max(quantity), count(DISTINCT customer) FROM recent(o, 10000) GROUP BY country"),
	stream("foreign-key join", "SELECT count(*) FROM latest(o, id) AS a LEFT JOIN latest(o, customer) AS b ON a.customer = b.customer"),
	stream("top three", "SELECT id FROM o QUALIFY row_number() OVER (PARTITION BY customer ORDER BY quantity DESC) <= 3"),
	stream("running sum that corrects itself", "SELECT id, sum(quantity) OVER (PARTITION BY customer ORDER BY id) FROM o"),
	followed("millions of keys", "SELECT name, sum(n) FROM $millions GROUP BY name"),
	followed("every change to a hot key", "SELECT hot, count(*), max(x) FROM $keys GROUP BY hot", "--set", "changes=all"),
	followed("top-N of an aggregate", "SELECT other, sum(n) AS s FROM $keys GROUP BY other ORDER BY s DESC LIMIT 10"),
	followed("past memory_limit", "SELECT other, sum(n) FROM $keys GROUP BY other", "--set", "memory_limit=4MB").because("only the large input spills to disk"),
	marked("tumble", "SELECT window_start, customer, sum(total) FROM tumble(o, ts, INTERVAL '1' MINUTE) GROUP BY window_start, window_end, customer"),
	marked("sessions by key", "SELECT customer, count(*) FROM TABLE(SESSION(TABLE o PARTITION BY customer, DESCRIPTOR(ts), INTERVAL '1' HOUR)) GROUP BY customer, window_start, window_end"),
	marked("outer interval join", "SELECT a.id, b.id FROM o AS a LEFT JOIN o AS b ON a.product = b.id AND b.ts BETWEEN a.ts - INTERVAL '1' HOUR AND a.ts"),
	marked("window join", "SELECT a.id, b.id FROM tumble(o, ts, INTERVAL '1' MINUTE) AS a JOIN tumble(o, ts, INTERVAL '1' MINUTE) AS b "+
		"ON a.customer = b.customer AND a.window_start = b.window_start AND a.window_end = b.window_end"),
	marked("temporal join", "SELECT a.id, b.total FROM o AS a JOIN latest(o, product) FOR SYSTEM_TIME AS OF a.ts AS b ON a.product = b.product"),
	marked("OVER a range", "SELECT id, sum(total) OVER (PARTITION BY country ORDER BY ts RANGE INTERVAL '1' HOUR PRECEDING) FROM o"),
	marked("MATCH_RECOGNIZE", "SELECT * FROM o MATCH_RECOGNIZE (PARTITION BY country ORDER BY ts MEASURES FIRST(id) AS id, count(up.id) AS steps "+
		"PATTERN (opening up{2,} down) DEFINE up AS total > PREV(total), down AS total < PREV(total))"),

	own("postgres: scan", "CREATE TABLE p $orders.postgres; SELECT * FROM p"),
	own("postgres: filter", "CREATE TABLE p $orders.postgres; SELECT count(*) FROM p WHERE total > 100 AND status = 'shipped'"),
	own("postgres: 181 columns", "CREATE TABLE p $columns.postgres; SELECT * FROM p"),
	own("postgres: lookups", "CREATE TABLE p $keys.postgres; SELECT max(p.name) FROM "+timedOrders+" AS o JOIN p FOR SYSTEM_TIME AS OF o.t ON p.id = o.id"),
	own("postgres: lookups, few keys", "CREATE TABLE p $keys.postgres; SELECT max(p.name) FROM "+timedOrders+" AS o JOIN p FOR SYSTEM_TIME AS OF o.t ON p.id = o.id % 1000"),
	own("postgres: append", "CREATE TABLE p $postgres AS "+orderColumns),
	own("postgres: upsert", "CREATE TABLE p $postgres AS SELECT customer, sum(quantity) AS n FROM $orders GROUP BY customer EMIT CHANGES", untilCaughtUp...),
	own("http: lookups, few keys", "CREATE TABLE h (id BIGINT, name VARCHAR) $http; SELECT max(h.name) FROM "+timedOrders+" AS o JOIN h FOR SYSTEM_TIME AS OF o.t ON h.id = o.id % 1000"),
	own("http: lookups, a key in 20 rows", "CREATE TABLE h (id BIGINT, name VARCHAR) $http; SELECT max(h.name) FROM "+timedOrders+" AS o JOIN h FOR SYSTEM_TIME AS OF o.t ON h.id = o.id / 20").
		because("each key is a request"),

	{title: "script: many statements", sql: readFile + "$statements"},
	own("output: JSON lines, nested", "SELECT id + 1, a FROM $deep"),
	own("output: csv, nested", "SELECT * FROM $lists", "-o", "csv"),
	own("output: table, 181 columns", "SELECT * FROM $columns", "-o", "table"),
	own("output: csv", orderColumns, "-o", "csv"),
	own("output: tsv", orderColumns, "-o", "tsv"),
	own("output: table", orderColumns, "-o", "table"),
	own("output: table, non-ASCII", "SELECT * FROM $foreign", "-o", "table"),
	own("output: vertical", orderColumns, "-o", "vertical"),
})

func formatCases() (cases []wideCase) {
	for _, ending := range []string{"json", "jsonl.gz", "jsonl.zst", "csv", "tsv", "csv.gz", "parquet", "zstd.parquet"} {
		cases = append(cases,
			wideCase{title: "format: " + ending + ", filter", sql: strings.Replace(shippedOrders, "%s", ending, 1)},
			wideCase{title: "format: " + ending + ", out", sql: orderColumns + "." + ending})
	}
	return cases
}

func over(title, call string) wideCase {
	return wideCase{title: "over: " + title, sql: "SELECT sum(w) AS s FROM (SELECT " + call + " AS w FROM $keys) AS r"}
}

// own is a case that is measured against the plain scan.
func own(title, sql string, flags ...string) wideCase {
	return wideCase{title: title, sql: sql, duckDB: noPeer, flags: flags}
}

// followed follows its inputs until they have all been read.
func followed(title, sql string, flags ...string) wideCase {
	return own("followed: "+title, sql+" EMIT CHANGES", slices.Concat(untilCaughtUp, flags)...)
}

// stream follows the orders, as o, with no declared watermark.
func stream(title, sql string) wideCase { return followed(title, "WITH o AS "+timedOrders+" "+sql) }

// marked follows the orders, as o, with one.
func marked(title, sql string) wideCase { return followed("watermark, "+title, markedOrders+sql) }

func doorCases() (cases []wideCase) {
	for _, d := range []struct {
		name string
		door
		reason string
	}{
		{"prompt", atPrompt, "half is the kernel passing the table through the pseudo-terminal, where the script writes to nowhere"},
		{"pipe", throughPipes, "the kernel copies both ways, and the input is kept on disk in case a type must widen"},
		{"pipeline", asPipeline, "the output is written twice, to the checkpoint and to the sink"},
		{"server", throughServer, ""},
	} {
		for _, c := range []wideCase{
			{title: "listing", sql: orderColumns},
			{title: "filter", sql: orderColumns + " WHERE total > 199"},
			{title: "181 columns", sql: "SELECT *, id + 1 AS next FROM $columns"},
			{title: "12 deep", sql: "SELECT id, a FROM $deep"},
			{title: "non-ASCII", sql: "SELECT id, note FROM $foreign"},
			{title: "1 MB rows", sql: "SELECT id, body FROM $megabyte"},
			{title: "millions of keys", sql: "SELECT DISTINCT name FROM $millions"},
		} {
			cases = append(cases, wideCase{title: d.name + ": " + c.title, sql: c.sql, door: d.door, reason: d.reason})
		}
	}
	return append(cases, wideCase{
		title: "prompt: updating table", sql: "SELECT other, sum(n) FROM $keys GROUP BY other EMIT CHANGES", flags: untilCaughtUp, door: atPrompt,
		reason: "it keeps every row in order for scrolling, and prints them all as a table at the end",
	})
}
