package repl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/connectors/demo"
	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/syntax"
	"github.com/pulsq/pulsq/render"
)

// The prompt as a whole is tested through the real binary, in package cmd.

func demoSession() *exec.Session {
	return exec.NewSession(exec.Config{Catalogs: map[string]catalog.Catalog{demo.CatalogName: demo.New()}, Catalog: demo.CatalogName, Interactive: true})
}

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1; SELECT\n2":              `["SELECT 1" true]["SELECT\n2" false]`,
		"\\d t;\nSELECT ';\n\\x';":         `[d"t" true]["SELECT ';\n\\x'" true]`,
		"\\o it's.csv\n-- c\n\\timing":     `[o"it's.csv" true][timing"" true]`,
		"SELECT 1; \\x on":                 `["SELECT 1" true][x"on" true]`,
		"\\chart line":                     `[chart"line" true]`,
		"\\chart SELECT 1\n":               `[chart"SELECT 1" false]`,
		"\\chart bars SELECT\n1; SELECT 2": `[chart"bars SELECT\n1" true]["SELECT 2" false]`,
		"Exit;":                            `[q"" true]`,
		"help hop":                         `[h"hop" true]`,
		"SELECT\nexit":                     `["SELECT\nexit" false]`,
		"-- only a comment":                ``,
	} {
		got := ""
		for _, item := range split(text) {
			got += fmt.Sprintf("[%s%q %v]", item.command, text[item.span.Start:item.span.End], item.finished)
		}
		if got != want {
			t.Errorf("split(%q) = %s, want %s", text, got, want)
		}
		for indent := 200; indent < 260; indent++ {
			if got, want := len(split(strings.Repeat(" ", indent)+text)), len(split(text)); got != want {
				t.Errorf("after %d spaces, %q has %d items", indent, text, got)
			}
		}
	}
}

func TestHelpExamplesAreValid(t *testing.T) {
	for _, topic := range helpTopics() {
		session, text := demoSession(), ""
		for _, line := range topic.lines {
			if example, ok := strings.CutPrefix(line, "> "); ok {
				text += example + "\n"
			}
		}
		for _, piece := range syntax.Split(text) {
			if _, err := session.Prepare(t.Context(), exec.Source{Text: text, Span: piece.Span}, exec.Options{}); err != nil {
				t.Errorf("%s: %s", topic.names[0], strings.Join(render.Display{}.Error(err), "\n"))
			}
		}
	}
}

func TestAnyTextCanBeCompletedAndChecked(t *testing.T) {
	l := &language{session: demoSession()}
	parts := rapid.SampledFrom(append(strings.Fields(`SELECT FROM WITH AS SET USE SHOW views v shipping tumble CAST
		. , ( ) ; = * - / ' " -- /* é 1 \ \d \chart \h \x bars help`), " ", " ", " ", " ", "\n"))
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(rapid.SliceOf(parts).Draw(t, "before"), ""), strings.Join(rapid.SliceOf(parts).Draw(t, "after"), "")
		text := before + after
		if span := l.Complete(t.Context(), text, len(before)).Span; span.Start < 0 || span.Start > len(before) || span.End < len(before) || span.End > len(text) {
			t.Fatalf("the completion is for %v", span)
		}
		if span := l.Check(t.Context(), text, len(before)).Span; span.Start > span.End || span.End > len(text) {
			t.Fatalf("the advice is for %v", span)
		}
	})
}

// dialled is a connector that notes being used.
type dialled struct{ urls *[]string }

func (d dialled) Open(_ context.Context, _ catalog.Env, spec catalog.Spec) (*catalog.Table, error) {
	*d.urls = append(*d.urls, spec.Options["url"])
	return nil, errors.ErrUnsupported
}

func (d dialled) Sink(ctx context.Context, env catalog.Env, spec catalog.Spec, _ catalog.SinkRequest) (catalog.Sink, error) {
	_, err := d.Open(ctx, env, spec)
	return nil, err
}

func TestTypingAnAddressSendsItNothing(t *testing.T) {
	var urls []string
	l := &language{session: exec.NewSession(exec.Config{Connectors: map[string]catalog.Connector{"postgres": dialled{&urls}}})}
	const create = "CREATE TABLE t WITH (connector = 'postgres', URL = 'postgres://me:secret@half-typed')"
	for _, text := range []string{create, create + "; SELECT * FROM t", create + " AS SELECT 1 AS n", "EXPLAIN (TYPE VALIDATE) " + create + " AS SELECT 1 AS n", "PREPARE p FROM " + create + " AS SELECT 1 AS n"} {
		if l.Check(t.Context(), text, len(text)); urls != nil {
			t.Errorf("%s reached %s", text, urls)
			urls = nil
		}
	}
}
