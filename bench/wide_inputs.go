package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// lineInput is a file that has one line for each share of rows, so that most are of a like size.
type lineInput struct {
	share float64
	line  func(dst []byte, random *rand.Rand, i, count int) []byte
}

var foreignWords = []string{"Straße", "größer", "贈り物", "東京都", "пожалуйста", "Ελλάδα", "thé", "🕕", "مرحبا", "door"}

var lineInputs = map[string]lineInput{
	"orders": {1, func(dst []byte, random *rand.Rand, i, count int) []byte {
		return appendObject(dst, newOrder(random, i, count).members(), "")
	}},
	"keys": {1, appendKeys}, "millions": {0.25, appendKeys},
	"statements": {250, func(dst []byte, _ *rand.Rand, i, _ int) []byte {
		return fmt.Appendf(dst, "SELECT max(a) + %d AS n FROM (VALUES (1, 'x'), (2, 'y')) AS t (a, b) WHERE b <> 'z';", i)
	}},
	"foreign": {1, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		dst = fmt.Appendf(dst, `{"id":%d,"note":"`, i)
		for range 5 + random.IntN(15) {
			dst = append(append(dst, foreignWords[random.IntN(len(foreignWords))]...), ' ')
		}
		return append(dst, `"}`...)
	}},
	"lists": {1, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		dst = fmt.Appendf(dst, `{"id":%d,"doc":"{\"a\":{\"b\":[%d,2]},\"c\":\"x\"}","numbers":[0`, i, random.IntN(100))
		for range random.IntN(16) {
			dst = fmt.Appendf(dst, ",%d", random.IntN(50))
		}
		return fmt.Appendf(dst, `],"items":[{"sku":"s%d","n":1},{"sku":"s%d","n":2}]}`, random.IntN(1000), random.IntN(1000))
	}},
	"columns": {40, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		dst = fmt.Appendf(dst, `{"id":%d`, i)
		for c := range 90 {
			dst = fmt.Appendf(dst, `,"n%d":%d,"s%[1]d":%[3]q`, c, random.IntN(1e6), words[random.IntN(len(words))])
		}
		return append(dst, '}')
	}},
	"thousand": {40, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		dst = fmt.Appendf(dst, `{"id":%d`, i)
		for c := range 1000 {
			if random.IntN(4) > 0 {
				dst = fmt.Appendf(dst, `,"n%d":%d`, c, random.IntN(1000))
			}
		}
		return append(dst, '}')
	}},
	"deep": {1, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		const depth = 12
		dst = fmt.Appendf(dst, `{"id":%d`, i)
		for range depth {
			dst = fmt.Appendf(dst, `,"a":{"n":%d`, random.IntN(1000))
		}
		return append(dst, strings.Repeat("}", depth+1)...)
	}},
	"megabyte": {4000, func(dst []byte, random *rand.Rand, i, _ int) []byte {
		dst = fmt.Appendf(dst, `{"id":%d,"body":"`, i)
		for end := len(dst) + 1<<20; len(dst) < end; {
			dst = append(append(dst, words[random.IntN(len(words))]...), ' ')
		}
		return append(dst, `"}`...)
	}},
}

// appendKeys gives each row its own id and name. Nine in ten have the same hot, and other is the id of any row.
func appendKeys(dst []byte, random *rand.Rand, i, count int) []byte {
	hot := max(random.IntN(10_000)-9000, 0)
	return fmt.Appendf(dst, `{"id":%d,"name":"%016x","hot":%d,"other":%d,"n":%d,"x":%.17e}`,
		i, random.Uint64(), hot, random.IntN(count), random.IntN(1000), random.NormFloat64())
}

// copyOptions are DuckDB's options for writing an input in another format, by the file's ending.
var copyOptions = map[string]string{
	"csv": "FORMAT csv", "tsv": `FORMAT csv, DELIMITER '\t'`, "csv.gz": "FORMAT csv", "parquet": "FORMAT parquet",
	"zstd.parquet": "FORMAT parquet, COMPRESSION zstd", "json": "FORMAT json, ARRAY true", "jsonl.gz": "FORMAT json", "jsonl.zst": "FORMAT json",
}

// inputs makes the files of the wide suite at one size, as they are needed.
type inputs struct {
	*services
	rows int
}

var reference = regexp.MustCompile(`\$([a-z]+)\.?([a-z.]*)`)

// expand replaces each $name or $name.ending with the quoted path of that input. In their place, $name.postgres,
// $postgres and $http give the options of a table: one with that input's rows, a new one, and one that has every id.
func (in *inputs) expand(sql string) (_ string, err error) {
	return reference.ReplaceAllStringFunc(sql, func(text string) string {
		parts := reference.FindStringSubmatch(text)
		text, failure := in.resolve(parts[1], parts[2])
		err = errors.Join(err, failure)
		return text
	}), err
}

func (in *inputs) resolve(name, ending string) (string, error) {
	switch {
	case name == "http":
		return in.webTable(), nil
	case name == "postgres":
		return in.postgresTable("")
	case ending == "postgres":
		path, err := in.path(name, "")
		if err != nil {
			return "", err
		}
		return in.postgresTable(path)
	}
	path, err := in.path(name, ending)
	return "'" + path + "'", err
}

// filesIn returns the names of the inputs that sql reads, once for each mention.
func filesIn(sql string) (names []string) {
	for _, parts := range reference.FindAllStringSubmatch(sql, -1) {
		if _, isFile := lineInputs[parts[1]]; isFile {
			names = append(names, parts[1])
		}
	}
	return names
}

func (in *inputs) path(name, ending string) (string, error) {
	input := lineInputs[name]
	count := max(int(float64(in.rows)/input.share), 1)
	lines, err := in.generate(name, count, func(dst []byte, random *rand.Rand, i int) []byte { return input.line(dst, random, i, count) })
	if ending == "" || err != nil {
		return lines, err
	}
	path, part := strings.TrimSuffix(lines, "jsonl")+ending, filepath.Join(in.dir, "part."+ending)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if ending == "avro" {
		err = writeAvroOrders(part, count)
	} else {
		err = in.convert(lines, part, copyOptions[ending])
	}
	if err != nil {
		return "", err
	}
	return path, os.Rename(part, path)
}

func (in *inputs) convert(from, to, options string) error {
	duck, err := in.tool("duckdb", "duckdb-cli")
	if err != nil {
		return err
	}
	statement := fmt.Sprintf("COPY (FROM '%s') TO '%s' (%s)", from, to, options)
	if output, err := exec.CommandContext(in.ctx, duck, "-no-init", "-c", statement).CombinedOutput(); err != nil {
		return fmt.Errorf("writing %s: %w\n%s", to, err, output)
	}
	return nil
}

func writeAvroOrders(path string, count int) error {
	schema, err := avro.Parse(`{"type":"record","name":"order","fields":[{"name":"id","type":"long"},{"name":"customer","type":"string"},
		{"name":"total","type":"double"},{"name":"status","type":"string"},{"name":"url","type":"string"},{"name":"note","type":"string"}]}`)
	if err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w, err := ocf.NewWriter(f, schema, ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		return errors.Join(err, f.Close())
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < count && err == nil; i++ {
		o := newOrder(random, i, count)
		err = w.Encode(map[string]any{"id": int64(o.id), "customer": o.customer, "total": float64(o.cents) / 100, "status": o.status, "url": o.url, "note": o.note})
	}
	return errors.Join(err, w.Close(), f.Close())
}
