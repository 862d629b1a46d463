package pulsar

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"
)

// obeysFlags runs the real program with each flag that secures or routes a connection, and without it.
// It is here, and not in cmd, to share the secured cluster.
func (s *secured) obeysFlags(f *fixture) {
	home := f.TempDir()
	program := filepath.Join(home, "pulsq.exe")
	if out, err := exec.Command("go", "build", "-o", program, "-ldflags=-w", "github.com/pulsq/pulsq").CombinedOutput(); err != nil {
		f.Fatalf("%v\n%s", err, out)
	}
	const password = "open sesame"
	gives := func(status int, want string, flags ...[]string) {
		f.Helper()
		// The last of a repeated flag counts.
		args := slices.Concat([]string{"--url", s.config.URL, "--admin-url", s.config.AdminURL, "--schema", f.namespace}, slices.Concat(flags...))
		cmd := exec.CommandContext(f.Context(), program, args...)
		cmd.Env = []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home}
		out, _ := cmd.CombinedOutput()
		if text := string(out); cmd.ProcessState.ExitCode() != status || !strings.Contains(text, want) || strings.Contains(text, password) {
			f.Errorf("%q gave %v and %q, want status %d and %q", flags, cmd.ProcessState, text, status, want)
		}
	}
	const total = `{"total":19900}`
	sum := []string{"-e", "SELECT sum(n) AS total FROM open"}
	trust := []string{"--tls-trust-cert-path", s.authority.certFile}
	basic := []string{"--auth-plugin", "basic", "--auth-params", "userId:reader,password:" + password}

	gives(0, total, sum, trust, basic)
	gives(0, total, sum, trust, basic, []string{"--url", s.config.AdminURL, "--set", "read_path=bookies"})
	gives(1, "authentication failed", sum, trust, []string{"--auth-plugin", "basic", "--auth-params", "userId:reader,password:" + password + "!"})
	gives(1, "authentication failed", sum, trust)

	gives(1, "--tls-trust-cert-path", sum, basic)
	gives(0, total, sum, basic, []string{"--tls-allow-insecure"})
	otherName := []string{"--url", strings.Replace(s.config.URL, "127.0.0.1", "localhost", 1)}
	gives(1, "certificate", sum, trust, basic, otherName)
	gives(0, total, sum, trust, basic, otherName, []string{"--tls-enable-hostname-verification=false"})

	reader := f.issue("reader", s.authority)
	gives(0, total, sum, trust, []string{"--auth-plugin", "tls", "--auth-params", "tlsCertFile:" + reader.certFile + ",tlsKeyFile:" + reader.keyFile})
	gives(0, total, sum, trust, []string{"--auth-plugin", "tls", "--tls-cert-file", reader.certFile, "--tls-key-file", reader.keyFile})

	if s.outside.Received() != 0 {
		f.Error("the outside listener was used unasked")
	}
	// A standalone broker has its clients stay at the address that they first used, so that must come from the admin API.
	if gives(0, total, sum, trust, basic, []string{"--url", s.config.AdminURL, "--listener-name", "outside"}); s.outside.Received() == 0 {
		f.Error("the outside listener was not used")
	}
	gives(1, "nowhere", sum, trust, basic, []string{"--listener-name", "nowhere"})

	public, private := f.keyPair()
	_, another := f.keyPair()
	encryption := &client.ProducerEncryptionInfo{KeyReader: crypto.NewFileKeyReader(public, ""), Keys: []string{"key"}}
	f.send(f.producer("sealed", client.ProducerOptions{Schema: client.NewStringSchema(nil), Encryption: encryption}), values("for your eyes")...)
	f.admin(http.MethodPost, "sealed/permissions/reader", []string{"consume"})
	sealed := []string{"-e", "SELECT * FROM sealed"}
	gives(3, "--decryption-key", sealed, trust, basic)
	gives(0, "for your eyes", sealed, trust, basic, []string{"--decryption-key", another, "--decryption-key", private})
}
