package avro

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"slices"
	"testing"

	twmb "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/pulsq/pulsq/connectors/format/formattest"
)

// containerOf has the library write five records in three blocks.
func containerOf(t testing.TB, options ...ocf.WriterOpt) []byte {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, twmb.MustParse(recordOf(fieldOf("n", `"int"`))), append(options, ocf.WithBlockCount(2))...)
	for n := 0; n < 5 && err == nil; n++ {
		err = w.Encode(record{"n": n})
	}
	if err != nil || w.Close() != nil {
		t.Fatal("the library cannot write the file: ", err)
	}
	return file.Bytes()
}

func readContainer(t *testing.T, file []byte) (rows []string, err error) {
	c, err := OpenContainer(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	r := formattest.NewReader(t, c.Codec, c.Codec.Columns())
	for {
		block, err := c.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err == nil {
			err = c.Payloads([]*Block{block}, func(payload []byte) { rows = append(rows, r.Read(payload)...) })
		}
		if err != nil {
			return rows, err
		}
	}
}

// bzip2File has the same records and blocks, as fastavro writes them.
//
//go:embed testdata/bzip2.avro
var bzip2File []byte

func TestContainer(t *testing.T) {
	for _, file := range [][]byte{
		bzip2File, containerOf(t), containerOf(t, ocf.WithCodec(ocf.DeflateCodec(1))),
		containerOf(t, ocf.WithCodec(ocf.SnappyCodec())), containerOf(t, ocf.WithCodec(ocf.MustZstdCodec(nil, nil))),
	} {
		if rows, err := readContainer(t, file); err != nil || !slices.Equal(rows, []string{"0", "1", "2", "3", "4"}) {
			t.Errorf("got %v, %v", rows, err)
		}
		// Only a cut after the header or after one of the first two blocks leaves a whole file.
		whole := 0
		for length := range file {
			if _, err := readContainer(t, file[:length]); err == nil {
				whole++
			}
		}
		if whole != 3 {
			t.Errorf("%d truncations were read without an error, want 3", whole)
		}
	}
}

func FuzzContainer(f *testing.F) {
	f.Add(containerOf(f))
	f.Add(containerOf(f, ocf.WithCodec(ocf.SnappyCodec())))
	f.Add(containerOf(f, ocf.WithCodec(ocf.DeflateCodec(1))))
	f.Add(bzip2File)
	f.Fuzz(func(t *testing.T, file []byte) { _, _ = readContainer(t, file) })
}
