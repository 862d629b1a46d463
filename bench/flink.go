package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster/jvm"
)

const flinkVersion = "2.3.0"

//go:embed FlinkRunner.java
var flinkRunnerSource []byte

// flink is one JVM that runs job after job, and so stays warm.
type flink struct {
	dir      string
	command  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	log      bytes.Buffer
}

// flinkLibraries returns what runs SQL on JSON in an embedded Flink.
func flinkLibraries(version string) jvm.Libraries {
	libraries := jvm.Libraries{Name: "flink-" + version}
	for module := range strings.FieldsSeq("clients table-api-java-bridge table-planner-loader table-runtime connector-base connector-files json") {
		libraries.Artifacts = append(libraries.Artifacts, "org.apache.flink:flink-"+module+":"+version)
	}
	return libraries
}

func (b *bench) startFlink(libraries jvm.Libraries, flags ...string) (*flink, error) {
	classPath, err := libraries.ClassPath(b.ctx)
	if err != nil {
		return nil, err
	}
	f := &flink{dir: filepath.Join(b.dir, "flink")}
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(f.dir, "FlinkRunner.java"), flinkRunnerSource, 0o644); err != nil {
		return nil, err
	}
	// Flink loads the runner's function by name, so it cannot be run from source.
	compiler := jvm.Program{ClassPath: classPath, Main: "com.sun.tools.javac.Main", Args: []string{"-proc:none", "FlinkRunner.java"}, Dir: f.dir}
	if output, err := compiler.Command(b.ctx).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling the Flink runner: %w\n%s", err, output)
	}
	flags = slices.Concat(flags, jvm.Opens("java.base/java.util", "java.base/java.lang"), []string{"-XX:+UseParallelGC", "-Xmx8g", "-Djava.io.tmpdir=" + f.dir})
	f.command = jvm.Program{ClassPath: f.dir + string(os.PathListSeparator) + classPath, Flags: flags, Main: "FlinkRunner"}.Command(b.ctx)
	f.command.Stderr = &f.log
	if f.requests, err = f.command.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := f.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	f.replies = bufio.NewReader(replies)
	return f, f.command.Start()
}

// run runs a script, and writes its changes to stdout. With no stdout Flink drops them unprinted, and the run is timed.
func (f *flink) run(script string, stdout io.Writer) (took cost, err error) {
	request, changes := filepath.Join(f.dir, "script.sql"), filepath.Join(f.dir, "changes.jsonl")
	if err := os.WriteFile(request, []byte(script), 0o644); err != nil {
		return took, err
	}
	if stdout != nil {
		request += "\t" + changes
	}
	if _, err = fmt.Fprintln(f.requests, request); err == nil {
		_, err = fmt.Fscanln(f.replies, &took.wall, &took.cpu, &took.peak)
	}
	if err != nil {
		f.stop()
		// A Java stack trace ends with its first cause.
		return took, fmt.Errorf("running Flink: %w\n%s", err, f.log.Bytes()[max(0, f.log.Len()-6000):])
	}
	if stdout == nil {
		return took, nil
	}
	written, err := os.ReadFile(changes)
	if err == nil {
		_, err = stdout.Write(written)
	}
	return took, err
}

// settle waits, for a few seconds at most, until the JVM has finished compiling and collecting after its last job.
func (f *flink) settle() {
	const step = 200 * time.Millisecond
	for range 25 {
		before := processCPU(f.command.Process.Pid)
		if time.Sleep(step); processCPU(f.command.Process.Pid)-before <= step/20 {
			return
		}
	}
}

func (f *flink) stop() {
	_ = f.command.Process.Kill() // it may have ended already
	_ = f.command.Wait()
}
