package entry

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

const (
	// A producer that dies leaves a message unfinished. Such parts are dropped once they are this old, this many or this large.
	maxPartialAgeMillis = 10 * 60 * 1000
	maxPartials         = 64
	maxPartialBytes     = 2 * MaxSize
	// maxChunksAhead is how many chunks' worth of memory a first chunk can reserve.
	maxChunksAhead = 128
)

// ErrMissingChunks is the Err of a message whose chunks are not all stored.
var ErrMissingChunks = errors.New("chunks of the message are missing")

// Outcome says what a Joiner did with a chunk.
type Outcome uint8

// The outcomes.
const (
	Pending  Outcome = iota // there is no message yet
	Joined                  // the entry now holds the whole message
	Orphaned                // it was a last chunk, but earlier ones were not seen
)

// Joiner puts chunked messages together. Producers may interleave them. A message takes the id of its last chunk.
type Joiner struct {
	Keys     *Keys
	partials []*partial // least recently added to first
}

type partial struct {
	uuid        string
	first       ID
	publishTime int64
	chunks      int32
	payload     []byte
	// sealed means that a chunk could not be decrypted, and tooLarge that the message is over MaxSize.
	sealed, tooLarge bool
}

// UUID returns what the chunks of one message have in common.
func (e *Entry) UUID() string { return wire.Message(e.header.metadata).Text(fieldUUID) }

// Add takes the next chunk in the partition.
func (j *Joiner) Add(e *Entry) Outcome {
	p := j.remove(e.UUID())
	if e.ChunkID == 0 {
		p = newPartial(e)
	}
	if p != nil && e.ChunkID == p.chunks {
		p.append(j.Keys, e)
	}
	switch {
	case p != nil && p.chunks >= e.Chunks:
		// If it is left encrypted, Unpack says why, and only to a query that wants the payload.
		if e.Payload, e.Encrypted, e.Chunks = p.payload, p.sealed, 0; p.tooLarge {
			e.Err = fmt.Errorf("the message is over the limit of %d MiB", MaxSize>>20)
		}
		return Joined
	case e.ChunkID >= e.Chunks-1:
		return Orphaned
	case p != nil:
		j.keep(p)
	}
	return Pending
}

// newPartial begins a message. One that says it is too large is refused before any of it is kept.
func newPartial(first *Entry) *partial {
	size := uint64(wire.Message(first.header.metadata).Int(fieldJoinedSize))
	p := &partial{uuid: first.UUID(), first: first.ID, publishTime: first.PublishTime, tooLarge: size > MaxSize}
	if !p.tooLarge {
		p.payload = make([]byte, 0, min(size, maxChunksAhead*uint64(len(first.Payload)))+Slack)
	}
	return p
}

// keep adds a partial, and drops the stalest of the others if there is no room for them.
func (j *Joiner) keep(p *partial) {
	from, bytes := len(j.partials), len(p.payload)
	for ; from > 0 && len(j.partials)-from < maxPartials-1; from-- {
		if bytes += len(j.partials[from-1].payload); bytes > maxPartialBytes {
			break
		}
	}
	j.partials = append(slices.Delete(j.partials, 0, from), p)
}

func (p *partial) append(keys *Keys, e *Entry) {
	p.chunks++
	body, err := keys.decrypt(e)
	if err != nil {
		p.sealed, body = true, e.Payload
	}
	if p.tooLarge = p.tooLarge || len(p.payload)+len(body) > MaxSize; p.tooLarge {
		p.payload = nil
	} else {
		p.payload = append(p.payload, body...)
	}
}

func (j *Joiner) remove(uuid string) *partial {
	for i, p := range j.partials {
		if p.uuid == uuid {
			j.partials = slices.Delete(j.partials, i, i+1)
			return p
		}
	}
	return nil
}

// Oldest returns the first chunk of the oldest message that is still being joined, or next if that is earlier.
// It first drops the messages that were abandoned long before the given publish time.
func (j *Joiner) Oldest(next ID, publishTime int64) ID {
	j.partials = slices.DeleteFunc(j.partials, func(p *partial) bool { return publishTime-p.publishTime > maxPartialAgeMillis })
	for _, p := range j.partials {
		if p.first.Before(next) {
			next = p.first
		}
	}
	return next
}
