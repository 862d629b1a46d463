package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsq/pulsq/exec/expr/search"
)

// machine runs a pattern by backtracking. If that takes too many steps it starts again and remembers where it has
// been, which is slower but takes time in proportion to the text.
type machine struct {
	tree           *syntax.Regexp
	quick, careful []instruction
	// What is known of where a match starts: at the text's start, before a landmark, with one of some bytes,
	// or with a run that would fail alike from any later place in it.
	anchored bool
	landmark landmark
	starts   *byteSet
	leading  *class

	stack   []choice
	visited []uint64
	steps   int
}

// choice is a way to go on after a failure: at pc, from each position from pos back to least.
// With a negative pc it restores group slot -pc to pos.
type choice struct{ pc, pos, least int }

// maxVisitedBits limits the memory of the careful way, and maxChoices that of either.
const maxVisitedBits, maxChoices = 1 << 29, 1 << 22

func newMachine(tree *syntax.Regexp) *machine {
	m := &machine{tree: tree.Simplify()}
	m.quick = compile(m.tree, true)
	m.starts, m.landmark = startingBytes(m.quick, 0, false), landmarkOf(m.tree)
	head := m.quick[slices.IndexFunc(m.quick, func(in instruction) bool { return in.op != opSave }):]
	switch first := head[0]; {
	case first.op == opAssert:
		m.anchored = first.assertion.Op == syntax.OpBeginText
	case first.op == opRun, first.op == opClass && head[1].op == opRun && head[1].class == first.class:
		m.leading = first.class
	}
	return m
}

// find looks for the first match that starts at or after from.
func (m *machine) find(text string, from int, groups []int) (found, withinLimits bool) {
	const stepsPerByte, freeSteps = 32, 1024
	m.visited = m.visited[:0]
	budget := min(m.steps+stepsPerByte*(len(text)-from)+freeSteps, MaxSteps)
	if found = m.search(m.quick, text, from, groups, budget); m.steps <= budget {
		return found, true
	}
	if m.careful == nil {
		m.careful = compile(m.tree, false)
	}
	bits := len(m.careful) * (len(text) + 1)
	if bits > maxVisitedBits {
		return false, false
	}
	m.visited, m.steps = append(m.visited, make([]uint64, bits/64+1)...), m.steps+bits/64
	found = m.search(m.careful, text, from, groups, MaxSteps)
	return found, m.steps <= MaxSteps
}

func (m *machine) search(code []instruction, text string, start int, groups []int, budget int) bool {
	for g := range groups {
		groups[g] = -1
	}
	for mark := -1; m.steps <= budget; start++ {
		if mark < start && m.landmark.text != "" && !m.anchored && start <= len(text) {
			skipped := search.Index(text[start:], m.landmark.text)
			if skipped < 0 {
				return false
			}
			mark = start + skipped
			start = max(start, mark-m.landmark.mostBefore)
		}
		if start = m.candidate(text, start); start < 0 {
			return false
		}
		if end := m.run(code, text, start, groups, budget); end >= 0 {
			groups[0], groups[1] = start, end
			return true
		}
		if m.leading != nil {
			start = m.leading.skip(text, start)
		}
	}
	return false
}

// candidate returns the first place from start on at which a match might begin, or -1.
func (m *machine) candidate(text string, start int) int {
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	switch {
	case start > len(text) || m.anchored && start > 0:
		return -1
	case m.anchored:
	case m.starts != nil && start > 0:
		for ; start < len(text); start++ {
			if m.starts[text[start]] {
				return start
			}
		}
		return -1
	}
	return start
}

// run returns the end of the match that starts at pos, or -1.
func (m *machine) run(code []instruction, text string, pos int, groups []int, budget int) int {
	m.stack = m.stack[:0]
	steps := m.steps
	for pc := 0; steps <= budget; steps++ {
		in, ok := &code[pc], true
		switch pc++; in.op {
		case opMatch:
			m.steps = steps
			return pos
		case opLiteral:
			ok = pos < len(text) && text[pos] == in.text[0] && (len(in.text) == 1 || strings.HasPrefix(text[pos:], in.text))
			pos += len(in.text)
		case opClass:
			size := in.class.match(text, pos)
			ok, pos = size > 0, pos+size
		case opRun:
			end := in.class.skip(text, pos)
			if end > pos && !in.keepsAll {
				m.stack = append(m.stack, choice{pc, end - 1, pos})
			}
			steps, pos = steps+end-pos, end
		case opSplit:
			if len(m.stack) > maxChoices {
				steps = MaxSteps
			}
			if ok = len(m.visited) == 0 || m.visit(pos*len(code)+pc-1); ok {
				m.stack, pc = append(m.stack, choice{in.second, pos, pos}), in.first
			}
		case opJump:
			pc = in.first
		case opSave:
			m.stack, groups[in.first] = append(m.stack, choice{pc: -in.first, pos: groups[in.first]}), pos
		case opAssert:
			ok = holds(in.assertion, text, pos)
		}
		if !ok {
			if pc, pos = m.backtrack(code, text, groups); pc < 0 {
				break
			}
		}
	}
	m.steps = steps
	return -1
}

// visit reports whether this is the first visit to a state.
func (m *machine) visit(state int) bool {
	word, bit := &m.visited[state/64], uint64(1)<<(state%64)
	first := *word&bit == 0
	*word |= bit
	return first
}

// backtrack returns where to go on, or a negative pc if there is no choice left.
func (m *machine) backtrack(code []instruction, text string, groups []int) (pc, pos int) {
	for top := len(m.stack) - 1; top >= 0; top-- {
		c := &m.stack[top]
		if c.pc < 0 {
			groups[-c.pc] = c.pos
			continue
		}
		if pos = c.pos; pos > c.least {
			follows := code[c.pc-1].follows
			for pos > c.least && (follows != nil && !follows[text[pos]] || !utf8.RuneStart(text[pos])) {
				pos--
			}
		}
		if c.pos = pos - 1; pos > c.least {
			top++
		}
		m.stack = m.stack[:top]
		return c.pc, pos
	}
	return -1, 0
}

func holds(assertion *syntax.Regexp, text string, pos int) bool {
	switch assertion.Op {
	case syntax.OpBeginText:
		return pos == 0
	case syntax.OpEndText:
		return pos == len(text) || assertion.Flags&syntax.WasDollar != 0 && text[pos:] == "\n"
	case syntax.OpBeginLine:
		return pos == 0 || text[pos-1] == '\n' && pos < len(text)
	case syntax.OpEndLine:
		return pos == len(text) || text[pos] == '\n'
	default:
		before, _ := utf8.DecodeLastRuneInString(text[:pos])
		after, _ := utf8.DecodeRuneInString(text[pos:])
		return (isWord(before) != isWord(after)) == (assertion.Op == syntax.OpWordBoundary)
	}
}

func isWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
