package cmd

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pulsq/pulsq/internal/testcluster"
)

// binary is the real program, which all tests here drive. It has the race detector if they do.
var binary string

// patience is how long a test waits for something that should happen at once.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	// The tests run a separate build. Linking the whole program in too makes go test forget their results when it changes.
	_, _ = fmt.Fprintf(io.Discard, "%p", Execute)
	dir, err := os.MkdirTemp("", "pulsq-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "pulsq")
	args := []string{"build", "-o", binary, "-ldflags=-w -X github.com/pulsq/pulsq/cmd.version=1.2.3"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "..")...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	testcluster.Main(m)
}

// environment returns the variables of a user whose home is dir and who has configured nothing.
func environment(dir string) []string {
	return []string{
		"PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir, "XDG_CONFIG_HOME=" + filepath.Join(dir, "config"), "TERM=xterm-256color",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
}

// command returns the program with arguments, to run in a folder of its own.
func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = environment(cmd.Dir)
	t.Cleanup(func() {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
		}
	})
	return cmd
}

// TestCommandLine runs the scripts in testdata. They have one command more than usual: "exits N ARGS…" runs pulsq
// and requires an exit status.
func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir)...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "0"
				if err := ts.Exec(binary, args[1:]...); err != nil {
					got = strings.TrimPrefix(err.Error(), "exit status ")
				}
				if got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
	})
}
