package syntax

import (
	"slices"
	"strings"
	"sync"
)

// reservedWords need quotes to be names, except after a dot. Trino reserves all of them, and more.
const reservedWords = `AND AS BETWEEN BY CASE CREATE CROSS CURRENT_CATALOG CURRENT_DATE CURRENT_SCHEMA CURRENT_TIME
	CURRENT_TIMESTAMP CURRENT_USER DISTINCT ELSE ESCAPE EXCEPT EXISTS FALSE FOR FROM FULL GROUP HAVING IN INNER INTERSECT
	INTO IS JOIN LEFT LIKE LOCALTIME LOCALTIMESTAMP NATURAL NOT NULL ON OR ORDER OUTER RIGHT SELECT TABLE THEN TRUE UNION
	USING VALUES WHEN WHERE WITH`

// softWords are keywords only where the grammar expects them.
const softWords = `AFTER ALL ANALYZE ANY ARRAY ASC AT BERNOULLI BOTH CAST CATALOGS CHANGES COLUMNS CUBE CURRENT DEALLOCATE
	DEFINE DELETE DESC DESCRIBE DESCRIPTOR DROP EMIT END EXECUTE EXPLAIN EXTRACT FETCH FILTER FIRST FOLLOWING FUNCTION
	FUNCTIONS GROUPING GROUPS IF IGNORE ILIKE IMMEDIATE INCLUDE INSERT INTERVAL LANGUAGE LAST LATERAL LEADING LIMIT MATCH
	MATCH_RECOGNIZE MEASURES NEXT NULLS OF OFFSET ONLY ORDINALITY OVER PARTITION PATTERN PER PRECEDING PREPARE PRIMARY QUALIFY
	RANGE RECURSIVE REPLACE RESET RETURN RETURNS ROLLUP ROW ROWS SCHEMAS SESSION SET SETS SHOW SKIP SOME SYSTEM_TIME TABLES
	TABLESAMPLE TIES TO TRAILING TRY_CAST UNBOUNDED UNNEST UPDATE USE VIEW WATERMARK WINDOW WITHIN ZONE`

var (
	reserved = sync.OnceValue(func() []string { return sortedWords(reservedWords) })
	keywords = sync.OnceValue(func() []string { return sortedWords(reservedWords + " " + softWords) })
)

func sortedWords(words string) []string { return slices.Sorted(strings.FieldsSeq(words)) }

func listed(sorted []string, word string) bool {
	_, found := slices.BinarySearch(sorted, strings.ToUpper(word))
	return found
}

// IsKeyword reports whether word, in any letter case, is a keyword. Most keywords can also be names.
func IsKeyword(word string) bool { return listed(keywords(), word) }

// IsReserved reports whether word, in any letter case, needs quotes to be a name.
func IsReserved(word string) bool { return listed(reserved(), word) }

// QuoteName returns name as it is written in SQL, in double quotes only if it needs them.
func QuoteName(name string) string {
	if startsWith(name, isNameStart) && prefixLength(name, isNamePart) == len(name) && !IsReserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteString returns the string literal whose value is s.
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
