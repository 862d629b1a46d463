package builtin

import (
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/regex"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func regexpFunctions() []*fn.Definition {
	const sample = `'a1 b22', '([a-z])(\d+)'`
	return []*fn.Definition{
		define("regexp_like", "Whether a pattern matches anywhere in text.", "regexp_like("+sample+")",
			on("varchar, varchar -> boolean", matches(func(c *fn.Call, _ int, m *regex.Matcher) error {
				c.Out.AppendBool(m.Next())
				return nil
			}))),
		define("regexp_count", "The number of matches.", "regexp_count("+sample+")",
			on("varchar, varchar -> bigint", matches(func(c *fn.Call, _ int, m *regex.Matcher) error {
				var count int64
				for m.Next() {
					count++
				}
				c.Out.AppendInt(count)
				return nil
			}))),
		define("regexp_extract", "The first match, or one of its groups; NULL if there is none.", "regexp_extract("+sample+", 2)",
			on("varchar, varchar -> varchar", matches(extractFirst)), on("varchar, varchar, bigint -> varchar", matches(extractFirst))),
		define("regexp_extract_all", "Every match, or one group of each.", "regexp_extract_all("+sample+", 2)",
			on("varchar, varchar -> array(varchar)", matches(extractAll)), on("varchar, varchar, bigint -> array(varchar)", matches(extractAll))),
		define("regexp_position", "The position of the first or nth match, from the start or a given position; -1 if there is none.",
			"regexp_position("+sample+", 2)",
			on("varchar, varchar -> integer", matches(matchPosition)), on("varchar, varchar, integer -> integer", matches(matchPosition)),
			on("varchar, varchar, integer, integer -> integer", matches(matchPosition))),
		define("regexp_replace", "Text with each match removed, replaced by text in which $1 or ${name} is a group, or by a function of the groups.",
			"regexp_replace("+sample+", '$2$1')",
			on("varchar, varchar -> varchar", parsingBuild(1, regex.Compile, replaceMatches)),
			on("varchar, varchar, varchar -> varchar", parsingBuild(1, regex.Compile, replaceMatches)),
			on("varchar, varchar, function(array(varchar), varchar) -> varchar", replaceMatchesWith())),
		define("regexp_split", "The parts between matches.", `regexp_split('a, b;c', '[,;]\s*')`,
			on("varchar, varchar -> array(varchar)", matches(func(c *fn.Call, i int, m *regex.Matcher) error {
				text, done := c.Args[0].Strs[i], 0
				for m.Next() {
					start, end := m.Span()
					if err := addPart(c, i, text[done:start]); err != nil {
						return err
					}
					done = end
				}
				c.Out.Children[0].AppendRef(text[done:])
				c.Out.EndList()
				return nil
			}))),
	}
}

// matches gives row a matcher for argument 1 that has begun on argument 0.
func matches(row func(c *fn.Call, i int, m *regex.Matcher) error) fn.Impl {
	return parsing(1, regex.Compile, func(c *fn.Call, i int, m *regex.Matcher) error {
		m.Begin(c.Args[0].Strs[i], 0)
		if err := row(c, i, m); err != nil {
			return err
		}
		return m.Err()
	})
}

func checkGroup(c *fn.Call, i int, m *regex.Matcher, group int64) error {
	if group < 0 || group > int64(m.Groups()) {
		return usererr.Dataf("the pattern %s has no group %d", fn.Show(c.Args[1], i), group)
	}
	return nil
}

func addGroup(out *vec.Vector, m *regex.Matcher, group int) {
	if text, ok := m.Group(group); ok {
		out.AppendRef(text)
	} else {
		out.AppendNull()
	}
}

func extractFirst(c *fn.Call, i int, m *regex.Matcher) error {
	group := intOr(c, 2, i, 0)
	err := checkGroup(c, i, m, group)
	if err == nil && m.Next() {
		addGroup(c.Out, m, int(group))
	} else {
		c.Out.AppendNull()
	}
	return err
}

func extractAll(c *fn.Call, i int, m *regex.Matcher) error {
	group := intOr(c, 2, i, 0)
	err := checkGroup(c, i, m, group)
	for err == nil && m.Next() {
		if text, ok := m.Group(int(group)); ok {
			err = addPart(c, i, text)
		} else if err = addPart(c, i, ""); err == nil {
			c.Out.Children[0].SetNull(c.Out.Children[0].Len() - 1)
		}
	}
	c.Out.EndList()
	return err
}

func matchPosition(c *fn.Call, i int, m *regex.Matcher) error {
	text, from, n := c.Args[0].Strs[i], intOr(c, 2, i, 1), intOr(c, 3, i, 1)
	if from < 1 || n < 1 {
		return usererr.Dataf("regexp_position counts positions and matches from 1, not %d", min(from, n))
	}
	position, start := int64(-1), len(firstCharacters(text, from-1))
	for m.Begin(text, start); start < len(text) && position < 0 && m.Next(); n-- {
		if start, _ := m.Span(); n == 1 {
			position = positionAt(text, start)
		}
	}
	c.Out.AppendInt(position)
	return nil
}

// replaceEach appends argument 0 with what add appends in place of each match.
func replaceEach(dst []byte, c *fn.Call, i int, m *regex.Matcher, add func(dst []byte) ([]byte, error)) (_ []byte, err error) {
	text, done := c.Args[0].Strs[i], 0
	for m.Begin(text, 0); len(dst) <= fn.MaxValueBytes && m.Next(); {
		start, end := m.Span()
		if dst, err = add(append(dst, text[done:start]...)); err != nil {
			return nil, err
		}
		done = end
	}
	if err = m.Err(); err != nil {
		return nil, err
	}
	return append(dst, text[done:]...), c.Reserve(int64(len(dst)), 1)
}

func replaceMatches(dst []byte, c *fn.Call, i int, m *regex.Matcher) ([]byte, error) {
	template := textOr(c, 2, i, "")
	return replaceEach(dst, c, i, m, func(dst []byte) ([]byte, error) {
		for rest := template; rest != "" && len(dst) <= fn.MaxValueBytes; {
			first, group := rest[0], -1
			switch rest = rest[1:]; {
			case first == '\\' && rest != "":
				dst, rest = append(dst, rest[0]), rest[1:]
				continue
			case first == '$':
				group, rest = cutGroup(rest, m)
			case first != '\\':
				dst = append(dst, first)
				continue
			}
			if group < 0 {
				return nil, usererr.Dataf("the replacement %s names a group that the pattern lacks, or ends in a backslash", fn.Quote(template)).
					WithHint(`write \$ for a dollar sign and \\ for a backslash`)
			}
			text, _ := m.Group(group)
			dst = append(dst, text...)
		}
		return dst, nil
	})
}

// cutGroup reads {name}, or as many digits as make the number of a group. The group is -1 if there is none.
func cutGroup(s string, m *regex.Matcher) (group int, rest string) {
	if braced, ok := strings.CutPrefix(s, "{"); ok {
		if name, rest, closed := strings.Cut(braced, "}"); closed && name != "" {
			return m.GroupNamed(name), rest
		}
	}
	for group = -1; s != "" && s[0]-'0' <= 9; s = s[1:] {
		longer := max(group, 0)*10 + int(s[0]-'0')
		if longer > m.Groups() {
			break
		}
		group = longer
	}
	return group, s
}

func replaceMatchesWith() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		groups, owner := vec.New(types.Array(types.Varchar)), []int32{0}
		return parsingBuild(1, regex.Compile, func(dst []byte, c *fn.Call, i int, m *regex.Matcher) ([]byte, error) {
			owner[0] = int32(i)
			return replaceEach(dst, c, i, m, func(dst []byte) ([]byte, error) {
				groups.Reset()
				for g := range m.Groups() {
					addGroup(groups.Children[0], m, g+1)
				}
				groups.EndList()
				replacement, err := s.Lambdas[2](owner, groups)
				if err != nil {
					return nil, err
				}
				return append(dst, replacement.Strs[0]...), nullUnless(!replacement.IsNull(0))
			})
		})
	})
}
