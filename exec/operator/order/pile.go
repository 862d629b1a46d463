package order

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	minPileBlock, maxPileBlock = 4 << 10, 4 << 20
	// About one record in sampleStride is sampled, and a bucket has samplesPerBucket of those: few enough records to be
	// sorted and decoded in the processor's cache.
	sampleStride, samplesPerBucket = 256, 16
	maxBuckets                     = 4096
	// maxSorters is about how many goroutines keep the one that takes their rows busy.
	maxSorters = 8
	// prefetchSlack covers a record that is a little longer than most, and decoding, which reads past its end.
	prefetchSlack = 8
)

// pile holds records in memory, in the order that they came. To sort them it shares them out among ranges of keys,
// its buckets, at a cost of four bytes each, and sorts each bucket just before it is wanted. The zero pile is empty.
type pile struct {
	blocks []pileBlock
	count  int
	bytes  int64
	// sample has the places of some records, and unsampled is how many go by before the next.
	sample    []place
	unsampled int
	// jumbled says that the records did not come in order. Until then, last is the last key.
	jumbled bool
	last    []byte
}

// place is the number of a block and, in the low half, an offset in it. Places rise in the order of arrival.
type place uint64

func placeOf(block, offset int) place { return place(block)<<32 | place(offset) }
func (p place) block() int            { return int(p >> 32) }
func (p place) offset() int           { return int(uint32(p)) }

type pileBlock struct {
	records []byte
	count   int
	// offsets has those of the records by bucket, and starts where each bucket begins in it, and then the end.
	offsets, starts []int32
}

func (p *pile) memory() int64 { return p.bytes + int64(4*p.count+8*cap(p.sample)) }

func (p *pile) add(batch *records) {
	if n := len(batch.starts) - 1; n > 0 && !p.jumbled {
		p.jumbled = !batch.ordered || bytes.Compare(p.last, batch.key(0)) > 0
		p.last = append(p.last[:0], batch.key(n-1)...)
	}
	for starts := batch.starts; len(starts) > 1; {
		block := p.blockWithRoom(starts[1] - starts[0])
		at := len(block.records)
		n := sort.SearchInts(starts, starts[0]+cap(block.records)-at+1) - 1
		block.records = append(block.records, batch.bytes[starts[0]:starts[n]]...)
		for ; p.unsampled < n; p.unsampled += p.nextStride() {
			p.sample = append(p.sample, placeOf(len(p.blocks)-1, at+starts[p.unsampled]-starts[0]))
		}
		block.count, p.count, p.unsampled, starts = block.count+n, p.count+n, p.unsampled-n, starts[n:]
	}
}

// nextStride is uneven, so that keys which repeat in a cycle are all sampled. It is the same in every run, as the batches then are.
func (p *pile) nextStride() int {
	return 1 + int(uint64(len(p.sample))*0x9e3779b97f4a7c15>>32%(2*sampleStride))
}

func (p *pile) blockWithRoom(size int) *pileBlock {
	if n := len(p.blocks); n == 0 || size > cap(p.blocks[n-1].records)-len(p.blocks[n-1].records) {
		// Large records get a block that a whole number of their like would fill.
		size *= max(int(min(max(p.bytes/2, minPileBlock), maxPileBlock))/size, 1)
		p.blocks, p.bytes = append(p.blocks, pileBlock{records: state.Allocate[byte](0, size)}), p.bytes+int64(size)
	}
	return &p.blocks[len(p.blocks)-1]
}

// bucket is the sorted records of a range of keys.
type bucket struct {
	radixSort
	// decoder and batches are for the caller.
	decoder recordDecoder
	batches []*vec.Batch
}

// inOrder lends use each bucket in turn, after calling prepare with it, perhaps on another goroutine.
func (p *pile) inOrder(workers int, prepare func(*bucket), use func(*bucket) error) error {
	buckets := min(max(len(p.sample)/samplesPerBucket, 1), maxBuckets)
	workers = max(min(workers, maxSorters, buckets), 1)
	if p.jumbled {
		if err := p.shareOut(p.chooseBounds(buckets), workers); err != nil {
			return err
		}
	}
	return inTurn(buckets, workers, func(b *bucket, n int) {
		if b.reset(); p.jumbled {
			p.loadBucket(b, n)
			b.sort()
		} else {
			p.loadRange(b, p.cut(n, buckets), p.cut(n+1, buckets))
		}
		prepare(b)
	}, use)
}

// inTurn fills buckets on some goroutines, and lends them to use in the order of their numbers.
func inTurn(buckets, workers int, fill func(b *bucket, n int), use func(*bucket) error) (err error) {
	if only := (&bucket{}); buckets == 1 {
		fill(only, 0)
		return use(only)
	}
	// Each goroutine has two buckets: one that it fills while the other waits or is in use.
	type lane struct{ free, full chan *bucket }
	var running errgroup.Group
	lanes := make([]lane, workers)
	for w := range lanes {
		l := lane{make(chan *bucket, 2), make(chan *bucket, 2)}
		l.free <- &bucket{}
		l.free <- &bucket{}
		lanes[w] = l
		goRecovering(&running, func() {
			defer close(l.full)
			for n := w; n < buckets; n += workers {
				b, wanted := <-l.free
				if !wanted {
					return
				}
				fill(b, n)
				l.full <- b
			}
		})
	}
	defer func() {
		for _, l := range lanes {
			close(l.free)
		}
		err = cmp.Or(running.Wait(), err)
	}()
	for n := 0; n < buckets && err == nil; n++ {
		b, filled := <-lanes[n%workers].full
		if !filled {
			break
		}
		err = use(b)
		lanes[n%workers].free <- b
	}
	return err
}

func goRecovering(group *errgroup.Group, work func()) {
	group.Go(func() error {
		return usererr.Recovering(func() error {
			work()
			return nil
		})
	})
}

// cut returns the place at which the nth of some parts of about equal size begins.
func (p *pile) cut(n, parts int) place {
	if n == parts {
		return placeOf(len(p.blocks), 0)
	}
	if n == 0 {
		return 0
	}
	return p.sample[n*len(p.sample)/parts]
}

func (p *pile) loadRange(b *bucket, from, to place) {
	for at := from; at < to; {
		number, records := at.block(), p.blocks[at.block()].records
		if end := b.add(records, at.offset()); end < len(records) {
			at = placeOf(number, end)
		} else {
			at = placeOf(number+1, 0)
		}
	}
}

func (p *pile) loadBucket(b *bucket, n int) {
	for _, block := range p.blocks {
		size := len(block.records)/block.count + prefetchSlack
		for _, offset := range block.offsets[block.starts[n]:block.starts[n+1]] {
			state.Prefetch(block.records[offset:min(int(offset)+size, len(block.records))])
		}
	}
	for _, block := range p.blocks {
		for _, offset := range block.offsets[block.starts[n]:block.starts[n+1]] {
			b.add(block.records, int(offset))
		}
	}
}

// shareOut lists the records of each block by bucket.
func (p *pile) shareOut(bounds *bucketBounds, workers int) error {
	all := state.Allocate[int32](p.count, p.count)
	for i := range p.blocks {
		block := &p.blocks[i]
		block.offsets, all = all[:block.count], all[block.count:]
	}
	var running errgroup.Group
	for w := range workers {
		goRecovering(&running, func() {
			var owners []uint16
			for i := w; i < len(p.blocks); i += workers {
				owners = state.Sized(owners, p.blocks[i].count)
				p.blocks[i].shareOut(i, bounds, owners)
			}
		})
	}
	return running.Wait()
}

func (b *pileBlock) shareOut(number int, bounds *bucketBounds, owners []uint16) {
	b.starts = make([]int32, len(bounds.places)+2)
	next, at := b.starts[1:], 0
	var keys [searchedKeys][]byte
	var places [searchedKeys]place
	for some := range slices.Chunk(owners, searchedKeys) {
		for i := range some {
			key, rest, end := locateRecord(b.records, at)
			keys[i], places[i], at = b.records[key:rest], placeOf(number, at), end
		}
		bounds.findBuckets(some, &keys, &places)
		for _, owner := range some {
			next[owner]++
		}
	}
	countsToStarts(next)
	at = 0
	for _, owner := range owners {
		b.offsets[next[owner]] = int32(at)
		next[owner]++
		_, _, at = locateRecord(b.records, at)
	}
}
