package json

import (
	"bytes"

	"github.com/pulsq/pulsq/connectors/format"
)

// rekeyer makes the keys of objects distinct. It does little work while they have the same keys as the one before.
type rekeyer struct {
	// written are the last object's keys as they came, and labels what they became.
	written, labels [][]byte
	taken           format.Names
	object, scratch []byte
}

// rewrite replaces the compact object at dst[start:].
func (r *rekeyer) rewrite(dst []byte, start int) []byte {
	r.object = append(r.object[:0], dst[start:]...)
	dst = append(dst[:start], '{')
	i := 0
	for name, value := range (token{text: r.object}).items() {
		if i == len(r.written) || !bytes.Equal(name.text, r.written[i]) {
			r.replaceFrom(i, name)
		}
		dst = append(append(append(dst, r.labels[i]...), value.text...), ',')
		i++
	}
	return endObject(dst)
}

// replaceFrom keeps the first i keys, and puts name after them.
func (r *rekeyer) replaceFrom(i int, name token) {
	if r.taken == nil {
		r.taken = format.Names{}
	}
	for _, label := range r.labels[i:] {
		delete(r.taken, token{label[:len(label)-1], escaped}.unquote(&r.scratch))
	}
	written := bytes.Clone(name.text)
	key := r.taken.Claim(token{written, escaped}.unquote(new([]byte)))
	r.written, r.labels = append(r.written[:i], written), append(r.labels[:i], newLabel(key))
}
