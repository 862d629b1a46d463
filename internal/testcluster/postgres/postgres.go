// Package postgres runs a real PostgreSQL on loopback for a test or a benchmark.
package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pulsq/pulsq/internal/testcluster/conda"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
)

// Password is that of the user "tester".
const Password = "s3cret-of-the-test"

// Start starts a server that lasts as long as the test, and returns its URL. With -short it skips the test.
func Start(t testing.TB) string {
	if testing.Short() {
		t.Skip("needs PostgreSQL")
	}
	dir, err := os.MkdirTemp("", "pulsq-postgres-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	url, stop, err := StartIn(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return url
}

// StartIn starts a server in an empty folder, and returns its URL once it answers.
func StartIn(ctx context.Context, dir string) (url string, stop func(), err error) {
	bin, err := programs(ctx)
	if err != nil {
		return "", nil, err
	}
	owner, err := handOver(dir)
	if err != nil {
		return "", nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(bin, name), append(args, "-D", "data")...)
		c.Dir, c.SysProcAttr = dir, owner
		return c
	}
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644); err != nil {
		return "", nil, err
	}
	if out, err := command("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "tester", "-A", "scram-sha-256", "--pwfile", "password").CombinedOutput(); err != nil {
		return "", nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	ports, err := jvm.FreePorts(1)
	if err != nil {
		return "", nil, err
	}
	server := command("postgres", "-F", "-h", "127.0.0.1", "-k", "", "-p", strconv.Itoa(ports[0]))
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	}
	url = fmt.Sprintf("postgres://tester:%s@127.0.0.1:%d/postgres", Password, ports[0])
	if err := await(ctx, url); err != nil {
		stop()
		return "", nil, fmt.Errorf("waiting for PostgreSQL to start: %w", err)
	}
	return url, stop, nil
}

func await(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		if connection, err := pgx.Connect(ctx, url); err == nil {
			return connection.Close(ctx)
		} else if ctx.Err() != nil {
			return err
		}
	}
}

// programs returns the folder of Debian's server, or else of conda-forge's, which it installs.
func programs(ctx context.Context) (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	prefix, err := conda.Install(ctx, "postgresql", "postgresql")
	return filepath.Join(prefix, "bin"), err
}
