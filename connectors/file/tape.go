package file

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	// A tape keeps its first tapeMemory bytes in memory, and up to tapeLimit in a temporary file.
	tapeMemory = 8 << 20
	tapeLimit  = 512 << 20
	// tapeMargin is more than a scan can read while it is being stopped.
	tapeMargin = 32 << 20
	tapeBlock  = 256 << 10
)

// errPaused says that an input has nothing more for now.
var errPaused = errors.New("input has paused")

// tape is a pipe that can be read again from the start, for as long as it has been kept. Waiting for it can be
// cancelled with no loss. It has one reader at a time.
type tape struct {
	name   string
	source io.Reader
	closer io.Closer

	// block holds the latest bytes, which end at length. While reading is set it belongs to the read in progress.
	block   []byte
	reading chan blockRead
	end     error

	lock     sync.Mutex
	length   int64
	memory   []byte
	overflow *os.File
	lost     bool
}

type blockRead struct {
	n   int
	err error
}

// lazyFile opens on its first read, because opening a named pipe waits for a writer.
type lazyFile struct {
	path string
	lock sync.Mutex
	file *os.File
}

func (l *lazyFile) Read(p []byte) (int, error) {
	if l.file == nil {
		file, err := os.Open(l.path)
		if err != nil {
			return 0, err
		}
		l.lock.Lock()
		l.file = file
		l.lock.Unlock()
	}
	return l.file.Read(p)
}

func (l *lazyFile) Close() error {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.file.Close()
}

func newPipeTape(path string) *tape {
	pipe := &lazyFile{path: path}
	return &tape{name: path, source: pipe, closer: pipe}
}

func (t *tape) canRewind() bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	return !t.lost && t.length < tapeLimit-tapeMargin
}

func (t *tape) close() {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.lose(); t.closer != nil {
		_ = t.closer.Close() // it was only read
	}
}

func (t *tape) lose() {
	if t.overflow != nil {
		_ = t.overflow.Close() // its content is no longer wanted
		_ = os.Remove(t.overflow.Name())
	}
	t.memory, t.overflow, t.lost = nil, nil, true
}

// keep adds the block to what is kept. If that fails the tape still plays, but only once.
func (t *tape) keep(toDisk bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	switch t.length += int64(len(t.block)); {
	case t.lost:
	case t.length <= tapeMemory:
		if t.length > tapeBlock {
			t.memory = slices.Grow(t.memory, tapeMemory-len(t.memory)) // once, where append would copy it many times
		}
		t.memory = append(t.memory, t.block...)
	case !toDisk || t.length > tapeLimit || t.writeOverflow() != nil:
		t.lose()
	}
}

func (t *tape) writeOverflow() (err error) {
	if t.overflow == nil {
		if t.overflow, err = os.CreateTemp("", "pulsq-pipe-"); err != nil {
			return err
		}
		_ = os.Remove(t.overflow.Name()) // where an open file can go, nothing is left even after a kill
	}
	_, err = t.overflow.Write(t.block)
	return err
}

// tapeReader reads a tape from its start.
type tapeReader struct {
	tape   *tape
	ctx    context.Context
	offset int64
	// deadline, if set, is when Read stops waiting and returns errPaused.
	deadline time.Time
	// toDisk is whether the input is worth keeping beyond what fits in memory.
	toDisk bool
}

func (r *tapeReader) Read(p []byte) (n int, err error) {
	t := r.tape
	for r.offset == t.length {
		if err := r.await(); err != nil {
			return 0, err
		}
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	switch unread, inMemory := t.length-r.offset, int64(len(t.memory)); {
	case unread <= int64(len(t.block)):
		n = copy(p, t.block[int64(len(t.block))-unread:])
	case t.lost:
		return 0, usererr.Failedf("%s has been read already", t.name).WithHint("save it to a file to query it more than once")
	case r.offset < inMemory:
		n = copy(p, t.memory[r.offset:])
	default:
		n, err = t.overflow.ReadAt(p[:min(int64(len(p)), unread)], r.offset-inMemory)
	}
	r.offset += int64(n)
	return n, err
}

// await waits for the next block.
func (r *tapeReader) await() error {
	t := r.tape
	if t.end != nil {
		return t.end
	}
	if t.reading == nil {
		if t.block == nil {
			t.block = make([]byte, tapeBlock)
		}
		block, done := t.block[:tapeBlock], make(chan blockRead, 1)
		t.block, t.reading = block[:0], done
		go func() {
			n, err := t.source.Read(block)
			done <- blockRead{n, err}
		}()
	}
	var expired <-chan time.Time
	if !r.deadline.IsZero() {
		expired = time.After(time.Until(r.deadline))
	}
	select {
	case read := <-t.reading:
		t.block, t.reading, t.end = t.block[:read.n], nil, read.err
		t.keep(r.toDisk)
		return nil
	case <-expired:
		return errPaused
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}
