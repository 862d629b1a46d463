package builtin

import (
	"strings"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/search"
	"github.com/pulsq/pulsq/internal/usererr"
)

// anyCharacter stands for _ in a likePattern. It is a byte that UTF-8 never uses.
const anyCharacter = 0xff

// likePattern is the parts of a LIKE pattern between its percent signs.
type likePattern struct {
	parts []string
	// plain is set if no part holds anyCharacter.
	plain bool
}

func likeOverloads(ignoreCase bool) []fn.Overload {
	impl := fn.PerSite(func(s *fn.Site) fn.Impl {
		if constant := s.Constants[1]; constant != nil && len(s.Args) == 2 && !ignoreCase {
			pattern, _ := parseLike(constant.Strs[0], "", false) // only an escape can be wrong
			return fn.Map1(pattern.matches)
		}
		var escape string
		patterns := memo[*likePattern]{}
		parse := func(pattern string) (*likePattern, error) { return parseLike(pattern, escape, ignoreCase) }
		return fn.Compute(func(c *fn.Call, i int) (bool, error) {
			if wanted := textOr(c, 2, i, ""); patterns.parse == nil || wanted != escape {
				escape, patterns = strings.Clone(wanted), memo[*likePattern]{parse: parse}
			}
			if len(c.Args) == 3 && textLength(escape) != 1 {
				return false, usererr.Dataf("the ESCAPE of LIKE must be one character, not %s", fn.Quote(escape))
			}
			pattern, err := patterns.get(c.Args[1].Strs[i])
			text := c.Args[0].Strs[i]
			if ignoreCase {
				text = strings.ToLower(text)
			}
			return err == nil && pattern.matches(text), err
		})
	})
	return []fn.Overload{on("varchar, varchar -> boolean", impl.Safe()), on("varchar, varchar, varchar -> boolean", impl)}
}

func parseLike(pattern, escape string, ignoreCase bool) (*likePattern, error) {
	p := &likePattern{plain: true}
	var part []byte
	for rest := pattern; rest != ""; {
		escaped := escape != "" && strings.HasPrefix(rest, escape)
		if escaped {
			rest = rest[len(escape):]
		}
		character := rest[:characterSize(rest)]
		rest = rest[len(character):]
		switch {
		case escaped && character != "%" && character != "_" && character != escape:
			return nil, usererr.Dataf("in the LIKE pattern %s the escape character must come before %%, _ or itself", fn.Quote(pattern))
		case !escaped && character == "%":
			p.parts, part = append(p.parts, string(part)), part[:0]
		case !escaped && character == "_":
			p.plain, part = false, append(part, anyCharacter)
		case ignoreCase:
			part = append(part, strings.ToLower(character)...)
		default:
			part = append(part, character...)
		}
	}
	p.parts = append(p.parts, string(part))
	return p, nil
}

func characterSize(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	return size
}

// matches takes the first place for each middle part, which is never the wrong choice.
func (p *likePattern) matches(text string) bool {
	text, ok := p.cutPrefix(text, p.parts[0])
	if !ok || len(p.parts) == 1 {
		return ok && text == ""
	}
	for _, part := range p.parts[1 : len(p.parts)-1] {
		if text, ok = p.after(text, part); !ok {
			return false
		}
	}
	last := p.parts[len(p.parts)-1]
	if p.plain {
		return strings.HasSuffix(text, last)
	}
	_, ok = p.cutPrefix(skipCharacters(text, max(0, textLength(text)-textLength(last))), last)
	return ok
}

func (p *likePattern) cutPrefix(text, part string) (rest string, ok bool) {
	if p.plain {
		return strings.CutPrefix(text, part)
	}
	for i := range len(part) {
		switch {
		case text == "":
			return "", false
		case part[i] == anyCharacter:
			text = text[characterSize(text):]
		case part[i] == text[0]:
			text = text[1:]
		default:
			return "", false
		}
	}
	return text, true
}

// after returns what follows the first match of part.
func (p *likePattern) after(text, part string) (rest string, ok bool) {
	start := part
	if !p.plain {
		start, _, _ = strings.Cut(part, string([]byte{anyCharacter}))
	}
	for ; ; text = text[characterSize(text):] {
		at := search.Index(text, start)
		if at < 0 {
			return "", false
		}
		if text = text[at:]; len(start) == len(part) {
			return text[len(part):], true
		}
		if rest, ok = p.cutPrefix(text, part); ok || text == "" {
			return rest, ok
		}
	}
}
