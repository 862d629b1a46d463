package search

import "math/bits"

// Fields is Field for many texts and a delimiter of one byte. It calls missing for each text that has no such field.
func Fields(out, texts []string, delimiter byte, n int64, missing func(i int)) {
	var buffer [256]uint64
	asText := string([]byte{delimiter})
	for from := 0; from < len(texts); from += len(buffer) {
		some := texts[from:min(from+len(buffer), len(texts))]
		all := buffer[:len(some)]
		if hasFirstPlaces && n <= blockPlaces {
			firstPlaces(all, some, delimiter)
		}
		for i, places := range all {
			s := some[i]
			if len(s) < blockPlaces && hasFirstPlaces && n <= blockPlaces {
				places |= 1 << len(s) // the end closes the last field
			}
			start := 0
			for range min(n, blockPlaces) - 1 {
				start, places = bits.TrailingZeros64(places)+1, places&(places-1)
			}
			found := places != 0
			if found {
				out[from+i] = s[start:bits.TrailingZeros64(places)]
			} else if out[from+i], found = Field(s, asText, n); !found {
				missing(from + i)
			}
		}
	}
}
