//go:build unix

package cmd

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAPrintedAggregateWidens(t *testing.T) {
	const fraction = `{"k":"a","v":0.5}` + "\n" + `{"k":"b","v":1}` + "\n"
	for name, c := range map[string]struct {
		change func(t *testing.T, path string)
		want   []string
		bad    bool
	}{
		"by starting again": {
			change: func(t *testing.T, path string) { appendTo(t, path, fraction) },
			want:   []string{"-D,3", "+I,4.5"},
		},
		"unless the file was rotated": {
			change: func(t *testing.T, path string) {
				must(t, os.Rename(path, path+".1"))
				appendTo(t, path, fraction)
			},
			want: []string{"-U,3", "+U,4"}, bad: true,
		},
		"unless the file was truncated": {
			change: func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte(fraction), 0o600)) },
			want:   []string{"-U,3", "+U,4"}, bad: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "--follow", "-o", "csv", "-e", "SELECT sum(v) AS total FROM 'in.jsonl'")
			path := filepath.Join(cmd.Dir, "in.jsonl")
			appendTo(t, path, `{"k":"a","v":1}`+"\n"+`{"k":"b","v":2}`+"\n")
			stdout, stderr := start(t, cmd)
			lines := bufio.NewScanner(stdout)
			expect := func(want ...string) {
				for _, line := range want {
					if lines.Scan(); strings.TrimPrefix(lines.Text(), "'") != line {
						t.Fatalf("got %q, want %q", lines.Text(), line)
					}
				}
			}
			expect("__op__,total", "+I,3")
			c.change(t, path)
			expect(c.want...)
			must(t, cmd.Process.Signal(syscall.SIGTERM))
			if wantExit(t, cmd, 143); strings.Contains(stderr.String(), "cannot read") != c.bad {
				t.Errorf("stderr has %q", stderr)
			}
		})
	}
}
