package secret

import "testing"

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"url = 'postgres://me:p@ss@db/shop'":        "url = 'postgres://me:****@db/shop'",
		"url = 'host=db password=abc user=me'":      "url = 'host=db password=*** user=me'",
		"https://h/x?api_key=abc&id=1":              "https://h/x?api_key=***&id=1",
		"'Password' = 'it''s', table = 't'":         "'Password' = '*****', table = 't'",
		"url = 'password=''a b'' port=1'":           "url = 'password=''***'' port=1'",
		"WHERE password = '' AND name = ''":         "WHERE password = '' AND name = ''",
		"url = 'https://abc@h/x'":                   "url = 'https://***@h/x'",
		"WITH (user 'me', PASSWORD 'abc')":          "WITH (user 'me', PASSWORD '***')",
		"f(token => 'abc')":                         "f(token => '***')",
		`WITH (url = 'h)', password = "a c")`:       `WITH (url = 'h)', password = *****)`,
		"WITH (token = abc, path = 'x')":            "WITH (token = ***, path = 'x')",
		"WITH (a = 1) AS SELECT token = b":          "WITH (a = 1) AS SELECT token = b",
		"WITH t AS (SELECT token = b)":              "WITH t AS (SELECT token = b)",
		"url = 'postgres://me:a b@db'":              "url = 'postgres://me:***@db'",
		"token = 'unfinish":                         "token = '********",
		"'header.X-Key' = 'abc'":                    "'header.X-Key' = '***'",
		"sent Bearer abcdefgh.ij to it":             "sent Bearer *********** to it",
		"password = '${PW}', token = 'Bearer ${T}'": "password = '${PW}', token = 'Bearer ${T}'",
		"postgres://me:${PW}@db:5432/shop":          "postgres://me:${PW}@db:5432/shop",
		"pulsar://host:6650 and a@b.example":        "pulsar://host:6650 and a@b.example",
		"SELECT token FROM t WHERE name = 'x'":      "SELECT token FROM t WHERE name = 'x'",
	} {
		if got := Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}
