//go:build unix

package cmd

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// start runs a command with its output in a pipe, and collects what it writes to standard error.
func start(t *testing.T, cmd *exec.Cmd) (stdout io.ReadCloser, stderr *strings.Builder) {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	stderr = &strings.Builder{}
	cmd.Stdout, cmd.Stderr = writer, stderr
	must(t, cmd.Start())
	must(t, writer.Close())
	must(t, reader.SetReadDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = reader.Close() })
	return reader, stderr
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, cmd *exec.Cmd, want int) {
	t.Helper()
	timer := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%v, want exit status %d", cmd.ProcessState, want)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
}

// unusedAddress returns a loopback address that this test held a moment ago, and on which nothing listens.
func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestReaderLeavingEndsTheQueryQuietly(t *testing.T) {
	for name, query := range map[string]string{
		"while writing": "SELECT * FROM demo.shop.views",
		"while idle":    "SELECT * FROM 'quiet.jsonl'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "--follow", "-e", query)
			appendTo(t, filepath.Join(cmd.Dir, "quiet.jsonl"), `{"n":1}`+"\n")
			stdout, stderr := start(t, cmd)
			_, err := bufio.NewReader(stdout).ReadString('\n')
			must(t, err)
			must(t, stdout.Close())
			if wantExit(t, cmd, 0); stderr.Len() > 0 {
				t.Errorf("stderr has %q", stderr)
			}
		})
	}
}

func TestSignalsLeaveWholeRows(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "--follow", "-e", "SELECT * FROM demo.shop.generator_test")
			stdout, stderr := start(t, cmd)
			lines := bufio.NewReader(stdout)
			_, err := lines.ReadString('\n')
			must(t, err)
			for range 20 { // timeout(1) sends more than one
				_ = cmd.Process.Signal(signal)
			}
			rest, err := io.ReadAll(lines)
			must(t, err)
			for line := range strings.Lines(string(rest)) {
				if !json.Valid([]byte(line)) || !strings.HasSuffix(line, "\n") {
					t.Fatalf("part of a row: %q", line)
				}
			}
			if wantExit(t, cmd, status); stderr.Len() > 0 {
				t.Errorf("stderr has %q", stderr)
			}
		})
	}
}

func TestSignalWhileWaitingForData(t *testing.T) {
	t.Parallel()
	cmd := command(t, "-e", "SELECT 1; SELECT * FROM stdin")
	_, err := cmd.StdinPipe()
	must(t, err)
	stdout, _ := start(t, cmd)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	must(t, cmd.Process.Signal(os.Interrupt))
	wantExit(t, cmd, 130)
}

func TestRowsAreFlushedWhenTheInputPauses(t *testing.T) {
	for format, want := range map[string]string{"jsonl": `{"n":2}`, "csv": "2", "table": "│ 2 │"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "-o", format, "-e", "SELECT n FROM 'log.jsonl' EMIT CHANGES")
			path := filepath.Join(cmd.Dir, "log.jsonl")
			appendTo(t, path, `{"n":1}`+"\n")
			stdout, _ := start(t, cmd)
			for lines := bufio.NewScanner(stdout); lines.Text() != want; {
				if !lines.Scan() {
					t.Fatalf("no line %s: %v", want, lines.Err())
				}
				if strings.Contains(lines.Text(), "1") {
					appendTo(t, path, `{"n":2}`+"\n")
				}
			}
		})
	}
}

func TestAPauseInAPipeIsNotTheEndOfItsHistory(t *testing.T) {
	t.Parallel()
	cmd := command(t, "--follow", "--set", "until=caught_up", "-e", "SELECT n FROM stdin")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, _ := start(t, cmd)
	rows := bufio.NewReader(stdout)
	for n := range 3 {
		want := fmt.Sprintf("{\"n\":%d}\n", n)
		_, err := io.WriteString(stdin, want)
		must(t, err)
		if got, _ := rows.ReadString('\n'); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	must(t, stdin.Close())
	must(t, cmd.Wait())
}

func TestFailedConnectionNamesTheAddress(t *testing.T) {
	for flag, scheme := range map[string]string{"--url": "pulsar://", "--admin-url": "http://"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			address := unusedAddress(t)
			cmd := command(t, flag, scheme+address, "--auth-plugin", "token", "--auth-params", "token:hunter2", "-e", "SELECT * FROM orders")
			_, stderr := start(t, cmd)
			wantExit(t, cmd, 1)
			if text := stderr.String(); !strings.Contains(text, address) || !strings.Contains(text, "hint:") || strings.Contains(text, "hunter2") {
				t.Errorf("stderr has %q", text)
			}
		})
	}
}

func TestStrayTextInACSVColumnDoesNotKeepItFromWidening(t *testing.T) {
	t.Parallel()
	ones := strings.Repeat("1,x\n", 200_000)
	cmd := command(t, "-e", "SELECT sum(v) AS total FROM stdin")
	cmd.Stdin = strings.NewReader("v,t\n" + ones + "oops,x\n0.25,x\n" + ones)
	stdout, stderr := start(t, cmd)
	got, err := io.ReadAll(stdout)
	must(t, err)
	if wantExit(t, cmd, 3); string(got) != `{"total":400000.25}`+"\n" || !strings.Contains(stderr.String(), "1 undecodable") {
		t.Errorf("got %s%s", got, stderr)
	}
}

func TestWritesGoOnAfterTheReaderHasLeft(t *testing.T) {
	cmd := command(t, "-e", "SELECT * FROM demo.shop.views; SELECT 1; INSERT INTO 'after.csv' SELECT 2 AS n")
	stdout, _ := start(t, cmd)
	must(t, stdout.Close())
	wantExit(t, cmd, 0)
	if written, err := os.ReadFile(filepath.Join(cmd.Dir, "after.csv")); string(written) != "n\n2\n" {
		t.Errorf("the file has %q (%v)", written, err)
	}
}

func TestSignalWhileWaitingForAnInitFile(t *testing.T) {
	cmd := command(t, "--init", "init.sql", "-e", "SELECT 1")
	path := filepath.Join(cmd.Dir, "init.sql")
	must(t, syscall.Mkfifo(path, 0o600))
	start(t, cmd)
	writer, err := os.OpenFile(path, os.O_WRONLY, 0) // It returns once pulsq has opened the other end.
	must(t, err)
	defer writer.Close()
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	wantExit(t, cmd, 143)
}

func TestEveryFileOfStatementsObeysItsByteOrderMark(t *testing.T) {
	cmd := command(t, "pipeline", "plan", ".")
	for name, sql := range map[string]string{"views.sql": "CREATE VIEW v AS SELECT 1 AS n", "p.sql": "INCLUDE 'views.sql'; INSERT INTO 'out.csv' SELECT n FROM v"} {
		appendTo(t, filepath.Join(cmd.Dir, name), "\xff\xfe"+strings.Join(strings.Split(sql, ""), "\x00")+"\x00")
	}
	must(t, syscall.Mkfifo(filepath.Join(cmd.Dir, "never-written.sql"), 0o600))
	start(t, cmd)
	wantExit(t, cmd, 0)
}
