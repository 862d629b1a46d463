package pulsar

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/auth"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/admin"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/bookie"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/broker"
	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
	"github.com/pulsq/pulsq/internal/usererr"
)

const (
	// A bookie gets little time to answer when the broker could serve instead, and more when it must.
	quickDial   = 150 * time.Millisecond
	patientDial = 5 * time.Second
)

// cluster holds the clients of one cluster.
type cluster struct {
	brokers *broker.Client
	admin   *admin.Client // nil without an admin URL
	// bookies serves read_path auto, and requiredBookies read_path bookies.
	bookies, requiredBookies *bookie.Client

	auth      auth.Provider // nil without credentials
	keys      *entry.Keys
	transport *http.Transport
}

// service is a parsed service URL.
type service struct {
	scheme string
	hosts  []string // host:port
	path   string
}

var defaultPorts = map[string]string{"pulsar": "6650", "pulsar+ssl": "6651", "http": "80", "https": "443"}

func (s service) secure() bool { return s.scheme == "pulsar+ssl" || s.scheme == "https" }

// parseService never repeats the URL in an error, as a mistaken one may hold a password.
func parseService(flag, text string, schemes ...string) (service, error) {
	if text == "" {
		return service{}, nil
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	if scheme = strings.ToLower(scheme); !slices.Contains(schemes, scheme) {
		return service{}, invalidf("%s must begin with %s://", flag, strings.Join(schemes, ":// or "))
	}
	if strings.Contains(rest, "@") {
		return service{}, invalidf("%s must not hold credentials", flag).WithHint("give them with --auth-plugin and --auth-params")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	s := service{scheme: scheme, path: strings.TrimRight("/"+path, "/")}
	for host := range strings.SplitSeq(strings.ReplaceAll(hosts, ";", ","), ",") {
		u, err := url.Parse("//" + host)
		if err != nil || u.Hostname() == "" || u.Host != host {
			return service{}, invalidf("%s does not name a valid host and port", flag)
		}
		if u.Port() == "" {
			host = net.JoinHostPort(u.Hostname(), defaultPorts[scheme])
		}
		s.hosts = append(s.hosts, host)
	}
	return s, nil
}

// services returns the broker service and the admin service. As in Pulsar's own client, URL may be the latter.
func (c *Config) services() (brokers, web service, err error) {
	if brokers, err = parseService("--url", c.URL, "pulsar", "pulsar+ssl", "http", "https"); err != nil {
		return brokers, web, err
	}
	if web, err = parseService("--admin-url", c.AdminURL, "http", "https"); err != nil {
		return brokers, web, err
	}
	if strings.HasPrefix(brokers.scheme, "http") {
		if web.hosts == nil {
			web = brokers
		}
		brokers.hosts = nil
	}
	if brokers.hosts == nil && web.hosts == nil {
		return brokers, web, invalidf("no Pulsar cluster is configured").WithHint("give --url and --admin-url")
	}
	return brokers, web, nil
}

// newCluster reads the credentials and makes the clients, which connect when they are first used.
func newCluster(config Config) (*cluster, error) {
	brokers, web, err := config.services()
	if err != nil {
		return nil, err
	}
	c := &cluster{keys: &entry.Keys{}}
	if c.auth, err = newAuth(config); err != nil {
		return nil, err
	}
	tlsConfig, err := newTLS(config, c.auth)
	if err != nil {
		return nil, err
	}
	for _, path := range config.DecryptionKeyFiles {
		pem, err := os.ReadFile(path)
		if err == nil {
			err = c.keys.Add(pem)
		}
		if err != nil {
			return nil, invalidf("cannot use the decryption key %s: %w", path, err)
		}
	}
	if err := c.openAdmin(web, tlsConfig); err != nil {
		return nil, err
	}

	if !brokers.secure() && (brokers.hosts != nil || !web.secure()) {
		tlsConfig = nil
	}
	c.brokers = &broker.Client{TLS: tlsConfig, Auth: c.auth, Listener: config.ListenerName}
	c.brokers.Hosts = func(context.Context, string) ([]string, error) { return brokers.hosts, nil }
	if brokers.hosts == nil {
		c.brokers.Hosts = c.locateBroker
	}
	c.bookies = &bookie.Client{Addresses: config.BookieAddresses, TLS: tlsConfig, DialTimeout: quickDial}
	c.requiredBookies = &bookie.Client{Addresses: config.BookieAddresses, TLS: tlsConfig, AllowPlain: true, DialTimeout: patientDial}
	return c, nil
}

func (c *cluster) openAdmin(web service, tlsConfig *tls.Config) error {
	c.transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: patientDial}).DialContext,
		TLSClientConfig:     tlsConfig.Clone(),
		MaxIdleConnsPerHost: parallelRequests,
		IdleConnTimeout:     20 * time.Second,
	}
	if web.hosts == nil {
		return nil
	}
	var transport http.RoundTripper = c.transport
	if c.auth != nil {
		if err := c.auth.WithTransport(transport); err != nil {
			return invalidf("cannot use the credentials: %w", err)
		}
		transport = c.auth
	}
	bases := make([]string, len(web.hosts))
	for i, host := range web.hosts {
		bases[i] = web.scheme + "://" + host + web.path
	}
	c.admin = admin.New(bases, transport)
	return nil
}

// locateBroker finds a broker through the admin API, when that is the only address given.
func (c *cluster) locateBroker(ctx context.Context, topic string) ([]string, error) {
	owner, err := c.admin.Owner(ctx, topic, c.brokers.Listener)
	if admin.NotFound(err) {
		return nil, &broker.Error{Code: broker.TopicNotFound, Message: err.Error()}
	} else if err != nil {
		return nil, err
	}
	location := owner.BrokerURL
	if c.brokers.TLS != nil {
		location = owner.BrokerURLTLS
	}
	found, err := parseService("the broker's address", location, "pulsar", "pulsar+ssl")
	if err != nil || found.hosts == nil {
		return nil, usererr.Failedf("the cluster advertises no broker address that is as secure as the admin URL").WithHint("give one with --url")
	}
	return found.hosts, nil
}

func (c *cluster) close() {
	c.brokers.Close()
	c.bookies.Close()
	c.requiredBookies.Close()
	c.transport.CloseIdleConnections()
	if c.auth != nil {
		_ = c.auth.Close() // No provider has anything to flush.
	}
}
