package exec

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

// prepareInclude reads a file of definitions. A relative path starts from the including file's folder.
func (st *Statement) prepareInclude(tree *ast.Include) error {
	if st.session.guest {
		return usererr.Invalidf(tree.Span(), "files cannot be included through the server")
	}
	path := tree.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(st.source.File), path)
	}
	file, err := ReadScriptFile(path)
	if err != nil {
		return usererr.At(err, tree.Span())
	}
	if flow := st.options.flow; flow != nil {
		flow.Texts = append(flow.Texts, file.Text)
	}
	st.Defines = true
	st.run = func(ctx context.Context, out Output) (Summary, error) {
		if slices.Contains(st.including, path) {
			return Summary{}, usererr.Invalidf(tree.Span(), "%s includes itself", path)
		}
		return Summary{Tag: "INCLUDE"}, st.include(ctx, file, out)
	}
	return nil
}

func (st *Statement) include(ctx context.Context, file Source, out Output) error {
	for _, piece := range syntax.Split(file.Text) {
		file.Span = piece.Span
		inner, err := st.session.Prepare(ctx, file, Options{flow: st.options.flow})
		if err != nil {
			return err
		}
		if !inner.Defines {
			return inner.texts.locate(usererr.Invalidf(piece.Span, "an included file may hold only definitions and settings"))
		}
		inner.including = append(slices.Clone(st.including), file.File)
		if _, err := inner.Run(ctx, out); err != nil {
			return err
		}
	}
	return nil
}
