package exec

import (
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pulsq/pulsq/internal/usererr"
)

// maxScript is the size of the largest file of statements.
const maxScript = 64 << 20

// ReadScript reads the statements in r, which came from file. A byte order mark is obeyed.
func ReadScript(r io.Reader, file string) (Source, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxScript+1))
	if err != nil {
		return Source{}, usererr.Invalidf(usererr.Span{}, "cannot read the statements: %w", err)
	}
	if len(text) > maxScript {
		return Source{}, usererr.Invalidf(usererr.Span{}, "the statements are over the limit of %s", humanize.IBytes(maxScript)).
			WithHint("to query data on standard input, give the SQL with -e and read FROM stdin")
	}
	return Source{Text: string(text), File: file}, nil
}

// ReadScriptFile reads the statements in a file.
func ReadScriptFile(path string) (Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return Source{}, usererr.Invalidf(usererr.Span{}, "cannot read the statements: %w", err)
	}
	defer file.Close()
	return ReadScript(file, path)
}
