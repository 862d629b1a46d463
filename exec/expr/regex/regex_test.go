package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// randomPattern never repeats what can match nothing, where engines differ in what the groups hold.
func randomPattern(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", ".", "[ab]", "[^a]", "[é-ü]", `\d`, "(?i:É)", "-")
	}
	x, y := randomPattern(r, depth-1), randomPattern(r, r.IntN(depth))
	repeated := "(?:" + y + ")" + pick("*", "+", "?", "*?", "+?", "{2}", "{0,2}")
	return pick(x+y, "(?:"+x+"|"+y+")", "("+x+")", x+repeated, repeated+x, "("+repeated+")"+x, "(?:^"+x+")", "(?:"+x+"$)")
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := []rune("aaabb1é-ü世")
	for range 4000 {
		pattern := randomPattern(r, 1+r.IntN(4))
		oracle := regexp.MustCompile(pattern)
		m, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			text := make([]rune, r.IntN(1+r.IntN(40)))
			for i := range text {
				text[i] = letters[r.IntN(len(letters))]
			}
			var got [][]int
			for m.Begin(string(text), 0); m.Next(); {
				got = append(got, slices.Clone(m.groups))
			}
			if want := oracle.FindAllStringSubmatchIndex(string(text), -1); !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%s on %q gives %v, want %v", pattern, string(text), got, want)
			}
		}
	}
}

func TestCostlyPatterns(t *testing.T) {
	text := strings.Repeat("a", 20000)
	for pattern, want := range map[string]string{
		`(a+)+b`:       "no match",
		`(a*)*$`:       "match",
		`(a|aa)+c|a$`:  "match",
		`.*.*.*x`:      "no match",
		`(a+)+(?=b)\1`: "refused",
	} {
		m, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		got := "no match"
		if m.Begin(text, 0); m.Next() {
			got = "match"
		} else if m.Err() != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s: %s, want %s", pattern, got, want)
		}
	}
}
