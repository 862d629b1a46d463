package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pulsq/pulsq/internal/home"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
)

// entry is a file that a path names: a regular one with its info, or else a tape.
type entry struct {
	name string
	info fs.FileInfo
	tape *tape
	// borrowed is set for a regular file that is open already, and is not ours to close.
	borrowed *os.File
}

func (e entry) size() int64 {
	if e.info == nil {
		return 0
	}
	return e.info.Size()
}

// list returns the files that a path or a pattern names, in order of name. There is at least one.
func (c *Connector) list(path string) ([]entry, error) {
	if path == stdinPath {
		return c.listStdin()
	}
	path = home.Expand(path)
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(path, "*?[{"):
		return glob(path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, usererr.Invalidf(usererr.Span{}, "file %q does not exist", path).Suggest(filepath.Clean(path), siblings(path))
	case err != nil:
		return nil, readError(path, err)
	case info.IsDir():
		return nil, usererr.Invalidf(usererr.Span{}, "%q is a folder", path).WithHint("name its files, as in '%s'", filepath.Join(path, "*.jsonl"))
	case info.Mode().IsRegular():
		return []entry{{name: path, info: info}}, nil
	}
	return []entry{{name: path, tape: c.tape(path, func() *tape { return newPipeTape(path) })}}, nil
}

func (c *Connector) listStdin() ([]entry, error) {
	if c.stdin == nil {
		return nil, usererr.Invalidf(usererr.Span{}, "stdin is not free to be read as a table").
			WithHint("pipe the rows in, and give the SQL with -e or -f")
	}
	if f, ok := c.stdin.(*os.File); ok {
		info, statErr := f.Stat()
		if offset, err := f.Seek(0, io.SeekCurrent); statErr == nil && err == nil && offset == 0 && info.Mode().IsRegular() {
			return []entry{{name: stdinName, info: info, borrowed: f}}, nil
		}
	}
	return []entry{{name: stdinName, tape: c.tape(stdinPath, func() *tape { return &tape{name: stdinName, source: c.stdin} })}}, nil
}

func (c *Connector) tape(path string, create func() *tape) *tape {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.tapes[path] == nil {
		c.tapes[path] = create()
	}
	return c.tapes[path]
}

// glob leaves out hidden files, as a shell does.
func glob(pattern string) ([]entry, error) {
	paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, usererr.Invalidf(usererr.Span{}, "file %q does not exist, and is not a valid pattern", pattern)
	}
	if err != nil {
		return nil, usererr.Failedf("cannot list %s: %w", pattern, err)
	}
	slices.Sort(paths)
	var entries []entry
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			entries = append(entries, entry{name: path, info: info})
		}
	}
	if entries == nil {
		return nil, usererr.Invalidf(usererr.Span{}, "no file matches %q", pattern)
	}
	return entries, nil
}

func siblings(path string) []string {
	files, _ := os.ReadDir(filepath.Dir(path))
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = filepath.Join(filepath.Dir(path), f.Name())
	}
	return paths
}

func readError(name string, err error) error {
	if _, ok := errors.AsType[*usererr.Error](err); ok {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return usererr.Failedf("cannot read %s: %w", name, err)
}
