package jsonval

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
)

// queryToken is a string, a number, a word, an operator of two characters, or any other character.
var queryToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"]|"")*"|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[\pL_][\pL\d_]*|[=!<>]=|<>|&&|\|\||\.\.|\S`)
})

// maxQueryTokens keeps the recursion over a path shallow.
const maxQueryTokens = 1000

// ParseQuery reads a path such as lax $.items[*] ? (@.price > 10).sku. With no mode it is lax.
func ParseQuery(text string) (*Query, error) {
	p := &queryParser{tokens: queryToken().FindAllString(text, maxQueryTokens+1)}
	if len(p.tokens) > maxQueryTokens {
		return nil, usererr.Dataf("a JSON path has more than the limit of %d words and symbols", maxQueryTokens)
	}
	q := &Query{lax: p.accept("lax") || !p.accept("strict")}
	if q.path = p.path(); len(p.tokens) > 0 {
		p.fail()
	}
	if p.unexpected != "" {
		return nil, usererr.Dataf("%s is not a valid JSON path: unexpected %s", function.Quote(text), p.unexpected).
			WithHint(`a path is lax or strict, then $ and steps such as .name, ."any name", [0], [*], ..name, .size() and ? (@.price > 10)`)
	}
	return q, nil
}

// queryParser has no tokens left once it has failed.
type queryParser struct {
	tokens     []string
	filters    int
	unexpected string
}

func (p *queryParser) fail() {
	if p.unexpected == "" && len(p.tokens) > 0 {
		p.unexpected = function.Quote(p.tokens[0])
	}
	p.tokens, p.unexpected = nil, cmp.Or(p.unexpected, "end")
}

func (p *queryParser) accept(tokens ...string) bool {
	if len(p.tokens) < len(tokens) || !slices.EqualFunc(p.tokens[:len(tokens)], tokens, strings.EqualFold) {
		return false
	}
	p.tokens = p.tokens[len(tokens):]
	return true
}

func (p *queryParser) expect(token string) {
	if !p.accept(token) {
		p.fail()
	}
}

// take returns the next token if its first character passes a test, and otherwise "".
func (p *queryParser) take(starts func(rune) bool) (token string) {
	if len(p.tokens) > 0 && strings.IndexFunc(p.tokens[0], starts) == 0 && p.tokens[0] != `"` {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *queryParser) text() (string, bool) {
	if quoted := p.take(func(r rune) bool { return r == '"' }); quoted != "" {
		return strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`), true
	}
	return "", false
}

func (p *queryParser) name() string {
	name, ok := p.text()
	if !ok {
		if name = p.take(func(r rune) bool { return r == '_' || unicode.IsLetter(r) }); name == "" {
			p.fail()
		}
	}
	return name
}

func (p *queryParser) number() string {
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	digits := p.take(func(r rune) bool { return r >= '0' && r <= '9' })
	if digits == "" {
		p.fail()
	}
	for len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 { // JSON has no leading zeros.
		digits = digits[1:]
	}
	return sign + digits
}

func (p *queryParser) start() string {
	for _, word := range []string{"$", "@", "true", "false", "null"} {
		if (word != "@" || p.filters > 0) && p.accept(word) {
			return word
		}
	}
	if text, ok := p.text(); ok {
		return string(AppendQuoted(nil, text))
	}
	return p.number()
}

func (p *queryParser) path() queryPath {
	path := queryPath{start: p.start()}
	for {
		var step queryStep
		switch {
		case p.accept(".", "*"):
			step.kind = allMembersStep
		case p.accept(".", "size", "(", ")"):
			step.kind = sizeStep
		case p.accept(".", "type", "(", ")"):
			step.kind = typeStep
		case p.accept("."):
			step.name = p.name()
		case p.accept(".."):
			step.kind, step.name = descendantsStep, p.name()
		case p.accept("[", "*", "]"):
			step.kind = elementsStep
		case p.accept("["):
			step = p.subscripts()
			p.expect("]")
		case p.accept("?", "("):
			p.filters++
			step.kind, step.condition = filterStep, p.condition("||")
			p.filters--
			p.expect(")")
		default:
			return path
		}
		path.steps = append(path.steps, step)
	}
}

func (p *queryParser) subscripts() queryStep {
	if name, ok := p.text(); ok {
		return queryStep{name: name}
	}
	step := queryStep{kind: elementsStep}
	for more := true; more; more = p.accept(",") {
		first := p.position()
		last := first
		if p.accept("to") {
			last = p.position()
		}
		step.ranges = append(step.ranges, [2]position{first, last})
	}
	return step
}

func (p *queryParser) position() (at position) {
	if at.fromLast = p.accept("last"); at.fromLast && (len(p.tokens) == 0 || p.tokens[0] != "-") {
		return at
	}
	before := p.tokens
	offset, err := strconv.ParseInt(p.number(), 10, 32)
	if at.offset = offset; err != nil {
		p.tokens = before
		p.fail()
	}
	return at
}

// condition reads operands joined by an operator, which is || or the tighter &&.
func (p *queryParser) condition(op string) *condition {
	operand := p.predicate
	if op == "||" {
		operand = func() *condition { return p.condition("&&") }
	}
	c := operand()
	for p.accept(op) {
		c = &condition{op: op, parts: []*condition{c, operand()}}
	}
	return c
}

func (p *queryParser) predicate() *condition {
	switch {
	case p.accept("!"):
		return &condition{op: "!", parts: []*condition{p.predicate()}}
	case p.accept("exists", "("):
		c := &condition{op: "exists", paths: []queryPath{p.path()}}
		p.expect(")")
		return c
	case p.accept("("):
		c := p.condition("||")
		if p.expect(")"); p.accept("is", "unknown") {
			return &condition{op: "is unknown", parts: []*condition{c}}
		}
		return c
	}
	left := p.path()
	for _, op := range []string{"==", "!=", "<>", "<", "<=", ">", ">=", "starts with"} {
		if p.accept(strings.Fields(op)...) {
			return &condition{op: strings.Replace(op, "<>", "!=", 1), paths: []queryPath{left, p.path()}}
		}
	}
	p.fail()
	return nil
}
