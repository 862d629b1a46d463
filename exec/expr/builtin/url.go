package builtin

import (
	"encoding/binary"
	"net/url"
	"slices"
	"strings"

	"github.com/segmentio/asm/utf8"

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
		define("url_encode", "Text escaped for a URL's query.", "url_encode('a b&c')", on("varchar -> varchar", expanding(urlEncodedLength, urlEncode))),
		define("url_decode", "Text from a URL's query, with its escapes undone.", "url_decode('a+b%26c')", on("varchar -> varchar", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) { return urlDecode(dst, c.Args[0].Strs[i]) }))),
	}
}

// urlParts are still escaped. They are cut out here because net/url allocates, and accepts what RFC 2396 does not.
type urlParts struct{ scheme, host, port, path, query, fragment string }

func isAlphanumeric(c byte) bool { return c-'0' <= 9 || c|0x20-'a' < 26 }

// nibbles has the value of each hexadecimal digit, and -1 for any other byte.
var nibbles = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(strings.IndexByte(hexDigits, byte(c)), strings.IndexByte("0123456789abcdef", byte(c))))
	}
	return values
}()

// escaped returns the byte that the two digits after s[at] spell, or a negative number if they are not there.
func escaped(s string, at int) int {
	if at+2 >= len(s) {
		return -1
	}
	return int(nibbles[s[at+1]])<<4 | int(nibbles[s[at+2]])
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
			if escaped(s, i) < 0 {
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

// urlEscapes has for each byte its text in a query, and in the top byte that text's length.
// It follows HTML forms, which unlike net/url leave * alone and escape ~.
var urlEscapes = func() (escapes [256]uint32) {
	for c := range escapes {
		switch {
		case isAlphanumeric(byte(c)) || c == '-' || c == '_' || c == '.' || c == '*':
			escapes[c] = 1<<24 | uint32(c)
		case c == ' ':
			escapes[c] = 1<<24 | '+'
		default:
			escapes[c] = 3<<24 | uint32(hexDigits[c&0xf])<<16 | uint32(hexDigits[c>>4])<<8 | '%'
		}
	}
	return escapes
}()

func urlEncodedLength(s string) (length int) {
	for _, c := range vec.Bytes(s) {
		length += int(urlEscapes[c] >> 24)
	}
	return length
}

func urlEncode(dst []byte, s string) []byte {
	for piece := range slices.Chunk(vec.Bytes(s), 128) {
		end := len(dst)
		dst = slices.Grow(dst, 3*len(piece)+1)
		dst = dst[:cap(dst)]
		for _, c := range piece {
			binary.LittleEndian.PutUint32(dst[end:end+4], urlEscapes[c])
			end += int(urlEscapes[c] >> 24)
		}
		dst = dst[:end]
	}
	return dst
}

func urlDecode(dst []byte, s string) ([]byte, error) {
	dst, end := slices.Grow(dst, len(s))[:len(s)], 0
	for i := 0; i < len(s); i, end = i+1, end+1 {
		c := int(s[i])
		switch c {
		case '%':
			if c, i = escaped(s, i), i+2; c < 0 {
				return nil, usererr.Dataf("%s has a %% that two hexadecimal digits do not follow", fn.Quote(s))
			}
		case '+':
			c = ' '
		}
		dst[end] = byte(c)
	}
	if dst = dst[:end]; utf8.Valid(dst) {
		return dst, nil
	}
	return append(dst[:0], validText(string(dst), "\uFFFD")...), nil
}
