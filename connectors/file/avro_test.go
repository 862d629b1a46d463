package file

import (
	"bytes"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

func TestAvroContainer(t *testing.T) {
	schema, err := avro.Parse(`{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"s","type":"string"}]}`)
	must(t, err)
	var content bytes.Buffer
	w, err := ocf.NewWriter(&content, schema, ocf.WithCodec(ocf.SnappyCodec()), ocf.WithBlockCount(2))
	must(t, err)
	for n := range int64(3) {
		must(t, w.Encode(map[string]any{"n": n, "s": "x"}))
	}
	must(t, w.Close())
	inFolder(t, "data", content.String())
	expectAnywhere(t, func() *query { return newQuery(t, "data") }, `0 "x"`, `1 "x"`, `2 "x"`)
}
