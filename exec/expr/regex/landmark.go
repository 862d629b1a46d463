package regex

import (
	"math"
	"regexp/syntax"
	"unicode/utf8"
)

// landmark is a text that every match holds, at most mostBefore bytes from its start. It is empty if none is known.
type landmark struct {
	text       string
	mostBefore int
}

const unbounded = math.MaxInt32

// landmarkOf picks the longest literal that re must match, and prefers one at a bounded distance.
func landmarkOf(re *syntax.Regexp) (best landmark) {
	switch {
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		return landmark{text: string(re.Rune)}
	case re.Op != syntax.OpConcat && re.Op != syntax.OpCapture && re.Op != syntax.OpPlus:
		return best
	}
	before := 0
	for _, sub := range re.Sub {
		mark := landmarkOf(sub)
		mark.mostBefore = addBytes(mark.mostBefore, before)
		if len(mark.text) > len(best.text) && (best.text == "" || mark.mostBefore < unbounded || best.mostBefore == unbounded) {
			best = mark
		}
		before = addBytes(before, mostBytes(sub))
	}
	return best
}

func addBytes(a, b int) int { return a + min(b, unbounded-a) }

// mostBytes bounds the length of what a simplified pattern matches.
func mostBytes(re *syntax.Regexp) (most int) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus:
		return unbounded
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			return len(string(re.Rune))
		}
		return len(re.Rune) * utf8.UTFMax
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	default:
	}
	for _, sub := range re.Sub {
		if re.Op == syntax.OpConcat {
			most = addBytes(most, mostBytes(sub))
		} else {
			most = max(most, mostBytes(sub))
		}
	}
	return most
}
