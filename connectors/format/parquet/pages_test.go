package parquet

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	layout "github.com/parquet-go/parquet-go/format"
)

func TestPagesAreCheckedBeforeRoomIsMade(t *testing.T) {
	for _, c := range []struct {
		size   int32
		column int64
		codec  layout.CompressionCodec
		want   string
	}{
		{700, 700, layout.Uncompressed, "<nil>"},
		{maxPageBytes + 1, 2 * maxPageBytes, layout.Zstd, "over the limit of 1 GiB"},
		{usualPageBytes + 1, usualPageBytes, layout.Zstd, "larger than its whole column"},
		{-1, 700, layout.Zstd, "negative"},
		{1000, 1000, layout.Lz4Raw, "cannot be decompressed"},
		{1000, 1000, layout.Gzip, "cannot be decompressed"},
		{1000, 1000, layout.LZO, "LZO is not supported"},
	} {
		h := layout.PageHeader{UncompressedPageSize: c.size, CompressedPageSize: 700}
		h.DataPageHeader.Valid, h.DataPageHeader.V.Statistics.MaxValue = true, make([]byte, 9000)
		file, err := thrift.Marshal(new(thrift.CompactProtocol), &h)
		if err != nil {
			t.Fatal(err)
		}
		file = append(file, make([]byte, h.CompressedPageSize)...)
		size := int64(len(file))
		var p pages
		p.reset(bytes.NewReader(file), size, &layout.ColumnMetaData{Codec: c.codec, TotalCompressedSize: size, TotalUncompressedSize: c.column}, false, false)
		if _, err := p.next(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("a %s page of %d bytes in a column of %d: got %v, want %s", c.codec, c.size, c.column, err, c.want)
		}
	}
}
