package pulsar

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"os"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar/auth"
)

// newAuth returns the provider of credentials, or nil if there are none. Its errors never repeat the parameters.
func newAuth(config Config) (auth.Provider, error) {
	plugin, params := config.AuthPlugin, config.AuthParams
	// "org.apache.pulsar.client.impl.auth.AuthenticationToken" is "token".
	name := strings.TrimPrefix(strings.ToLower(plugin[strings.LastIndexByte(plugin, '.')+1:]), "authentication")
	switch name {
	case "token", "tls", "oauth2", "basic", "athenz":
	case "disabled":
		return nil, nil
	case "":
		if params == "" {
			return nil, nil
		}
		return nil, invalidf("--auth-params is given without --auth-plugin")
	default:
		return nil, invalidf("this authentication plugin is not supported").WithHint("--auth-plugin takes token, tls, oauth2, basic or athenz, or its Java class name")
	}
	values, err := parseAuthParams(name, strings.TrimSpace(params))
	if err != nil {
		return nil, err
	}
	if name == "tls" && params == "" {
		values = map[string]string{"tlsCertFile": config.TLSCertFile, "tlsKeyFile": config.TLSKeyFile}
	}
	encoded, _ := json.Marshal(values) // Strings always encode.
	provider, err := auth.NewProvider(name, string(encoded))
	if err == nil {
		err = provider.Init()
	}
	if err == nil {
		_, err = provider.GetData() // OAuth2 reads its key only now.
	}
	if err != nil {
		return nil, invalidf("cannot set up %s authentication: %s", name, redact(err.Error(), values))
	}
	return provider, nil
}

// parseAuthParams reads the forms that Pulsar's Java tools accept, and returns what the Go providers expect.
func parseAuthParams(plugin, params string) (map[string]string, error) {
	values := map[string]string{}
	switch {
	case strings.HasPrefix(params, "{"):
		if json.Unmarshal([]byte(params), &values) != nil {
			return nil, invalidf("--auth-params is not a JSON object of strings")
		}
	case plugin == "token" && strings.HasPrefix(params, "file:"):
		values["file"] = params
	case plugin == "token":
		values["token"] = strings.TrimPrefix(params, "token:")
	default:
		for pair := range strings.SplitSeq(params, ",") {
			key, value, _ := strings.Cut(pair, ":")
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	for _, key := range []string{"file", "tlsCertFile", "tlsKeyFile"} {
		if path, isURL := strings.CutPrefix(values[key], "file:"); isURL {
			values[key] = strings.TrimPrefix(path, "//")
		}
	}
	if plugin == "oauth2" && values[auth.ConfigParamType] == "" {
		values[auth.ConfigParamType] = auth.ConfigParamTypeClientCredentials
	}
	if user, given := values["userId"]; given && plugin == "basic" {
		values["username"] = user
	}
	return values, nil
}

// redact removes from a provider's error any secret that it quotes.
func redact(message string, params map[string]string) string {
	for _, key := range []string{"token", "password", "privateKey"} {
		if secret := params[key]; secret != "" && !strings.HasPrefix(secret, "file:") {
			message = strings.ReplaceAll(message, secret, "…")
		}
	}
	return message
}

func newTLS(config Config, provider auth.Provider) (*tls.Config, error) {
	t := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: config.TLSAllowInsecure || config.TLSSkipHostnameVerification}
	if config.TLSTrustCertsFile != "" {
		pem, err := os.ReadFile(config.TLSTrustCertsFile)
		if err != nil {
			return nil, invalidf("cannot read the trusted certificates: %w", err)
		}
		if t.RootCAs = x509.NewCertPool(); !t.RootCAs.AppendCertsFromPEM(pem) {
			return nil, invalidf("%s holds no certificate in PEM form", config.TLSTrustCertsFile)
		}
	}
	if config.TLSSkipHostnameVerification && !config.TLSAllowInsecure {
		t.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, t.RootCAs) }
	}
	if config.TLSCertFile != "" || config.TLSKeyFile != "" {
		provider = auth.NewAuthenticationTLS(config.TLSCertFile, config.TLSKeyFile)
	}
	if provider == nil {
		return t, nil
	}
	certificate, err := provider.GetTLSCertificate()
	if err != nil {
		return nil, invalidf("cannot use the client certificate: %w", err)
	}
	if certificate != nil {
		// Read it for each connection, so that a long query outlives its renewal.
		t.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return provider.GetTLSCertificate() }
	}
	return t, nil
}

// verifyChain checks a server's certificate without its host name.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
