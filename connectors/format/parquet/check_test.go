package parquet

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	layout "github.com/parquet-go/parquet-go/format"
)

func TestPageSizesAreCheckedByTheirHeaders(t *testing.T) {
	page := func(decompressed int32) []byte {
		header := layout.PageHeader{UncompressedPageSize: decompressed, CompressedPageSize: 700}
		header.DataPageHeader.Valid, header.DataPageHeader.V.Statistics.MaxValue = true, make([]byte, 900)
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		if err != nil {
			t.Fatal(err)
		}
		return append(encoded, make([]byte, header.CompressedPageSize)...)
	}
	for _, c := range []struct {
		second int32
		column int64
		want   string
	}{
		{maxPageBytes, 2 * maxPageBytes, "<nil>"},
		{maxPageBytes + 1, 2 * maxPageBytes, "over the limit of 1 GiB"},
		{usualPageBytes + 1, usualPageBytes, "more than its whole column"},
	} {
		pages := append(page(1000), page(c.second)...)
		err := checkSizes(io.NewSectionReader(bytes.NewReader(pages), 0, int64(len(pages))), c.column)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("a page of %d bytes in a column of %d: got %v, want %s", c.second, c.column, err, c.want)
		}
	}
}
