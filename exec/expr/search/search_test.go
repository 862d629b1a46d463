package search

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAgreesWithPackageStrings(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	text := func(length, letters int) string {
		s := make([]byte, length)
		for i := range s {
			s[i] = "a\xffb\x00/cdefghijklmnopqrstuvwxyz"[r.IntN(letters)]
		}
		return string(s)
	}
	for range 30_000 {
		letters := 1 + r.IntN(1+r.IntN(28))
		s, part := text(r.IntN(200), letters), text(1+r.IntN(1+r.IntN(12)), letters)
		if got, want := Index(s, part), strings.Index(s, part); got != want {
			t.Fatalf("%q is at %d in %q, want %d", part, got, s, want)
		}
		fields := strings.Split(s, part)
		n := 1 + r.IntN(len(fields)+1)
		if got, found := Field(s, part, int64(n)); found != (n <= len(fields)) || found && got != fields[n-1] {
			t.Fatalf("field %d of %q by %q is %q, %t", n, s, part, got, found)
		}
	}
}

func TestColumnsAgreeWithPackageStrings(t *testing.T) {
	defer func(has bool) { hasFirstPlaces = has }(hasFirstPlaces)
	r, usable := rand.New(rand.NewPCG(3, 4)), hasFirstPlaces
	for round := range 600 {
		hasFirstPlaces = usable && round%3 > 0
		// The texts are cut from one of several pages, so that some lie across their ends.
		pages, letters, longest := make([]byte, 3<<12), 1+r.IntN(12), 1+r.IntN(1+r.IntN(140))
		for i := range pages {
			pages[i] = "/aaaaaaaaaa\xff"[r.IntN(letters)]
		}
		whole, texts := string(pages), make([]string, r.IntN(600))
		for i := range texts {
			texts[i] = whole[r.IntN(len(whole)-longest):][:r.IntN(longest+1)]
		}
		n, wanted := 1+r.IntN(1+r.IntN(70)), whole[:r.IntN(min(longest, 18)+1)]
		fields, missing, marks := make([]string, len(texts)), make([]bool, len(texts)), make([]bool, len(texts))
		for i := 0; i < len(marks); i += 7 {
			marks[i] = true
		}
		Fields(fields, texts, '/', int64(n), func(i int) { missing[i] = true })
		MarkEqual(marks, texts, wanted)
		for i, s := range texts {
			if want := strings.Split(s, "/"); missing[i] != (n > len(want)) || !missing[i] && fields[i] != want[n-1] {
				t.Fatalf("field %d of %q is %q, missing %t", n, s, fields[i], missing[i])
			}
			if marks[i] != (s == wanted || i%7 == 0) {
				t.Fatalf("%q against %q is %t", s, wanted, marks[i])
			}
		}
	}
}
