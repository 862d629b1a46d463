package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/usererr"
)

// writer appends to a file. It never removes a byte: after a crash it completes what it had begun.
type writer struct {
	file   *os.File
	header []byte
	// reached is the mark of the last Commit, if that succeeded. Nothing after it can be this writer's own.
	reached catalog.Mark
}

func openToAppend(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, usererr.Failedf("cannot write %s: %w", path, err)
	}
	return f, nil
}

func (w *writer) explain(err error) error {
	if err == nil {
		return nil
	}
	return usererr.Failedf("cannot write %s: %w", w.file.Name(), err)
}

func (w *writer) size() (int64, error) {
	size, err := w.file.Seek(0, io.SeekEnd)
	return size, w.explain(err)
}

// startLine makes the file's end a place for a row.
func (w *writer) startLine() error {
	size, err := w.size()
	if err != nil {
		return err
	}
	missing, last := w.header, []byte{0}
	if size > 0 {
		if _, err := w.file.ReadAt(last, size-1); err != nil || last[0] == '\n' {
			return w.explain(err)
		}
		missing = []byte{'\n'}
	}
	_, err = w.file.Write(missing)
	return w.explain(err)
}

// Write implements catalog.Writer.
func (w *writer) Write(_ context.Context, records []byte) error {
	_, err := w.file.Write(records)
	return w.explain(err)
}

// Flush implements catalog.Writer.
func (w *writer) Flush(context.Context) error { return w.explain(w.file.Sync()) }

// Commit implements catalog.Writer.
func (w *writer) Commit(ctx context.Context, after catalog.Mark, blocks [][]byte) (catalog.Mark, error) {
	var err error
	if len(blocks) == 0 || w.reached != nil && bytes.Equal(after, w.reached) {
		err = w.append(ctx, blocks)
	} else {
		err = w.complete(ctx, after, blocks)
	}
	if w.reached = nil; err == nil {
		err = w.Flush(ctx)
	}
	if err != nil {
		return nil, err
	}
	size, err := w.size()
	if err != nil {
		return nil, err
	}
	w.reached, err = json.Marshal(mark{size, sign(&input{file: w.file}, signatureLength)})
	return w.reached, err
}

// append adds blocks that are known to be new to the file now at the path, which may have been rotated, emptied or removed.
func (w *writer) append(ctx context.Context, blocks [][]byte) error {
	current, err := openToAppend(w.file.Name())
	if err != nil {
		return err
	}
	_ = w.file.Close() // What it had was synced.
	w.file = current
	if err := w.startLine(); err != nil {
		return err
	}
	for _, block := range blocks {
		if err := w.Write(ctx, block); err != nil {
			return err
		}
	}
	return nil
}

// complete appends the part of the blocks that does not follow the mark yet.
func (w *writer) complete(ctx context.Context, after catalog.Mark, blocks [][]byte) error {
	var from mark
	if err := json.Unmarshal(after, &from); err != nil {
		return usererr.Failedf("the saved place in %s is damaged: %w", w.file.Name(), err)
	}
	size, err := w.size()
	if err != nil {
		return err
	}
	changed := usererr.Failedf("%s was changed by something else, so it is not known which rows it lacks", w.file.Name()).
		WithHint("put the file back as it was at byte %d, or drop the pipeline", from.Offset)
	if size < from.Offset || !from.matches(&input{file: w.file}) {
		return changed
	}
	at := from.Offset
	for _, block := range blocks {
		present := make([]byte, min(max(size-at, 0), int64(len(block))))
		if _, err := w.file.ReadAt(present, at); err != nil && !errors.Is(err, io.EOF) {
			return w.explain(err)
		}
		if !bytes.HasPrefix(block, present) {
			return changed
		}
		if err := w.Write(ctx, block[len(present):]); err != nil {
			return err
		}
		at += int64(len(block))
	}
	return nil
}

// Forget implements catalog.Writer.
func (*writer) Forget(context.Context, catalog.Mark) error { return nil }

// Close implements catalog.Writer.
func (w *writer) Close() error { return w.explain(w.file.Close()) }
