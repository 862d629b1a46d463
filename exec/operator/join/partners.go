package join

import (
	"unsafe"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

const recentBits = 10

// partnerDecoder turns stored rows into columns. One stored row is often the partner of many, and is then decoded once.
type partnerDecoder struct {
	// recent has, by a hash of a row's address, where it may be in distinct.
	recent   [1 << recentBits]int32
	distinct [][]byte
	places   []int32
	decoded  []*vec.Vector
}

// decode resets the first columns of the other side to the partners. It may leave out those that are not wanted.
func (d *partnerDecoder) decode(cols []*vec.Vector, wanted func(column int) bool, partners [][]byte) {
	d.findDistinct(partners)
	if 2*len(d.distinct) > len(partners) {
		d.distinct = append(d.distinct[:0], partners...)
		d.decodeDistinct(cols)
		return
	}
	for _, col := range cols[min(len(d.decoded), len(cols)):] {
		d.decoded = append(d.decoded, vec.New(col.Type))
	}
	d.decodeDistinct(d.decoded[:len(cols)])
	for c, col := range cols {
		if wanted(c) {
			col.Gather(d.decoded[c], d.places)
		}
	}
}

func (d *partnerDecoder) findDistinct(partners [][]byte) {
	d.places = state.Sized(d.places, len(partners))
	distinct := d.distinct[:0]
	for i, partner := range partners {
		address := unsafe.SliceData(partner)
		place := &d.recent[uint64(uintptr(unsafe.Pointer(address)))*0x9e3779b97f4a7c15>>(64-recentBits)]
		if int(*place) >= len(distinct) || unsafe.SliceData(distinct[*place]) != address {
			*place, distinct = int32(len(distinct)), append(distinct, partner)
		}
		d.places[i] = *place
	}
	d.distinct = distinct
}

func (d *partnerDecoder) decodeDistinct(cols []*vec.Vector) {
	for _, col := range cols {
		col.Reset()
	}
	vec.DecodeRows(cols, d.distinct)
}
