package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster/jvm"
	"github.com/pulsq/pulsq/internal/testcluster/trino"
)

//go:embed JdbcTimes.java
var jdbcTimes []byte

// runServer times queries that need no table, so that both servers do the same work and only they differ.
func runServer(b *bench) error {
	peer, stop, err := trino.Start(b.ctx, true)
	if err != nil {
		return err
	}
	defer stop()
	own, stopOwn, err := b.serve()
	if err != nil {
		return err
	}
	defer stopOwn()
	for _, q := range []struct {
		title, sql   string
		warmUp, runs int
	}{
		{"a small query over JDBC", "SELECT n % 3, count(*) FROM UNNEST(sequence(1, 100)) t(n) GROUP BY 1", 200, 51},
		{"a million rows over JDBC", "SELECT a * 1000 + b, 'customer-' || CAST(b AS varchar), a / 4e0, b % 2 = 0 " +
			"FROM UNNEST(sequence(0, 999)) x(a), UNNEST(sequence(0, 999)) y(b)", 10, 3*b.runs + 2},
	} {
		fmt.Println(q.title)
		var took [2]time.Duration
		var checksums [2]int64
		for i, url := range []string{own, peer.URL} {
			if took[i], checksums[i], err = b.timeJDBC(url, q.sql, q.warmUp, q.runs); err != nil {
				return err
			}
		}
		note := fmt.Sprintf("%.2fx wall", took[1].Seconds()/took[0].Seconds())
		if checksums[0] != checksums[1] {
			b.disagreed, note = true, "DIFFERENT ANSWER"
		}
		fmt.Printf("  %-42s %8.4f s\n  %-42s %8.4f s %22s%s\n", "pulsq serve", took[0].Seconds(), "Trino", took[1].Seconds(), "", note)
	}
	return nil
}

func (b *bench) serve(flags ...string) (url string, stop func() *os.ProcessState, err error) {
	command := exec.CommandContext(b.ctx, b.pulsq, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() *os.ProcessState {
		_ = command.Process.Kill()
		_ = command.Wait()
		return command.ProcessState
	}
	line, _ := bufio.NewReader(log).ReadString('\n')
	url, listening := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !listening {
		stop()
		return "", nil, fmt.Errorf("pulsq serve: %s", line)
	}
	return url, stop, nil
}

func (b *bench) timeJDBC(url, sql string, warmUp, runs int) (median time.Duration, checksum int64, err error) {
	classPath, err := jvm.Libraries{Name: "trino-jdbc", Artifacts: []string{"io.trino:trino-jdbc:484"}}.ClassPath(b.ctx)
	if err != nil {
		return 0, 0, err
	}
	main := filepath.Join(b.dir, "JdbcTimes.java")
	if err := os.WriteFile(main, jdbcTimes, 0o644); err != nil {
		return 0, 0, err
	}
	args := []string{strings.Replace(url, "http", "jdbc:trino", 1), sql, strconv.Itoa(warmUp), strconv.Itoa(runs)}
	command := jvm.Program{ClassPath: classPath, Flags: []string{"-XX:+UseParallelGC"}, Main: main, Args: args}.Command(b.ctx)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &median, &checksum)
	}
	return median, checksum, err
}
