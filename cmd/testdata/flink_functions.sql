-- The pipeline of TestDeploy that calls every translated function, on the rows of flink_samples.jsonl. A call that fails for some
-- row is in try(), which shows that it fails for the same rows. The last digit of a logarithm and its kin is rounded away.
CREATE TABLE samples (
  a BIGINT, b INTEGER, tiny TINYINT, d DECIMAL(10, 2), x DOUBLE, y DOUBLE, r REAL, s VARCHAR, u VARCHAR, yes BOOLEAN, ts TIMESTAMP(3), fine TIMESTAMP(6),
  born DATE, bytes VARBINARY, tags ARRAY(VARCHAR), counts MAP(VARCHAR, BIGINT), place ROW(city VARCHAR, zip INTEGER),
  zoned TIMESTAMP(3) WITH TIME ZONE, doc JSON, ns ARRAY(INTEGER), big DECIMAL(38, 10)
) WITH (topic = '${IN}/samples');

CREATE TABLE results (PRIMARY KEY (s, yes, born, fine, a)) WITH (topic = '${OUT}/results') AS SELECT
  a, s, yes, born, fine, r, tiny, bytes, tags, counts, place, place.city, __partition__ AS part, __key__ AS given, __publish_time__ AS published,
  __event_time__ AS happened,
  yes AND a > 0 AS f_and, yes OR b > 0 AS f_or, NOT yes AS f_not, s IS NULL AS f_null,
  a = b AS f_eq, s <> u AS f_ne, x = y AS f_eq_double, x <> y AS f_ne_double, NOT x < y AS f_not_lt_double, x <= y AS f_le_double,
  r > x AS f_gt_real, r = r AS f_eq_real, x >= x AS f_ge_double, s IS DISTINCT FROM u AS f_distinct, a IS NOT DISTINCT FROM b AS f_same,
  s < u AS f_lt, d <= 1.5 AS f_le, ts > TIMESTAMP '2001-02-03 04:05:06.789' AS f_gt, born >= DATE '1970-01-01' AS f_ge, b BETWEEN -2 AND 3 AS f_between,
  a + b AS f_add, b - 1 AS f_sub, -b AS f_neg, tiny * b AS f_mul, CASE WHEN b <> 0 THEN a / b END AS f_div, if(b = 0, -1, a % b) AS f_mod,
  d + 0.125 AS f_add_decimal, d - b AS f_sub_decimal, d * d AS f_mul_decimal, -d AS f_neg_decimal,
  x + y AS f_add_double, x - 1e-3 AS f_sub_double, x * y AS f_mul_double, 1 / x AS f_div_double, -x AS f_neg_double,
  ts + INTERVAL '90' MINUTE AS f_later, fine - INTERVAL '400' DAY AS f_earlier,
  a IN (1, -7, 0) AS f_in, s NOT IN ('', 'a\b', 'it''s') AS f_in_text, s LIKE '_\%' AS f_like, s LIKE '%.%' AS f_like_dot, s LIKE '___' AS f_like_three,
  CASE a + 1 WHEN 2 THEN 'one' WHEN 1 THEN 'none "at" all 😀\n' ELSE s END AS f_case, coalesce(s, u, '?') AS f_coalesce, nullif(a + 1, 2) AS f_nullif,
  CAST(b AS SMALLINT) AS f_narrow, CAST(b AS BIGINT) AS f_widen, CAST(a AS DOUBLE) AS f_double, CAST(d AS DOUBLE) AS f_decimal_double,
  CAST(r AS DOUBLE) AS f_real_double, CAST(b AS DECIMAL(14, 3)) AS f_decimal, CAST(a AS VARCHAR) AS f_text, CAST(fine AS DATE) AS f_date,
  CAST(born AS TIMESTAMP(3)) AS f_midnight, CAST(ts AS TIMESTAMP(6)) AS f_finer,
  s || u AS f_join, concat(s, '-', u) AS f_concat, length(s) AS f_length, upper(s) AS f_upper, lower(u) AS f_lower,
  substr(s, b) AS f_substr, substring(s, b, 2) AS f_substring, substr(s, 2, b) AS f_substr_length,
  year(ts) AS f_year, month(born) AS f_month, day(ts) AS f_day, day_of_week(born) AS f_weekday, hour(ts) AS f_hour,
  extract(MINUTE FROM fine) AS f_minute, second(fine) AS f_second,
  date_trunc('second', fine) AS f_to_second, date_trunc('minute', ts) AS f_to_minute, date_trunc('hour', ts) AS f_to_hour, date_trunc('day', ts) AS f_to_day
FROM samples;

CREATE TABLE numbers (PRIMARY KEY (x, r, d, zoned, n)) WITH (topic = '${OUT}/numbers', format = 'json') AS SELECT
  __sequence_id__ AS n, __producer_name__ AS sender, __raw__ AS raw, x, r, d, zoned, doc, ts, fine, born, bytes, tags, counts, place, big,
  try(a * a) AS f_overflow, try(a / b) AS f_div, try(mod(a, b)) AS f_mod, try(-tiny) AS f_neg, try(tiny + tiny) AS f_tiny, x % y AS f_mod_double, r * r AS f_real,
  try(d / b) AS f_div_decimal, try(d % 0.7) AS f_mod_decimal, try(big * big) AS f_big, try(big / d) AS f_big_div, try(big + a) AS f_big_add,
  try(abs(tiny)) AS f_abs, abs(d) AS f_abs_decimal, abs(x) AS f_abs_double, sign(a) AS f_sign, sign(d) AS f_sign_decimal, sign(y) AS f_sign_double,
  ceil(d) AS f_ceil, ceil(x) AS f_ceil_double, floor(d) AS f_floor, floor(r) AS f_floor_real, floor(a) AS f_floor_whole,
  truncate(d) AS f_cut, truncate(d, 1) AS f_cut_places, truncate(y) AS f_cut_double,
  round(d) AS f_round, try(round(d, b)) AS f_round_places, round(x) AS f_round_double, try(round(x, b)) AS f_round_double_places, try(round(a, -1)) AS f_round_whole,
  transform(ARRAY[sqrt(x), cbrt(x), exp(x), ln(x), log(2, x), log2(x), log10(x), power(x, b), degrees(x), radians(x), sin(b), cos(b), tan(b), asin(x), acos(x),
    atan(x), atan2(x, y)], v -> CAST(v AS REAL)) AS f_maths,
  is_nan(x) AS f_nan, is_infinite(x * y) AS f_infinite, is_finite(x) AS f_finite, greatest(x, y) AS f_greatest, least(s, u) AS f_least, x IN (y, 0) AS f_in,
  x IS DISTINCT FROM y AS f_distinct, bitwise_and(a, b) AS f_and, bitwise_or(a, b) AS f_or, bitwise_xor(a, b) AS f_xor, bitwise_not(a) AS f_not,
  CAST(x AS VARCHAR) AS f_double_text, CAST(r AS VARCHAR) AS f_real_text, CAST(d AS VARCHAR) AS f_decimal_text, CAST(yes AS VARCHAR) AS f_yes_text,
  CAST(fine AS VARCHAR) AS f_time_text, CAST(zoned AS VARCHAR) AS f_zoned_text, CAST(born AS VARCHAR) AS f_date_text, TRY_CAST(a AS VARCHAR(2)) AS f_fit,
  TRY_CAST(x AS INTEGER) AS f_double_whole, TRY_CAST(x AS DECIMAL(6, 2)) AS f_double_decimal, TRY_CAST(d AS TINYINT) AS f_decimal_whole,
  CAST(d AS REAL) AS f_decimal_real, CAST(x AS BOOLEAN) AS f_double_yes, CAST(yes AS DOUBLE) AS f_yes_double, CAST(ns AS ARRAY(VARCHAR)) AS f_array_text,
  TRY_CAST(u AS BIGINT) AS f_text_whole, TRY_CAST(u AS DOUBLE) AS f_text_double, TRY_CAST(u AS DECIMAL(4, 1)) AS f_text_decimal, TRY_CAST(u AS BOOLEAN) AS f_text_yes,
  TRY_CAST(u AS DATE) AS f_text_date, TRY_CAST(u AS TIMESTAMP(1)) AS f_text_time, TRY_CAST(u AS TIMESTAMP(3) WITH TIME ZONE) AS f_text_zoned,
  CAST(fine AS TIMESTAMP(0)) AS f_coarser, CAST(zoned AS TIMESTAMP(3)) AS f_wall, CAST(zoned AS DATE) AS f_zoned_date, CAST(ts AS TIMESTAMP(3) WITH TIME ZONE) AS f_zoned,
  TRY_CAST(doc AS VARCHAR) AS f_json_text, TRY_CAST(doc AS BIGINT) AS f_json_whole, TRY_CAST(doc AS ARRAY(DOUBLE)) AS f_json_array,
  TRY_CAST(doc AS MAP(VARCHAR, JSON)) AS f_json_map, CAST(place AS ROW(town VARCHAR, code BIGINT)) AS f_row
FROM samples;

CREATE TABLE others WITH (topic = '${OUT}/others') AS SELECT
  __sequence_id__ AS __key__, zoned, doc,
  s ILIKE 'STRA%' AS f_ilike, try(s LIKE u ESCAPE '\') AS f_like, concat_ws('-', s, u) AS f_ws, concat_ws(s, tags) AS f_ws_array, starts_with(s, u) AS f_starts,
  trim(u) AS f_trim, ltrim(s, 'as😀') AS f_ltrim, rtrim(u) AS f_rtrim, replace(s, u, '+') AS f_replace, replace(s, 'a') AS f_remove, reverse(s) AS f_reverse,
  strpos(s, 'é') AS f_strpos, try(lpad(s, b, 'é😀')) AS f_lpad, try(rpad(s, 6, u)) AS f_rpad, try(chr(b + 97)) AS f_chr, try(codepoint(u)) AS f_codepoint,
  split(s, 'a') AS f_split, try(split(s, 'a', b)) AS f_split_limit, try(split_part(s, u, b)) AS f_part, length(bytes) AS f_bytes, to_base64(bytes) AS f_base64,
  to_hex(md5(to_utf8(s))) AS f_md5, sha1(bytes) AS f_sha1, sha256(bytes) AS f_sha256, sha512(bytes) AS f_sha512, crc32(bytes) AS f_crc,
  regexp_like(s, '(?i)^STRA\w*.e\s|n$') AS f_matches, regexp_count(s, 'a*') AS f_count, regexp_extract(s, '(a)(n)?', 2) AS f_extract,
  regexp_extract_all(u, '\d+') AS f_extract_all, regexp_replace(s, '([^a])', '[$1]') AS f_regexp_replace, regexp_split(s, '[an]') AS f_regexp_split,

  quarter(ts) AS f_quarter, week(born) AS f_week, year_of_week(born) AS f_week_year, day_of_year(zoned) AS f_day, hour(zoned) AS f_hour, millisecond(fine) AS f_milli,
  date(zoned) AS f_date, last_day_of_month(ts) AS f_last_day, date_trunc('week', born) AS f_to_week, date_trunc('quarter', ts) AS f_to_quarter,
  to_iso8601(date_trunc('day', zoned)) AS f_to_day, date_add('month', b, ts) AS f_add_months, to_iso8601(date_add('day', b, zoned)) AS f_add_days,
  date_diff('month', ts, fine) AS f_months, date_diff('hour', fine, ts) AS f_hours, date_diff('day', zoned, TIMESTAMP '2024-04-01 02:00:00 UTC') AS f_days,
  born + INTERVAL '13' MONTH AS f_date_later, zoned + INTERVAL '1' DAY AS f_zoned_later, to_milliseconds(ts - fine) AS f_between,
  to_milliseconds(-(ts - fine) + INTERVAL '1' SECOND) AS f_spans, ts - fine > INTERVAL '1' DAY AS f_longer, zoned < ts AS f_before,
  to_iso8601(zoned AT TIME ZONE 'Asia/Kathmandu') AS f_at, to_iso8601(at_timezone(zoned, '-03:30')) AS f_at_zone,
  to_iso8601(with_timezone(ts, 'Europe/Berlin')) AS f_with_zone, to_unixtime(zoned) AS f_unix, try(from_unixtime(d)) AS f_from_unix,
  date_format(fine, '%Y-%m-%d %T.%f|%a %b %c %e %h %I %j %k %l|%M %p %r %S %v %W %x %y %% %H %i %s') AS f_date_format,
  format_datetime(zoned, 'yyyy-MM-dd''T''HH:mm:ss.SSS|YY y x w e E EEEE D DDD|M MMM MMMM d a K h k m s S SSSSSS') AS f_format,

  try(ns[b]) AS f_subscript, try(counts['k']) AS f_lookup, try(element_at(ns, b)) AS f_element, element_at(counts, s) AS f_value, cardinality(ns) AS f_size,
  cardinality(counts) AS f_entries, contains(ns, b) AS f_contains, array_position(ns, b) AS f_position, array_min(ns) AS f_min, array_max(tags) AS f_max,
  array_remove(ns, b) AS f_without, array_sort(tags) AS f_sort, array_distinct(ns) AS f_distinct, array_join(ns, ',') AS f_join, array_join(tags, s, '?') AS f_join_nulls,
  flatten(ARRAY[ns, NULL, ARRAY[1]]) AS f_flatten, try(slice(ns, b, 2)) AS f_slice, reverse(ns) AS f_backwards, ns || b AS f_append, concat(ns, ns) AS f_twice,
  filter(ns, n -> any_match(ns, m -> m > n + b)) AS f_filter, all_match(ns, n -> n > 0) AS f_all, none_match(ns, n -> n = b) AS f_none,
  try(map(ARRAY[s, 'k'], ARRAY[a, 1])) AS f_map, map_keys(counts) AS f_keys, map_values(counts) AS f_values,
  array_sort(map_values(map_concat(counts, map(ARRAY['k'], ARRAY[BIGINT '9'])))) AS f_merge, map_keys(map_filter(counts, (k, v) -> v > 0)) AS f_map_filter,
  map_values(transform_values(counts, (k, v) -> k || s)) AS f_map_values, CAST(ROW(a, s) AS ROW(a BIGINT, s VARCHAR)) AS f_row,
  try(json_format(json_parse(u))) AS f_parse, json_extract(doc, '$.b') AS f_json, json_extract_scalar(doc, '$.b.c[1]') AS f_scalar,
  json_extract_scalar(u, '$["k"][0]') AS f_scalar_text, json_size(doc, '$') AS f_json_size, json_array_length(doc) AS f_json_length
FROM samples;

CREATE TABLE expanded WITH (topic = '${OUT}/expanded') AS
SELECT a, n, tag, i FROM samples CROSS JOIN UNNEST(ns, tags) WITH ORDINALITY AS t (n, tag, i)
UNION ALL
SELECT a, b, k, v FROM samples LEFT JOIN UNNEST(counts) AS t (k, v) ON TRUE;

CREATE TABLE current_extremes WITH (topic = '${OUT}/current_extremes') AS
SELECT min(s) AS f_min_text, max(u) AS f_max_text, min(x) AS f_min_double, max(x) AS f_max_double, max(born) AS f_max_date, to_iso8601(min(zoned)) AS f_min_zoned,
  max(bytes) AS f_max_bytes, min_by(s, b) AS f_min_by, max_by(x, yes) AS f_max_by, arbitrary(d) AS f_first, bool_and(yes) AS f_every, bool_or(yes) AS f_some,
  count_if(yes) AS f_count_if, count(*) AS n, count(DISTINCT x) AS f_doubles, sum(DISTINCT b) AS f_sum_distinct, avg(d) AS f_avg_decimal, avg(b) AS f_avg,
  sum(r) AS f_sum_real, round(variance(b), 9) AS f_variance, round(var_pop(b), 9) AS f_var_pop, round(stddev(b), 9) AS f_stddev, round(stddev_pop(b), 9) AS f_stddev_pop,
  array_agg(b) AS f_array, array_agg(s ORDER BY x DESC NULLS FIRST, u) AS f_sorted, listagg(u, '|') WITHIN GROUP (ORDER BY u) AS f_list
FROM samples;

CREATE TABLE current_spellings WITH (topic = '${OUT}/current_spellings') AS SELECT x, count(*) AS n FROM samples GROUP BY x;
