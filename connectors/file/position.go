package file

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/usererr"
)

// position is a catalog.Position. Files whose names sort before From are done; those in Files are begun.
type position struct {
	From  string          `json:"from,omitempty"`
	Files map[string]mark `json:"files,omitempty"`
}

// mark is a place in a file.
type mark struct {
	Offset int64 `json:"offset"`
	signature
}

// signature tells a file from another that has taken its name, by a checksum of its first bytes.
type signature struct {
	Length int    `json:"head"`
	Sum    uint32 `json:"sum"`
}

const signatureLength = 1024

// sign returns the signature of at most length bytes. That of a pipe is empty.
func sign(in *input, length int) signature {
	if in.file == nil {
		return signature{}
	}
	head := make([]byte, length)
	n, _ := in.file.ReadAt(head, 0) // a file that cannot be read matches nothing
	return signature{n, crc32.ChecksumIEEE(head[:n])}
}

func (s signature) matches(in *input) bool { return sign(in, s.Length) == s }

// positionEncoder keeps the JSON of each file's mark. Every chunk has a position, and a followed pattern can have
// thousands of files, of which only one has moved.
type positionEncoder struct {
	members map[string]member
	text    []byte
}

type member struct {
	mark mark
	text []byte
}

// encode returns the JSON of a position. It takes all of files, in which the last mark for a name counts.
func (e *positionEncoder) encode(from string, files iter.Seq2[string, mark]) catalog.Position {
	if e.members == nil {
		e.members = map[string]member{}
	}
	quoted, _ := json.Marshal(from) // strings and numbers cannot fail
	e.text = fmt.Appendf(e.text[:0], `{"from":%s,"files":{`, quoted)
	count := 0
	for name, m := range files {
		known, ok := e.members[name]
		if !ok || known.mark != m {
			object, _ := json.Marshal(map[string]mark{name: m})
			known = member{m, object[1 : len(object)-1]}
			e.members[name] = known
		}
		e.text, count = append(append(e.text, known.text...), ','), count+1
	}
	if len(e.members) > 2*count {
		e.members = nil // most of those files are gone
	}
	return slices.Concat(bytes.TrimSuffix(e.text, []byte{','}), []byte("}}"))
}

func decodePosition(encoded catalog.Position) (p position, err error) {
	if encoded != nil {
		if err := json.Unmarshal(encoded, &p); err != nil {
			return p, usererr.Failedf("the saved position is not that of a file: %w", err)
		}
	}
	return p, nil
}
