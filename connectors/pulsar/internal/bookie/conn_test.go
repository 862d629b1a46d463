package bookie

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"
)

// deaf is a socket that takes whatever is written to it.
type deaf struct{ net.Conn }

func (deaf) Write(p []byte) (int, error) { return len(p), nil }
func (deaf) SetDeadline(time.Time) error { return nil }

func reply(op byte, entry int64, body []byte) []byte {
	out := append(binary.BigEndian.AppendUint32(nil, uint32(24+len(body))), protocolVersion, op, 0, 0, 0, 0, 0, 0)
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, 7), uint64(entry)), body...)
}

// FuzzReplies checks that whatever a bookie sends, and whatever the ledger's description, a read gives only true entries.
func FuzzReplies(f *testing.F) {
	f.Add(description, slices.Concat(reply(opRead, 3, seal(3)), reply(opRead, 4, seal(4))))
	f.Add(description, reply(opBatchRead, 3, slices.Concat(make([]byte, 11), []byte{byte(len(seal(3)))}, seal(3))))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		ledger, err := ParseLedger(7, text)
		if err != nil {
			return
		}
		if bookies, count := ledger.ensembleAt(3, 10); len(bookies) < ledger.writeQuorum || count < 1 {
			t.Errorf("%v for %d entries", bookies, count)
		}
		// A reply that claims more than there is fails to be read in any case.
		r := &Request{Ledger: ledger, First: 3, Count: 2, MaxBytes: 1 << 20, Allocate: func(n int) []byte { return make([]byte, min(n, len(data))) }}
		open := func() *conn { return &conn{socket: deaf{}, in: bufio.NewReader(bytes.NewReader(data))} }
		batch, each := make([][]byte, 2), make([][]byte, 2)
		_, _ = open().readBatch(r, batch), open().readEach(r, []int{0, 1}, each)
		for i, payload := range slices.Concat(batch, each) {
			if text == description && payload != nil && string(payload) != fmt.Sprint("entry ", 3+i%2) {
				t.Errorf("entry %d is %q", 3+i%2, payload)
			}
		}
	})
}
