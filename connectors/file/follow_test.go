package file

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pulsq/pulsq/catalog"
)

func TestFollow(t *testing.T) {
	inFolder(t, "a.log", "{\"n\":1}\n{\"n\":")
	q := newQuery(t, "*.log")
	q.env.Follow = true
	must(t, q.start())
	q.await("1")
	appendTo(t, "a.log", "2}")
	q.await("2")
	appendTo(t, "b.log", "{\"n\":3}\n")
	q.await("3")
	appendTo(t, "a.log", "\n{\"n\":4}\n")
	q.await("4")

	must(t, os.Rename("a.log", "a.old"))
	appendTo(t, "a.old", "{\"n\":5}\n")
	appendTo(t, "a.log", "{\"n\":6}\n")
	q.await("5", "6")

	must(t, os.WriteFile("b.log", []byte("{\"n\":70}\n"), 0o600))
	q.await("70")
	expect(t, q.notices, "b.log has been truncated, and is read from its start")

	appendTo(t, "a.log", "{\"n\":8}\n")
	must(t, q.start())
	q.await("8")
}

func TestPipeThatTrickles(t *testing.T) {
	for first, second := range map[string]string{"{\"n\":1}\n": "{\"n\":2}\n", "n\n1\n": "2\n"} {
		r, w, err := os.Pipe()
		must(t, err)
		q := newQuery(t, "-")
		q.connector = New(r)
		_, err = w.WriteString(first)
		must(t, err)
		must(t, q.start())
		q.await("1")
		_, err = w.WriteString(second)
		must(t, err)
		q.await("2")
		must(t, w.Close())
		expect(t, q.all(), "1", "2")
		must(t, r.Close())
	}
}

func TestPipeIsReadAgainAfterWidening(t *testing.T) {
	const count = 2 * tapeMemory / 80
	q := newQuery(t, "-")
	q.connector = New(io.MultiReader(strings.NewReader(numbered(count)), strings.NewReader(`{"n":0.5}`)))
	defer q.connector.Close()
	q.all()
	q.table, q.fields = q.table.Inference.Widen(q.rejected), nil
	if rows := q.all(); len(rows) != count+1 || rows[count] != "0.5 null" || !strings.HasPrefix(rows[count-1], "209714.0 ") {
		t.Errorf("got %d rows, ending with %q", len(rows), rows[len(rows)-2:])
	}
}

func TestPositionsOfFollowedFilesCanBeAskedForLater(t *testing.T) {
	inFolder(t, "a.jsonl", "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n{\"n\":4}\n", "b.jsonl", "{\"n\":5}\n{\"n\":6}\n{\"n\":7}\n{\"n\":8}\n")
	q := newQuery(t, "*.jsonl")
	q.env.Follow, q.env.Settings.Until, q.env.Settings.ChunkSize = true, "caught_up", 8
	must(t, q.start())
	var ends []func() catalog.Position
	var rows []string
	var counts []int
	for len(rows) < 8 {
		chunk, err := q.split.Next(q.ctx)
		if must(t, err); chunk.Payload != nil {
			more, err := q.decode(chunk)
			must(t, err)
			rows = append(rows, more...)
			ends, counts = append(ends, chunk.LazyEnd), append(counts, len(rows))
		}
	}
	for i, end := range ends {
		q.position = end()
		expect(t, q.all(), rows[counts[i]:]...)
	}
}
