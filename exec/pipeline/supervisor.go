package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// reloadPatience is how long an edited file may take to be planned.
const reloadPatience = time.Minute

// Files returns the pipelines at a path: the file itself, or those .sql files of a folder that write something.
func Files(path string) (files []string, _ error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, invalidf("cannot read the pipeline: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, invalidf("cannot read the pipelines: %w", err)
	}
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			continue
		}
		if strings.EqualFold(filepath.Ext(name), ".sql") && !strings.HasPrefix(entry.Name(), ".") && mayWrite(name) {
			files = append(files, name)
		}
	}
	return files, nil
}

// mayWrite is false only for a file that is known to hold nothing but definitions, as an included one does.
func mayWrite(path string) bool {
	file, err := exec.ReadScriptFile(path)
	return err != nil || slices.ContainsFunc(syntax.Split(file.Text), func(piece syntax.Piece) bool {
		switch tree, err := syntax.Parse(file.Text, piece.Span); tree := tree.(type) {
		case *ast.Insert, *ast.Query:
			return true
		case *ast.CreateTable:
			return tree.Query != nil
		default:
			return err != nil
		}
	})
}

// Supervisor runs the pipelines at a path.
type Supervisor struct {
	session *exec.Session
	path    string
	options Options
	changes chan struct{}

	mu      sync.Mutex
	members map[string]*member // by file
}

type member struct {
	*runner
	cancel context.CancelFunc
	done   chan struct{}
}

// NewSupervisor returns a supervisor whose pipelines start from the session's definitions and settings.
func NewSupervisor(session *exec.Session, path string, options Options) *Supervisor {
	options.journalFrom = cmp.Or(options.journalFrom, defaultJournalFrom)
	return &Supervisor{session: session, path: path, options: options, changes: make(chan struct{}, 1), members: map[string]*member{}}
}

// Run runs the pipelines, and looks at their files again whenever reload is signalled. When ctx ends, each takes
// a checkpoint. It also returns when each has ended or needs a person's help, with the error of the first such.
func (s *Supervisor) Run(ctx context.Context, reload <-chan os.Signal) error {
	files, err := Files(s.path)
	if err == nil && len(files) == 0 {
		err = invalidf("%s holds no pipeline", s.path).WithHint("a pipeline is a .sql file with an INSERT INTO or a CREATE TABLE … AS")
	}
	for _, path := range files {
		err = cmp.Or(err, s.start(ctx, path, s.options.Reset))
	}
	for err == nil && ctx.Err() == nil && !s.settled() {
		select {
		case <-ctx.Done():
		case <-s.changes:
		case <-reload:
			s.reload(ctx)
		}
	}
	members := s.list()
	for _, m := range members {
		m.cancel()
	}
	for _, m := range members {
		<-m.done
		err = cmp.Or(err, m.refusal)
	}
	return err
}

func (s *Supervisor) list() (members []*member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.members)) {
		members = append(members, s.members[path])
	}
	return members
}

// settled reports whether there are pipelines, and none of them can do any more.
func (s *Supervisor) settled() bool {
	members := s.list()
	return len(members) > 0 && !slices.ContainsFunc(members, func(m *member) bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.refusal == nil && m.status.State != Stopped
	})
}

func (s *Supervisor) start(ctx context.Context, path, reset string) error {
	file, err := exec.ReadScriptFile(path)
	if err != nil {
		return err
	}
	name := NameOf(path)
	m := &member{done: make(chan struct{}), runner: &runner{
		session: s.session, options: s.options, file: file, store: store{s.options.Folder(path)}, log: s.options.Log.With("pipeline", name),
		resetTo: reset, status: Status{Name: name, State: Starting},
		changed: func() {
			select {
			case s.changes <- struct{}{}:
			default:
			}
		},
	}}
	ctx, m.cancel = context.WithCancel(ctx)
	go func() {
		defer close(m.done)
		m.keepRunning(ctx)
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members[path] = m
	return nil
}

func (s *Supervisor) remove(m *member) {
	m.cancel()
	<-m.done
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, m.file.File)
}

// reload stops, starts and restarts pipelines as their files now are. An edit that is refused changes nothing.
func (s *Supervisor) reload(ctx context.Context) {
	log := s.options.Log
	files, err := Files(s.path)
	if err != nil {
		log.Error("cannot reload", "error", describe(err))
		return
	}
	for _, m := range s.list() {
		if !slices.Contains(files, m.file.File) || s.supersedes(ctx, m) {
			s.remove(m)
		}
	}
	for _, path := range files {
		if s.members[path] == nil {
			if err := s.start(ctx, path, ""); err != nil {
				log.Error("cannot start", "pipeline", NameOf(path), "error", describe(err))
			}
		}
	}
	log.Info("reloaded", "pipelines", len(files))
}

// supersedes reports whether what is now in a member's file should run in its place.
func (s *Supervisor) supersedes(ctx context.Context, m *member) bool {
	if m.snapshot().State != Running {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, reloadPatience)
	defer cancel()
	review, err := Plan(ctx, s.session, m.file.File, s.options)
	if err == nil && review.Conflicts != nil {
		err = usererr.Failedf("it cannot reuse the state: %s", strings.Join(review.Conflicts, " | ")).WithHint(resetHint)
	}
	if err != nil {
		if !errors.Is(err, context.Canceled) {
			m.log.Error("the edit is refused, and the earlier version goes on", "error", describe(err))
		}
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return !slices.Equal(review.texts, m.texts)
}

// Statuses returns the state of each pipeline, in order of name.
func (s *Supervisor) Statuses() (statuses []Status) {
	for _, m := range s.list() {
		statuses = append(statuses, m.snapshot())
	}
	return statuses
}
