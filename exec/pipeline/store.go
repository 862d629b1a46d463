package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/usererr"
)

// FormatVersion is that of the checkpoints which are written. Every earlier one can be read.
const FormatVersion = 1

// The files of a pipeline's folder. The parts of checkpoints are named part-KIND-NUMBER.
// Any other file there is the user's, since --state may name a folder that has other uses.
const (
	manifestFile   = "checkpoint"
	partPrefix     = "part-"
	statusFile     = "status.json"
	lockFile       = "lock"
	deadLetterFile = "dead-letters.jsonl"
	// DeploymentFile is there if the pipeline was deployed to Flink.
	DeploymentFile = "flink.json"

	manifestHeader = "pulsq-checkpoint %d %08x"
	// lockPatience outlasts a look at the lock by another command.
	lockPatience = time.Second
)

// manifest is a checkpoint's root. Replacing it is what makes a checkpoint count. Fields may be added, but not changed.
type manifest struct {
	Number int64     `json:"number"`
	Taken  time.Time `json:"taken"`
	// Done says that all input has ended.
	Done bool `json:"done,omitempty"`
	// Start, after a reset, takes the place of the start setting.
	Start  string `json:"start,omitempty"`
	Layout layout `json:"layout"`
	// Typing numbers the rules that gave the state its types. A pipeline keeps those that it began with.
	Typing int `json:"typing,omitempty"`
	// Types has the inferred types, by table.
	Types   map[string][]byte `json:"types,omitempty"`
	Sources []savedSource     `json:"sources"`
	Outputs []savedOutput     `json:"outputs"`
	// State is absent until the first checkpoint. Journal has the input since State, and Pending the outputs' blocks.
	State   part `json:"state,omitzero"`
	Journal part `json:"journal,omitzero"`
	Pending part `json:"pending,omitzero"`
}

// currentTyping is the Typing of a new pipeline. Zero is what catalog.Env.FirstTyping describes.
const currentTyping = 1

func (m *manifest) hasFirstTyping() bool { return m.State.Name != "" && m.Typing == 0 }

// flowOptions plans the pipeline in the way that its state was made, if it has any.
func (m *manifest) flowOptions(types map[string][]byte, notify func(catalog.Notice)) exec.FlowOptions {
	return exec.FlowOptions{SavedTypes: types, FirstTyping: m.hasFirstTyping(), FirstPlanning: m.State.Name != "" && !m.Layout.Placed, Notify: notify}
}

type savedSource struct {
	Table     string                      `json:"table"`
	Hold      string                      `json:"hold,omitempty"`
	Positions map[string]catalog.Position `json:"positions,omitempty"`
}

type savedOutput struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// Mark is where the sink stood before the output's Blocks in Pending.
	Mark   catalog.Mark `json:"mark,omitempty"`
	Blocks int          `json:"blocks,omitempty"`
}

// part is the first Size bytes of a file, with their CRC-32C.
type part struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Sum  uint32 `json:"sum"`
}

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// errNeedsReset is wrapped by the errors that --reset overcomes.
var errNeedsReset = errors.New("cannot go on from where it was")

const resetHint = "--reset earliest or --reset latest starts it anew, with no state"

// store is a pipeline's folder.
type store struct{ dir string }

func (s store) path(name string) string { return filepath.Join(s.dir, name) }

func (s store) damaged(format string, args ...any) error {
	return usererr.Failedf("the pipeline %w: the checkpoint in %s is damaged: %s", errNeedsReset, s.dir, fmt.Sprintf(format, args...)).WithHint(resetHint)
}

func (s store) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	if _, gone := os.Stat(s.dir); errors.Is(gone, fs.ErrNotExist) {
		return s.damaged("its folder was removed while the pipeline ran")
	}
	return usererr.Failedf("cannot write a checkpoint in %s: %w", s.dir, err).WithHint("the last one is intact, and the pipeline will go on from it")
}

// lock makes the folder and takes it for this process.
func (s store) lock(ctx context.Context) (unlock func(), _ error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, usererr.Failedf("cannot make the state folder: %w", err).WithHint("choose another with --state")
	}
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(s.path(lockFile))
	switch _, err := lock.TryLockContext(patience, lockPatience/50); {
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		return nil, usererr.Failedf("%w: it has the state folder %s", catalog.ErrHeld, s.dir)
	case ctx.Err() == nil && err != nil:
		return nil, usererr.Failedf("cannot lock the state folder: %w", err).WithHint("choose another with --state")
	case err != nil:
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil // The lock ends with the process in any case.
}

func (s store) locked() bool {
	lock := flock.New(s.path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// parts lists the files of checkpoints.
func (s store) parts() (names []string) {
	entries, _ := os.ReadDir(s.dir) // A folder that cannot be read fails elsewhere.
	for _, entry := range entries {
		if partName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

var partName = regexp.MustCompile(`^` + partPrefix + `(state|journal|output)-\d+$`)

// remove deletes the pipeline's own files, and the folder if that empties it. It keeps any dead letters, and returns their file.
func (s store) remove() (deadLetters string, err error) {
	names := s.parts()
	for _, name := range []string{manifestFile, statusFile, DeploymentFile} {
		names = append(names, name, name+".new")
	}
	if info, err := os.Stat(s.path(deadLetterFile)); err == nil && info.Size() > 0 {
		deadLetters = s.path(deadLetterFile)
	} else {
		names = append(names, deadLetterFile)
	}
	for _, name := range append(names, lockFile) {
		if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", usererr.Failedf("cannot remove the state: %w", err)
		}
	}
	_ = os.Remove(s.dir) // It fails if something is left.
	return deadLetters, nil
}

// read returns the manifest, or nil if the pipeline has never run.
func (s store) read() (*manifest, error) {
	data, err := os.ReadFile(s.path(manifestFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.parts() == nil:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, s.damaged("the file %s is missing", manifestFile)
	case err != nil:
		return nil, usererr.Failedf("cannot read the checkpoint: %w", err)
	}
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var version int
	var sum uint32
	_, err = fmt.Sscanf(string(header), manifestHeader, &version, &sum)
	if err == nil && version > FormatVersion {
		return nil, invalidf("the checkpoint in %s has format %d, and this pulsq reads formats up to %d", s.dir, version, FormatVersion).WithHint("use a newer pulsq")
	}
	m := &manifest{}
	if err != nil || sum != checksum(0, body) || json.Unmarshal(body, m) != nil {
		return nil, s.damaged("the file %s does not match its checksum", manifestFile)
	}
	return m, nil
}

// inspect is read for those who do not run the pipeline. It also checks the parts, unless a run may be replacing them.
// With a damaged part it returns both the manifest and the error.
func (s store) inspect() (*manifest, error) {
	m, err := s.read()
	if m == nil || s.locked() {
		return m, err
	}
	for _, p := range []part{m.State, m.Journal, m.Pending} {
		if p.Name == "" {
			continue
		}
		file, err := s.open(p)
		if err == nil {
			_ = file.Close() // It was only read.
		} else if !s.locked() {
			return m, err
		}
	}
	return m, nil
}

// write replaces the manifest, for good. Its parts must be on disk already.
func (s store) write(m *manifest) error {
	body, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	body = append(body, '\n')
	data := append(fmt.Appendf(nil, manifestHeader+"\n", FormatVersion, checksum(0, body)), body...)
	if err := s.replace(manifestFile, data, true); err != nil || goruntime.GOOS == "windows" {
		return s.cannotWrite(err)
	}
	dir, err := os.Open(s.dir)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	return s.cannotWrite(err)
}

func (s store) replace(name string, data []byte, sync bool) error {
	f, err := os.OpenFile(s.path(name+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), s.path(name))
}

// discard removes the named parts, except those that the manifest uses. One that stays is removed at the next start.
func (s store) discard(m *manifest, names ...string) {
	for _, name := range names {
		if name != "" && name != m.State.Name && name != m.Journal.Name && name != m.Pending.Name {
			_ = os.Remove(s.path(name))
		}
	}
}

// partWriter writes a part.
type partWriter struct {
	part
	file *os.File
}

func (s store) create(kind string, number int64) (*partWriter, error) {
	w := &partWriter{part: part{Name: fmt.Sprintf("%s%s-%d", partPrefix, kind, number)}}
	var err error
	w.file, err = os.OpenFile(s.path(w.Name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return w, s.cannotWrite(err)
}

func (w *partWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.Size, w.Sum = w.Size+int64(n), checksum(w.Sum, data[:n])
	return n, err
}

// sync makes sure that what has been written of a part is on disk.
func (s store) sync(p part) error {
	if p.Name == "" {
		return nil
	}
	f, err := os.OpenFile(s.path(p.Name), os.O_WRONLY, 0)
	if err == nil {
		err = errors.Join(f.Sync(), f.Close())
	}
	return s.cannotWrite(err)
}

// open returns a part's bytes, once it has checked them all.
func (s store) open(p part) (io.ReadCloser, error) {
	f, err := os.Open(s.path(p.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.damaged("the file %s is missing", p.Name)
	} else if err != nil {
		return nil, usererr.Failedf("cannot read the checkpoint: %w", err)
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.CopyBuffer(sum, io.NewSectionReader(f, 0, p.Size), make([]byte, 256<<10))
	if err != nil {
		err = usererr.Failedf("cannot read the checkpoint: %w", err)
	} else if size != p.Size || sum.Sum32() != p.Sum {
		err = s.damaged("the file %s does not match its checksum", p.Name)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, 0, p.Size), f}, nil
}
