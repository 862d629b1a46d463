package builtin

import (
	"math/rand/v2"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// TestNormalizer puts each character that normalizing can touch among others, and compares with package norm.
func TestNormalizer(t *testing.T) {
	touched := []rune("aé가ᄀ")
	plain := len(touched)
	for r := range unicode.MaxRune {
		if p := norm.NFKC.PropertiesString(string(r)); utf8.ValidRune(r) && (p.Decomposition() != nil || !p.BoundaryBefore() || !p.BoundaryAfter()) {
			touched = append(touched, r)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for name, form := range map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD} {
		n, err := newNormalizer(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range touched {
			for _, before := range append(touched[:plain:plain], touched[random.IntN(len(touched))]) {
				text := string([]rune{'é', before, r, touched[random.IntN(len(touched))]})
				if got, want := string(n.append(nil, text)), form.String(text); got != want {
					t.Fatalf("%s of %+q is %+q, want %+q", name, text, got, want)
				}
			}
		}
	}
}
