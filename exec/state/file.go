package state

import (
	"errors"
	"io"
	"math"
	"os"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/usererr"
)

// File is a spill file: written through its Writer, then read any number of times.
type File struct {
	*operator.Writer
	file *os.File
	// named is set where an open file cannot be removed.
	named bool
}

// NewFile creates a spill file in the query's temporary folder.
func NewFile(env *operator.Env) (*File, error) {
	dir, err := env.TempDir()
	if err != nil {
		return nil, spillError(err)
	}
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, spillError(err)
	}
	// Without a name, it takes no room after even a kill.
	return &File{Writer: operator.NewWriter(explained{file}), file: file, named: os.Remove(file.Name()) != nil}, nil
}

// explained is a file whose failures to write say what to do about them.
type explained struct{ file *os.File }

func (e explained) Write(b []byte) (int, error) {
	n, err := e.file.Write(b)
	return n, spillError(err)
}

// Reader returns a reader of what has been written, from its start.
func (f *File) Reader() (*operator.Reader, error) {
	if err := f.Flush(); err != nil {
		return nil, err
	}
	return operator.NewReader(io.NewSectionReader(f.file, 0, math.MaxInt64)), nil
}

// seal ends writing, and gives back the buffer. It does nothing to a nil File.
func (f *File) seal() error {
	if f == nil {
		return nil
	}
	err := f.Flush()
	f.Writer = nil
	return err
}

// readAt fills b from a sealed file.
func (f *File) readAt(b []byte, offset int64) error {
	_, err := f.file.ReadAt(b, offset)
	return spillError(err)
}

// Close removes the file. It does nothing to a nil or closed File.
func (f *File) Close() error {
	if f == nil || f.file == nil {
		return nil
	}
	file := f.file
	f.file, f.Writer = nil, nil
	if err := file.Close(); err != nil || !f.named {
		return err
	}
	return os.Remove(file.Name())
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return usererr.Failedf("cannot keep state on disk: %w", err).WithHint("make room in %s, set TMPDIR, or raise memory_limit", os.TempDir())
}

const (
	partitionBits = 4
	// Fanout is how many files a Partitions has.
	Fanout = 1 << partitionBits
	// MaxLevel is the deepest level at which Partitions can still tell keys apart.
	MaxLevel = 32/partitionBits - 1
)

// Partitions is a set of spill files among which keys are shared out by hash.
type Partitions struct {
	Files [Fanout]*File
	// Level counts from zero. The keys of one file are spread out again by a set one level deeper.
	Level int
}

// NewPartitions creates the files.
func NewPartitions(env *operator.Env, level int) (*Partitions, error) {
	p := &Partitions{Level: level}
	for i := range p.Files {
		var err error
		if p.Files[i], err = NewFile(env); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// Of returns the number of the file for a key's hash. It uses the bits that a Table does not.
func (p *Partitions) Of(hash uint64) int { return int(hash >> (p.Level * partitionBits) % Fanout) }

// Close removes the files. It does nothing to a nil Partitions.
func (p *Partitions) Close() error {
	if p == nil {
		return nil
	}
	var err error
	for _, file := range p.Files {
		err = errors.Join(err, file.Close())
	}
	return err
}
