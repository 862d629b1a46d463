package builtin

import (
	"net/url"
	"strings"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func urlFunctions() []*fn.Definition {
	const sample = "'https://example.com:8443/a/b?q=x%20y#top'"
	part := func(name string, pick func(u urlParts) string) *fn.Definition {
		return define("url_extract_"+name, "The "+name+" of a URL; empty if it has none, and NULL if it is not valid.", "url_extract_"+name+"("+sample+")",
			on("varchar -> varchar", fn.Try1(func(text string) (string, error) {
				u, ok := splitURL(text)
				decoded, _ := url.PathUnescape(pick(u))
				return validText(decoded, "\uFFFD"), nullUnless(ok)
			}).Safe()))
	}
	return []*fn.Definition{
		part("protocol", func(u urlParts) string { return u.scheme }),
		part("host", func(u urlParts) string { return u.host }),
		part("path", func(u urlParts) string { return u.path }),
		part("query", func(u urlParts) string { return u.query }),
		part("fragment", func(u urlParts) string { return u.fragment }),
		define("url_extract_port", "The port of a URL, or NULL.", "url_extract_port("+sample+")",
			on("varchar -> bigint", fn.Try1(func(text string) (int64, error) {
				u, valid := splitURL(text)
				port, ok := scalar.ParseInt(u.port)
				return port, nullUnless(valid && ok)
			}).Safe())),
		define("url_extract_parameter", "The first value of a parameter in a URL's query, or NULL.", "url_extract_parameter("+sample+", 'q')",
			on("varchar, varchar -> varchar", fn.Build(urlParameter).Safe())),
		define("url_encode", "Text escaped for a URL's query.", "url_encode('a b&c')", on("varchar -> varchar", fn.Build1(urlEncode))),
		define("url_decode", "Text from a URL's query, with its escapes undone.", "url_decode('a+b%26c')", on("varchar -> varchar", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) { return urlDecode(dst, c.Args[0].Strs[i]) }))),
	}
}

// urlParts are still escaped. They are cut out here because net/url allocates, and accepts what RFC 2396 does not.
type urlParts struct{ scheme, host, port, path, query, fragment string }

func isAlphanumeric(c byte) bool { return c-'0' <= 9 || c|0x20-'a' < 26 }

// isEscape reports whether two hexadecimal digits follow the first byte. It does not branch on which they are.
func isEscape(s string) bool {
	const digits = 0x3ff | 0x3f<<('A'-'0') | 0x3f<<('a'-'0')
	return len(s) > 2 && (uint64(digits)>>(s[1]-'0'))&(uint64(digits)>>(s[2]-'0'))&1 == 1
}

// consistsOf reports whether s has only ASCII letters, digits and the given marks.
func consistsOf(s, marks string) bool {
	for i := range len(s) {
		if !isAlphanumeric(s[i]) && strings.IndexByte(marks, s[i]) < 0 {
			return false
		}
	}
	return true
}

func hasOnlyURLCharacters(s string) bool {
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '<', '>', '\\', '^', '`', '{', '|', '}', 0x7f:
			return false
		case '%':
			if !isEscape(s[i:]) {
				return false
			}
		default:
			if c <= ' ' {
				return false
			}
		}
	}
	return true
}

func splitURL(text string) (u urlParts, ok bool) {
	ok = hasOnlyURLCharacters(text)
	text, u.fragment, _ = strings.Cut(text, "#")
	text, u.query, _ = strings.Cut(text, "?")
	if scheme, rest, found := strings.Cut(text, ":"); found && !strings.Contains(scheme, "/") {
		ok = ok && scheme != "" && scheme[0] > '9' && consistsOf(scheme, "+-.") && rest != ""
		if u.scheme, text = scheme, rest; !strings.HasPrefix(rest, "/") { // such as mailto:, which has no parts
			text, u.query = "", ""
		}
	}
	if authority, found := strings.CutPrefix(text, "//"); found {
		authority, _, _ = strings.Cut(authority, "/")
		text, u.host = text[2+len(authority):], authority[strings.LastIndexByte(authority, '@')+1:]
		if colon := strings.LastIndexByte(u.host, ':'); colon > strings.LastIndexByte(u.host, ']') {
			u.host, u.port = u.host[:colon], u.host[colon+1:]
		}
		if !consistsOf(u.host, ".-[:]") || strings.Trim(u.port, "0123456789") != "" {
			u.host, u.port = "", ""
		}
	}
	u.path = text
	return u, ok && !strings.ContainsAny(u.path, "[]") && !strings.Contains(u.fragment, "#")
}

func urlParameter(dst []byte, c *fn.Call, i int) ([]byte, error) {
	text, name := c.Args[0].Strs[i], c.Args[1].Strs[i]
	if u, ok := splitURL(text); ok && u.query != "" {
		for parameter := range strings.SplitSeq(u.query, "&") {
			if key, value, _ := strings.Cut(parameter, "="); key == name {
				return urlDecode(dst, value)
			}
		}
	}
	return nil, fn.ErrNull
}

// urlEncode follows HTML forms, which unlike net/url leave * alone and escape ~.
func urlEncode(dst []byte, s string) []byte {
	for _, c := range vec.Bytes(s) {
		switch {
		case isAlphanumeric(c) || c == '-' || c == '_' || c == '.' || c == '*':
			dst = append(dst, c)
		case c == ' ':
			dst = append(dst, '+')
		default:
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	return dst
}

func urlDecode(dst []byte, s string) ([]byte, error) {
	nibble := func(digit byte) byte { return digit&0xf + digit>>6*9 }
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch c {
		case '+':
			c = ' '
		case '%':
			if !isEscape(s[i:]) {
				return nil, usererr.Dataf("%s has a %% that two hexadecimal digits do not follow", fn.Quote(s))
			}
			c, i = nibble(s[i+1])<<4|nibble(s[i+2]), i+2
		}
		dst = append(dst, c)
	}
	if utf8.Valid(dst) {
		return dst, nil
	}
	return append(dst[:0], validText(string(dst), "\uFFFD")...), nil
}
