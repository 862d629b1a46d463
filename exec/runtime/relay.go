package runtime

import (
	"cmp"
	"math"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// minRelayRows is the size below which handing a batch to a worker costs more than encoding it.
const minRelayRows = vec.BatchRows / 8

// splitSink is a sink that can encode its rows on the workers.
type splitSink interface {
	operator.Operator
	operator.Splitter
}

// relay stands before a sink, and has idle workers encode the rows that the driver makes. The sink still gets them in order.
type relay struct {
	splitSink
	query *Query
	// sent holds the parcels that the sink has yet to get, oldest first.
	sent, idle []*parcel
}

// parcel is a copy of a batch on its way through a worker.
type parcel struct {
	rows    *vec.Batch
	partial operator.Partial
	done    chan error
}

func (p *parcel) run() {
	p.done <- usererr.Recovering(func() error { return p.partial.Prepare(p.rows) })
}

func (r *relay) Push(input int, rows *vec.Batch) error {
	if err := r.deliver(2 * r.query.graph.env.Workers); err != nil {
		return err
	}
	if p := r.parcelFor(rows); p != nil {
		p.rows.AppendRange(rows, 0, rows.Len)
		r.sent = append(r.sent, p)
		select {
		case r.query.work <- p:
		default:
			p.run()
		}
		return nil
	}
	if err := r.deliver(0); err != nil {
		return err
	}
	return r.splitSink.Push(input, rows)
}

// parcelFor returns an empty parcel, or nil if the rows are better encoded at once.
func (r *relay) parcelFor(rows *vec.Batch) *parcel {
	if len(r.sent) == 0 && (rows.Len < minRelayRows || len(r.query.work) > 0) {
		return nil
	}
	if n := len(r.idle); n > 0 {
		p := r.idle[n-1]
		r.idle = r.idle[:n-1]
		return p
	}
	if partial := r.splitSink.NewPartial(0); partial != nil {
		return &parcel{rows: vec.NewBatch(rows.Types()), partial: partial, done: make(chan error, 1)}
	}
	return nil
}

// deliver gives the sink the parcels that are ready, and waits for more until at most left remain.
func (r *relay) deliver(left int) error {
	ctx := r.query.graph.env.Context
	for len(r.sent) > left || len(r.sent) > 0 && len(r.sent[0].done) > 0 {
		var err error
		p := r.sent[0]
		select {
		case err = <-p.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if r.sent = r.sent[1:]; err != nil {
			err = r.splitSink.Push(0, p.rows) // the sink deals with its own failures
		} else if err = p.partial.Merge(); err == nil {
			p.rows.Reset()
			r.idle = append(r.idle, p)
		}
		if err != nil {
			r.sent = nil
			return err
		}
	}
	return nil
}

func (r *relay) Flush(now int64) error {
	if err := r.deliver(0); err != nil {
		return err
	}
	return r.splitSink.Flush(now)
}

func (r *relay) End(input int) error {
	if err := r.deliver(0); err != nil {
		return err
	}
	return r.splitSink.End(input)
}

// NewPartial implements operator.Splitter.
func (r *relay) NewPartial(input int) operator.Partial {
	if partial := r.splitSink.NewPartial(input); partial != nil {
		return afterParcels{partial, r}
	}
	return nil
}

// afterParcels is a Partial of the sink that waits its turn.
type afterParcels struct {
	operator.Partial
	relay *relay
}

func (a afterParcels) Merge() error {
	if err := a.relay.deliver(0); err != nil {
		return err
	}
	return a.Partial.Merge()
}

// deliver gives the sinks all the rows that have been made for them, and deliverReady those that need no wait.
func (q *Query) deliver() error      { return q.deliverLeaving(0) }
func (q *Query) deliverReady() error { return q.deliverLeaving(math.MaxInt) }

func (q *Query) deliverLeaving(left int) (err error) {
	for _, r := range q.relays {
		err = cmp.Or(err, r.deliver(left))
	}
	return err
}
