package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/flink"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/render"
)

// report is a heading followed by labelled lines.
type report struct{ strings.Builder }

func (r *report) add(label, format string, args ...any) {
	fmt.Fprintf(r, "  %-10s  %s\n", label, render.Escape(fmt.Sprintf(format, args...)))
}

func (r *report) print(name, verdict string) error {
	_, err := io.WriteString(standardOutput{os.Stdout}, render.Escape(name)+": "+verdict+"\n"+r.String())
	return err
}

func (a *app) planCommand(options *pipeline.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "plan PATH",
		Short: "Say what running pipelines would do to schemas and state",
		Long:  "Plan changes nothing. It exits with status 2 if a pipeline is invalid or cannot reuse its state.",
		Args:  onePath,
		RunE: a.eachPipeline(options, func(ctx context.Context, session *exec.Session, path string) error {
			review, err := pipeline.Plan(ctx, session, path, *options)
			if err != nil {
				return err
			}
			return printReview(review)
		}),
	}
}

func printReview(review *pipeline.Review) error {
	var r report
	for _, table := range review.Reads {
		r.add("reads", "%s", table)
	}
	for _, sink := range review.Sinks {
		r.add("writes", "%s", strings.TrimSuffix(sink.Name+" as "+sink.Format, " as "))
		for _, change := range sink.Changes {
			r.add("", "%s", change)
		}
		if sink.Changes != nil && sink.Schema != "" {
			r.add("schema", "%s", sink.Schema)
		}
	}
	for _, state := range review.State {
		r.add("state", "%s", render.StateText(state))
	}
	for _, conflict := range review.Conflicts {
		r.add("conflict", "%s", conflict)
	}
	switch {
	case review.Conflicts == nil && review.Resumes:
		return r.print(review.Name, "goes on from its checkpoint")
	case review.Conflicts == nil:
		return r.print(review.Name, "starts with no state")
	}
	if err := r.print(review.Name, "cannot reuse its state"); err != nil {
		return err
	}
	return usagef("%s cannot reuse its state", review.Name).WithHint("undo the edit, or run it with --reset earliest or --reset latest")
}

func (a *app) statusCommand(options *pipeline.Options) *cobra.Command {
	var format string
	// A form from a profile or a variable is meant for rows, so only one on the command line is refused.
	var onCommandLine bool
	status := &cobra.Command{
		Use:   "status PATH",
		Short: "Show position, lag, rate, state size and last error",
		Args: func(cmd *cobra.Command, args []string) error {
			onCommandLine = cmd.Flags().Changed("output-format") // Profiles and variables are applied after this.
			return onePath(cmd, args)
		},
		RunE: a.eachPipeline(options, func(ctx context.Context, session *exec.Session, path string) error {
			if onCommandLine && format != "table" && format != "jsonl" {
				return usagef("status cannot print %s", format).WithHint("use -o table or -o jsonl")
			}
			if folder := options.Folder(path); flink.Deployed(folder) {
				return printDeployed(ctx, pipeline.NameOf(path), folder, format)
			}
			status, err := pipeline.ReadStatus(ctx, session, path, *options)
			if err != nil {
				return err
			}
			if format == "jsonl" {
				return json.NewEncoder(standardOutput{os.Stdout}).Encode(status)
			}
			return printStatus(status)
		}),
	}
	status.Flags().StringVarP(&format, "output-format", "o", "table", "`FORMAT`: table or jsonl")
	return status
}

func printStatus(s pipeline.Status) error {
	var r report
	if !s.CheckpointAt.IsZero() {
		r.add("rows", "%s read, %s written, %s dead letters; %s a second",
			humanize.Comma(s.RowsRead), humanize.Comma(s.RowsWritten), humanize.Comma(s.DeadLetters), humanize.Comma(int64(s.RowsPerSecond)))
		r.add("state", "%s in memory, %s in the checkpoint of %s", render.Bytes(s.StateBytes), render.Bytes(s.CheckpointBytes), s.CheckpointAt.Format(time.RFC3339))
	}
	if !s.Watermark.IsZero() {
		r.add("watermark", "%s", s.Watermark.Format(time.RFC3339))
	}
	for _, source := range s.Sources {
		r.add("reads", "%s", source.Table)
		// Shorter names go first, so that partition 10 follows partition 9.
		inOrder := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
		for _, split := range slices.SortedFunc(maps.Keys(source.Positions), inOrder) {
			r.add("position", "%s at %s", split, source.Positions[split])
		}
		if source.Backlog != nil {
			r.add("lag", "%s", backlogText(source.Backlog))
		} else if source.Error != "" {
			r.add("lag", "not known: %s", source.Error)
		}
	}
	for _, partition := range s.Reconnecting {
		r.add("waiting", "for the broker of %s", partition)
	}
	if s.LastError != "" {
		r.add("last error", "%s", s.LastError)
	}
	if s.CaughtUp && s.State == pipeline.Running {
		s.State += ", caught up"
	}
	return r.print(s.Name, s.State)
}

func backlogText(b *catalog.Backlog) string {
	quota, ttl := "no quota", "no TTL"
	if b.QuotaBytes > 0 {
		quota = fmt.Sprintf("%d%% of the quota of %s", 100*b.Bytes/b.QuotaBytes, render.Bytes(b.QuotaBytes))
	}
	if b.TTL > 0 {
		ttl = fmt.Sprintf("%.0f%% of the TTL of %s", 100*b.Age.Seconds()/b.TTL.Seconds(), b.TTL)
	}
	return fmt.Sprintf("%s entries; %s (%s); oldest %s (%s)", humanize.Comma(b.Messages), render.Bytes(b.Bytes), quota, b.Age.Round(time.Second), ttl)
}
