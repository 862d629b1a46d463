package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/internal/usererr"
)

// prepare plans the pipeline against its checkpoint, takes its holds, and publishes what the last run left unpublished.
func (r *run) prepare() (err error) {
	if r.manifest, err = r.store.read(); err != nil {
		return err
	}
	fresh := r.manifest == nil
	if fresh {
		r.manifest = &manifest{}
	}
	saved := map[string][]byte{}
	maps.Copy(saved, r.manifest.Types)
	maps.Copy(saved, r.widened)
	if r.program, err = compile(r.ctx, r.session, r.file, r.store.dir, r.manifest.flowOptions(saved, r.notify)); err != nil {
		return err
	}
	if reasons := r.conflicts(r.manifest); reasons != nil {
		return usererr.Invalidf(usererr.Span{}, "the pipeline %w, because its file or a schema has changed: %s", errNeedsReset, strings.Join(reasons, " | ")).WithHint(resetHint)
	}
	if err := r.checkPast(fresh); err != nil {
		return err
	}
	if fresh {
		// From here on, a subscription or a topic may be the pipeline's own.
		if err := r.store.write(r.manifest); err != nil {
			return err
		}
	}
	if err := r.takeHolds(); err != nil {
		if fresh && errors.Is(err, catalog.ErrHeld) {
			_ = os.Remove(r.store.path(manifestFile)) // Were it to stay, the first checkpoint would find the gap.
		}
		return err
	}
	r.store.discard(r.manifest, r.store.parts()...)
	if err := r.acknowledge(); err != nil {
		return err
	}
	return r.openOutputs()
}

// checkPast refuses to start if the cluster and the state folder disagree on whether the pipeline has run.
func (r *run) checkPast(fresh bool) error {
	for _, s := range r.sources {
		if s.holder == nil {
			continue
		}
		held, err := s.holder.Held(r.ctx, s.hold)
		switch name := s.scan.Table.Name; {
		case err != nil:
			return err
		case held && fresh:
			hold, err := s.holder.Hold(r.ctx, s.hold)
			if err != nil {
				return err
			}
			_ = hold.Close()
			return usererr.Failedf("the pipeline %w: %s has its subscription %s, but %s has no checkpoint", errNeedsReset, name, s.hold, r.store.dir).
				WithHint("give its folder with --state; or " + resetHint)
		case !held && r.manifest.State.Name != "":
			return usererr.Failedf("%w in %s, or may be: the subscription %s that kept its messages is gone", catalog.ErrGap, name, s.hold).
				WithHint("if retention has kept them, create the subscription again at the earliest message; or " + resetHint)
		}
	}
	for _, o := range r.outputs {
		if fresh && o.write != nil && o.write.MustCreate && o.sink.Describe().Exists {
			return usererr.Invalidf(usererr.Span{}, "%s already exists, and is not this pipeline's own", o.name).
				WithHint("write INSERT INTO, or CREATE TABLE IF NOT EXISTS, to add rows to it")
		}
	}
	return nil
}

func (r *run) takeHolds() error {
	r.holds = make([]catalog.Hold, len(r.sources))
	for i, s := range r.sources {
		if s.holder != nil {
			hold, err := s.holder.Hold(r.ctx, s.hold)
			if err != nil {
				return err
			}
			r.holds[i] = hold
		}
	}
	return nil
}

// readPending returns the blocks that the manifest lists, by owner.
func (r *run) readPending() (map[string][][]byte, error) {
	pending := map[string][][]byte{}
	if r.manifest.Pending.Name == "" {
		return pending, nil
	}
	file, err := r.store.open(r.manifest.Pending)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := operator.NewReader(file)
	for _, saved := range r.manifest.Outputs {
		for range saved.Blocks {
			pending[saved.Owner] = append(pending[saved.Owner], in.Bytes())
		}
	}
	return pending, in.Err()
}

// openOutputs completes the last checkpoint's output, and stores where each sink then stands.
func (r *run) openOutputs() error {
	pending, err := r.readPending()
	if err != nil {
		return err
	}
	next := *r.manifest
	next.Outputs, next.Pending = nil, part{}
	for _, o := range r.outputs {
		saved := savedOutput{Name: o.name, Owner: o.owner}
		if at := slices.IndexFunc(r.manifest.Outputs, func(old savedOutput) bool { return old.Owner == o.owner }); at >= 0 {
			saved.Mark = r.manifest.Outputs[at].Mark
		}
		if !o.direct || saved.Mark != nil {
			if err := o.open(r.ctx, o.owner); err != nil {
				return err
			}
			if saved.Mark, err = o.writer.Commit(r.ctx, saved.Mark, pending[o.owner]); err != nil {
				return err
			}
		}
		next.Outputs = append(next.Outputs, saved)
	}
	earlier := r.manifest.Outputs
	if err := r.replaceManifest(&next); err != nil {
		return err
	}
	for _, old := range earlier {
		if !slices.ContainsFunc(r.outputs, func(o *output) bool { return o.owner == old.Owner }) {
			r.unholdOrWarn(old.Name, old.Owner)
		}
	}
	for i, o := range r.outputs {
		if o.direct {
			next.Outputs[i].Mark = nil
			if err := o.openDirect(r.ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) open(ctx context.Context, owner string) error {
	writer, err := o.sink.Open(ctx, owner)
	if err == nil {
		o.writer = writer
	}
	return err
}

// openDirect gives up what exactly-once delivery has held, if that was in use, and opens a plain writer.
func (o *output) openDirect(ctx context.Context) error {
	if owned := o.writer; owned != nil {
		o.writer = nil
		if err := errors.Join(owned.Forget(ctx, nil), owned.Close()); err != nil {
			return err
		}
	}
	return o.open(ctx, "")
}

func (r *run) unholdOrWarn(table, name string) {
	if err := Unhold(r.ctx, r.session, table, name); err != nil {
		r.log.Warn("cannot remove a subscription that is no longer needed", "table", table, "subscription", name, "error", describe(err))
	}
}

// reset discards the state, so that the next run starts at start. Output that was checkpointed is published first.
func (r *run) reset(start string) (err error) {
	if r.program, err = compile(r.ctx, r.session, r.file, r.store.dir, exec.FlowOptions{Notify: r.notify}); err != nil {
		return err
	}
	// Interim holds keep the backlog while the subscriptions are made anew.
	const interim = "-reset"
	for _, s := range r.sources {
		if s.holder == nil {
			continue
		}
		for _, name := range []string{s.hold, s.hold + interim} {
			hold, err := s.holder.Hold(r.ctx, name)
			if err != nil {
				return err
			}
			_ = hold.Close()
		}
	}
	old, err := r.store.read()
	if err != nil && !errors.Is(err, errNeedsReset) {
		return err
	}
	r.manifest = cmp.Or(old, &manifest{})
	if _, err := r.readPending(); errors.Is(err, errNeedsReset) {
		r.manifest.Outputs, r.manifest.Pending = nil, part{}
	}
	if err := r.openOutputs(); err != nil {
		return err
	}
	for _, s := range r.manifest.Sources {
		if s.Hold != "" && !slices.ContainsFunc(r.sources, func(now source) bool { return now.hold == s.Hold && now.scan.Table.Name == s.Table }) {
			r.unholdOrWarn(s.Table, s.Hold)
		}
	}
	for _, s := range r.sources {
		if s.holder != nil {
			if err := renewHold(r.ctx, s, s.hold+interim); err != nil {
				return err
			}
		}
	}
	return r.replaceManifest(&manifest{Number: r.manifest.Number, Start: start, Outputs: r.manifest.Outputs})
}

func renewHold(ctx context.Context, s source, interim string) error {
	if err := s.holder.Unhold(ctx, s.hold); err != nil {
		return err
	}
	hold, err := s.holder.Hold(ctx, s.hold)
	if err != nil {
		return err
	}
	return errors.Join(hold.Close(), s.holder.Unhold(ctx, interim))
}

// holderOf returns the source of a topic that a manifest names, or nil if the table is none or is gone.
func holderOf(ctx context.Context, session *exec.Session, table string) (catalog.Holder, error) {
	switch topic := strings.HasPrefix(table, "persistent://"); {
	case !topic && !strings.HasPrefix(table, "topics('"):
		return nil, nil
	case !slices.Contains(session.Catalogs(), pulsarConnector):
		return nil, invalidf("the pipeline has a subscription on %s, and no Pulsar cluster is set", table).WithHint("give --url and --admin-url")
	case topic:
		table = syntax.QuoteName(table)
	}
	statement, err := session.Prepare(ctx, exec.Source{Text: fmt.Sprintf("SELECT __key__ FROM %s", table)}, exec.Options{Set: map[string]string{"follow": "false"}})
	if usererr.Is(err, usererr.Invalid) {
		return nil, nil
	} else if err != nil {
		failure := usererr.From(err)
		failure.Span = usererr.Span{} // The user did not write this query.
		return nil, failure
	}
	holder, _ := statement.Tables[0].Source.(catalog.Holder)
	return holder, nil
}

// Unhold removes a hold from the table with a name, if there is such a table and it has that hold.
func Unhold(ctx context.Context, session *exec.Session, table, name string) error {
	holder, err := holderOf(ctx, session, table)
	if holder == nil {
		return err
	}
	return holder.Unhold(ctx, name)
}
