package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	layout "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decodeThrift reads one value from the start of data, and returns the rest.
func decodeThrift(data []byte, value any) ([]byte, error) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err := thrift.NewDecoder(r).Decode(value)
	return data[min(r.BytesRead(), len(data)):], err
}

// checkFooter passes over the footer without keeping it. The library makes room for a list before it reads the items,
// so a few damaged bytes could otherwise ask for all memory. Any other fault is left for the library to describe.
func checkFooter(r io.ReaderAt, size int64) error {
	var trailer [8]byte
	end := size - int64(len(trailer))
	n, _ := r.ReadAt(trailer[:], max(end, 0))
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if n < len(trailer) || length > end || !bytes.HasPrefix(trailer[4:], []byte("PAR")) {
		return nil
	}
	footer := make([]byte, length)
	if _, err := r.ReadAt(footer, end-length); err != nil {
		return err
	}
	_, err := decodeThrift(footer, &struct{}{})
	return err
}

// checkLZ4 decompresses the pages of a column in a row group if they are LZ4. The library takes a damaged block for one
// that needs more room, and doubles its buffer without end.
func (f *File) checkLZ4(group, column int) error {
	// The library reads every group with the codec of the first.
	groups := f.file.Metadata().RowGroups
	if groups[0].Columns[column].MetaData.Codec != layout.Lz4Raw {
		return nil
	}
	stored := &groups[group].Columns[column].MetaData
	start := stored.DataPageOffset
	if stored.DictionaryPageOffset != 0 {
		start = stored.DictionaryPageOffset
	}
	pages, err := io.ReadAll(io.NewSectionReader(f.file, start, stored.TotalCompressedSize))
	for err == nil && len(pages) > 0 {
		var header layout.PageHeader
		if pages, err = decodeThrift(pages, &header); err != nil {
			break
		}
		if header.CompressedPageSize < 0 || int(header.CompressedPageSize) > len(pages) {
			return io.ErrUnexpectedEOF
		}
		err, pages = checkBlock(&header, pages[:header.CompressedPageSize]), pages[header.CompressedPageSize:]
	}
	return err
}

func checkBlock(header *layout.PageHeader, page []byte) error {
	const mostGrowth = 255
	if v2 := &header.DataPageHeaderV2.V; header.Type == layout.DataPageV2 {
		levels := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if levels < 0 || levels > len(page) {
			return errors.New("a page is shorter than its levels")
		}
		if page = page[levels:]; v2.IsCompressed.Valid && !v2.IsCompressed.V {
			return nil
		}
	}
	_, err := lz4.UncompressBlock(page, make([]byte, max(min(int(header.UncompressedPageSize), mostGrowth*len(page)), 0)))
	return err
}
