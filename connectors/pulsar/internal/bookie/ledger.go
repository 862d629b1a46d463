package bookie

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Ledger says where a ledger's entries are and how they are sealed.
type Ledger struct {
	ID int64

	writeQuorum int
	digest      string
	ensembles   []ensemble // by rising first entry
}

type ensemble struct {
	first   int64
	bookies []string
}

// digestSizes has the digest types that can be checked.
var digestSizes = map[string]int{"CRC32C": 4, "CRC32": 8, "MAC": sha1.Size, "DUMMY": 0}

// ParseLedger reads the description of a ledger in a topic's internal statistics:
//
//	LedgerMetadata{…, writeQuorumSize=2, digestType=CRC32C, ensembles={0=[a:1, b:1], 17=[a:1, c:1]}, …}
func ParseLedger(id int64, text string) (*Ledger, error) {
	field := func(name, end string) string {
		_, rest, _ := strings.Cut(text, " "+name)
		value, _, _ := strings.Cut(rest, end)
		return value
	}
	l := &Ledger{ID: id, digest: field("digestType=", ",")}
	var err error
	l.writeQuorum, err = strconv.Atoi(field("writeQuorumSize=", ","))
	_, knownDigest := digestSizes[l.digest]
	if err != nil || !knownDigest || l.writeQuorum < 1 || !l.parseEnsembles(field("ensembles={", "]}")) {
		return nil, fmt.Errorf("the broker's description of ledger %d is missing or not understood", id)
	}
	return l, nil
}

func (l *Ledger) parseEnsembles(text string) bool {
	previous := int64(-1)
	for part := range strings.SplitSeq(text, "], ") {
		key, members, _ := strings.Cut(part, "=[")
		first, err := strconv.ParseInt(key, 10, 64)
		bookies := strings.Split(members, ", ")
		if err != nil || first <= previous || len(bookies) < l.writeQuorum {
			return false
		}
		l.ensembles, previous = append(l.ensembles, ensemble{first, bookies}), first
	}
	return l.ensembles[0].first == 0
}

// ensembleAt returns the bookies that hold an entry, and how many of the next count entries they hold.
func (l *Ledger) ensembleAt(first int64, count int) ([]string, int) {
	i := len(l.ensembles) - 1
	for ; i > 0 && l.ensembles[i].first > first; i-- {
		count = int(min(int64(count), l.ensembles[i].first-first))
	}
	return l.ensembles[i].bookies, count
}

// HasDigests reports whether reading an entry shows that it is undamaged.
func (l *Ledger) HasDigests() bool { return digestSizes[l.digest] > 0 }

// headerSize covers the ledger id, entry id, last confirmed id and running length.
const headerSize = 32

var errDigest = errors.New("an entry does not match its digest")

// open checks that stored is the given entry, undamaged, and returns its payload.
func (l *Ledger) open(entry int64, stored []byte) ([]byte, error) {
	size := digestSizes[l.digest]
	if len(stored) < headerSize+size || int64(binary.BigEndian.Uint64(stored)) != l.ID || int64(binary.BigEndian.Uint64(stored[8:])) != entry {
		return nil, errDigest
	}
	header, digest, payload := stored[:headerSize], stored[headerSize:headerSize+size], stored[headerSize+size:]
	intact := true
	switch l.digest {
	case "CRC32C":
		table := crc32.MakeTable(crc32.Castagnoli)
		intact = binary.BigEndian.Uint32(digest) == crc32.Update(crc32.Checksum(header, table), table, payload)
	case "CRC32":
		intact = binary.BigEndian.Uint64(digest) == uint64(crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, payload))
	case "MAC":
		// Pulsar's ledger password is empty unless an operator set one; then the broker serves the read.
		key := sha1.Sum([]byte("mac"))
		mac := hmac.New(sha1.New, key[:])
		mac.Write(header)
		mac.Write(payload)
		intact = bytes.Equal(digest, mac.Sum(nil))
	}
	if !intact {
		return nil, errDigest
	}
	return payload, nil
}
