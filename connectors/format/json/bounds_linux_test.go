package json

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// fencedPage returns memory next to which any access faults.
func fencedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(pages) })
		err = unix.Mprotect(pages[size:2*size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pages[size : 2*size : 2*size]
}

func TestDecoderStaysInBounds(t *testing.T) {
	page, o := fencedPage(t), newOracle(t)
	for _, seed := range oracleSeeds {
		for length := 1; length <= len(seed); length++ {
			for _, after := range []string{seed[length:] + strings.Repeat("x", Padding), strings.Repeat("1111111111111111111111111111111.", 4)} {
				for _, start := range []int{0, len(page) - length - Padding, len(page) - length} {
					copy(page[start:], seed[:length]+after)
					o.table.decode([][]byte{page[start : start+length]})
					checkLines(t, page[start:start+length])
				}
			}
		}
	}
}

func TestWriterStaysInBounds(t *testing.T) {
	in, out, writer := fencedPage(t), fencedPage(t), NewWriter([]Column{{Name: "s"}}, false)
	for i := range in {
		in[i] = 'a' + byte(i%26)
	}
	for length := range 200 {
		for _, text := range [][]byte{in[:length], in[len(in)-length:]} {
			rows := vec.NewBatch([]*types.Type{types.Varchar})
			rows.Cols[0].AppendRef(vec.String(text))
			rows.EndRow(vec.Insert)
			for room := range 400 {
				if got := writer.AppendRows(out[len(out)-room:][:0], rows); !bytes.Equal(got, []byte(`{"s":"`+string(text)+"\"}\n")) {
					t.Fatalf("%s became %s", text, got)
				}
			}
		}
	}
}
