package parquet

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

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
	return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&struct{}{})
}
