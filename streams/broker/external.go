package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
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
	if cfg.Creds != "" {
		options = append(options, nats.UserCredentials(cfg.Creds))
	}
	if cfg.TLSCA != "" {
		options = append(options, nats.RootCAs(cfg.TLSCA))
	}
	if (cfg.TLSCert == "") != (cfg.TLSKey == "") {
		return nil, errors.New("--nats-tls-cert and --nats-tls-key go together")
	} else if cfg.TLSCert != "" {
		options = append(options, nats.ClientCert(cfg.TLSCert, cfg.TLSKey))
	}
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
		if text = strings.TrimSpace(text); text == "" {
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

// Insist repeats a question until one try is answered. On a cluster one that is put
// during an election, or to a frozen server, is never answered, and a slow answer
// is as good as any, so tries overlap. The gap between them doubles up to maxGap,
// so that large answers do not pile up.
func Insist[T any](ctx context.Context, b *Broker, maxGap time.Duration, ask func(context.Context) (T, error)) (T, error) {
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
			if !Passing(last.err) {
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

// settingsSubject is answered by every server, but only in the system account or
// in one that imports it from there.
const settingsSubject = "$SYS.REQ.SERVER.PING.JSZ"

// checkSync refuses servers that acknowledge a write before it is on disk.
func (b *Broker) checkSync(ctx context.Context) error {
	sub, err := b.Conn.SubscribeSync(b.Conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	filter, _ := json.Marshal(map[string]string{"cluster": b.Conn.ConnectedClusterName()})
	if err := b.Conn.PublishRequest(settingsSubject, sub.Subject, filter); err != nil {
		return fmt.Errorf("ask NATS for its settings: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var lax []string
	heard, size := 0, 1
	for heard < size {
		m, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			break
		}
		var answer struct {
			Server struct{ Name string }
			Data   *struct {
				Disabled bool
				Config   struct {
					SyncAlways bool `json:"sync_always"`
				}
				Meta struct {
					Size int `json:"cluster_size"`
				} `json:"meta_cluster"`
			}
		}
		if json.Unmarshal(m.Data, &answer) != nil || answer.Data == nil || answer.Data.Disabled {
			continue
		}
		if heard, size = heard+1, max(size, answer.Data.Meta.Size, b.replicas); !answer.Data.Config.SyncAlways {
			lax = append(lax, answer.Server.Name)
		}
	}
	switch slices.Sort(lax); {
	case len(lax) > 0:
		return fmt.Errorf("NATS would acknowledge writes that are not on disk: set `sync_interval: always` in the jetstream block of %s, and restart it",
			strings.Join(lax, ", "))
	case heard == 0:
		b.log.Warn().Msg("cannot check that NATS has `sync_interval: always`, without which a power cut loses acknowledged writes; " +
			"import " + settingsSubject + " from the system account to have it checked")
	case heard < size:
		b.log.Warn().Msgf("only %d of %d NATS servers answered, so `sync_interval: always` is unchecked on the rest", heard, size)
	}
	return nil
}
