package pipeline

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/secret"
)

// The states of a pipeline.
const (
	NeverRun = "never run"
	Starting = "starting"
	Running  = "running"
	Failed   = "failed"
	Stopped  = "stopped"
)

// Status is how a pipeline is doing. Counts are since its process began.
type Status struct {
	Name      string    `json:"name"`
	State     string    `json:"state"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	CaughtUp  bool      `json:"caught_up"`
	Watermark time.Time `json:"watermark,omitzero"`
	// Reconnecting lists the partitions that are out of reach.
	Reconnecting  []string `json:"reconnecting,omitempty"`
	RowsRead      int64    `json:"rows_read"`
	RowsWritten   int64    `json:"rows_written"`
	DeadLetters   int64    `json:"dead_letters"`
	RowsPerSecond float64  `json:"rows_per_second"`
	// StateBytes is in memory, and CheckpointBytes on disk.
	StateBytes      int64     `json:"state_bytes"`
	CheckpointBytes int64     `json:"checkpoint_bytes"`
	Checkpoints     int64     `json:"checkpoints"`
	CheckpointAt    time.Time `json:"checkpoint_at,omitzero"`
	Failures        int64     `json:"failures"`
	LastError       string    `json:"last_error,omitempty"`
	LastErrorAt     time.Time `json:"last_error_at,omitzero"`
	// Sources is filled in only by ReadStatus.
	Sources []SourceStatus `json:"sources,omitempty"`
}

// SourceStatus is where a pipeline's last checkpoint stands in a table.
type SourceStatus struct {
	Table        string `json:"table"`
	Subscription string `json:"subscription,omitempty"`
	// Positions are by partition or file, as the connector spells them.
	Positions map[string]string `json:"positions"`
	Backlog   *catalog.Backlog  `json:"backlog,omitempty"`
	// Error says why the backlog is not known.
	Error string `json:"error,omitempty"`
}

// ReadStatus describes the pipeline in a file from its state folder and from the cluster.
func ReadStatus(ctx context.Context, session *exec.Session, path string, options Options) (Status, error) {
	s, status := store{options.Folder(path)}, Status{Name: NameOf(path), State: NeverRun}
	if data, err := os.ReadFile(s.path(statusFile)); err == nil {
		_ = json.Unmarshal(data, &status) // A crash may leave it empty, and it only informs.
	}
	m, err := s.inspect()
	switch locked := s.locked(); {
	case locked && (status.State == NeverRun || status.State == Stopped):
		status.State = Starting
	case !locked && status.State != Failed && m != nil:
		status.State, status.RowsPerSecond, status.CaughtUp = Stopped, 0, false
	}
	if errors.Is(err, errNeedsReset) {
		status.State, status.LastError, err = Failed, describe(err), nil
	}
	if m == nil || err != nil {
		return status, err
	}
	status.CheckpointAt, status.CheckpointBytes = m.Taken, m.State.Size+m.Journal.Size
	for _, saved := range m.Sources {
		source := SourceStatus{Table: saved.Table, Subscription: saved.Hold, Positions: map[string]string{}}
		for split, position := range saved.Positions {
			source.Positions[split] = positionText(position)
		}
		holder, err := holderOf(ctx, session, saved.Table)
		if holder != nil {
			var backlog catalog.Backlog
			if backlog, err = holder.Backlog(ctx, saved.Hold); err == nil {
				source.Backlog = &backlog
			}
		}
		if err != nil {
			source.Error = describe(err)
		}
		status.Sources = append(status.Sources, source)
	}
	return status, ctx.Err()
}

// positionText shows the next message of a position that names one, and any other position as it is.
func positionText(position catalog.Position) string {
	var named struct{ Next string }
	if json.Unmarshal(position, &named) == nil && named.Next != "" {
		return named.Next
	}
	if json.Valid(position) {
		return string(position)
	}
	return hex.EncodeToString(position)
}

// Review says what running a pipeline's file would do.
type Review struct {
	Name string
	// Resumes says that there is a checkpoint, and Conflicts why the file cannot go on from it.
	Resumes   bool
	Conflicts []string
	// Reads names the table of each scan.
	Reads []string
	Sinks []catalog.SinkDescription
	State []exec.State

	texts []string
}

// Plan reviews the pipeline in a file against its checkpoint and its sinks. It changes nothing.
func Plan(ctx context.Context, session *exec.Session, path string, options Options) (*Review, error) {
	file, err := exec.ReadScriptFile(path)
	if err != nil {
		return nil, err
	}
	s, review := store{options.Folder(path)}, &Review{Name: NameOf(path)}
	m, err := s.inspect()
	if errors.Is(err, errNeedsReset) {
		review.Conflicts = []string{err.Error()}
	} else if err != nil {
		return nil, err
	}
	if m == nil {
		m = &manifest{}
	}
	notify := func(notice catalog.Notice) { options.Log.Warn(secret.Mask(notice.Message), "pipeline", review.Name) }
	p, err := compile(ctx, session, file, s.dir, m.flowOptions(m.Types, notify))
	if err != nil {
		return nil, err
	}
	review.Resumes, review.Conflicts, review.texts = m.State.Name != "", append(review.Conflicts, p.conflicts(m)...), p.Texts
	for _, source := range p.sources {
		review.Reads = append(review.Reads, source.scan.Table.Name)
	}
	for _, w := range p.Writes {
		review.Sinks = append(review.Sinks, w.Sink.Describe())
		for _, state := range w.Plan.State {
			review.State = append(review.State, exec.State{What: state.What, Bounded: state.Bounded, Hint: state.Advice})
		}
	}
	return review, nil
}

// dropPatience is how long Drop tries to plan the file, which waits if a source has neither a schema nor a message.
const dropPatience = 10 * time.Second

// Drop removes a pipeline's subscriptions and its state. It leaves the sinks' rows, and returns the file of dead
// letters if it has left one.
func Drop(ctx context.Context, session *exec.Session, path string, options Options) (deadLetters string, _ error) {
	s := store{options.Folder(path)}
	unlock, err := s.lock(ctx)
	if err != nil {
		return "", err
	}
	err = release(ctx, session, path, s)
	if unlock(); err != nil {
		return "", err
	}
	return s.remove()
}

// release lets go of what the checkpoint says is held, and of what the file would hold. Either may be unreadable.
func release(ctx context.Context, session *exec.Session, path string, s store) error {
	m, _ := s.read()
	var p *program
	file, err := exec.ReadScriptFile(path)
	if options := (exec.FlowOptions{}); err == nil {
		if m != nil {
			options = m.flowOptions(m.Types, nil)
		}
		planning, cancel := context.WithTimeout(ctx, dropPatience)
		defer cancel()
		p, err = compile(planning, session, file, s.dir, options)
	}
	if _, notDeployed := os.Stat(s.path(DeploymentFile)); m == nil && err != nil && notDeployed != nil {
		return err
	}
	var holds [][2]string
	if m != nil {
		for _, source := range m.Sources {
			holds = append(holds, [2]string{source.Table, source.Hold})
		}
		for _, o := range m.Outputs {
			holds = append(holds, [2]string{o.Name, o.Owner})
		}
	}
	for _, hold := range holds {
		if err := Unhold(ctx, session, hold[0], hold[1]); err != nil {
			return err
		}
	}
	if err != nil {
		return nil
	}
	return p.release(ctx)
}

func (p *program) release(ctx context.Context) error {
	for _, s := range p.sources {
		if s.holder != nil {
			if err := s.holder.Unhold(ctx, s.hold); err != nil {
				return err
			}
		}
	}
	for _, o := range p.outputs {
		if o.sink.Describe().Exists {
			if err := o.open(ctx, o.owner); err != nil {
				return err
			}
			if err := errors.Join(o.writer.Forget(ctx, nil), o.writer.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}
