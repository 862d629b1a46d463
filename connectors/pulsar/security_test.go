package pulsar

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/apache/pulsar-client-go/pulsar"
	"github.com/golang-jwt/jwt/v5"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/testcluster"
	"github.com/pulsq/pulsq/internal/testcluster/jvm"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// identity is a certificate and its key, also as files.
type identity struct {
	certificate       *x509.Certificate
	key               *ecdsa.PrivateKey
	certFile, keyFile string
}

// issue makes a certificate for 127.0.0.1, or an authority if issuer is nil.
func (f *fixture) issue(name string, issuer *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.must(err)
	id := &identity{key: key, certificate: &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()), Subject: pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer = id
	}
	der, err := x509.CreateCertificate(rand.Reader, id.certificate, issuer.certificate, &key.PublicKey, issuer.key)
	f.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	f.must(err)
	id.certFile, id.keyFile = f.writePEM("CERTIFICATE", der), f.writePEM("PRIVATE KEY", keyDER)
	return id
}

// secured is a cluster with TLS on the broker and the bookie, and with tokens, passwords, client certificates and authorization.
// The role "reader" may consume the topic "open", and do nothing else.
type secured struct {
	*fixture
	authority *identity
	secret    []byte
	config    Config // with no credentials
	// outside is the address of the listener of that name.
	outside *testcluster.Proxy
}

func (s *secured) token(role string, life time.Duration) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": role, "exp": time.Now().Add(life).Unix()}).SignedString(s.secret)
	s.must(err)
	return token
}

func (s *secured) as(plugin, params string) Config {
	config := s.config
	config.AuthPlugin, config.AuthParams = plugin, params
	return config
}

func startSecured(t *testing.T) *secured {
	s := &secured{fixture: &fixture{T: t}, secret: []byte(rand.Text() + rand.Text())}
	s.authority = s.issue("test authority", nil)
	server, adminToken := s.issue("server", s.authority), s.token("admin", time.Hour)
	ports, err := jvm.FreePorts(3)
	s.must(err)
	s.outside = testcluster.NewProxy(t, fmt.Sprintf("127.0.0.1:%d", ports[0]))
	listeners := fmt.Sprintf("inside:pulsar://127.0.0.1:%d,inside:pulsar+ssl://127.0.0.1:%d,outside:pulsar+ssl://%s", ports[2], ports[0], s.outside.Address)
	const providers = "org.apache.pulsar.broker.authentication.AuthenticationProvider"
	cluster := testcluster.Private(t, testcluster.Options{Token: adminToken, BrokerPort: ports[2], Settings: map[string]string{
		"authenticationEnabled":                "true",
		"authorizationEnabled":                 "true",
		"authenticationProviders":              providers + "Token," + providers + "Tls," + providers + "Basic",
		"basicAuthConf":                        s.writeFile("htpasswd", []byte("reader:$apr1$pulsqtst$o0lgQTEoUz76M2xf9qqgZ1\n")), // open sesame
		"advertisedListeners":                  listeners,
		"internalListenerName":                 "inside",
		"authenticationRefreshCheckSeconds":    "1",
		"tokenSecretKey":                       "data:;base64," + base64.StdEncoding.EncodeToString(s.secret),
		"superUserRoles":                       "admin",
		"brokerClientAuthenticationPlugin":     "org.apache.pulsar.client.impl.auth.AuthenticationToken",
		"brokerClientAuthenticationParameters": "token:" + adminToken,
		"transactionCoordinatorEnabled":        "false",

		"brokerServicePortTls":   strconv.Itoa(ports[0]),
		"webServicePortTls":      strconv.Itoa(ports[1]),
		"tlsCertificateFilePath": server.certFile,
		"tlsKeyFilePath":         server.keyFile,
		"tlsTrustCertsFilePath":  s.authority.certFile,

		"tlsProviderFactoryClass": "org.apache.bookkeeper.tls.TLSContextFactory",
		"tlsKeyStoreType":         "PEM",
		"tlsKeyStore":             server.keyFile,
		"tlsCertificatePath":      server.certFile,
	}})
	s.fixture = fixtureOn(t, cluster, client.ClientOptions{Authentication: client.NewAuthenticationToken(adminToken)})
	s.config = Config{
		URL: fmt.Sprintf("pulsar+ssl://127.0.0.1:%d", ports[0]), AdminURL: fmt.Sprintf("https://127.0.0.1:%d", ports[1]),
		TLSTrustCertsFile: s.authority.certFile, BookieAddresses: cluster.BookieAddresses,
	}
	for _, topic := range []string{"open", "closed"} {
		s.publish(topic, 1, numbered(0, 200)...)
	}
	s.admin(http.MethodPost, "open/permissions/reader", []string{"consume"})
	s.admin(http.MethodPost, "closed/permissions/reader", []string{"produce"}) // This opens the ledger list, but not the messages.
	return s
}

func TestSecuredCluster(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	q, all, token := query{topic: "open", columns: "n"}, numbers(0, 200), s.token("reader", time.Hour)

	s.run("one topic and no admin rights", func(f *fixture) {
		f = f.with(s.as("token", "token:"+token))
		f.agree(q, all...)
		f.agree(q.setting("start=-3"), all[197:]...)
		f.fails(query{topic: "closed", pinned: column("n", types.BigInt), set: []string{"read_path=bookies"}}, "not authorized")
		f.fails(query{topic: "opne"}, "not authorized")
		_, err := f.catalog.Schemas(f.Context())
		f.explains(err, "rights")
		named := []bound{{column: "namespace", in: []string{f.namespace}}, {column: "topic", in: []string{"open"}}}
		f.equal("its statistics", f.snapshot(query{topic: "system.topics", columns: "topic", where: named}).rows(), []string{"open"})
	})
	s.run("bookies over TLS", func(f *fixture) {
		config := s.as("token", token)
		f = f.with(config)
		f.snapshot(q)
		f.catalog.cluster.bookies.Close()
		f.catalog.cluster.bookies.DialTimeout = patientDial // A busy machine can miss the usual one.
		f.servedBy(f.snapshot(q), "bookies")
	})
	s.run("wrong credentials", func(f *fixture) {
		forged := token[:len(token)-8] + "AAAAAAAA"
		_, err := f.with(s.as("token", forged)).try(q)
		if f.explains(err, "authentication failed"); strings.Contains(usererr.From(err).Message, forged[:20]) {
			f.Errorf("the error shows the token: %v", err)
		}
		f.with(s.config).fails(q, "authentication failed", "--auth-plugin")
	})
	s.run("verification", func(f *fixture) {
		config := s.as("token", token)
		config.URL, config.AdminURL = strings.Replace(config.URL, "127.0.0.1", "localhost", 1), ""
		f.with(config).fails(q, "certificate")
		config.TLSSkipHostnameVerification = true
		f.equal("any host name", f.with(config).snapshot(q).rows(), all)
		config.TLSTrustCertsFile = f.issue("another authority", nil).certFile
		f.with(config).fails(q, "unknown authority", "--tls-trust-cert-path")
		config.TLSAllowInsecure = true
		f.equal("any certificate", f.with(config).snapshot(q).rows(), all)
	})
	s.run("mutual TLS from client.conf", func(f *fixture) {
		reader := f.issue("reader", s.authority)
		config, err := LoadClientConf(f.writeFile("client.conf", []byte(strings.ReplaceAll(fmt.Sprintf(
			"# comment\nwebServiceUrl=%s/\nbrokerServiceUrl=%s/\nauthPlugin=org.apache.pulsar.client.impl.auth.AuthenticationTls\n"+
				"authParams=tlsCertFile:%s,tlsKeyFile:%s\ntlsTrustCertsFilePath=%s\nuseKeyStoreTls=false\n",
			s.config.AdminURL, s.config.URL, reader.certFile, reader.keyFile, s.authority.certFile), `\`, "/"))))
		f.must(err)
		config.BookieAddresses = s.config.BookieAddresses
		f.with(config).agree(q, all...)
		config.URL = ""
		f.with(config).agree(q, all...)
	})
	s.run("writing", func(f *fixture) {
		grant := "namespaces/" + f.namespace + "/permissions/writer"
		f.must(f.cluster.Admin(http.MethodPost, grant, []string{"produce", "consume"}, nil))
		f.admin(http.MethodPut, "written", nil)
		f = f.with(s.as("token", s.token("writer", time.Hour)))
		sink := f.numberSink("written")
		writer, err := sink.Open(f.Context(), "")
		f.must(err)
		f.must(errors.Join(writer.Write(f.Context(), f.records(sink, 0, 3)), writer.Flush(f.Context()), writer.Close()))
		f.equal("rows", f.snapshot(query{topic: "written", columns: "n"}).rows(), numbers(0, 3))
	})
	s.run("the program's flags", s.obeysFlags)
	s.run("OAuth2", func(f *fixture) { f.with(s.as("oauth2", s.oauth2Params(f))).agree(q, all...) })
	s.run("token refresh", func(f *fixture) {
		const life = 4 * time.Second
		file, expiry := f.writeFile("token", []byte(s.token("reader", life))), time.Now().Add(life)
		r := f.with(s.as("org.apache.pulsar.client.impl.auth.AuthenticationToken", "file://"+file)).follow(q)
		f.must(os.WriteFile(file, []byte(token+"\n"), 0o600))
		f.await(r, 200)
		// The broker checks every second, and drops a connection that has not answered by the next check.
		testcluster.Eventually(f, "the first token to expire", func() bool {
			if !r.all(catalog.Drained) {
				f.Fatal("the subscription was dropped")
			}
			return time.Since(expiry) > 3*time.Second
		})
		f.publish("open", 1, numbered(200, 201)...)
		f.equal("rows", f.await(r, 201), numbers(0, 201))
	})
}

// oauth2Params starts an issuer that gives the reader's token to one client.
func (s *secured) oauth2Params(f *fixture) string {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasSuffix(r.URL.Path, "openid-configuration"):
			_, _ = fmt.Fprintf(w, `{"token_endpoint":"http://%s/token"}`, r.Host)
		case r.FormValue("client_secret") == "open sesame":
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, s.token("reader", time.Hour))
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	f.Cleanup(issuer.Close)
	key := f.writeFile("key.json", fmt.Appendf(nil, `{"client_id":"pulsq","client_secret":"open sesame","issuer_url":%q}`, issuer.URL))
	return fmt.Sprintf(`{"issuerUrl":%q,"audience":"pulsar","privateKey":%q}`, issuer.URL, "file://"+key)
}

func TestPlainBookiesAreNotReadBehindATLSBroker(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish("t", 1, numbered(0, 200)...)
	cluster, err := f.catalog.connect()
	f.must(err)
	// This is what a pulsar+ssl URL sets.
	cluster.bookies.TLS, cluster.requiredBookies.TLS = &tls.Config{}, &tls.Config{}
	q := query{topic: "t", columns: "n"}
	f.servedBy(f.snapshot(q), "broker")
	f.servedBy(f.snapshot(q.setting("read_path=bookies")), "bookies")
}

func TestPulsarProxy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin(http.MethodPut, "t/partitions", 2)
	f.publish("t-partition-1", 10, numbered(0, 100)...)
	proxy := f.cluster.PulsarProxy(t)
	f = f.with(Config{URL: proxy.URL, AdminURL: proxy.AdminURL, BookieAddresses: f.cluster.BookieAddresses})
	q := query{topic: "T", columns: "n"}
	f.agree(q, numbers(0, 100)...)
	r := f.follow(q)
	f.publish("t-partition-1", 10, numbered(100, 110)...)
	f.equal("followed", f.await(r, 110), numbers(0, 110))

	// The proxy would create a topic whose partitions were asked for.
	policy := map[string]any{"allowAutoTopicCreation": true, "topicType": "partitioned", "defaultNumPartitions": 2}
	f.must(f.cluster.Admin(http.MethodPost, "namespaces/"+f.namespace+"/autoTopicCreation", policy, nil))
	f.with(Config{URL: proxy.URL}).fails(query{topic: "typo"}, "does not exist")
	var partitioned []string
	f.must(f.cluster.Admin(http.MethodGet, "persistent/"+f.namespace+"/partitioned", nil, &partitioned))
	f.equal("topics", partitioned, []string{"persistent://" + f.namespace + "/t"})
}

func TestCredentialsDoNotFollowARedirectToPlainHTTP(t *testing.T) {
	var reached atomic.Bool
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer plain.Close()
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
	defer secure.Close()
	f := &fixture{T: t}
	f = f.with(Config{AdminURL: secure.URL, TLSTrustCertsFile: f.writePEM("CERTIFICATE", secure.Certificate().Raw), AuthPlugin: "token", AuthParams: "hunter2"})
	_, err := f.catalog.Schemas(t.Context())
	if f.explains(err, "from TLS to plain HTTP"); reached.Load() {
		t.Error("the plain server was called")
	}
}

func TestMistakenSettingsNeverShowSecrets(t *testing.T) {
	const url = "pulsar://127.0.0.1:1" // never dialled
	for want, config := range map[string]Config{
		"must not hold credentials": {URL: "pulsar://user:hunter2@127.0.0.1"},
		"must begin with":           {URL: "hunter2"},
		"valid host":                {AdminURL: "http://127.0.0.1:hunter2"},
		"not supported":             {URL: url, AuthPlugin: "hunter2"},
		"without --auth-plugin":     {URL: url, AuthParams: "hunter2"},
		"not a JSON object":         {URL: url, AuthPlugin: "token", AuthParams: `{"token":hunter2}`},
		"cannot set up oauth2":      {URL: url, AuthPlugin: "oauth2", AuthParams: `{"privateKey":"hunter2"}`},
	} {
		_, err := newCluster(config)
		if (&fixture{T: t}).explains(err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v shows a secret", err)
		}
	}
}
