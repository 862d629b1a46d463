package builtin

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/search"
	"github.com/pulsq/pulsq/internal/usererr"
)

func textFunctions() []*fn.Definition {
	return slices.Concat([]*fn.Definition{
		define("length", "The number of characters, or of bytes.", "length('naïve')",
			on("varchar -> bigint", fn.Map1(textLength)), on("varbinary -> bigint", fn.Map1(func(b string) int64 { return int64(len(b)) }))),
		define("lower", "Text in lower case.", "lower('ABC')", on("varchar -> varchar", changeCase('A', unicode.ToLower))),
		define("upper", "Text in upper case.", "upper('abc')", on("varchar -> varchar", changeCase('a', unicode.ToUpper))),
		define("concat", "Texts, bytes or arrays joined end to end, as by the || operator.", "concat('a', 'b')", concatOverloads()...),
		define("concat_ws", "Texts joined by the separator given first, leaving out NULLs.", "concat_ws('-', 'a', NULL, 'b')",
			on("varchar, varchar... -> varchar", fn.Build(concatSeparated).WithNulls()),
			on("varchar, array(varchar) -> varchar", fn.Build(joinSeparated))),
		define("substring substr", "The part from a position, counted from 1 or back from the end, to the end or of a length.", "substring('stream', 2, 3)",
			on("varchar, bigint -> varchar", fn.Compute(substring).Safe()), on("varchar, bigint, bigint -> varchar", fn.Compute(substring).Safe()),
			on("varbinary, bigint -> varbinary", fn.Compute(subbytes).Safe()), on("varbinary, bigint, bigint -> varbinary", fn.Compute(subbytes).Safe())),
		define("strpos", "The position, from 1, of the first or nth occurrence of a part, or 0; a negative n counts from the end.", "strpos('banana', 'an')",
			on("varchar, varchar -> bigint", fn.Map2(func(s, part string) int64 { return positionAt(s, search.Index(s, part)) })),
			on("varchar, varchar, bigint -> bigint", fn.Try3(nthPosition))),
		define("starts_with", "Whether text begins with a prefix.", "starts_with('stream', 'st')", on("varchar, varchar -> boolean", fn.Map2(strings.HasPrefix))),
		trimming("trim", "both ends", strings.TrimFunc, strings.Trim),
		trimming("ltrim", "the start", strings.TrimLeftFunc, strings.TrimLeft),
		trimming("rtrim", "the end", strings.TrimRightFunc, strings.TrimRight),
		define("replace", "Text with each occurrence of a part replaced, or removed.", "replace('a-b-c', '-', '+')",
			on("varchar, varchar -> varchar", fn.Build(replace)), on("varchar, varchar, varchar -> varchar", fn.Build(replace))),
		define("reverse", "Characters, bytes or elements in the opposite order.", "reverse('abc')",
			on("varchar -> varchar", fn.Build1(reverseText)), on("varbinary -> varbinary", fn.Build1(reverseBytes)),
			on("array(T) -> array(T)", reorder(func(_ *fn.Call, elements []int32) { slices.Reverse(elements) }))),
		define("lpad", "Text or bytes padded on the left, or cut, to a length.", "lpad('7', 3, '0')", padOverloads(true)...),
		define("rpad", "Text or bytes padded on the right, or cut, to a length.", "rpad('7', 3, '0')", padOverloads(false)...),
		define("chr", "The character with a Unicode code point.", "chr(65)", on("bigint -> varchar", fn.Build(character))),
		define("codepoint", "The Unicode code point of a single character.", "codepoint('A')", on("varchar -> integer", fn.Try1(codePoint))),
	}, splitFunctions(), spellingFunctions(), formatFunctions())
}

func concatOverloads() []fn.Overload {
	return append(forEach([]string{"varchar", "varbinary"}, "$, $... -> $", fn.Build(concat)), arrayConcatOverloads()...)
}

// reserveText makes room in dst for a value of so many bytes, if that is within the limits.
func reserveText(dst []byte, c *fn.Call, bytes int) ([]byte, error) {
	if err := c.Reserve(int64(bytes), 1); err != nil {
		return nil, err
	}
	return slices.Grow(dst, bytes), nil
}

func concat(dst []byte, c *fn.Call, i int) ([]byte, error) {
	bytes := 0
	for _, arg := range c.Args {
		bytes += len(arg.Strs[i])
	}
	dst, err := reserveText(dst, c, bytes)
	if err != nil {
		return nil, err
	}
	for _, arg := range c.Args {
		dst = append(dst, arg.Strs[i]...)
	}
	return dst, nil
}

func concatSeparated(dst []byte, c *fn.Call, i int) ([]byte, error) {
	separator := ""
	for _, arg := range c.Args[1:] {
		if !arg.IsNull(i) && len(dst) <= fn.MaxValueBytes {
			dst, separator = append(append(dst, separator...), arg.Strs[i]...), c.Args[0].Strs[i]
		}
	}
	if c.Args[0].IsNull(i) {
		return nil, fn.ErrNull
	}
	return dst, c.Reserve(int64(len(dst)), 1)
}

func joinSeparated(dst []byte, c *fn.Call, i int) ([]byte, error) {
	return joinElements(dst, c, c.Args[1], i, c.Args[0].Strs[i], nil)
}

func substring(c *fn.Call, i int) (string, error) {
	s, start, length := c.Args[0].Strs[i], c.Args[1].Ints[i], intOr(c, 2, i, int64(len(c.Args[0].Strs[i])))
	if start < 0 {
		start += textLength(s) + 1
	}
	if start <= 0 || length <= 0 {
		return "", nil
	}
	if s = skipCharacters(s, start-1); length < int64(len(s)) {
		s = firstCharacters(s, length)
	}
	return s, nil
}

func subbytes(c *fn.Call, i int) (string, error) {
	s := c.Args[0].Strs[i]
	from, to := sliceBounds(len(s), c.Args[1].Ints[i], intOr(c, 2, i, int64(len(s))))
	return s[from:to], nil
}

// sliceBounds turns a start, counted from 1 or back from the end, and a length into a range of size items.
func sliceBounds(size int, start, length int64) (from, to int) {
	if start < 0 {
		start += int64(size) + 1
	}
	if start <= 0 || start > int64(size) || length <= 0 {
		return 0, 0
	}
	from = int(start - 1)
	return from, from + int(min(length, int64(size-from)))
}

// positionAt turns a byte offset, or -1, into a position in characters, or 0.
func positionAt(s string, offset int) int64 {
	if offset < 0 {
		return 0
	}
	return textLength(s[:offset]) + 1
}

func nthPosition(s, part string, n int64) (int64, error) {
	switch {
	case n == 0:
		return 0, usererr.Dataf("strpos counts occurrences from 1 or -1, not 0")
	case part == "":
		return 1, nil
	}
	offset := -1
	for ; n > 0; n-- {
		next := search.Index(s[offset+1:], part)
		if next < 0 {
			return 0, nil
		}
		offset += next + 1
	}
	for end := len(s); n < 0; n++ {
		if offset = strings.LastIndex(s[:end], part); offset < 0 {
			break
		}
		end = offset + len(part) - 1
	}
	return positionAt(s, offset), nil
}

// isSpace follows Java, where a space that does not break is not white space.
func isSpace(r rune) bool {
	if r <= ' ' {
		return r >= 0x1c || r >= '\t' && r <= '\r'
	}
	return r > 0xff && r != 0x2007 && r != 0x202f && unicode.IsSpace(r)
}

func trimming(name, where string, trimFunc func(string, func(rune) bool) string, trim func(s, characters string) string) *fn.Definition {
	return define(name, "Text without white space, or without the given characters, at "+where+".", name+"('xxaxx', 'x')",
		on("varchar -> varchar", fn.Map1(func(s string) string { return trimFunc(s, isSpace) })),
		on("varchar, varchar -> varchar", fn.Map2(trim)))
}

func replace(dst []byte, c *fn.Call, i int) (_ []byte, err error) {
	s, old, replacement := c.Args[0].Strs[i], c.Args[1].Strs[i], textOr(c, 2, i, "")
	if growth := len(replacement) - len(old); growth > 0 {
		if dst, err = reserveText(dst, c, len(s)+strings.Count(s, old)*growth); err != nil {
			return nil, err
		}
	}
	if old == "" {
		return append(dst, strings.ReplaceAll(s, old, replacement)...), nil
	}
	from := 0
	for at := range search.All(s, old) {
		if dst, from = append(dst, s[from:at]...), at+len(old); replacement != "" {
			dst = append(dst, replacement...)
		}
	}
	return append(dst, s[from:]...), nil
}

func reverseText(dst []byte, s string) []byte {
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func reverseBytes(dst []byte, s string) []byte {
	dst = append(dst, s...)
	slices.Reverse(dst)
	return dst
}

func padOverloads(left bool) []fn.Overload {
	return []fn.Overload{
		on("varchar, bigint, varchar -> varchar", pad(left, textLength, firstCharacters)),
		on("varbinary, bigint, varbinary -> varbinary",
			pad(left, func(s string) int64 { return int64(len(s)) }, func(s string, n int64) string { return s[:n] })),
	}
}

func pad(left bool, length func(string) int64, first func(string, int64) string) fn.Impl {
	return fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
		s, wanted, padding := c.Args[0].Strs[i], c.Args[1].Ints[i], c.Args[2].Strs[i]
		if wanted < 0 || padding == "" {
			return nil, usererr.Dataf("cannot pad to a length of %d with %s", wanted, fn.Show(c.Args[2], i))
		}
		missing, each := wanted-length(s), length(padding)
		if missing <= 0 {
			return append(dst, first(s, wanted)...), nil
		}
		if err := c.Reserve(missing/each, int64(len(padding))); err != nil {
			return nil, err
		}
		fill := int(missing/each)*len(padding) + len(first(padding, missing%each))
		if dst = slices.Grow(dst, len(s)+fill); !left {
			dst, s = append(dst, s...), ""
		}
		filling := dst[len(dst):][:fill]
		for made := copy(filling, padding); made < fill; {
			made += copy(filling[made:], filling[:made])
		}
		return append(dst[:len(dst)+fill], s...), nil
	})
}

func character(dst []byte, c *fn.Call, i int) ([]byte, error) {
	code := c.Args[0].Ints[i]
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return nil, usererr.Dataf("%d is not a Unicode code point", code)
	}
	return utf8.AppendRune(dst, rune(code)), nil
}

func codePoint(s string) (int64, error) {
	r, size := utf8.DecodeRuneInString(s)
	if s == "" || size < len(s) {
		return 0, usererr.Dataf("codepoint needs one character, not %s", fn.Quote(s))
	}
	return int64(r), nil
}

// expanding implements a function that makes longer text from its argument. Size gives the length beforehand, for a large one.
func expanding(size func(s string) int, f func(dst []byte, s string) []byte) fn.Impl {
	return fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
		s := c.Args[0].Strs[i]
		if len(s) > fn.UncheckedBytes {
			bytes := size(s)
			if err := c.Hold(int64(bytes)); err != nil {
				return nil, err
			}
			dst = slices.Grow(dst, bytes)
		}
		return f(dst, s), nil
	}).Safe()
}
