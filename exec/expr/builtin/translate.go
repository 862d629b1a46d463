package builtin

import (
	"strings"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
)

// translation replaces the characters of from by those in the same places of to.
type translation struct {
	from, to string
	// ends marks the last byte of each character of from, which in most scripts tells more than the first.
	ends [256]bool
}

// removed is the replacement of a character that has no fellow in to.
const removed = -1

func (t *translation) replacement(r rune) rune {
	position := positionAt(t.from, strings.IndexRune(t.from, r))
	if position == 0 {
		return r
	}
	for _, fellow := range skipCharacters(t.to, position-1) {
		return fellow
	}
	return removed
}

func (t *translation) set(from, to string) {
	*t = translation{from: strings.Clone(from), to: strings.Clone(to)}
	for i := range len(from) {
		t.ends[from[i]] = t.ends[from[i]] || i+1 == len(from) || utf8.RuneStart(from[i+1])
	}
}

func translate(site *fn.Site) fn.Impl {
	t := &translation{}
	replacement := t.replacement
	if site.Constants[1] != nil && site.Constants[2] != nil {
		replacement = (&runeMemo{compute: replacement}).get
	}
	return fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
		s, done := c.Args[0].Strs[i], 0
		if from, to := c.Args[1].Strs[i], c.Args[2].Strs[i]; from != t.from || to != t.to {
			t.set(from, to)
		}
		for at := range len(s) {
			if !t.ends[s[at]] || at+1 < len(s) && !utf8.RuneStart(s[at+1]) {
				continue
			}
			r, size := utf8.DecodeLastRuneInString(s[done : at+1])
			if other := replacement(r); other != r {
				if dst, done = append(dst, s[done:at+1-size]...), at+1; other != removed {
					dst = utf8.AppendRune(dst, other)
				}
			}
		}
		return append(dst, s[done:]...), nil
	})
}
