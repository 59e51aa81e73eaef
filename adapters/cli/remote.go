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

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

// remote is embedded in each command that calls a server.
type remote struct {
	URL     string `group:"Connection" env:"BELFRY_URL" placeholder:"URL" help:"The server. By default the one that runs on the data folder."`
	Token   string `group:"Connection" env:"BELFRY_TOKEN" placeholder:"TEXT" help:"An API key or a login token. By default the local server's admin token."`
	DataDir string `group:"Connection" type:"path" placeholder:"DIR" help:"The local server's data folder."`
	CACert  string `group:"Connection" name:"ca-cert" env:"BELFRY_CA_CERT" placeholder:"FILE" help:"Trust this authority (PEM) for an https server."`
	Owner   string `group:"Connection" placeholder:"USER" help:"For admins and auditors: whose objects are meant."`
	Reason  string `group:"Connection" placeholder:"TEXT" help:"Why you make this change, for the audit log."`
	printer
}

// AfterApply lets a command's Run take a *client.Client.
func (r *remote) AfterApply(k *kong.Context) error { return k.BindToProvider(r.connect) }

// connect returns a client of the server that the flags name.
func (r *remote) connect() (*client.Client, error) {
	address, token, err := r.locate()
	if err != nil {
		return nil, err
	}
	return r.client(address, token)
}

func (r *remote) client(address, token string) (*client.Client, error) {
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
	token = strings.TrimSpace(r.Token)
	if r.URL != "" && token != "" {
		return r.URL, token, nil
	}
	folder, address, err := r.local()
	switch {
	case r.URL != "" && strings.TrimRight(r.URL, "/") != address:
		return "", "", errors.New("--url needs --token or BELFRY_TOKEN: the local admin token goes only to the local server")
	case err != nil:
		return "", "", err
	case token != "":
		return address, token, nil
	}
	token = strings.TrimSpace(os.Getenv("BELFRY_ADMIN_TOKEN"))
	if token == "" {
		if token, err = datadir.Read(folder, datadir.TokenFile); err != nil {
			return "", "", fmt.Errorf("read the admin token: %w; give one with --token", err)
		}
	}
	return address, token, nil
}

// local finds the data folder, and the address of the server that runs on it.
func (r *remote) local() (folder, address string, err error) {
	if folder, err = datadir.Find(r.DataDir); err != nil {
		return "", "", err
	}
	if address, err = datadir.Read(folder, datadir.URLFile); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no server is running on %s; start one with 'belfry serve', or name another with --url and --token", folder)
	} else if err != nil {
		err = fmt.Errorf("find the local server: %w; name it with --url and --token", err)
	}
	return folder, address, err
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
