package builtin

import "github.com/pulsq/pulsq/internal/types"

// Instead returns what to write in place of a function that other dialects have, or "".
func Instead(name string) string {
	switch name {
	case "ifnull", "nvl", "isnull":
		return "coalesce(x, y)"
	case "iif", "iff":
		return "if(condition, x, y)"
	case "len", "char_length", "character_length":
		return "length(text)"
	case "array_length", "array_size", "size":
		return "cardinality(array)"
	case "array_contains", "list_contains":
		return "contains(array, value)"
	case "instr", "index", "locate", "charindex":
		return "strpos(text, part)"
	case "left", "right", "mid":
		return "substring(text, start, length); a negative start counts from the end"
	case "ends_with":
		return "text LIKE '%suffix'"
	case "split_index", "substring_index":
		return "split_part(text, delimiter, n), where n counts from 1"
	case "regexp_matches", "regexp_contains", "rlike":
		return "regexp_like(text, pattern)"
	case "datediff", "timestampdiff":
		return "date_diff('day', from, to)"
	case "dateadd", "timestampadd", "date_sub":
		return "date_add('day', n, timestamp)"
	case "strftime", "to_char":
		return "date_format(timestamp, '%Y-%m-%d') or format_datetime(timestamp, 'yyyy-MM-dd')"
	case "strptime", "str_to_date", "to_date":
		return "date_parse(text, '%Y-%m-%d') or CAST(text AS date)"
	case "to_timestamp", "to_timestamp_ltz", "epoch_ms":
		return "from_unixtime(seconds), date_parse(text, format) or from_iso8601_timestamp(text)"
	case "unix_timestamp", "epoch":
		return "to_unixtime(timestamp)"
	case "current_time":
		return "localtime or now(); TIME WITH TIME ZONE is not supported"
	case "date_part":
		return "EXTRACT(field FROM timestamp)"
	case "get_json_object", "json_extract_string":
		return "json_extract_scalar(json, '$.path')"
	case "string_agg", "group_concat":
		return "listagg(text, ', ') WITHIN GROUP (ORDER BY …) or array_join(array_agg(text), ', ')"
	case "collect_list", "list":
		return "array_agg(x)"
	case "collect_set":
		return "array_agg(DISTINCT x)"
	case "median", "percentile", "quantile":
		return "approx_percentile(x, 0.5)"
	case "approx_set", "approx_count_distinct":
		return "approx_distinct(x)"
	case "first", "last":
		return "min_by(x, time) or max_by(x, time)"
	case "reduce_agg":
		return "reduce(array_agg(x), first, (state, x) -> …, state -> state)"
	case "checksum":
		return "bitwise_xor_agg(from_big_endian_64(xxhash64(bytes)))"
	case "explode", "unnest":
		return "CROSS JOIN UNNEST(array) AS t(element) in FROM"
	case "any", "some":
		return "contains(array, value) or any_match(array, x -> …)"
	case "array_first", "array_last":
		return "element_at(array, 1) or element_at(array, -1)"
	case "array_sum":
		return "reduce(array, 0, (s, x) -> s + x, s -> s)"
	case "getdate", "sysdate", "utc_timestamp":
		return "now()"
	case "curdate", "today":
		return "current_date"
	case "convert":
		return "CAST(value AS type)"
	case "initcap":
		return `regexp_replace(text, '(\w)(\w*)', x -> upper(x[1]) || lower(x[2]))`
	case "to_json":
		return "CAST(value AS json)"
	}
	return ""
}

// InsteadOfCast returns how to convert between types that have no cast, or "".
func InsteadOfCast(from, to *types.Type) string {
	switch {
	case from.IsNumber() && (to.IsTimestamp() || to.Kind == types.KindDate):
		return "use from_unixtime(seconds)"
	case from.IsTimestamp() && to.IsNumber():
		return "use to_unixtime(timestamp)"
	case from.Kind == types.KindIntervalDay && to.IsNumber():
		return "use to_milliseconds(interval)"
	case from.Kind == types.KindVarbinary && to.Kind == types.KindVarchar:
		return "use from_utf8(bytes), to_hex(bytes) or to_base64(bytes)"
	case from.IsNested() && to.Kind == types.KindVarchar:
		return "use json_format(CAST(value AS json))"
	case from.Kind == types.KindVarchar && to.IsNested():
		return "use CAST(json_parse(text) AS " + to.String() + ")"
	}
	return ""
}
