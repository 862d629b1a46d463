package bookie

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const description = "LedgerMetadata{formatVersion=3, ensembleSize=2, writeQuorumSize=2, ackQuorumSize=2, state=CLOSED, length=900, " +
	"lastEntryId=41, digestType=CRC32C, password=OMITTED, ensembles={0=[a:1, b:1], 17=[a:1, c:1]}, customMetadata={component=base64:eA==}}"

func TestParseLedger(t *testing.T) {
	l, err := ParseLedger(7, description)
	if err != nil {
		t.Fatal(err)
	}
	for first, want := range map[int64]string{0: "[a:1 b:1] 10", 15: "[a:1 b:1] 2", 17: "[a:1 c:1] 10"} {
		if bookies, count := l.ensembleAt(first, 10); fmt.Sprint(bookies, count) != want {
			t.Errorf("from %d: %v %d, want %s", first, bookies, count, want)
		}
	}
}

// seal returns an entry of ledger 7 as a bookie stores it.
func seal(entry int64) []byte {
	header, _ := binary.Append(nil, binary.BigEndian, [4]int64{7, entry})
	payload := fmt.Append(nil, "entry ", entry)
	digest := crc32.Checksum(append(header, payload...), crc32.MakeTable(crc32.Castagnoli))
	return append(binary.BigEndian.AppendUint32(header, digest), payload...)
}

// faulty is a bookie with faults that a real one cannot be made to have on demand.
// Like those before BookKeeper 4.17, it hangs up on a batch read.
type faulty struct {
	damaged  bool
	busy     atomic.Int64 // requests still to refuse
	open     atomic.Int64
	mostOpen atomic.Int64
}

func (b *faulty) start(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go b.serve(t, socket)
		}
	}()
	return listener.Addr().String()
}

func (b *faulty) serve(t *testing.T, socket net.Conn) {
	defer socket.Close()
	b.mostOpen.Store(max(b.mostOpen.Load(), b.open.Add(1)))
	defer b.open.Add(-1)
	for request := make([]byte, 24); ; {
		if _, err := io.ReadFull(socket, request); err != nil || request[5] != opRead {
			return
		}
		if flags := binary.BigEndian.Uint16(request[6:]); flags != 0 {
			t.Errorf("a read has the flags %#x", flags)
		}
		code, body := refusal(0), seal(int64(binary.BigEndian.Uint64(request[16:])))
		if b.damaged {
			body[len(body)-1] ^= 1
		}
		if b.busy.Add(-1) >= 0 {
			code, body = tooManyRequests, nil
		}
		reply := append(binary.BigEndian.AppendUint32(nil, uint32(24+len(body))), request[4:8]...)
		reply = append(append(binary.BigEndian.AppendUint32(reply, uint32(code)), request[8:]...), body...)
		if _, err := socket.Write(reply); err != nil {
			return
		}
	}
}

func readFrom(t *testing.T, a, b *faulty) func() error {
	ledger, err := ParseLedger(7, description)
	if err != nil {
		t.Fatal(err)
	}
	c := &Client{Addresses: map[string]string{"a:1": a.start(t), "b:1": b.start(t)}, DialTimeout: time.Minute}
	t.Cleanup(c.Close)
	return func() error {
		payloads, err := c.Read(t.Context(), Request{Ledger: ledger, First: 14, Count: 10, MaxBytes: 1 << 20, Allocate: func(n int) []byte { return make([]byte, n) }})
		if got := fmt.Sprintf("%s", payloads); err == nil && got != "[entry 14 entry 15 entry 16]" {
			t.Errorf("got %s, want the entries up to the change of ensemble", got)
		}
		return err
	}
}

func TestDamagedCopyIsPassedOver(t *testing.T) {
	if err := readFrom(t, &faulty{damaged: true}, &faulty{})(); err != nil {
		t.Error(err)
	}
	if err := readFrom(t, &faulty{damaged: true}, &faulty{damaged: true})(); err == nil || !strings.Contains(err.Error(), "digest") {
		t.Errorf("with both copies damaged: %v", err)
	}
}

func TestBusyBookieIsAskedAgainAndNeverCrowded(t *testing.T) {
	busy := &faulty{}
	busy.busy.Store(3)
	read := readFrom(t, busy, &faulty{damaged: true})
	if err := read(); err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	for range 50 {
		readers.Go(func() {
			if err := read(); err != nil {
				t.Error(err)
			}
		})
	}
	if readers.Wait(); busy.mostOpen.Load() > connsPerBookie {
		t.Errorf("%d connections at once", busy.mostOpen.Load())
	}
}
