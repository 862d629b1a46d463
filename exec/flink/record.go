package flink

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/internal/usererr"
)

// record is what a pipeline's state folder keeps of its last job.
type record struct {
	Gateway     string `json:"gateway"`
	Job         string `json:"job"`
	Shape       string `json:"shape"`
	Checkpoints string `json:"checkpoints,omitempty"`
	// Translation is the version of the translator that gave Shape. Shapes of two versions cannot be compared.
	Translation int `json:"translation,omitempty"`
	// First is the job's Options.First.
	First FirstState `json:"first_state,omitzero"`
	// Savepoint is set only while no job has been started from it.
	Savepoint string `json:"savepoint,omitempty"`
	// Holds has the subscriptions of every job so far.
	Holds []Hold `json:"holds"`
}

// Hold is a subscription by which a job keeps a topic's messages.
type Hold struct {
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
}

// Holds returns the subscriptions that were made for the pipeline with this state folder.
func Holds(folder string) ([]Hold, error) {
	r, err := readRecord(recordFile(folder))
	return r.Holds, err
}

// isEarlier reports whether the last job came from an earlier version of the translator.
func (r record) isEarlier() bool { return r.Job != "" && r.Translation != translation }

func recordFile(folder string) string { return filepath.Join(folder, pipeline.DeploymentFile) }

// Deployed reports whether the pipeline with this state folder has been deployed.
func Deployed(folder string) bool {
	_, err := os.Stat(recordFile(folder))
	return err == nil
}

func readRecord(file string) (r record, _ error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, usererr.Failedf("cannot read %s: %w", file, err)
	}
	return r, nil
}

func (r record) write(file string) error {
	data, _ := json.MarshalIndent(r, "", "  ") // strings can always be encoded
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
