package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// connectTime is for servers that are starting along with this node.
	connectTime = 10 * time.Second
	// electionTime outlasts one round of a NATS election, which takes 4 to 9 seconds.
	electionTime = 10 * time.Second
	// askAgain is how long a question goes unanswered before it is put a second time.
	askAgain = 250 * time.Millisecond
)

// loginOptions are those with which any connection to external servers is let in.
func loginOptions(cfg Config) (options []nats.Option) {
	if cfg.Creds != "" {
		options = append(options, nats.UserCredentials(cfg.Creds))
	}
	if cfg.TLSCA != "" {
		options = append(options, nats.RootCAs(cfg.TLSCA))
	}
	if cfg.TLSCert != "" {
		options = append(options, nats.ClientCert(cfg.TLSCert, cfg.TLSKey))
	}
	return options
}

// connect reaches external servers. No error or log line of its holds a URL's credentials.
func connect(ctx context.Context, cfg Config, options []nats.Option) (conn *nats.Conn, err error) {
	hosts, err := hostsOf(cfg.URL)
	if err != nil {
		return nil, err
	}
	options = append(options,
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.IgnoreDiscoveredServers(),
		// A write to a silent server holds the connection's lock, and so holds up the pings.
		nats.FlusherTimeout(5*time.Second), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { cfg.Log.Warn().Err(err).Msg("lost the connection to NATS") }),
		nats.ReconnectHandler(func(c *nats.Conn) {
			cfg.Log.Info().Str("server", c.ConnectedServerName()).Msg("connected to NATS again")
		}),
	)
	if (cfg.TLSCert == "") != (cfg.TLSKey == "") {
		return nil, errors.New("--nats-tls-cert and --nats-tls-key go together")
	}
	options = append(options, loginOptions(cfg)...)
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	_ = Retry(ctx, func() error { // err keeps the last cause
		conn, err = nats.Connect(cfg.URL, options...)
		// A proxy in front of a server that is down takes the connection and then drops it.
		failed, ok := errors.AsType[*net.OpError](err)
		if ok && (failed.Op == "dial" || failed.Op == "read") || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) {
			return ErrAgain
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s (--nats-url): %w", strings.Join(hosts, ", "), err)
	}
	return conn, nil
}

// hostsOf checks a list of URLs. The client would quote a bad one whole, and
// would take a password with a stray separator in it for a host to look up.
func hostsOf(urls string) (hosts []string, err error) {
	for i, text := range strings.Split(urls, ",") {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		bare := !strings.Contains(text, "://")
		if bare {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") || bare && i > 0 && u.User != nil {
			return nil, fmt.Errorf("--nats-url: entry %d is not like nats://user:password@host:4222; "+
				"percent-encode any of , / ? # %% and spaces in a password", i+1)
		}
		hosts = append(hosts, u.Host)
	}
	if len(hosts) == 0 {
		return nil, errors.New("--nats-url names no server")
	}
	return hosts, nil
}

// RetryEach repeats a question until one try is answered. On a cluster one that is put
// during an election, or to a frozen server, is never answered, and a slow answer
// is as good as any, so tries overlap. The gap between them doubles up to maxGap,
// so that large answers do not pile up.
func RetryEach[T any](ctx context.Context, b *Broker, maxGap time.Duration, ask func(context.Context) (T, error)) (T, error) {
	if b.Embedded() {
		return ask(ctx)
	}
	type answer struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	answers, gap, again := make(chan answer), askAgain, time.NewTimer(askAgain)
	defer again.Stop()
	try := func() {
		value, err := ask(ctx)
		select {
		case answers <- answer{value, err}:
		case <-ctx.Done():
		}
	}
	go try()
	for last := (answer{err: ErrAgain}); ; {
		select {
		case last = <-answers:
			if !Transient(last.err) {
				return last.value, last.err
			}
		case <-again.C:
			gap = min(2*gap, maxGap)
			again.Reset(gap)
			go try()
		case <-ctx.Done():
			return last.value, fmt.Errorf("%w: %w", last.err, ctx.Err())
		}
	}
}
