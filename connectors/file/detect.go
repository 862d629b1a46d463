package file

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"

	"github.com/pulsq/pulsq/connectors/format/avro"
	"github.com/pulsq/pulsq/connectors/format/json"
	"github.com/pulsq/pulsq/connectors/format/parquet"
	"github.com/pulsq/pulsq/internal/usererr"
)

// otherFormats has, by extension, the way to read files that would otherwise be taken for text gone wrong.
var otherFormats = map[string]string{
	"xlsx": saveAsCSV, "xls": saveAsCSV, "ods": saveAsCSV,
	"zip": unpack, "bz2": unpack, "xz": unpack, "lz4": unpack, "7z": unpack, "tar": unpack, "tgz": unpack,
	"orc": convert, "arrow": convert, "feather": convert,
}

const (
	saveAsCSV = "save the sheet as CSV"
	unpack    = "unpack it, or pipe its content to stdin; only gzip and zstd are read as they are"
	convert   = "convert it to Parquet"
)

// headFramer takes all that it is shown, once that can tell the format, as one record.
type headFramer struct{}

func (headFramer) cut(data []byte, final bool) (records, int, error) {
	text := bytes.TrimSpace(data)
	if len(text) == 0 || !final && len(data) < minFileSample && !bytes.ContainsAny(text, "{[") && countLines(data) < 2 {
		return nil, 0, nil
	}
	return func(yield func([]byte) bool) { yield(data) }, len(data), nil
}

// detectFormat goes by the first file's extension or, failing that, its content.
func (set *fileSet) detectFormat(ctx context.Context) (string, error) {
	name := strings.ToLower(set.entries[0].name)
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	if known, ok := formatNames[extension]; ok {
		return known, nil
	}
	if remedy, ok := otherFormats[extension]; ok {
		return "", usererr.Failedf("cannot read %s: the format .%s is not supported", set.entries[0].name, extension).WithHint("%s", remedy)
	}
	for _, e := range set.entries {
		in, err := set.open(ctx, e)
		if err != nil {
			return "", err
		}
		head, _, err := set.sampleStart(in, headFramer{}, minFileSample)
		if in.close(); len(head) > 0 || err != nil {
			return formatOf(bytes.Join(head, nil)), err
		}
	}
	if set.waits && set.entries[0].tape == nil && len(set.pinned) == 0 {
		return "", errNoRows
	}
	return formatJSON, nil
}

func formatOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte(parquet.Magic)):
		return formatParquet
	case bytes.HasPrefix(head, []byte(avro.ContainerMagic)):
		return formatAvro
	}
	first := true
	for line := range json.Lines(head) {
		line = bytes.TrimSpace(line)
		if _, err := json.Check(line); bytes.HasPrefix(line, []byte("{")) || first && bytes.HasPrefix(line, []byte("[")) || first && err == nil {
			return formatJSON
		}
		first = false
	}
	// Other text is taken for JSON gone wrong, whose lines are reported, unless it has columns or starts with a name.
	header, rest, _ := bytes.Cut(bytes.TrimSpace(head), []byte{'\n'})
	if bytes.ContainsAny(head, ",;\t|") || len(rest) > 0 && !bytes.ContainsAny(header, " :") {
		return formatCSV
	}
	return formatJSON
}
