// Package flink runs a real Flink cluster, with 16 slots and a SQL Gateway, for tests.
package flink

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsq/pulsq/internal/testcluster/cache"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
)

// Variable points tests at a cluster that is already running. It holds two URLs with a space between: the gateway's,
// then that of Flink's REST API.
const Variable = "PULSQ_TEST_FLINK"

const (
	version      = "2.3.0"
	startTimeout = 5 * time.Minute
)

//go:embed Cluster.java
var clusterSource []byte

// Cluster gives the addresses of a running cluster.
type Cluster struct{ Gateway, REST string }

// Start runs a cluster for as long as the test, with the connector whose Maven project is in a folder.
func Start(t *testing.T, connector string) Cluster {
	t.Helper()
	if gateway, rest, set := strings.Cut(os.Getenv(Variable), " "); set {
		return Cluster{gateway, rest}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	libraries := jvm.Libraries{Name: "flink-gateway-" + version, Artifacts: []string{"org.slf4j:slf4j-simple:1.7.36"}}
	for module := range strings.FieldsSeq("clients table-api-java-bridge table-planner-loader table-runtime connector-files json sql-gateway") {
		libraries.Artifacts = append(libraries.Artifacts, "org.apache.flink:flink-"+module+":"+version)
	}
	classPath, err := libraries.ClassPath(t.Context())
	must(err)
	jar, err := build(t.Context(), connector)
	must(err)
	ports, err := jvm.FreePorts(2)
	must(err)
	dir := t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "Cluster.java"), clusterSource, 0o644))
	log := filepath.Join(dir, "flink.log")
	process, err := jvm.Program{
		ClassPath: classPath + string(os.PathListSeparator) + jar,
		Flags: slices.Concat(jvm.QuickStart(), jvm.Opens("java.base/java.util", "java.base/java.lang"),
			[]string{"-Xmx2g", "-Djava.io.tmpdir=" + dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}),
		Main: "Cluster.java", Args: []string{fmt.Sprint(ports[0]), fmt.Sprint(ports[1])}, Dir: dir,
	}.Start(log)
	must(err)
	t.Cleanup(func() {
		process.Kill()
		if text, _ := os.ReadFile(log); t.Failed() {
			t.Logf("the end of Flink's log:\n%s", text[max(0, len(text)-20_000):])
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	must(process.Await(ctx, jvm.Listening(ports[1])))
	return Cluster{Gateway: fmt.Sprint("http://127.0.0.1:", ports[1]), REST: fmt.Sprint("http://127.0.0.1:", ports[0])}
}

// build returns the connector's jar, which it builds once for each state of its sources.
func build(ctx context.Context, project string) (string, error) {
	sources, sum := os.DirFS(project), sha256.New()
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if path == "target" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(sources, path)
		sum.Write(text)
		return err
	})
	if err != nil {
		return "", err
	}
	const jar = "pulsq-flink.jar"
	dir, err := cache.Dir(fmt.Sprintf("flink-connector-%.4x", sum.Sum(nil)), func(dir string) error {
		maven, err := jvm.Maven(ctx)
		if err != nil {
			return err
		}
		if output, err := exec.CommandContext(ctx, maven, "-B", "-q", "-f", project, "package").CombinedOutput(); err != nil {
			return fmt.Errorf("building the connector: %w\n%s", err, output)
		}
		built, err := os.ReadFile(filepath.Join(project, "target", jar))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, jar), built, 0o644)
	})
	return filepath.Join(dir, jar), err
}
