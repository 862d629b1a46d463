package repl

import (
	"cmp"
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/render"
)

// maxIncludes is how deeply \i may nest.
const maxIncludes = 16

// destination is a file that results go to.
type destination struct {
	file   *os.File
	format render.Format
}

// redirect is \o. The file's name gives the format.
func (s *shell) redirect(_ context.Context, given argument) error {
	s.closeDestination()
	path := given.path()
	if path == "" {
		return s.confirm("Results go to the screen.")
	}
	file, err := os.Create(path)
	if err != nil {
		return usererr.Failedf("cannot write the results: %w", err)
	}
	byName := map[string]render.Format{
		".csv": render.FormatCSV, ".tsv": render.FormatTSV, ".jsonl": render.FormatJSONL, ".ndjson": render.FormatJSONL, ".json": render.FormatJSONL,
	}
	s.destination = &destination{file, cmp.Or(byName[strings.ToLower(filepath.Ext(path))], s.Format)}
	return s.confirm("Results go to " + path + " as " + string(s.destination.format) + `, until \o.`)
}

func (s *shell) closeDestination() {
	if s.destination == nil {
		return
	}
	if err := s.destination.file.Close(); err != nil {
		s.terminal.Print(s.terminal.Display().Error(err)...)
	}
	s.destination = nil
}

// include is \i.
func (s *shell) include(ctx context.Context, given argument) error {
	if s.includes == maxIncludes {
		return usagef(`\i is nested more than %d deep`, maxIncludes).WithHint("does %s include itself?", given.path())
	}
	script, err := exec.ReadScriptFile(given.path())
	if err != nil {
		return err
	}
	s.includes++
	defer func() { s.includes-- }()
	return s.runScript(ctx, script)
}

// editOutside is \e. What the editor saves is put at the prompt, to be checked before it is run.
func (s *shell) editOutside(ctx context.Context, given argument) error {
	path := given.path()
	if path == "" {
		file, err := os.CreateTemp("", "pulsq-*.sql")
		if err != nil {
			return err
		}
		path = file.Name()
		defer os.Remove(path)
		_, err = file.WriteString(s.lastText + "\n")
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	editor := editorCommand(ctx, path)
	err := s.terminal.Lend(func(in, out *os.File) error {
		editor.Stdin, editor.Stdout, editor.Stderr = in, out, out
		return editor.Run()
	})
	select {
	case <-s.Interrupts: // a Ctrl-C that was meant for the editor
	default:
	}
	if err != nil {
		return usererr.Failedf("the editor failed: %w", err).WithHint("set EDITOR to the command that starts your editor")
	}
	edited, err := exec.ReadScriptFile(path)
	s.draft = strings.TrimSpace(strings.ReplaceAll(edited.Text, "\r\n", "\n"))
	return err
}

// editorCommand lets the user's shell read $EDITOR, as git does, because it may have arguments and quotes.
func editorCommand(ctx context.Context, path string) *osexec.Cmd {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	if runtime.GOOS == "windows" {
		words := append(strings.Fields(cmp.Or(editor, "notepad")), path)
		return osexec.CommandContext(ctx, words[0], words[1:]...)
	}
	return osexec.CommandContext(ctx, "sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", path)
}
