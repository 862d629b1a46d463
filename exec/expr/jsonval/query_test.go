package jsonval

import "testing"

// FuzzQuery checks that whatever a path leads to in a document is itself one JSON value.
func FuzzQuery(f *testing.F) {
	const document = `{"a": [1, {"b": "x", "c": null}, [true]], "d e": {"b": -2.5e1}}`
	for _, path := range []string{
		"lax $.a[*].b", "strict $.a[0, 1 to last - 1]", `$."d e".*.type()`, "lax $..b", "$.a.size()",
		`lax $.a ? (@ >= 1 || !(@.b starts with "x") && exists(@.c) && (@ == $..b) is unknown)`,
	} {
		f.Add(path, document)
	}
	f.Fuzz(func(t *testing.T, path, document string) {
		query, err := ParseQuery(path)
		if err != nil || !IsValid(document) {
			return
		}
		values, _ := query.Append(nil, Trim(document))
		for _, value := range values {
			if !IsValid(value) {
				t.Errorf("%s leads to %s in %s", path, value, document)
			}
		}
	})
}
