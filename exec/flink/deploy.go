package flink

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	checkpointsSetting = "execution.checkpointing.dir"
	savepointsSetting  = "execution.checkpointing.savepoint-dir"
	// startPatience is how long a new job is waited for.
	startPatience = 2 * time.Minute
	// restoreWatch is how long a job must run on an earlier translation's state before it counts as started. Flink calls
	// a job RUNNING before its tasks have read their state.
	restoreWatch = 10 * time.Second
)

// flinkJob is a pipeline's job on Flink.
type flinkJob struct {
	ID string
	// Status is Flink's word for it, such as RUNNING or RESTARTING.
	Status string
	shape  string
}

func (j flinkJob) ended() bool {
	return slices.Contains([]string{"FINISHED", "FAILED", "CANCELED"}, j.Status)
}

// Origin says where a job's state comes from. The zero Origin goes on from the pipeline's last job, if it had one.
type Origin struct {
	// Reset starts from the oldest messages, with no state.
	Reset bool
	// Savepoint names a savepoint or a retained checkpoint.
	Savepoint string
	// InDoubt is "resend" or "skip", for the rows of a transaction in that state of which Pulsar no longer shows whether
	// it was committed. If it is empty they fail the job.
	InDoubt string
}

// Deployment is a pipeline's place on a Flink cluster.
type Deployment struct {
	// Notify is told of each step that takes time, and of anything amiss.
	Notify func(message string)

	name    string
	file    string
	record  record
	session *session
}

// Open connects to a SQL Gateway: the one given or, if that is empty, the one to which the pipeline was last deployed.
// The folder is the pipeline's own state folder.
func Open(ctx context.Context, name, folder, gateway string) (d *Deployment, err error) {
	d = &Deployment{Notify: func(string) {}, name: name, file: recordFile(folder)}
	if d.record, err = readRecord(d.file); err != nil {
		return nil, err
	}
	if gateway = cmp.Or(gateway, d.record.Gateway); gateway == "" {
		return nil, usererr.Invalidf(usererr.Span{}, "%s has not been deployed from here", name).WithHint("name Flink's SQL Gateway with --flink URL")
	}
	d.session, err = openSession(ctx, gateway)
	return d, err
}

// Close ends the session. The job goes on.
func (d *Deployment) Close(ctx context.Context) { d.session.close(ctx) }

// job returns the pipeline's job that has not ended, or else the one last deployed from here, or else one with no ID.
func (d *Deployment) job(ctx context.Context) (last flinkJob, _ error) {
	rows, err := d.session.run(ctx, "SHOW JOBS")
	if err != nil {
		return last, usererr.Failedf("cannot list Flink's jobs: %w", err)
	}
	for _, row := range rows {
		if len(row) < 3 {
			continue
		}
		shape, ours := strings.CutPrefix(row[1], jobPrefix(d.name))
		job := flinkJob{ID: row[0], Status: row[2], shape: shape}
		if ours && !job.ended() {
			return job, nil
		} else if job.ID == d.record.Job {
			last = job
		}
	}
	return last, nil
}

// Stop ends the job with a savepoint, from which the next Deploy goes on.
func (d *Deployment) Stop(ctx context.Context) error {
	job, err := d.job(ctx)
	if err != nil {
		return err
	}
	if job.ID == "" || job.ended() {
		return usererr.Failedf("%s is not running on Flink at %s", d.name, d.session.gateway)
	}
	return d.stop(ctx, job)
}

func (d *Deployment) stop(ctx context.Context, job flinkJob) error {
	settings, err := d.session.settings(ctx)
	if err != nil {
		return err
	}
	folder := cmp.Or(d.record.Checkpoints, settings[savepointsSetting], settings[checkpointsSetting])
	if folder == "" {
		return usererr.Failedf("there is no folder for a savepoint").WithHint("set %s on Flink", savepointsSetting)
	}
	d.Notify("stopping job " + job.ID + " with a savepoint")
	// The savepoint's name must not be lost to an interrupt.
	ctx = context.WithoutCancel(ctx)
	if _, err := d.session.run(ctx, set(savepointsSetting, folder)); err != nil {
		return err
	}
	savepoint, err := d.session.value(ctx, "STOP JOB "+quote(job.ID)+" WITH SAVEPOINT")
	if err != nil {
		return usererr.Failedf("cannot stop job %s, which is %s, with a savepoint: %w", job.ID, job.Status, err).
			WithHint("if it keeps failing, cancel it on Flink, then deploy --from-savepoint with its last checkpoint; or deploy --reset")
	}
	d.record.Gateway, d.record.Job, d.record.Shape, d.record.Savepoint = d.session.gateway, job.ID, job.shape, savepoint
	if err := d.record.write(d.file); err != nil {
		return usererr.Failedf("the job has stopped with the savepoint %s, but that cannot be noted: %w", savepoint, err)
	}
	return nil
}

// discard ends a job whose state is not wanted. A savepoint comes first, as it commits the job's transactions, but a job
// that keeps failing cannot take one.
func (d *Deployment) discard(ctx context.Context, job flinkJob) error {
	failure := d.stop(ctx, job)
	if failure == nil {
		return nil
	}
	if now, err := d.job(ctx); err != nil || now.ID != job.ID || now.ended() {
		return failure
	}
	d.Notify("cancelling job " + job.ID + ", which cannot take a savepoint")
	if _, err := d.session.run(ctx, "STOP JOB "+quote(job.ID)); err != nil {
		return usererr.Failedf("cannot cancel job %s: %w", job.ID, err)
	}
	for deadline := time.Now().Add(startPatience); ; {
		now, err := d.job(ctx)
		switch {
		case err != nil || now.ID != job.ID || now.ended():
			return err
		case time.Now().After(deadline):
			return usererr.Failedf("job %s was cancelled, but is still %s", job.ID, now.Status)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// Deploy starts the script's job. A job that is running is first stopped with a savepoint, once all has been checked.
func (d *Deployment) Deploy(ctx context.Context, script *Script, origin Origin) error {
	job, err := d.job(ctx)
	if err != nil {
		return err
	}
	running := job.ID != "" && !job.ended()
	if err := d.checkOrigin(script, origin, job, running); err != nil {
		return err
	}
	if !running {
		if err := d.checkNotLocal(ctx, script); err != nil {
			return err
		}
	}
	if err := d.prepare(ctx, script); err != nil {
		return err
	}
	for _, sink := range script.sinks {
		// This creates the topic and registers the schema, just as a local run does.
		writer, err := sink.Open(ctx, "")
		if err == nil {
			err = writer.Close()
		}
		if err != nil {
			return err
		}
	}
	if running {
		end := d.stop
		if origin.Reset {
			end = d.discard
		}
		if err := end(ctx, job); err != nil {
			return err
		}
	}
	if origin.Savepoint == "" || origin.Savepoint == d.record.Savepoint {
		origin.InDoubt = "committed" // a job that stops with a savepoint first commits all that it holds
	}
	if origin.Reset || origin.Savepoint != "" {
		d.record.Savepoint = origin.Savepoint
	}
	return d.startInLayoutOfState(ctx, script, origin.InDoubt)
}

func (d *Deployment) checkOrigin(script *Script, origin Origin, job flinkJob, running bool) error {
	shape := d.record.Shape
	if running {
		shape = job.shape
	}
	switch {
	case origin.Reset:
	case shape != "" && shape != script.Shape && d.record.isEarlier():
		if origin.Savepoint == "" {
			return usererr.Invalidf(usererr.Span{}, "%s was deployed by an earlier pulsq, so a change to it cannot be ruled out", d.name).
				WithHint("if the file is the same, deploy --from-savepoint %s; --reset starts again from the oldest messages", cmp.Or(d.record.Savepoint, "URI"))
		}
	case shape != "" && shape != script.Shape:
		return usererr.Invalidf(usererr.Span{}, "%s has changed in a way that cannot use the state of its last job", d.name).
			WithHint("--reset starts again from the oldest messages, and writes their results again")
	case !running && d.record.Job != "" && d.record.Savepoint == "" && origin.Savepoint == "":
		return usererr.Invalidf(usererr.Span{}, "job %s of %s did not stop with a savepoint at %s", d.record.Job, d.name, d.session.gateway).
			WithHint("name its last checkpoint with --from-savepoint, or start again from the oldest messages with --reset")
	}
	return nil
}

// checkNotLocal refuses a pipeline whose subscriptions are another run's. A job uses the same ones, which keeps a local
// run from starting beside it.
func (d *Deployment) checkNotLocal(ctx context.Context, script *Script) error {
	for _, source := range script.sources {
		holder, subscription := source.table.Source.(catalog.Holder), source.subscription
		if held, err := holder.Held(ctx, subscription); err != nil {
			return err
		} else if !held {
			continue
		}
		hold, err := holder.Hold(ctx, subscription)
		if errors.Is(err, catalog.ErrHeld) {
			return usererr.Failedf("%s is running, locally or on another cluster", d.name).WithHint("stop it first")
		} else if err != nil {
			return err
		}
		if err := hold.Close(); err != nil {
			return err
		}
		if d.record.Gateway == "" {
			return usererr.Failedf("%s has run before, and Flink cannot go on from that run's state", d.name).
				WithHint("after pulsq pipeline drop, Flink starts again from the oldest messages, and writes their results again")
		}
	}
	return nil
}

// prepare checks both clusters, and has Flink plan the script.
func (d *Deployment) prepare(ctx context.Context, script *Script) error {
	if !script.options.AtLeastOnce {
		if has, err := script.sources[0].table.Source.(catalog.Portable).HasTransactions(ctx); err != nil {
			return err
		} else if !has {
			return usererr.Failedf("exactly-once delivery on Flink needs Pulsar's transactions, which this cluster does not have").
				WithHint("set transactionCoordinatorEnabled=true on the brokers, or accept repeated rows after a failure with --at-least-once")
		}
	}
	settings, err := d.session.settings(ctx)
	if err != nil {
		return err
	}
	if cmp.Or(script.options.Checkpoints, settings[checkpointsSetting]) == "" {
		return usererr.Invalidf(usererr.Span{}, "Flink has no folder for checkpoints").
			WithHint("give --checkpoints a URI that all its machines can write, such as s3://bucket/pulsq")
	}
	if !strings.EqualFold(settings["jobmanager.scheduler"], "adaptive") {
		d.Notify("only a cluster that was started with jobmanager.scheduler: adaptive can resize a running job")
	}
	for _, statement := range append(slices.Clone(script.Statements), "EXPLAIN "+script.Job) {
		if _, err := d.session.run(ctx, statement); err != nil {
			return usererr.Failedf("Flink does not accept %.60q: %w", statement, err).
				WithHint("it must be Flink 2.3, with pulsq-flink.jar in its lib folder; --dry-run prints the script")
		}
	}
	return nil
}

// start submits the job and waits for it to run. It is refused if it fails before that.
func (d *Deployment) start(ctx context.Context, script *Script, inDoubt string) (refused bool, _ error) {
	if d.record.Savepoint != "" {
		d.Notify("going on from " + d.record.Savepoint)
		for _, setting := range []string{set("execution.state-recovery.path", d.record.Savepoint), set("pulsq.in-doubt", cmp.Or(inDoubt, "fail"))} {
			if _, err := d.session.run(ctx, setting); err != nil {
				return false, err
			}
		}
	}
	// The savepoint is struck out first: to go on from it after the new job has written would repeat rows.
	before := d.record
	d.record = record{Gateway: d.session.gateway, Job: before.Job, Shape: script.Shape, Checkpoints: script.options.Checkpoints,
		Translation: translation, First: script.options.First, Holds: before.Holds}
	for _, source := range script.sources {
		if hold := (Hold{source.table.Name, source.subscription}); !slices.Contains(d.record.Holds, hold) {
			d.record.Holds = append(d.record.Holds, hold)
		}
	}
	if err := d.record.write(d.file); err != nil {
		return false, err
	}
	id, err := d.session.value(context.WithoutCancel(ctx), script.Job)
	if err != nil {
		return false, failedStart(usererr.Failedf("Flink did not start the job: %w", err), before)
	}
	d.record.Job = id
	if err := d.record.write(d.file); err != nil {
		return false, err
	}
	var watch time.Duration
	if before.Savepoint != "" && before.isEarlier() {
		watch = restoreWatch
	}
	var runningSince time.Time
	for deadline := time.Now().Add(startPatience); ; {
		job, err := d.job(ctx)
		switch {
		case err != nil:
			return false, err
		case job.Status == "RUNNING":
			if runningSince = cmp.Or(runningSince, time.Now()); time.Since(runningSince) >= watch {
				return false, nil
			}
		case job.ended() || job.Status == "RESTARTING" || time.Now().After(deadline):
			return job.Status == "FAILED" && runningSince.IsZero(), failedStart(usererr.Failedf("job %s is %s; Flink's dashboard says why", id, job.Status), before)
		}
		if err := pause(ctx); err != nil {
			return false, err
		}
	}
}

func failedStart(err *usererr.Error, before record) error {
	switch {
	case before.Savepoint == "":
		return err
	case before.isEarlier():
		return err.WithHint("if the state of an earlier pulsq does not fit the job, --reset starts again from the oldest messages; "+
			"after another fault, if it has completed no checkpoint, deploy again with --from-savepoint %s", before.Savepoint)
	}
	return err.WithHint("if it has completed no checkpoint, deploy again with --from-savepoint %s", before.Savepoint)
}
