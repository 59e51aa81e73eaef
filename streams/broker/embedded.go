package broker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

// homeAccount holds Belfry's streams. Its name is part of the data folder's layout.
const homeAccount = "BELFRY"

const handshakeSeconds = 10

// noWriteDeadline spares each write to the embedded server a timer. Its end of the pipe closes when it stops.
var noWriteDeadline = nats.FlusherTimeout(0)

type embedded struct {
	cfg      Config
	password string
	// purgeFailed stands in for the server's health check, which only learns of a broken store from the next message.
	purgeFailed atomic.Bool

	mu     sync.Mutex
	server *server.Server
	logger *serverLog
	door   *door
	// host is set once clients are let in.
	host   Host
	closed bool
}

func embed(cfg Config) (*embedded, error) {
	e := &embedded{cfg: cfg, password: rand.Text()}
	return e, e.start()
}

func (e *embedded) start() error {
	home, d := server.NewAccount(homeAccount), &door{password: e.password, log: e.cfg.Log, guests: map[string]*guest{}}
	s, err := server.NewServer(&server.Options{
		ServerName: "belfry", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: e.cfg.Dir, SyncAlways: true, DisableJetStreamBanner: true,
		// Belfry watches the disk itself. The default limit is fixed from the space free at start.
		JetStreamMaxStore: math.MaxInt64 / 2, JetStreamMaxMemory: 64 << 20,
		MaxPending: 256 << 20, WriteDeadline: time.Minute,
		Accounts: []*server.Account{home}, CustomClientAuthentication: d,
		Host: e.cfg.Clients.Host, Port: cmp.Or(e.cfg.Clients.Port, server.RANDOM_PORT),
		TLSConfig: e.cfg.Clients.TLS, TLSTimeout: handshakeSeconds, AuthTimeout: 2 * handshakeSeconds,
	})
	if err != nil {
		return fmt.Errorf("set up the embedded NATS server: %w", err)
	}
	logger := &serverLog{log: e.cfg.Log}
	s.SetLogger(logger, false, false)
	s.Start()
	if err = logger.fatal(); err == nil && !s.ReadyForConnections(time.Minute) {
		err = errors.New("it did not become ready")
	}
	if err == nil {
		home, err = s.LookupAccount(homeAccount)
	}
	if err == nil {
		err = home.EnableJetStream(nil, nil)
	}
	if err != nil {
		s.Shutdown()
		return fmt.Errorf("start the embedded NATS server: %w", err)
	}
	d.server, d.home = s, home
	e.server, e.logger, e.door = s, logger, d
	e.purgeFailed.Store(false)
	if e.host != nil {
		return e.listen()
	}
	return nil
}

func (e *embedded) clientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(e), nats.UserInfo(homeAccount, e.password), nats.Timeout(time.Minute), noWriteDeadline}
}

// InProcessConn connects to whichever server is running now.
func (e *embedded) InProcessConn() (net.Conn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server == nil {
		return nil, errors.New("the embedded NATS server is not running")
	}
	return e.server.InProcessConn()
}

func (e *embedded) stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.shutDown()
}

func (e *embedded) shutDown() {
	if e.server != nil {
		e.door.close()
		e.server.Shutdown()
		e.server.WaitForShutdown()
		e.server = nil
	}
}

// Restart restarts the embedded server. One failed write, as on a full disk,
// disables a stream until then. It does nothing for external servers.
func (b *Broker) Restart() error { return b.restartAndWait(func(*embedded) bool { return true }) }

// Disabled reports whether the embedded server has given up on a stream, or is down.
func (b *Broker) Disabled() bool {
	e := b.embedded
	if e == nil {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.disabled()
}

func (e *embedded) disabled() bool {
	if e.server == nil || !e.server.JetStreamEnabled() || e.purgeFailed.Load() {
		return true
	}
	health := e.server.Healthz(&server.HealthzOptions{Account: homeAccount, Details: true})
	return slices.ContainsFunc(health.Errors, func(fault server.HealthzError) bool { return slices.Contains(Streams, fault.Stream) })
}

// RestartIfDisabled restarts the embedded server if a stream has been disabled, and the disk
// takes writes again. The log's writer would only notice that of the log.
func (b *Broker) RestartIfDisabled() error {
	return b.restartAndWait(func(e *embedded) bool { return e.disabled() && writable(e.cfg.Dir) })
}

func (b *Broker) restartAndWait(needed func(*embedded) bool) error {
	e := b.embedded
	if e == nil {
		return nil
	}
	if restarted, err := e.restart(needed); !restarted || err != nil {
		return err
	}
	// A caller that went on at once would fail again, and take that for a new fault.
	for began := time.Now(); b.Conn.IsReconnecting() || b.Conn.FlushTimeout(RequestTimeout) != nil; time.Sleep(10 * time.Millisecond) {
		if b.Conn.IsClosed() || time.Since(began) > time.Minute {
			return errors.New("the embedded NATS server does not answer")
		}
	}
	return nil
}

func (e *embedded) restart(needed func(*embedded) bool) (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || !needed(e) {
		return false, nil
	}
	e.cfg.Log.Warn().Msg("restarting the embedded NATS server, so that it takes writes again")
	e.shutDown()
	return true, e.start()
}

// Writable reports whether the embedded server's disk takes writes, and true for external servers.
func (b *Broker) Writable() bool { return !b.Embedded() || writable(b.embedded.cfg.Dir) }

// writable tries a write of a few frames' size.
func writable(dir string) bool {
	probe, err := os.Create(filepath.Join(dir, "probe"))
	if err != nil {
		return false
	}
	_, err = io.CopyN(probe, rand.Reader, 4<<20)
	return errors.Join(err, probe.Sync(), probe.Close(), os.Remove(probe.Name())) == nil
}

// serverLog passes the embedded server's warnings on to Belfry's log.
type serverLog struct {
	log zerolog.Logger

	mu     sync.Mutex
	failed error
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failed
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failed = fmt.Errorf(format, v...)
}

func (l *serverLog) Errorf(format string, v ...any)  { l.log.Error().Msgf("NATS: "+format, v...) }
func (l *serverLog) Warnf(format string, v ...any)   { l.log.Warn().Msgf("NATS: "+format, v...) }
func (l *serverLog) Noticef(format string, v ...any) { l.log.Debug().Msgf("NATS: "+format, v...) }
func (*serverLog) Debugf(string, ...any)             {}
func (*serverLog) Tracef(string, ...any)             {}
