// Package regex matches Java-style regular expressions.
//
// The standard library parses a pattern, and a matcher here runs it: the library's own allocates for each match,
// is several times slower on short texts, and differs from Java in $, \b and empty matches. A pattern that looks
// around, refers back or is possessive goes to regexp2, under a time limit.
package regex

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Limits on a pattern, and on matching it against one value.
const (
	MaxPatternBytes = 32 << 10
	MaxSteps        = 200_000_000
	MaxTime         = time.Second
)

// Matcher finds the matches of one pattern in one text at a time. It belongs to one goroutine.
type Matcher struct {
	pattern string
	names   []string // of the groups
	// One of these is set.
	machine *machine
	general *regexp2.Regexp

	text   string
	from   int
	groups []int
	last   *regexp2.Match
	until  time.Time
	err    error
}

// Compile returns a Matcher for a pattern.
func Compile(pattern string) (*Matcher, error) {
	invalid := func(reason string) error {
		return usererr.Dataf("%s is not a valid regular expression: %s", function.Quote(pattern), reason)
	}
	if len(pattern) > MaxPatternBytes {
		return nil, invalid("it is longer than the limit of 32 KiB")
	}
	translated, ok := translate(pattern)
	if !ok {
		return nil, invalid("a class inside a class, or joined by &&, is not supported")
	}
	m := &Matcher{pattern: pattern}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err == nil {
		m.names, m.machine = tree.CapNames(), newMachine(tree)
	} else if m.general, _ = regexp2.Compile(pattern, regexp2.RE2, regexp2.OptionMaintainCaptureOrder()); m.general != nil {
		m.names, m.general.MatchTimeout = m.general.GetGroupNames(), MaxTime
	} else {
		failure, _ := errors.AsType[*syntax.Error](err)
		return nil, invalid(failure.Code.String())
	}
	m.groups = make([]int, 2*len(m.names))
	return m, nil
}

// Size returns about how many instructions the pattern has become.
func (m *Matcher) Size() int {
	if m.machine == nil {
		return len(m.pattern)
	}
	return len(m.machine.quick)
}

// javaClasses are the escapes that mean more in Java, each as the inside of a class.
var javaClasses = [...][2]string{
	{`\s`, `\s\v`}, {`\p{Space}`, `\s\v`}, {`\p{Blank}`, `\t\p{Zs}`}, {`\p{Alpha}`, `\pL`}, {`\p{Lower}`, `\p{Ll}`},
	{`\p{Upper}`, `\p{Lu}`}, {`\p{Digit}`, `\p{Nd}`}, {`\p{Alnum}`, `\pL\p{Nd}`}, {`\p{XDigit}`, `0-9a-fA-F`}, {`\p{Punct}`, `\pP`},
}

// translate respells a pattern for the standard library. It fails on the classes that the library would misread.
func translate(pattern string) (string, bool) {
	var out strings.Builder
	classStart := -1
	var n int
	for i := 0; i < len(pattern); i += n {
		rest, inClass := pattern[i:], classStart >= 0
		n = 1
		switch class := slices.IndexFunc(javaClasses[:], func(c [2]string) bool { return strings.HasPrefix(rest, c[0]) }); {
		case class >= 0:
			members := javaClasses[class][1]
			if n = len(javaClasses[class][0]); !inClass {
				members = "[" + members + "]"
			}
			out.WriteString(members)
			continue
		case strings.HasPrefix(rest, `\u`) && len(rest) >= 6:
			n = 6
			out.WriteString(`\x{` + rest[2:n] + "}")
			continue
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, _ := strings.Cut(rest, `\E`)
			n = min(len(quoted)+2, len(rest))
		case rest[0] == '\\':
			n = min(2, len(rest))
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			n = strings.Index(rest, ":]") + 2
		case inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
			return "", false
		case rest[0] == '[':
			classStart = i + len(rest) - len(strings.TrimPrefix(rest[1:], "^"))
		case rest[0] == ']' && i > classStart:
			classStart = -1
		}
		out.WriteString(rest[:n])
	}
	return out.String(), true
}

// Groups returns the number of capturing groups.
func (m *Matcher) Groups() int { return len(m.names) - 1 }

// GroupNamed returns the number of a named group, or -1.
func (m *Matcher) GroupNamed(name string) int { return slices.Index(m.names, name) }

// Begin starts on a text, at a byte offset.
func (m *Matcher) Begin(text string, from int) {
	m.text, m.from, m.last, m.err = text, from, nil, nil
	if m.machine != nil {
		m.machine.steps = 0
	}
}

// Next finds the next match. When it returns false, Err says whether a limit was the reason.
func (m *Matcher) Next() bool {
	if m.from > len(m.text) {
		return false
	}
	var found, withinLimits bool
	if m.machine != nil {
		found, withinLimits = m.machine.find(m.text, m.from, m.groups)
	} else {
		found, withinLimits = m.nextGeneral()
	}
	if !withinLimits {
		m.err = usererr.Failedf("matching %s against a text of %d bytes costs more than the limit", function.Quote(m.pattern), len(m.text))
	}
	if !found || !withinLimits {
		return false
	}
	if m.from = m.groups[1]; m.groups[0] == m.from {
		_, size := utf8.DecodeRuneInString(m.text[m.from:])
		m.from += max(size, 1)
	}
	return true
}

func (m *Matcher) nextGeneral() (found, withinLimits bool) {
	var err error
	if m.last == nil {
		m.until = time.Now().Add(MaxTime)
		m.last, err = m.general.FindStringMatchStartingAt(m.text, m.from)
	} else {
		m.last, err = m.general.FindNextMatch(m.last)
	}
	if err != nil || m.last == nil {
		return false, err == nil
	}
	for g, group := range m.last.Groups() {
		start, length := group.ByteRange()
		if len(group.Captures) == 0 {
			start, length = -1, 0
		}
		m.groups[2*g], m.groups[2*g+1] = start, start+length
	}
	return true, time.Now().Before(m.until)
}

// Err returns the error that ended the search, if any.
func (m *Matcher) Err() error { return m.err }

// Span returns the byte offsets of the match.
func (m *Matcher) Span() (start, end int) { return m.groups[0], m.groups[1] }

// Group returns what a group matched, and whether it took part. Group 0 is the whole match.
func (m *Matcher) Group(g int) (string, bool) {
	if m.groups[2*g] < 0 {
		return "", false
	}
	return m.text[m.groups[2*g]:m.groups[2*g+1]], true
}
