// Package flink runs pipelines on Apache Flink. It translates their plans to Flink SQL, which reads and writes Pulsar
// through the Java connector in the folder connector, and submits that through Flink's SQL Gateway.
package flink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/settings"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// MaxParallelism is the most that a job can be scaled to. Having many divisors, it spreads keys evenly at most sizes.
const MaxParallelism = 360

// translation counts the changes to the translator that give an unchanged pipeline with state another Shape.
const translation = 1

// Options say how a pipeline runs on Flink.
type Options struct {
	// URL is where Flink reaches Pulsar.
	URL string
	// ClientConf is the path, on each of Flink's machines, of a client.conf with the credentials and TLS settings for Pulsar.
	ClientConf  string
	Parallelism int
	// Checkpoints is a folder that all of Flink's machines share, as a URI. If empty, Flink's own setting applies.
	Checkpoints string
	AtLeastOnce bool
	// TransactionTimeout is how long a dead job's transactions keep the readers of its sinks waiting.
	TransactionTimeout time.Duration
	// First comes from FirstStateOf.
	First FirstState
}

// Script is a pipeline as Flink SQL.
type Script struct {
	// Statements prepare a session, in which Job then starts the job.
	Statements []string
	Job        string
	// Shape is the same for two scripts if one can go on from the other's savepoint.
	Shape string

	pipeline *pipeline.Definition
	options  Options
	sources  []reading
	// sinks has every topic that is written with a schema, which must exist before the job starts.
	sinks []catalog.Sink
	// windows counts the window aggregates.
	windows int
}

// String returns the script in the form that Flink's SQL client runs.
func (s *Script) String() string { return strings.Join(s.Statements, ";\n") + ";\n" + s.Job + ";\n" }

// translator collects a script. Once something is refused the rest is still translated, to no effect.
type translator struct {
	*Script
	refusal     error
	definitions []string
	functions   map[string]bool
	relations   map[plan.Node]relation
	// ordered has the scans whose rows need their place in the table's order.
	ordered map[*plan.Scan]bool
	// readers counts the sources on each topic.
	readers map[string]int
	// shape has all that gives the job's state its meaning: the topics or, if it keeps rows, every definition.
	shape []string
}

// Translate returns the script for a pipeline, or an error that names what has no faithful translation.
func Translate(ctx context.Context, definition *pipeline.Definition, options Options) (*Script, error) {
	options.AtLeastOnce = options.AtLeastOnce || definition.Settings.Delivery == "at_least_once"
	t := &translator{
		Script:    &Script{pipeline: definition, options: options},
		functions: map[string]bool{}, relations: map[plan.Node]relation{}, ordered: map[*plan.Scan]bool{}, readers: map[string]int{},
	}
	t.checkSettings(&definition.Settings)
	var inserts []string
	for i, write := range definition.Writes {
		inserts, t.shape = append(inserts, t.write(fmt.Sprint("sink_", i+1), write)+";\n"), append(t.shape, write.Sink.Describe().Name)
	}
	if slices.ContainsFunc(definition.Writes, keepsState) {
		t.shape = slices.Concat(t.definitions, inserts)
	}
	letters, err := t.deadLetterSettings(ctx)
	if err = cmp.Or(t.refusal, err); err != nil {
		return nil, err
	}
	t.Shape = fmt.Sprintf("%.4x", sha256.Sum256([]byte(fmt.Sprint(t.shape, options.AtLeastOnce))))
	t.Statements = append(t.settings(), letters...)
	for _, class := range slices.Sorted(maps.Keys(t.functions)) {
		t.Statements = append(t.Statements, fmt.Sprintf("CREATE TEMPORARY FUNCTION %s AS 'pulsq.flink.%s'", functionName(class), class))
	}
	t.Statements = append(t.Statements, t.definitions...)
	t.Job = "EXECUTE STATEMENT SET BEGIN\n" + strings.Join(inserts, "") + "END"
	return t.Script, nil
}

func keepsState(write *exec.Write) (found bool) {
	plan.Walk(write.Plan.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Scan, *plan.Filter, *plan.Project, *plan.Union, *plan.Unnest:
		default:
			found = true
		}
	})
	return found
}

func (t *translator) checkSettings(s *settings.Settings) {
	switch {
	case s.Start.Kind != settings.StartEarliest:
		t.refuse("a start other than 'earliest'")
	case s.TimeZone != types.UTC:
		t.refuse("a time zone other than UTC")
	case s.StateTTL != 0:
		t.refuse("the setting state_ttl")
	case s.MaxReadRate != 0:
		t.refuse("the setting max_read_rate")
	case s.AllChanges():
		t.refuse("changes = 'all'")
	case !t.options.AtLeastOnce && t.options.TransactionTimeout < 2*s.CheckpointInterval:
		t.refuseWithHint("raise --transaction-timeout", "a checkpoint_interval of more than half the transaction timeout")
	case s.Until != settings.Default().Until:
		t.refuse("until = '%s'", s.Until)
	}
}

func (t *translator) settings() []string {
	statements := []string{
		set("pipeline.name", jobPrefix(t.pipeline.Name)+t.Shape),
		set("execution.runtime-mode", "streaming"),
		set("table.local-time-zone", "UTC"),
		set("parallelism.default", fmt.Sprint(t.options.Parallelism)),
		set("pipeline.max-parallelism", fmt.Sprint(MaxParallelism)),
		set("jobmanager.scheduler", "adaptive"),
		set("execution.checkpointing.interval", fmt.Sprint(t.pipeline.Settings.CheckpointInterval.Milliseconds(), " ms")),
		set("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION"),
		// Flink cannot see that the text of a key is unique, so it has to put each key's changes in order itself.
		set("table.exec.sink.upsert-materialize", "FORCE"),
		set("table.exec.sink.require-on-conflict", "false"),
		set("pulsq.url", t.options.URL),
		set("pulsq.transaction-timeout-ms", fmt.Sprint(t.options.TransactionTimeout.Milliseconds())),
	}
	if t.options.ClientConf != "" {
		statements = append(statements, set("pulsq.client-conf", t.options.ClientConf))
	}
	if t.options.Checkpoints != "" {
		statements = append(statements, set(checkpointsSetting, t.options.Checkpoints))
	}
	return statements
}

// jobPrefix starts the name of a pipeline's job, whose shape follows.
func jobPrefix(name string) string { return pipeline.Subscription(name) + " #" }

func set(name, value string) string { return "SET " + quote(name) + " = " + quote(value) }

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// refuse notes the first thing that has no translation.
func (t *translator) refuse(format string, args ...any) {
	t.refuseWithHint("docs/scale.md lists what can", format, args...)
}

func (t *translator) refuseWithHint(hint, format string, args ...any) {
	if t.refusal == nil {
		t.refusal = usererr.Invalidf(usererr.Span{}, "%s cannot run on Flink", fmt.Sprintf(format, args...)).WithHint("%s", hint)
	}
}
