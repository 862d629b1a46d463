package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
)

// runs reads levels, or places in a dictionary, from runs that either repeat a value or pack several. The library's
// decoder takes a page whole, which a few bytes can make gigabytes long; this one takes only what is asked for.
type runs struct {
	// data has bitpack.PaddingInt32 bytes of capacity to spare.
	data  []byte
	width int
	// The current run has repeats more of value, or else what is left of unpacked and then groups of eight.
	repeats, groups int
	value           int32
	unpacked        []int32
	room            [512]int32
}

var errCount = errors.New("a page does not have as many values as it claims")

func (r *runs) reset(data []byte, width int) {
	r.data, r.width, r.repeats, r.groups, r.unpacked = data, width, 0, 0, nil
}

func (r *runs) readPlaces(out []int32) error {
	return readRuns(r, out, func(dst, src []int32) { copy(dst, src) })
}

func (r *runs) readLevels(out []byte) error {
	return readRuns(r, out, func(dst []byte, src []int32) {
		for i, level := range src {
			dst[i] = byte(level)
		}
	})
}

// readRuns fills out.
func readRuns[T byte | int32](r *runs, out []T, convert func(dst []T, src []int32)) error {
	for len(out) > 0 {
		switch {
		case len(r.unpacked) > 0:
			count := min(len(r.unpacked), len(out))
			convert(out, r.unpacked[:count])
			r.unpacked, out = r.unpacked[count:], out[count:]
		case r.repeats > 0:
			count := min(r.repeats, len(out))
			out[0] = T(r.value)
			for done := 1; done < count; done *= 2 {
				copy(out[done:count], out[:done])
			}
			r.repeats, out = r.repeats-count, out[count:]
		case r.groups > 0:
			if err := r.unpack(); err != nil {
				return err
			}
		default:
			if err := r.nextRun(); err != nil {
				return err
			}
		}
	}
	return nil
}

// unpack allows for writers that leave the padding off the last group.
func (r *runs) unpack() error {
	groups := min(r.groups, len(r.room)/8)
	size := min(groups*r.width, len(r.data))
	if r.unpacked = r.room[:size*8/r.width]; len(r.unpacked) == 0 {
		return errCount
	}
	bitpack.Unpack(r.unpacked, r.data[:size+bitpack.PaddingInt32], uint(r.width))
	r.groups, r.data = r.groups-groups, r.data[size:]
	return nil
}

func (r *runs) nextRun() error {
	header, used := binary.Uvarint(r.data)
	if used <= 0 || header > 1<<32 || r.width > 32 {
		return errCount
	}
	r.data = r.data[used:]
	switch count, packed := int(header>>1), header&1 == 1; {
	case packed && r.width > 0:
		r.groups = count
	case packed:
		r.repeats, r.value = 8*count, 0
	default:
		var value [4]byte
		size := (r.width + 7) / 8
		if copy(value[:size], r.data) < size {
			return errCount
		}
		r.repeats, r.value, r.data = count, int32(binary.LittleEndian.Uint32(value[:])), r.data[size:]
	}
	return nil
}
