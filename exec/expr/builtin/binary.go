package builtin

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"
	"github.com/spaolacci/murmur3"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func binaryFunctions() []*fn.Definition {
	return slices.Concat([]*fn.Definition{
		define("to_utf8", "The bytes of text.", "to_utf8('abc')", on("varchar -> varbinary", identity())),
		define("from_utf8", "Bytes as text, with U+FFFD or the given character for what is not UTF-8.", "from_utf8(X'616263')",
			on("varbinary -> varchar", fn.Compute(fromUTF8).Safe()), on("varbinary, varchar -> varchar", fn.Compute(fromUTF8)),
			// Whether a topic with no schema gives bytes or text depends on what is in it, and one query must serve both.
			on("varchar -> varchar", fn.Compute(fromUTF8).Safe()), on("varchar, varchar -> varchar", fn.Compute(fromUTF8))),
		define("to_hex", "Bytes as hexadecimal digits.", "to_hex(X'cafe')", on("varbinary -> varchar", expanding(func(raw string) int { return 2 * len(raw) }, toHex))),
		decoding("hex", "hexadecimal", "CAFE", hex.AppendDecode),
		define("crc32", "The CRC-32 of bytes.", "crc32(to_utf8('abc'))",
			on("varbinary -> bigint", fn.Map1(func(b string) int64 { return int64(crc32.ChecksumIEEE(vec.Bytes(b))) }))),
		digest("xxhash64", "64-bit xxHash", func() hash.Hash { return xxhash.New() }),
		digest("murmur3", "128-bit MurmurHash3", func() hash.Hash { return littleEndian128{murmur3.New128()} }),
		volatile(fn.Random, define("uuid", "A random UUID.", "uuid()", on("-> uuid", fn.Compute(func(*fn.Call, int) (int128.Int, error) {
			random := uuid.New()
			id, _ := int128.FromBytes(random[:])
			return id, nil
		}).Safe()))),
	},
		encoding("base64", "YWJj", base64.StdEncoding, base64.RawStdEncoding.AppendDecode),
		encoding("base64url", "YWJj", base64.URLEncoding, base64.RawURLEncoding.AppendDecode),
		encoding("base32", "MFRGG===", base32.StdEncoding, base32.StdEncoding.WithPadding(base32.NoPadding).AppendDecode),
		keyable("md5", "MD5", md5.New), keyable("sha1", "SHA-1", sha1.New),
		keyable("sha256", "SHA-256", sha256.New), keyable("sha512", "SHA-512", sha512.New),
		fixedWidth("big_endian_32", "integer", 4, func(n int64) uint64 { return uint64(n) }, func(b uint64) int64 { return int64(int32(b)) }),
		fixedWidth("big_endian_64", "bigint", 8, func(n int64) uint64 { return uint64(n) }, func(b uint64) int64 { return int64(b) }),
		fixedWidth("ieee754_32", "real", 4, func(f float64) uint64 { return uint64(math.Float32bits(float32(f))) },
			func(b uint64) float64 { return float64(math.Float32frombits(uint32(b))) }),
		fixedWidth("ieee754_64", "double", 8, math.Float64bits, math.Float64frombits),
	)
}

// validText replaces each byte that is not part of a UTF-8 character.
func validText(s, replacement string) string {
	if utf8.ValidString(s) {
		return s
	}
	var valid strings.Builder
	for i, r := range s {
		if r == utf8.RuneError && characterSize(s[i:]) == 1 {
			valid.WriteString(replacement)
		} else {
			valid.WriteRune(r)
		}
	}
	return valid.String()
}

func fromUTF8(c *fn.Call, i int) (string, error) {
	replacement := textOr(c, 1, i, "\uFFFD")
	if textLength(replacement) > 1 {
		return "", usererr.Dataf("the replacement must be one character or none, not %s", fn.Quote(replacement))
	}
	return validText(c.Args[0].Strs[i], replacement), nil
}

const hexDigits = "0123456789ABCDEF"

func toHex(dst []byte, raw string) []byte {
	for _, b := range vec.Bytes(raw) {
		dst = append(dst, hexDigits[b>>4], hexDigits[b&0xf])
	}
	return dst
}

func decoding(name, title, sample string, decode func(dst, src []byte) ([]byte, error)) *fn.Definition {
	return define("from_"+name, "The bytes that "+title+" text spells.", "from_"+name+"('"+sample+"')",
		forEach([]string{"varchar", "varbinary"}, "$ -> varbinary", fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
			dst, err := decode(dst, vec.Bytes(c.Args[0].Strs[i]))
			if err != nil {
				return nil, usererr.Dataf("%s is not valid %s", fn.Show(c.Args[0], i), title)
			}
			return dst, nil
		}))...)
}

type encoder interface {
	EncodedLen(bytes int) int
	AppendEncode(dst, src []byte) []byte
}

func encoding(name, sample string, e encoder, decodeUnpadded func(dst, src []byte) ([]byte, error)) []*fn.Definition {
	return []*fn.Definition{
		define("to_"+name, "Bytes as "+name+" text.", "to_"+name+"(to_utf8('abc'))",
			on("varbinary -> varchar", expanding(func(raw string) int { return e.EncodedLen(len(raw)) },
				func(dst []byte, raw string) []byte { return e.AppendEncode(dst, vec.Bytes(raw)) }))),
		decoding(name, name, sample, func(dst, src []byte) ([]byte, error) {
			if unpadded := bytes.TrimRight(src, "="); len(unpadded) > 0 {
				src = unpadded
			}
			return decodeUnpadded(dst, src)
		}),
	}
}

func digest(name, title string, newHash func() hash.Hash) *fn.Definition {
	return define(name, "The "+title+" hash of bytes.", "to_hex("+name+"(to_utf8('abc')))",
		on("varbinary -> varbinary", fn.PerSite(func(*fn.Site) fn.Impl {
			h := newHash()
			return fn.Build1(func(dst []byte, raw string) []byte { return sum(dst, h, raw) })
		}).Safe()))
}

func sum(dst []byte, h hash.Hash, raw string) []byte {
	h.Reset()
	h.Write(vec.Bytes(raw))
	return h.Sum(dst)
}

// keyable declares a hash and its HMAC.
func keyable(name, title string, newHash func() hash.Hash) []*fn.Definition {
	keyed := func(key string) (hash.Hash, error) { return hmac.New(newHash, []byte(key)), nil }
	return []*fn.Definition{
		digest(name, title, newHash),
		define("hmac_"+name, "The HMAC of bytes under a key, with "+title+".", "to_hex(hmac_"+name+"(to_utf8('abc'), to_utf8('key')))",
			on("varbinary, varbinary -> varbinary", parsingBuild(1, keyed, func(dst []byte, c *fn.Call, i int, h hash.Hash) ([]byte, error) {
				return sum(dst, h, c.Args[0].Strs[i]), nil
			}).Safe())),
	}
}

// littleEndian128 writes its sum in the byte order of the reference implementation.
type littleEndian128 struct{ murmur3.Hash128 }

func (h littleEndian128) Sum(dst []byte) []byte {
	first, second := h.Sum128()
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, first), second)
}

// fixedWidth declares the functions between a number and its big-endian bytes.
func fixedWidth[T int64 | float64](name, typeName string, size int, toBits func(T) uint64, fromBits func(uint64) T) []*fn.Definition {
	return []*fn.Definition{
		define("to_"+name, "The big-endian bytes of a value of type "+typeName+".", "to_"+name+"(1)",
			on(typeName+" -> varbinary", fn.Build1(func(dst []byte, value T) []byte {
				return binary.BigEndian.AppendUint64(dst, toBits(value)<<(64-8*size))[:size]
			}))),
		define("from_"+name, "The "+typeName+" in big-endian bytes.", "from_"+name+"(to_"+name+"(1))",
			on("varbinary -> "+typeName, fn.Try1(func(raw string) (T, error) {
				var word [8]byte
				if len(raw) != size {
					return 0, usererr.Dataf("from_%s needs %d bytes, not %d", name, size, len(raw))
				}
				copy(word[len(word)-size:], raw)
				return fromBits(binary.BigEndian.Uint64(word[:])), nil
			}))),
	}
}
