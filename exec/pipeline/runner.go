package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/runtime"
	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	firstBackOff, longestBackOff = 500 * time.Millisecond, time.Minute
	statusInterval               = time.Second
)

// runner keeps one pipeline running.
type runner struct {
	session *exec.Session
	options Options
	file    exec.Source
	store   store
	log     *slog.Logger
	// changed is told when the pipeline has been refused or has ended.
	changed func()

	// These belong to the runner's goroutine, which is also the driver's.
	resetTo string
	widened map[string][]byte

	mu     sync.Mutex
	status Status
	// current is the running query, and readBefore the rows that earlier ones read.
	current    *runtime.Query
	readBefore int64
	// texts are those that the pipeline was last planned from.
	texts []string
	// refusal is set while the last failure is one that a person has to put right.
	refusal error
}

// Options say where and how pipelines run.
type Options struct {
	// State holds a folder for each pipeline. If empty it is .pulsq, beside the file.
	State string
	// Reset is "earliest" or "latest" to start a pipeline anew if it cannot go on from its checkpoint.
	Reset string
	Log   *slog.Logger

	journalFrom int64
}

// Folder returns where the pipeline in a file keeps its state.
func (o Options) Folder(path string) string {
	return filepath.Join(cmp.Or(o.State, filepath.Join(filepath.Dir(path), ".pulsq")), NameOf(path))
}

// HasState reports whether the pipeline in a file has run or been deployed, even if that file is gone.
func (o Options) HasState(path string) bool {
	return slices.ContainsFunc([]string{manifestFile, DeploymentFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(o.Folder(path), name))
		return err == nil
	})
}

// describe returns an error with its place and hint, on one line and with no secret.
func describe(err error) string {
	e := usererr.From(err)
	text := secret.MaskQuoted(e.Message, e.Text)
	if line, column := e.Position(); line > 0 && e.File != "" {
		text = fmt.Sprintf("%s:%d:%d: %s", e.File, line, column, text)
	}
	return secret.Mask(strings.TrimSuffix(text+"; "+e.Hint, "; "))
}

// keepRunning runs the pipeline again after each failure, until ctx ends or the pipeline does.
func (p *runner) keepRunning(ctx context.Context) {
	unlock := func() {}
	defer func() {
		p.update(func(s *Status) {
			if s.State = Stopped; p.refusal != nil {
				s.State = Failed
			}
		})
		unlock()
		p.changed()
	}()
	for backOff, locked, hasRun := firstBackOff, false, false; ; {
		started, err := time.Now(), error(nil)
		if !locked {
			var release func()
			if release, err = p.store.lock(ctx); err == nil {
				stop := p.reportStatus()
				locked, unlock = true, func() { stop(); release() }
			}
		}
		if locked {
			err = p.runOrReset(ctx)
		}
		hasRun = hasRun || p.snapshot().Checkpoints > 0
		switch {
		case err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled):
			p.log.Info("stopped")
			return
		case ctx.Err() == nil && (errors.Is(err, errWidened) || errors.Is(err, catalog.ErrNewSchema)):
			p.log.Info("planning again", "because", err.Error())
			continue
		case time.Since(started) > longestBackOff:
			backOff = firstBackOff
		}
		// A subscription that is busy after a failure may be held by this process's own lost connection.
		refused := ctx.Err() != nil || usererr.Is(err, usererr.Invalid) || needsReset(err) || errors.Is(err, catalog.ErrHeld) && !hasRun
		p.log.Error("failed", "error", describe(err), "retry_in", backOff.String())
		p.update(func(s *Status) {
			s.State, s.LastError, s.LastErrorAt, s.Failures = Failed, describe(err), time.Now().UTC(), s.Failures+1
			if p.refusal = nil; refused {
				p.refusal = err
			}
		})
		p.changed()
		select {
		case <-ctx.Done():
			return
		case <-time.After(backOff):
			backOff = min(2*backOff, longestBackOff)
		}
	}
}

func needsReset(err error) bool {
	return errors.Is(err, errNeedsReset) || errors.Is(err, catalog.ErrGap)
}

func (p *runner) runOrReset(ctx context.Context) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = usererr.Internal(recovered)
		}
	}()
	if err = p.runOnce(ctx); p.resetTo == "" || !needsReset(err) {
		return err
	}
	p.log.Warn("discarding the state", "start", p.resetTo, "because", secret.Mask(err.Error()))
	r, detach := p.newRun(ctx)
	err = r.reset(p.resetTo)
	r.close()
	if detach(); err != nil {
		return err
	}
	p.resetTo, p.widened = "", nil
	return p.runOnce(ctx)
}

func (p *runner) update(change func(*Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

func (r *run) began() {
	r.log.Info("running", "checkpoint", r.manifest.Number)
	r.update(func(s *Status) { s.State, r.current, r.refusal, r.texts = Running, r.query, nil, r.Texts })
}

func (p *runner) ended() {
	p.snapshot()
	p.update(func(s *Status) { p.current, p.readBefore = nil, s.RowsRead })
}

// snapshot returns the status as it is now.
func (p *runner) snapshot() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.status
	if s.UpdatedAt = time.Now().UTC(); p.current != nil {
		progress := p.current.Progress()
		s.RowsRead, s.StateBytes, s.CaughtUp = p.readBefore+progress.RowsRead, progress.StateBytes, progress.Live
		s.Watermark, s.Reconnecting = progress.Watermark, progress.Reconnecting
	}
	return *s
}

// reportStatus keeps the status file fresh until the function that it returns is called.
func (p *runner) reportStatus() (stop func()) {
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		before := p.snapshot()
		for last := false; !last; {
			select {
			case <-done:
				last = true
			case <-time.After(statusInterval):
			}
			now := p.snapshot()
			now.RowsPerSecond = float64(now.RowsRead-before.RowsRead) / max(now.UpdatedAt.Sub(before.UpdatedAt), time.Millisecond).Seconds()
			before = now
			encoded, _ := json.Marshal(now)                 // Nothing in it can fail to encode.
			_ = p.store.replace(statusFile, encoded, false) // A full disk is reported by the checkpoint.
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}
