// Package pipeline runs files of SQL writes for as long as their sources last, and gives each result to its sink
// exactly once across restarts.
//
// The driver's goroutine collects each output's records. At a checkpoint it saves the operators' state, and hands the
// records to a committer, which stores them with that state, only then publishes them, and last lets the sources go.
package pipeline

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Definition is a pipeline's file, planned.
type Definition struct {
	Name string
	*exec.Flow
}

// Load plans the pipeline in a file, from the session's definitions and settings. It changes nothing.
// The plans are for another engine, so they have no plan.Place.
func Load(ctx context.Context, session *exec.Session, path string) (*Definition, error) {
	file, err := exec.ReadScriptFile(path)
	if err != nil {
		return nil, err
	}
	return load(ctx, session, file, exec.FlowOptions{FirstPlanning: true})
}

func load(ctx context.Context, session *exec.Session, file exec.Source, options exec.FlowOptions) (*Definition, error) {
	flow, err := session.PlanFlow(ctx, file, options)
	if err != nil {
		return nil, err
	}
	return &Definition{Name: NameOf(file.File), Flow: flow}, nil
}

// DeadLetterTopic returns the sink that the setting dead_letter_topic names, and the columns of its rows.
func (d *Definition) DeadLetterTopic(ctx context.Context) (catalog.Sink, []catalog.Column, error) {
	request := catalog.SinkRequest{Columns: deadLetterColumns(), Create: true}
	sink, err := d.Sink(ctx, pulsarConnector, map[string]string{"topic": d.Settings.DeadLetterTopic}, request)
	return sink, request.Columns, err
}

// NameOf returns the name of the pipeline in a file.
func NameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Subscription returns the name under which a pipeline holds its place in a source.
func Subscription(pipeline string) string { return "pulsq-" + pipeline }

func invalidf(format string, args ...any) *usererr.Error {
	return usererr.Invalidf(usererr.Span{}, format, args...)
}
