package entry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

func sized(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func stored(metadata wire.Message, payload []byte) []byte {
	body := append(sized(metadata), payload...)
	checksum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
	return append(binary.BigEndian.AppendUint32([]byte{0x0e, 0x01}, checksum), body...)
}

func member(metadata wire.Message, payload string) []byte {
	return append(sized(metadata.WithInt(memberPayloadSize, int64(len(payload)))), payload...)
}

func compress(c codec, plain []byte) []byte {
	var out bytes.Buffer
	switch c {
	case codecLZ4:
		block := make([]byte, lz4.CompressBlockBound(len(plain)))
		n, _ := lz4.CompressBlock(plain, block, nil)
		return block[:n]
	case codecSnappy:
		return snappy.Encode(nil, plain)
	case codecZstd:
		return zstd.EncodeTo(nil, plain)
	case codecZlib:
		w := zlib.NewWriter(&out)
		_, _ = w.Write(plain)
		_ = w.Flush() // Java leaves out the trailer too.
		return out.Bytes()
	default:
		return plain
	}
}

// batch has three members, of which compaction has removed the second.
func batch(c codec) []byte {
	plain := slices.Concat(member(nil, "one"), member(wire.Message{}.WithBool(memberCompactedOut, true), ""), member(wire.Message{}.WithText(memberKey, "k"), "three"))
	metadata := wire.Message{}.WithInt(fieldBatchSize, 3).WithInt(fieldCompression, int64(c)).WithInt(fieldUncompressedSize, int64(len(plain)))
	return stored(metadata, compress(c, plain))
}

// read describes each message of an entry as "index key payload", or "index error".
func read(data []byte) (messages []string) {
	var e Entry
	var m Messages
	e.Parse(ID{}, data)
	body, err := new(Unpacker).Unpack(&e)
	for m.Reset(&e, body, err); m.Next(); {
		if m.Err != nil {
			messages = append(messages, fmt.Sprint(m.Index, " ", m.Err))
		} else {
			messages = append(messages, fmt.Sprintf("%d %s %s", m.Index, m.Key, m.Payload))
		}
	}
	return messages
}

func TestBatches(t *testing.T) {
	brokerMetadata := append([]byte{0x0e, 0x02}, sized(wire.Message{}.WithInt(1, 99))...)
	for c := range codec(len(codecs)) {
		for _, prefix := range [][]byte{nil, brokerMetadata} {
			if got := read(slices.Concat(prefix, batch(c))); !slices.Equal(got, []string{"0  one", "2 k three"}) {
				t.Errorf("codec %d: %q", c, got)
			}
		}
	}
}

func TestDamageIsReportedForEachMessage(t *testing.T) {
	flipped := batch(codecNone)
	flipped[len(flipped)-1] ^= 1
	claims := func(size int64) []byte {
		return stored(wire.Message{}.WithInt(fieldCompression, int64(codecLZ4)).WithInt(fieldUncompressedSize, size), []byte("short"))
	}
	for name, test := range map[string]struct {
		data []byte
		want []string
	}{
		"checksum":     {flipped, []string{"checksum"}},
		"truncated":    {[]byte{0, 0, 0, 9, 1}, []string{"truncated"}},
		"huge batch":   {stored(wire.Message{}.WithInt(fieldBatchSize, 1<<40), nil), []string{"malformed"}},
		"short batch":  {stored(wire.Message{}.WithInt(fieldBatchSize, 3), member(nil, "one")), []string{"one", "malformed", "malformed"}},
		"false size":   {claims(100 << 20), []string{"not the one recorded"}},
		"absurd size":  {claims(1 << 40), []string{"over the limit"}},
		"future codec": {stored(wire.Message{}.WithInt(fieldCompression, 9).WithInt(fieldUncompressedSize, 1), nil), []string{"not supported"}},
	} {
		if got := read(test.data); !slices.EqualFunc(got, test.want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	var e Entry
	var m Messages
	var u Unpacker
	data := batch(codecLZ4)
	if allocations := testing.AllocsPerRun(10, func() {
		u.Reset()
		e.Parse(ID{}, data)
		body, err := u.Unpack(&e)
		for m.Reset(&e, body, err); m.Next(); {
			if m.Err != nil {
				t.Fatal(m.Err)
			}
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for each entry", allocations)
	}
}

func chunk(uuid string, id int64) []byte {
	return stored(wire.Message{}.WithText(fieldUUID, uuid).WithInt(fieldChunks, 3).WithInt(fieldChunkID, id), fmt.Appendf(nil, "%s%d", uuid, id))
}

func TestJoiner(t *testing.T) {
	for chunks, want := range map[string]string{
		"a0 b0 a1 b1 b2 a2": "b0b1b2 a0a1a2",
		"a0 a1 a0 a1 a2":    "a0a1a2", // The producer began again.
		"a0 a1 a1 a2 a2":    "a0a1a2 orphan",
		"a0 a2":             "orphan",
		"a1 a2":             "orphan",
	} {
		var j Joiner
		var got []string
		for i, name := range strings.Fields(chunks) {
			var e Entry
			e.Parse(ID{Entry: int64(i)}, chunk(name[:1], int64(name[1]-'0')))
			switch j.Add(&e) {
			case Joined:
				got = append(got, string(e.Payload))
			case Orphaned:
				got = append(got, "orphan")
			case Pending:
			}
		}
		if strings.Join(got, " ") != want || j.Oldest(Latest, 0) != Latest {
			t.Errorf("%s: got %q, want %q, and holds %v", chunks, got, want, j.Oldest(Latest, 0))
		}
	}
}

func TestWhatIsTooLargeIsRefusedWithoutBeingHeld(t *testing.T) {
	const chunkSize, chunks = 1 << 20, MaxSize>>20 + 1
	body := make([]byte, chunkSize)
	// Without a checksum, one buffer can serve for every chunk.
	data := make([]byte, 0, 2*chunkSize)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	var j Joiner
	var e Entry
	for id := range int64(chunks) {
		metadata := wire.Message{}.WithText(fieldUUID, "a").WithInt(fieldChunks, chunks).WithInt(fieldChunkID, id).WithInt(fieldJoinedSize, chunks*chunkSize)
		e.Parse(ID{Entry: id}, append(append(data, sized(metadata)...), body...))
		j.Add(&e)
	}
	if e.Err == nil || !strings.Contains(e.Err.Error(), "over the limit of 512 MiB") {
		t.Errorf("the chunked message gave %v", e.Err)
	}
	for c := codecLZ4; c <= codecSnappy; c++ {
		e.Parse(ID{}, append(append(data, sized(wire.Message{}.WithInt(fieldCompression, int64(c)).WithInt(fieldUncompressedSize, MaxSize+1))...), body...))
		if _, err := new(Unpacker).Unpack(&e); err == nil || !strings.Contains(err.Error(), "over the limit of 512 MiB") {
			t.Errorf("codec %d gave %v", c, err)
		}
	}

	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > chunkSize {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func FuzzEntry(f *testing.F) {
	for c := range codec(len(codecs)) {
		f.Add(batch(c)[6:]) // With no checksum, changes reach the parser.
	}
	f.Add(chunk("a", 0)[6:])
	f.Add(stored(wire.Message{}.WithField(fieldEncryptionKeys, wire.Message{}.WithText(1, "k")), []byte("secret"))[6:])
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var e Entry
		var m Messages
		if e.Parse(ID{}, data); e.Chunks > 1 {
			new(Joiner).Add(&e)
		}
		body, err := new(Unpacker).Unpack(&e)
		for m.Reset(&e, body, err); m.Next() && !errors.Is(m.Err, errBatch) && m.Index < 1000; {
			for key, value := range m.Properties() {
				if len(key)+len(value) > max(len(data), len(body)) {
					t.Fatal("a property is longer than its entry")
				}
			}
		}
		runtime.ReadMemStats(&after)
		if allocated, allowed := after.TotalAlloc-before.TotalAlloc, uint64(len(data))<<16+16<<20; allocated > allowed {
			t.Fatalf("%d bytes of input allocated %d", len(data), allocated)
		}
	})
}
