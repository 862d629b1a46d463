package builtin

import (
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
)

// maxEditCells limits the product of the lengths given to levenshtein_distance.
const maxEditCells = 1_000_000

func spellingFunctions() []*fn.Definition {
	return []*fn.Definition{
		define("translate", "Text with each character of the second argument replaced by its fellow in the third, or removed.",
			"translate('abcd', 'ac', 'x')", on("varchar, varchar, varchar -> varchar", fn.PerSite(translate).Safe())),
		define("normalize", "Text in a Unicode normal form: NFC unless NFD, NFKC or NFKD is given.", "normalize('ﬁ', NFKC)",
			on("varchar -> varchar", fn.PerSite(normalize)), on("varchar, varchar -> varchar", fn.PerSite(normalize))),
		define("levenshtein_distance", "The fewest insertions, deletions and replacements that turn one text into another.",
			"levenshtein_distance('kitten', 'sitting')", on("varchar, varchar -> bigint", fn.Try2(editDistance))),
		define("hamming_distance", "The number of positions at which two texts of one length differ.", "hamming_distance('abc', 'abd')",
			on("varchar, varchar -> bigint", fn.Try2(hammingDistance))),
		define("soundex", "A four-character code for how an English word sounds.", "soundex('stream')", on("varchar -> varchar", fn.Build1(soundex))),
		define("luhn_check", "Whether digits end in the right Luhn check digit.", "luhn_check('18')", on("varchar -> boolean", fn.Try1(luhnCheck))),
	}
}

func editDistance(a, b string) (int64, error) {
	if textLength(a)*textLength(b) > maxEditCells {
		return 0, usererr.Dataf("the lengths given to levenshtein_distance multiply to more than the limit of %d", maxEditCells)
	}
	return int64(levenshtein.ComputeDistance(a, b)), nil
}

func hammingDistance(a, b string) (distance int64, err error) {
	if textLength(a) != textLength(b) {
		return 0, usererr.Dataf("%s and %s differ in length", fn.Quote(a), fn.Quote(b))
	}
	for _, x := range a {
		y, size := utf8.DecodeRuneInString(b)
		if b = b[size:]; x != y {
			distance++
		}
	}
	return distance, nil
}

func soundex(dst []byte, s string) []byte {
	// Vowels, coded 0, part equal codes; H and W, coded -, do not.
	const codes = "0123012-02245501262301-202"
	var last byte
	for i := 0; i < len(s) && len(dst) < 4; i++ {
		letter := s[i] &^ ('a' - 'A')
		if letter < 'A' || letter > 'Z' {
			continue
		}
		code := codes[letter-'A']
		switch {
		case len(dst) == 0:
			dst = append(dst, letter)
		case code == '-':
			continue
		case code != '0' && code != last:
			dst = append(dst, code)
		}
		last = code
	}
	if len(dst) == 0 {
		return dst
	}
	return append(dst, "000"...)[:4]
}

func luhnCheck(s string) (bool, error) {
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if digit > 9 {
			return false, usererr.Dataf("luhn_check needs digits, not %s", fn.Quote(s))
		}
		digit <<= i % 2
		sum += digit/10 + digit%10
	}
	return s != "" && sum%10 == 0, nil
}
