package file

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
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
	// A chunk has two blocks, so it takes several.
	var want []string
	random := rand.NewChaCha8([32]byte{})
	for n := range int64(9) {
		noise := make([]byte, smallBlocks/6)
		_, _ = random.Read(noise) // it cannot fail
		want = append(want, fmt.Sprintf(`%d "%x"`, n, noise))
		must(t, w.Encode(map[string]any{"n": n, "s": hex.EncodeToString(noise)}))
	}
	must(t, w.Close())
	inFolder(t, "data", content.String())
	expectAnywhere(t, func() *query { return newQuery(t, "data") }, want...)
}
