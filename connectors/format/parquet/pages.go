package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	layout "github.com/parquet-go/parquet-go/format"

	"github.com/pulsq/pulsq/internal/decompress"
)

// maxPageBytes is the largest page once decompressed. Past usualPageBytes, the footer has to bear the size out.
const maxPageBytes, usualPageBytes = decompress.MaxSize, 64 << 20

// unsupported is the error for a file that may well be whole.
type unsupported string

func (u unsupported) Error() string { return string(u) }

const errLargePage = unsupported("a Parquet page is over the limit of 1 GiB")

var errShortPage = errors.New("a page is cut short")

var decompressors = map[layout.CompressionCodec]func(dst, src []byte) error{
	layout.Snappy: decompress.Snappy, layout.Gzip: decompress.Gzip, layout.Brotli: decompress.Brotli,
	layout.Zstd: decompress.Zstd, layout.Lz4Raw: decompress.LZ4,
}

// header is layout.PageHeader without the statistics, for which the library would make room before it read them.
type header struct {
	Type       layout.PageType `thrift:"1,required"`
	Size       int32           `thrift:"2,required"`
	StoredSize int32           `thrift:"3,required"`
	Checksum   int32           `thrift:"4,optional"`
	V1         struct {
		Entries     int32           `thrift:"1,required"`
		Encoding    layout.Encoding `thrift:"2,required"`
		Definitions layout.Encoding `thrift:"3,required"`
		Repetitions layout.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Entries int32 `thrift:"1,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Entries         int32             `thrift:"1,required"`
		Encoding        layout.Encoding   `thrift:"4,required"`
		DefinitionBytes int32             `thrift:"5,required"`
		RepetitionBytes int32             `thrift:"6,required"`
		Compressed      thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

// page is a page of any version, decompressed. Its parts have bitpack.PaddingInt32 bytes of capacity to spare.
type page struct {
	isDictionary bool
	// entries counts values, NULLs and empty lists.
	entries                          int
	encoding                         layout.Encoding
	repetitions, definitions, values []byte
}

// pages reads the pages of one column in a row group. It can be reset to another, and keeps its memory.
// The library's own reader trusts the sizes in a page, and decompresses every group as it does the first.
type pages struct {
	chunk *layout.ColumnMetaData
	// repeats and nullable say which levels the pages have.
	repeats, nullable bool
	// size is that of the column in the file.
	size          int64
	input         bufio.Reader
	protocol      thrift.CompactProtocol
	headers       thrift.Decoder
	stored, plain []byte
}

func (p *pages) reset(file io.ReaderAt, fileSize int64, chunk *layout.ColumnMetaData, repeats, nullable bool) {
	start := chunk.DataPageOffset
	if dictionary := chunk.DictionaryPageOffset; dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	p.chunk, p.repeats, p.nullable, p.size = chunk, repeats, nullable, min(chunk.TotalCompressedSize, fileSize)
	p.input.Reset(io.NewSectionReader(file, start, p.size))
	p.headers.Reset(p.protocol.NewReader(&p.input))
}

// next returns a page that is valid until the next call, or io.EOF after the last.
func (p *pages) next() (page, error) {
	h, err := p.readStored()
	if err != nil {
		return page{}, err
	}
	switch h.Type {
	case layout.DictionaryPage:
		values, err := p.decompress(p.stored, int(h.Size))
		return page{isDictionary: true, entries: int(h.Dictionary.Entries), encoding: layout.Plain, values: values}, err
	case layout.DataPage:
		return p.dataPageV1(h)
	case layout.DataPageV2:
		return p.dataPageV2(h)
	default:
		return page{}, fmt.Errorf("a page has the type %d", h.Type)
	}
}

// readStored reads a header, and puts what follows it in p.stored.
func (p *pages) readStored() (*header, error) {
	if _, err := p.input.Peek(1); err != nil {
		return nil, err
	}
	h := &header{}
	if err := p.headers.Decode(h); err != nil {
		return nil, errors.New("a page's header cannot be read")
	}
	switch {
	case min(h.Size, h.StoredSize, h.V1.Entries, h.Dictionary.Entries, h.V2.Entries, h.V2.DefinitionBytes, h.V2.RepetitionBytes) < 0:
		return nil, errors.New("a page has a negative size")
	case int64(h.StoredSize) > p.size || int64(h.Size) > max(p.chunk.TotalUncompressedSize, usualPageBytes) || int64(max(h.V1.Entries, h.V2.Entries)) > p.chunk.NumValues:
		return nil, errors.New("a page claims to be larger than its whole column")
	case max(h.Size, h.StoredSize) > maxPageBytes:
		return nil, errLargePage
	}
	p.stored = padded(p.stored, int(h.StoredSize))
	if _, err := io.ReadFull(&p.input, p.stored); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errShortPage
	} else if err != nil {
		return nil, err
	}
	if h.Checksum != 0 && uint32(h.Checksum) != crc32.ChecksumIEEE(p.stored) {
		return nil, errors.New("a page's checksum is wrong")
	}
	return h, nil
}

func padded(buffer []byte, size int) []byte {
	return slices.Grow(buffer[:0], size+bitpack.PaddingInt32)[:size]
}

func (p *pages) decompress(stored []byte, size int) ([]byte, error) {
	if p.chunk.Codec == layout.Uncompressed {
		return stored, nil
	}
	unpack := decompressors[p.chunk.Codec]
	if unpack == nil {
		return nil, unsupported(fmt.Sprintf("the Parquet compression %s is not supported", p.chunk.Codec))
	}
	if p.plain = padded(p.plain, size); size > 0 {
		if err := unpack(p.plain, stored); err != nil {
			return nil, errors.New("a page cannot be decompressed: " + err.Error()) // not wrapped, as it may be io.EOF
		}
	}
	return p.plain, nil
}

// dataPageV1 has its levels compressed along with its values, each kind after its length.
func (p *pages) dataPageV1(h *header) (out page, err error) {
	out = page{entries: int(h.V1.Entries), encoding: h.V1.Encoding}
	out.values, err = p.decompress(p.stored, int(h.Size))
	if err == nil && p.repeats {
		out.repetitions, out.values, err = cutLevels(out.values, h.V1.Repetitions)
	}
	if err == nil && p.nullable {
		out.definitions, out.values, err = cutLevels(out.values, h.V1.Definitions)
	}
	return out, err
}

func cutLevels(data []byte, encoding layout.Encoding) (levels, rest []byte, err error) {
	if encoding != layout.RLE {
		return nil, nil, unsupported(fmt.Sprintf("Parquet levels in the encoding %s are not supported", encoding))
	}
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// dataPageV2 has its levels first, and never compressed.
func (p *pages) dataPageV2(h *header) (out page, err error) {
	repetitions := int(h.V2.RepetitionBytes)
	levels := repetitions + int(h.V2.DefinitionBytes)
	if levels > min(len(p.stored), int(h.Size)) {
		return out, errShortPage
	}
	out = page{
		entries: int(h.V2.Entries), encoding: h.V2.Encoding,
		repetitions: p.stored[:repetitions], definitions: p.stored[repetitions:levels], values: p.stored[levels:],
	}
	if !h.V2.Compressed.Valid || h.V2.Compressed.V {
		out.values, err = p.decompress(out.values, int(h.Size)-levels)
	}
	return out, err
}
