package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/datadir"
)

// remote is embedded in each command that calls a server.
type remote struct {
	URL     string `group:"Server" env:"BELFRY_URL" placeholder:"URL" help:"The server. By default the one that runs on the data folder."`
	Token   string `group:"Server" env:"BELFRY_TOKEN" placeholder:"TEXT" help:"An API key or a login token. By default the local server's admin token."`
	DataDir string `group:"Server" type:"path" placeholder:"DIR" help:"The local server's data folder."`
	CACert  string `group:"Server" name:"ca-cert" env:"BELFRY_CA_CERT" placeholder:"FILE" help:"Trust this authority (PEM) for an https server."`
	Owner   string `group:"Server" placeholder:"USER" help:"For admins and auditors: whose objects are meant."`
	Reason  string `group:"Server" placeholder:"TEXT" help:"Why you make this change, for the audit log."`
	printer
}

// connect returns a client of the server that the flags name.
func (r *remote) connect() (*client.Client, error) {
	address, token, err := r.locate()
	if err != nil {
		return nil, err
	}
	c, err := client.New(address, token)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	c.UserAgent, c.Owner, c.Reason = "belfry-cli/"+version(), r.Owner, r.Reason
	c.OnRetry = func(refusal error, wait time.Duration) { note("%s (trying again in %s)", explain(refusal), wait) }
	if r.CACert != "" {
		c.HTTP.Transport, err = trusting(r.CACert)
	}
	return c, err
}

// locate gives the local admin token only to the address that the local server announced.
func (r *remote) locate() (address, token string, err error) {
	if token = strings.TrimSpace(r.Token); r.URL != "" && token != "" {
		return r.URL, token, nil
	}
	folder := r.DataDir
	if folder == "" {
		folder, err = datadir.Default()
	}
	if err == nil {
		address, err = datadir.Read(folder, datadir.URLFile)
	}
	switch {
	case r.URL != "" && strings.TrimRight(r.URL, "/") != address:
		return "", "", errors.New("--url needs --token or BELFRY_TOKEN: the local admin token goes only to the local server")
	case errors.Is(err, fs.ErrNotExist):
		return "", "", fmt.Errorf("no server is running on %s; start one with 'belfry serve', or name another with --url and --token", folder)
	case err != nil:
		return "", "", fmt.Errorf("find the local server: %w; name it with --url and --token", err)
	case token != "":
		return address, token, nil
	}
	if token = strings.TrimSpace(os.Getenv("BELFRY_ADMIN_TOKEN")); token == "" {
		if token, err = datadir.Read(folder, datadir.TokenFile); err != nil {
			return "", "", fmt.Errorf("read the admin token: %w; give one with --token", err)
		}
	}
	return address, token, nil
}

func trusting(file string) (*http.Transport, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--ca-cert: %s holds no PEM certificate", file)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}
