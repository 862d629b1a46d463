package json

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The limits of inference.
const (
	// MaxColumns is how many top-level fields become columns. Others can still be named, and SELECT * keeps them.
	MaxColumns = 2000
	// maxRowFields is how many names a nested object can have before it is a map. With more than fewRowFields it is
	// also a map if each object has less than one in sparseRatio of them.
	maxRowFields = 500
	fewRowFields = 32
	sparseRatio  = 10
	// maxTypeDepth is where nested types give way to JSON.
	maxTypeDepth = 16
)

// kinds is a set of the kinds of JSON value.
type kinds uint8

const (
	booleans kinds = 1 << iota
	numbers
	texts
	arrays
	objects
	kindCount = iota
)

// shape sums up the values seen at one path.
type shape struct {
	name  string
	kinds kinds
	// counts has how many values were of each kind. If narrowed is set, the type is that of this kind alone.
	counts   [kindCount]int
	narrowed kinds
	// assumed is the type, until a value is seen, of a field that a query named.
	assumed   *types.Type
	numbers   format.Numbers
	times     format.Times
	plainText bool
	element   *shape

	// Objects are a row of members, until they turn out to be a map of values.
	members                  []*shape
	byName                   map[string]*shape
	values                   *shape
	objectCount, memberCount int
}

func orNewShape(s **shape) *shape {
	if *s == nil {
		*s = &shape{}
	}
	return *s
}

func (s *shape) count(kind kinds) {
	s.kinds |= kind
	s.counts[bits.TrailingZeros8(uint8(kind))]++
}

// commonest returns the kind that most values had.
func (s *shape) commonest() kinds { return 1 << slices.Index(s.counts[:], slices.Max(s.counts[:])) }

func (s *shape) observe(t token, depth int, scratch *[]byte) {
	switch first := t.text[0]; {
	case first == 'n':
	case first == 't' || first == 'f':
		s.count(booleans)
	case first == '"':
		if s.count(texts); !s.plainText {
			written, ok := scalar.ParseTimestamp(t.unquote(scratch))
			s.plainText = !ok || !written.HasTime
			s.times.Add(written)
		}
	case t.isNumber():
		if s.count(numbers); !s.numbers.Add(vec.String(t.text)) {
			s.numbers.Add("Infinity") // its exponent is too long for anything but a DOUBLE
		}
	case depth == maxTypeDepth:
		s.kinds |= arrays | objects
	case first == '[':
		s.count(arrays)
		for _, element := range t.items() {
			orNewShape(&s.element).observe(element, depth+1, scratch)
		}
	default:
		s.count(objects)
		s.objectCount++
		for name, value := range t.items() {
			if member := s.member(name.unquote(scratch), depth); member != nil {
				member.observe(value, depth+1, scratch)
			}
		}
	}
}

// member returns the shape for a member that was seen, or nil for a top-level one past the limit.
func (s *shape) member(name string, depth int) *shape {
	s.memberCount++
	if s.values != nil {
		return s.values
	}
	if member := s.byName[name]; member != nil {
		return member
	}
	name = strings.ToValidUTF8(strings.Clone(name), "\uFFFD")
	if depth == 0 && len(s.members) >= MaxColumns && s.awaited(name) == nil {
		return nil
	}
	if depth > 0 && len(s.members) >= maxRowFields {
		s.becomeMap()
		return s.values
	}
	return s.addMember(name)
}

// awaited returns the member that a query named, in any case, and that no payload has had yet.
func (s *shape) awaited(name string) *shape {
	for _, member := range s.members {
		if member.isAwaited() && strings.EqualFold(member.name, name) {
			return member
		}
	}
	return nil
}

func (s *shape) isAwaited() bool { return s.assumed != nil && s.kinds == 0 }

func (s *shape) addMember(name string) *shape {
	if member := s.byName[name]; member != nil {
		return member
	}
	member := s.awaited(name)
	if member == nil {
		member = &shape{}
		s.members = append(s.members, member)
	} else {
		delete(s.byName, member.name)
	}
	if s.byName == nil {
		s.byName = map[string]*shape{}
	}
	member.name, s.byName[name] = name, member
	return member
}

func (s *shape) becomeMap() {
	values := orNewShape(&s.values)
	for _, member := range s.members {
		values.merge(member)
	}
	s.members, s.byName = nil, nil
}

// merge adds what o has seen, sharing nothing with it.
func (s *shape) merge(o *shape) {
	s.kinds, s.narrowed = s.kinds|o.kinds, cmp.Or(s.narrowed, o.narrowed)
	for kind, count := range o.counts {
		s.counts[kind] += count
	}
	s.numbers.Merge(o.numbers)
	s.times.Merge(o.times)
	s.plainText = s.plainText || o.plainText
	s.objectCount, s.memberCount = s.objectCount+o.objectCount, s.memberCount+o.memberCount
	if o.element != nil {
		orNewShape(&s.element).merge(o.element)
	}
	if o.values != nil {
		s.becomeMap()
		s.values.merge(o.values)
	}
	for _, member := range o.members {
		if s.values == nil && len(s.members) > MaxColumns+maxRowFields {
			s.becomeMap()
		}
		if s.values != nil {
			s.values.merge(member)
		} else {
			s.addMember(member.name).merge(member)
		}
	}
	if o.assumed != nil {
		s.assumed = o.assumed
	}
}

// findMaps turns nested objects whose names look like data into maps.
func (s *shape) findMaps(depth int) {
	if n := len(s.members); depth > 0 && n > fewRowFields && s.memberCount*sparseRatio < n*s.objectCount {
		s.becomeMap()
	}
	for _, part := range append(slices.Clip(s.members), s.element, s.values) {
		if part != nil {
			part.findMaps(depth + 1)
		}
	}
}

// sqlType returns the type that holds all the values seen. If there were only nulls it is VARCHAR.
func (s *shape) sqlType() *types.Type {
	if s == nil {
		return types.Varchar
	}
	switch seen := cmp.Or(s.narrowed, s.kinds); {
	case seen&^objects == 0 && len(s.members) > 0:
		return types.Row(s.fields()...)
	case s.isAwaited():
		return s.assumed
	case seen == 0, seen == texts && s.plainText:
		return types.Varchar
	case seen == texts:
		return s.times.Type()
	case seen == booleans:
		return types.Boolean
	case seen == numbers:
		return s.numbers.Type()
	case seen == arrays:
		return types.Array(s.element.sqlType())
	case seen == objects && s.values != nil:
		return types.Map(types.Varchar, s.values.sqlType())
	}
	return types.JSON
}

func (s *shape) fields() []types.Field {
	fields := make([]types.Field, len(s.members))
	for i, member := range s.members {
		fields[i] = types.Field{Name: member.name, Type: member.sqlType()}
	}
	return fields
}

// listAwaited adds to names those of the members, at any depth, that are yet to be seen.
func (s *shape) listAwaited(names map[string]bool) {
	for _, member := range s.members {
		if member.listAwaited(names); member.isAwaited() {
			names[member.name] = true
		}
	}
}

// untyped returns the paths, below that of s, of the members that have only been null.
func (s *shape) untyped(path []string) (paths [][]string) {
	for _, member := range s.members {
		below := append(slices.Clip(path), member.name)
		if member.kinds == 0 && member.assumed == nil {
			paths = append(paths, below)
		} else if member.kinds == objects {
			paths = append(paths, member.untyped(below)...)
		}
	}
	return paths
}

// mixed returns the paths, below that of s, of the members that are JSON for having had several kinds of value.
func (s *shape) mixed(path []string) (paths [][]string) {
	for _, member := range s.members {
		below := append(slices.Clip(path), member.name)
		if seen := cmp.Or(member.narrowed, member.kinds); seen == objects {
			paths = append(paths, member.mixed(below)...)
		} else if bits.OnesCount8(uint8(seen)) > 1 && slices.Max(member.counts[:]) > 0 {
			paths = append(paths, below)
		}
	}
	return paths
}
