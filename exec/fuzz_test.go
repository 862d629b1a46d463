package exec_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/exec/exectest"
)

// FuzzStatement takes any text through the lexer, the lowering, the binder and the optimizer, and runs what is valid.
// The session has only topics in memory, so no text can reach a file or the network.
func FuzzStatement(f *testing.F) {
	for seed := range 40 {
		f.Add(newStreamCase(f, uint64(seed)).sql, seed%2 == 0)
	}
	if isFuzzing() {
		for _, sql := range scriptStatements(f) {
			f.Add(sql, false)
		}
	}
	f.Fuzz(func(t *testing.T, sql string, follow bool) {
		if strings.Contains(strings.ToLower(sql), "include") {
			t.Skip("INCLUDE reads files")
		}
		c := newStreamCase(t, 1)
		c.publish()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, _, err := exectest.Run(ctx, c.plain, sql, exec.Options{Follow: follow, Set: map[string]string{"until": "caught_up"}})
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatalf("%s\n%v", sql, err)
		}
	})
}

func isFuzzing() bool { return flag.Lookup("test.fuzz").Value.String() != "" }

// scriptStatements returns the short queries of the script tests.
func scriptStatements(f *testing.F) (statements []string) {
	paths, err := filepath.Glob("../testdata/*/*.test")
	if err != nil {
		f.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, s := range parseScript(string(text)) {
			if sql := strings.Join(s.input, "\n"); len(sql) < 600 && !strings.HasPrefix(sql, `\`) {
				statements = append(statements, withoutSemicolon(sql))
			}
		}
	}
	return statements
}
