package flink

import (
	"context"
	"fmt"
)

// mostWindowsTried bounds the search for a layout, whose attempts double with each window.
const mostWindowsTried = 6

// FirstState is what a job keeps of pulsq's first release, for as long as it goes on from state that began there.
type FirstState struct {
	// Kept has Flink's own SUM and AVG add doubles that update, since the state holds their accumulators.
	Kept bool `json:"kept"`
	// Apart has a bit for each window aggregate, in the order of translation. It is set if the windows are assigned in a
	// step of their own. Flink finds an operator's state by its place in the job's graph, so the steps must be as they were.
	Apart uint `json:"apart,omitempty"`
}

// FirstStateOf returns the Options.First for the next job of the pipeline with this state folder.
func FirstStateOf(folder string, origin Origin) (FirstState, error) {
	r, err := readRecord(recordFile(folder))
	switch {
	case err != nil || origin.Reset:
		return FirstState{}, err
	case r.Job != "" && r.Translation == 0:
		return FirstState{Kept: true}, nil
	}
	return r.First, nil
}

// startInLayoutOfState starts the script's job, with its windows laid out as its savepoint has them. Under the first
// release Flink chose each layout by its estimates of cost, and nothing noted the choice. Layouts are therefore tried
// in turn: Flink fails a job in the wrong one before any task runs.
func (d *Deployment) startInLayoutOfState(ctx context.Context, script *Script, inDoubt string) error {
	before, options, layouts := d.record, script.options, uint(1)
	recorded := options.First.Apart
	if options.First.Kept && before.Savepoint != "" {
		layouts <<= min(script.windows, mostWindowsTried)
	}
	for tried := uint(1); ; tried++ {
		refused, err := d.start(ctx, script, inDoubt)
		if !refused || tried == layouts {
			return err
		}
		d.Notify(fmt.Sprintf("job %s could not take the savepoint; trying layout %d of %d for its windows", d.record.Job, tried+1, layouts))
		options.First.Apart = recorded ^ tried
		if script, err = Translate(ctx, script.pipeline, options); err == nil {
			err = d.prepareAnew(ctx, script)
		}
		if err != nil {
			return fmt.Errorf("%w; deploy again with --from-savepoint %s", err, before.Savepoint)
		}
		d.record = before
	}
}

// prepareAnew is prepare in a new session, which lacks the views of the last script.
func (d *Deployment) prepareAnew(ctx context.Context, script *Script) error {
	fresh, err := openSession(ctx, d.session.gateway)
	if err != nil {
		return err
	}
	d.session.close(ctx)
	d.session = fresh
	return d.prepare(ctx, script)
}
