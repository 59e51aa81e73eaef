package broker_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/belfry/belfry/streams/broker"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCredentialsFileAndMutualTLS(t *testing.T) {
	save := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	// One self-signed certificate is the authority, the server's and the client's.
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
	}
	certFile := save("cert", pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: sure(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)),
	}))
	keyFile := save("key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: sure(x509.MarshalPKCS8PrivateKey(key))}))
	config := sure(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: certFile, KeyFile: keyFile, CaFile: certFile}))
	config.ClientAuth = tls.RequireAndVerifyClientCert

	operator, system, account, user := sure(nkeys.CreateOperator()), sure(nkeys.CreateAccount()),
		sure(nkeys.CreateAccount()), sure(nkeys.CreateUser())
	home, accounts := jwt.NewAccountClaims(sure(account.PublicKey())), &server.MemAccResolver{}
	home.Limits.DiskStorage = jwt.NoLimit
	for _, claims := range []*jwt.AccountClaims{home, jwt.NewAccountClaims(sure(system.PublicKey()))} {
		_ = accounts.Store(claims.Subject, sure(claims.Encode(operator))) // a map cannot fail
	}
	creds := save("creds", sure(jwt.FormatUserConfig(sure(jwt.NewUserClaims(sure(user.PublicKey())).Encode(account)), sure(user.Seed()))))
	address := serveNATS(t, &server.Options{
		Host: "127.0.0.1", Port: -1, SyncAlways: true, TLSConfig: config, TLSTimeout: 60, AuthTimeout: 60,
		TrustedKeys: []string{sure(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: sure(system.PublicKey()),
	})

	for name, spoil := range map[string]func(*broker.Config){
		"nothing":         func(*broker.Config) {},
		"the credentials": func(c *broker.Config) { c.Creds = "" },
		"the authority":   func(c *broker.Config) { c.TLSCA = "" },
		"the certificate": func(c *broker.Config) { c.TLSCert, c.TLSKey = "", "" },
	} {
		cfg := broker.Config{URL: "tls://" + address + ", tls://" + address, Creds: creds, TLSCA: certFile, TLSCert: certFile, TLSKey: keyFile}
		cfg.TrustSync = true
		spoil(&cfg)
		b, err := broker.Open(t.Context(), cfg)
		if err == nil {
			b.Close()
		}
		if (err == nil) != (name == "nothing") {
			t.Errorf("with %s left out: %v", name, err)
		}
	}
}
