package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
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

// maxPageBytes is the largest page once decompressed. Past usualPageBytes, the footer has to bear the size out.
const maxPageBytes, usualPageBytes = 1 << 30, 64 << 20

// checkPages looks over the pages of a column in a row group, before the library makes room for what they claim.
func (f *File) checkPages(group, column int) error {
	groups := f.file.Metadata().RowGroups
	stored := &groups[group].Columns[column].MetaData
	pages := io.NewSectionReader(f.file, cmp.Or(stored.DictionaryPageOffset, stored.DataPageOffset), stored.TotalCompressedSize)
	if err := checkSizes(pages, max(stored.TotalUncompressedSize, usualPageBytes)); err != nil {
		return err
	}
	// The library reads every group with the codec of the first.
	if groups[0].Columns[column].MetaData.Codec != layout.Lz4Raw {
		return nil
	}
	if err := checkLZ4(pages); err != nil {
		return fmt.Errorf("the Parquet data is damaged: %w", err)
	}
	return nil
}

// checkSizes reads the headers alone. One that cannot be read is left for the library to describe.
func checkSizes(pages *io.SectionReader, mostDecompressed int64) error {
	buffered := bufio.NewReaderSize(nil, 512)
	for at := int64(0); at < pages.Size(); {
		var header struct {
			Decompressed int32 `thrift:"2,required"`
			Stored       int32 `thrift:"3,required"`
		}
		rest := io.NewSectionReader(pages, at, pages.Size()-at)
		buffered.Reset(rest)
		r := new(thrift.CompactProtocol).NewReader(buffered)
		if readable := thrift.NewDecoder(r).Decode(&header) == nil && header.Stored >= 0; !readable {
			break
		}
		read, _ := rest.Seek(0, io.SeekCurrent) // it cannot fail
		at += read - int64(buffered.Buffered()) + int64(header.Stored)
		switch size := int64(max(header.Decompressed, header.Stored)); {
		case size > max(mostDecompressed, pages.Size()):
			return fmt.Errorf("the Parquet data is damaged: a page claims %d bytes, more than its whole column", size)
		case size > maxPageBytes:
			return fmt.Errorf("a Parquet page of %d bytes is over the limit of 1 GiB", size)
		}
	}
	return nil
}

// checkLZ4 decompresses pages. The library takes a damaged block for one that needs more room, and doubles its buffer without end.
func checkLZ4(column io.Reader) error {
	pages, err := io.ReadAll(column)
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
