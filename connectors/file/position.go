package file

import (
	"encoding/json"
	"hash/crc32"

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

func (p position) encode() catalog.Position {
	encoded, _ := json.Marshal(p) // it holds only strings and numbers
	return encoded
}

type namedMark struct {
	name string
	mark mark
}

// position returns the place after the latest chunk, which came from current. A followed pattern can have thousands of
// files, of which only that one has moved, so its mark is added to a log and the rest is left until a checkpoint asks.
func (s *scan) position(current *reading) func() catalog.Position {
	from, moved := current.name, []*reading{current}
	if !s.env.Follow || s.marks == nil || len(s.marks) > 2*(len(s.files)+len(s.resumed.Files)) {
		s.marks = nil
		for name, m := range s.resumed.Files {
			s.marks = append(s.marks, namedMark{name, m})
		}
		if s.env.Follow {
			moved = s.files
		}
	}
	if s.env.Follow {
		from = s.resumed.From
	}
	for _, r := range moved {
		if r.unlisted.IsZero() && r.mark.Offset > 0 {
			s.marks = append(s.marks, namedMark{r.name, r.mark})
		}
	}
	marks := s.marks
	return func() catalog.Position {
		p := position{From: from, Files: map[string]mark{}}
		for _, m := range marks {
			p.Files[m.name] = m.mark
		}
		return p.encode()
	}
}

func decodePosition(encoded catalog.Position) (p position, err error) {
	if encoded != nil {
		if err := json.Unmarshal(encoded, &p); err != nil {
			return p, usererr.Failedf("the saved position is not that of a file: %w", err)
		}
	}
	return p, nil
}
