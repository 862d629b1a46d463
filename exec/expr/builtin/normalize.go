package builtin

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
)

// normalizer puts text in a normal form, a segment at a time: a character, and those after it that may combine with it.
// Most segments need no change, and package norm is asked about a short one only when it has not been met lately.
type normalizer struct {
	form    norm.Form
	classes runeMemo
	recent  [1024]struct {
		segment uint64
		normal  string
	}
}

// The classes of characters.
const (
	staysAlone   = iota // it starts a segment, and by itself is normal
	changesAlone        // it starts a segment
	combines
)

func newNormalizer(name string) (*normalizer, error) {
	at := slices.Index([]string{norm.NFC: "NFC", norm.NFD: "NFD", norm.NFKC: "NFKC", norm.NFKD: "NFKD"}, name)
	if at < 0 {
		return nil, usererr.Dataf("the normal form must be NFC, NFD, NFKC or NFKD, not %s", fn.Quote(name))
	}
	form := norm.Form(at)
	return &normalizer{form: form, classes: runeMemo{compute: func(r rune) rune {
		switch text := string(r); {
		case !norm.NFC.PropertiesString(text).BoundaryBefore() || !norm.NFC.PropertiesString(norm.NFKD.String(text)).BoundaryBefore():
			return combines
		case form.String(text) != text:
			return changesAlone
		}
		return staysAlone
	}}}, nil
}

func (n *normalizer) append(dst []byte, s string) []byte {
	done, start, changes := 0, 0, false
	for at, r := range s {
		class := n.classes.get(r)
		if class != combines {
			if changes {
				dst, done = n.appendSegment(append(dst, s[done:start]...), s[start:at]), at
			}
			start = at
		}
		changes = class != staysAlone
	}
	if changes {
		return n.appendSegment(append(dst, s[done:start]...), s[start:])
	}
	return append(dst, s[done:]...)
}

func (n *normalizer) appendSegment(dst []byte, segment string) []byte {
	if len(segment) >= 8 {
		return append(dst, n.form.AppendString(dst[len(dst):], segment)...)
	}
	key := lastBytes(segment)
	known := &n.recent[key*0x9e3779b97f4a7c15>>54]
	if known.segment != key {
		known.segment, known.normal = key, string(n.form.AppendString(dst[len(dst):], segment))
	}
	return append(dst, known.normal...)
}

func normalize(*fn.Site) fn.Impl {
	normalizers := memo[*normalizer]{parse: newNormalizer}
	return fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
		n, err := normalizers.get(textOr(c, 1, i, "NFC"))
		if err != nil {
			return nil, err
		}
		// A character can grow elevenfold, so long text is taken in pieces, with a look at the size after each.
		s := c.Args[0].Strs[i]
		for rest := s; rest != ""; {
			end := len(rest)
			if end > fn.UncheckedBytes {
				end = n.boundaryFrom(rest, fn.UncheckedBytes)
			}
			if dst, rest = n.append(dst, rest[:end]), rest[end:]; len(dst)-len(s) > fn.MaxValueBytes {
				return nil, fn.TooLarge()
			}
		}
		return dst, nil
	})
}

// boundaryFrom returns the first place in s, from an offset on, at which it can be cut.
func (n *normalizer) boundaryFrom(s string, offset int) int {
	for at, r := range s[offset:] {
		if utf8.RuneStart(s[offset+at]) && n.classes.get(r) != combines {
			return offset + at
		}
	}
	return len(s)
}
