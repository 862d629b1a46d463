package file

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/pulsq/pulsq/catalog"
)

func gzipped(t *testing.T, content string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, err := w.Write([]byte(content))
	must(t, err)
	must(t, w.Close())
	return buffer.String()
}

func TestJSONLayouts(t *testing.T) {
	const lines = `{"a":1,"b":"x]}"}` + "\n" + `{"a":2,"b":"\"y"}` + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	must(t, err)
	for name, content := range map[string]string{
		"lines":        lines,
		"windows":      "\uFEFF" + strings.ReplaceAll(lines, "\n", "\r\n\r\n"),
		"unterminated": strings.TrimSpace(lines),
		"array":        `[{"a":1,"b":"x]}"},{"a":2,"b":"\"y"}]`,
		"arrays":       `[{"a":1,"b":"x]}"}]` + "\n[]\n" + `[{"a":2,"b":"\"y"}]`,
		"pretty array": "[\n  {\n    \"a\": 1,\n    \"b\": \"x]}\"\n  },\n  {\"a\": 2, \"b\": \"\\\"y\"}\n]\n",
		"pretty":       "{\n  \"a\": 1,\n  \"b\": \"x]}\"\n}\n{\n  \"a\": 2,\n  \"b\": \"\\\"y\"\n}\n",
		"joined":       strings.ReplaceAll(lines, "\n", ""),
		"gzip":         gzipped(t, lines[:9]) + gzipped(t, lines[9:]),
		"zstd":         string(zstd.EncodeTo(nil, []byte(lines))),
		"utf-16":       utf16,
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, "data", content)
			expectAnywhere(t, func() *query { return newQuery(t, "data") }, `1 "x]}"`, `2 "\"y"`)
		})
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	const lines = "{\"a\":\n\n{\"a\":1}\n{\"a\":2}\n[INFO] x\n{\"a\":3}\n{\"a\":4"
	inFolder(t, "a.jsonl", lines, "b.json", "[\n{\"a\":5},\n{\"a\":\nx},\n{\"a\":6}\n]", "c.jsonl.gz", gzipped(t, "{\"a\":7}\n\nx\n"), ".hidden", "x")
	expectAnywhere(t, func() *query { return newQuery(t, "*") },
		"null ! a.jsonl:1: invalid JSON: ends early, after 5 bytes", "1", "2", "null ! a.jsonl:5: invalid JSON: unexpected 'I' at byte 2", "3",
		"null ! a.jsonl:7: invalid JSON: ends early, after 6 bytes", "5", "null ! b.json:3: invalid JSON: unexpected 'x' at byte 7", "6",
		"7", "null ! c.jsonl.gz:3: invalid JSON: unexpected 'x' at byte 1")
}

func numbered(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"n":%d,"pad":"%060d"}`+"\n", i, 0)
	}
	return lines.String()
}

func TestSampleHasBothEnds(t *testing.T) {
	inFolder(t, "a.jsonl", numbered(30_000)+`{"n":0.5,"last":true}`)
	q := newQuery(t, "a.jsonl")
	must(t, q.start())
	expect(t, []string{q.columns()}, "n decimal(18,1), pad varchar, last boolean")
}

func TestRefusals(t *testing.T) {
	cut := gzipped(t, numbered(1000))
	inFolder(t, "events.jsonl", "", "cut.gz", cut[:len(cut)-4], "long.jsonl", "{}\n"+strings.Repeat(" ", maxRecord+1<<20), "a.parquet", "PAR1 and no more", "a.avro", "{}",
		"long.csv", "a,b\n1,\""+strings.Repeat("x", maxRecord+1<<20))
	for want, q := range map[string]*query{
		`file "event.jsonl" does not exist`:                         newQuery(t, "event.jsonl"),
		`no file matches "*.tsv"`:                                   newQuery(t, "*.tsv"),
		`"." is a folder`:                                           newQuery(t, "."),
		`stdin is not free to be read as a table`:                   newQuery(t, "-"),
		`a file has no option "formt"`:                              newQuery(t, "events.jsonl", "formt", "csv"),
		`option header is "no", but must be one of "false", "true"`: newQuery(t, "events.jsonl", "header", "no"),
		`cannot read cut.gz: the compressed data is cut short`:      newQuery(t, "cut.gz"),
		`the record at long.jsonl:2 is larger than 64 MiB`:          newQuery(t, "long.jsonl"),
		`the record at long.csv:2 is larger than 64 MiB`:            newQuery(t, "long.csv"),
		`cannot read a.parquet: not a whole Parquet file`:           newQuery(t, "a.parquet"),
		`cannot read a.avro: not an Avro container file`:            newQuery(t, "a.avro"),
	} {
		if rows := q.all(); !strings.HasPrefix(rows[len(rows)-1], "error: "+want) {
			t.Errorf("got %s, want %s", rows[len(rows)-1], want)
		}
	}
	expect(t, newQuery(t, "events.jsonl").all())
}

func TestFileCutShortDuringAScan(t *testing.T) {
	inFolder(t, "a.jsonl", numbered(1000))
	q := newQuery(t, "a.jsonl")
	q.env.Settings.ChunkSize = 1000
	must(t, q.start())
	var chunk catalog.Chunk
	for chunk.Payload == nil {
		next, err := q.split.Next(q.ctx)
		must(t, err)
		chunk = next
	}
	must(t, os.Truncate("a.jsonl", 10))
	_, decoding := q.decode(chunk)
	if _, cutting := q.split.Next(q.ctx); !errors.Is(decoding, errShrank) || !errors.Is(cutting, errShrank) {
		t.Errorf("got %v and %v", decoding, cutting)
	}
}

func TestJSONArrayThatIsNeverClosed(t *testing.T) {
	inFolder(t, "cut.json", `[{"a":1},{"a":2},`, "whole.json", `[{"a":1},{"a":2}]`)
	for name, notices := range map[string][]string{"cut.json": {"cut.json ends before its array is closed, so it may have been cut short"}, "whole.json": nil} {
		q := newQuery(t, name)
		expect(t, q.all(), "1", "2")
		expect(t, q.notices, notices...)
	}
}
