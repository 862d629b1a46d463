package repl

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/pipeline"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/render"
)

// save is \save. It never replaces a file.
func (s *shell) save(ctx context.Context, given argument) error {
	path := strings.TrimSuffix(given.path(), ".sql") + ".sql"
	switch {
	case given.path() == "":
		return usagef(`\save needs a name`).WithHint(`write \save big_purchases`)
	case s.lastQuery.Text == "":
		return usagef("there is no query to save yet")
	}
	saved, err := s.Session.SaveQuery(ctx, s.lastQuery, pipeline.NameOf(path))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s already exists", path).WithHint("choose another name, or remove it")
	} else if err == nil {
		_, err = file.WriteString(saved.Text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return usererr.Failedf("cannot save: %w", err)
	}
	for _, warning := range s.warnings(ctx, path, saved) {
		s.terminal.Print(s.terminal.Display().Notice(warning, false)...)
	}
	return s.confirm("Saved. Run it with: pulsq pipeline run " + path)
}

// warnings says what stands between a saved file and running it for months.
func (s *shell) warnings(ctx context.Context, path string, saved *exec.SavedQuery) (warnings []string) {
	if saved.Variables != nil {
		warnings = append(warnings, "secrets were left out; set "+strings.Join(saved.Variables, ", ")+" before running it")
	}
	for _, state := range saved.Unbounded {
		warnings = append(warnings, render.StateText(state))
	}
	for _, definition := range saved.Watermarks {
		warnings = append(warnings, "to bound it, read the table through: "+definition)
	}
	if saved.Variables == nil {
		if _, err := pipeline.Plan(ctx, s.Session, path, pipeline.Options{Log: slog.New(slog.DiscardHandler)}); err != nil {
			warnings = append(warnings, "edit it before running it: "+describeError(usererr.From(err)))
		}
	}
	return warnings
}
