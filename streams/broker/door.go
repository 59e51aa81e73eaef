package broker

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/task"
)

// ClientConfig says where the embedded server takes clients, once Listen is called.
type ClientConfig struct {
	Host string
	// Port is any free one when zero.
	Port int
	TLS  *tls.Config
}

// Pass is what a token's holder is let in as. Clients are disconnected when it changes.
type Pass struct {
	User, Role string
	// Out starts the subjects of Belfry's own account that the holder sees under belfry.out.
	Out string
	// Reads lets in what JetStream sends to ClientInbox.
	Reads bool
}

// Host decides who may connect, and answers them.
type Host interface {
	// Admit judges a token. It is asked again for as long as the token's clients stay.
	Admit(token string) (Pass, bool)
	// Serve subscribes on a connection that only the token's clients can reach.
	Serve(conn *nats.Conn, token string) (stop func(), err error)
}

const (
	// ClientInbox starts a stock client's reply subjects. Belfry's own start otherwise.
	ClientInbox = "_INBOX."
	// CommandPrefix starts the subjects of commands.
	CommandPrefix = "belfry.cmd."

	reviewGap = 100 * time.Millisecond
	// linger keeps an account served between the connections of a script.
	linger = 5 * time.Second
	// maxTokens bounds the different tokens that one user has connected. NATS never forgets an account.
	maxTokens = 64
)

var guestPermissions = &server.Permissions{
	Publish: &server.SubjectPermission{Allow: []string{CommandPrefix + ">", "$SRV.>", "$JS.>"}},
}

// door authenticates for one run of the embedded server. The clients of each
// token get an account to themselves, which Belfry joins to answer them. No
// subject leads out of it, so neither a message nor a reply subject can reach
// the streams, the nodes or another user; and a command pays for no import.
type door struct {
	password string
	log      zerolog.Logger
	// server and home are set before anyone can connect.
	server *server.Server
	home   *server.Account

	mu     sync.Mutex
	host   Host
	guests map[string]*guest // by token
}

type guest struct {
	pass    Pass
	account *server.Account
	clients []uint64
	seen    time.Time
	leave   func()
}

// Listen opens the embedded server to clients, and returns its address. Until
// then the port is closed: a client that is refused gives up, where one that
// cannot connect keeps trying.
func (b *Broker) Listen(host Host) (string, error) {
	e := b.embedded
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server == nil {
		return "", errors.New("the embedded NATS server is not running")
	}
	e.host = host
	if err := e.listen(); err != nil {
		return "", err
	}
	return e.server.ClientURL(), nil
}

func (e *embedded) listen() error {
	if err := e.door.open(e.host); err != nil {
		return err
	}
	e.server.AcceptLoop(make(chan struct{})) // returns once it listens
	addr, ok := e.server.Addr().(*net.TCPAddr)
	if !ok {
		return fmt.Errorf("--nats-listen: %w", e.logger.fatal())
	}
	e.cfg.Clients.Port = addr.Port // a restarted server takes the same one
	return nil
}

func (d *door) open(host Host) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.host = host
	go func() {
		for d.review() {
			time.Sleep(reviewGap)
		}
	}()
	return d.home.AddStreamExport(ClientInbox+">", nil)
}

func (d *door) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for token := range d.guests {
		d.dismiss(token)
	}
	d.host = nil
}

// Check admits Belfry's own connections by their password, and clients by their token.
func (d *door) Check(c server.ClientAuthentication) bool {
	given := c.GetOpts()
	if subtle.ConstantTimeCompare([]byte(given.Password), []byte(d.password)) == 1 {
		account, err := d.server.LookupAccount(given.Username)
		if err == nil {
			c.RegisterUser(&server.User{Account: account})
		}
		return err == nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.host == nil {
		return false
	}
	pass, ok := d.host.Admit(given.Token)
	if !ok {
		return false
	}
	if g := d.guests[given.Token]; g != nil && g.pass != pass {
		d.dismiss(given.Token)
	}
	g := d.guests[given.Token]
	if g == nil {
		var err error
		if g, err = d.receive(given.Token, pass); err != nil {
			d.log.Warn().Err(err).Str("user", pass.User).Msg("a NATS client was refused")
			return false
		}
		d.guests[given.Token] = g
	}
	g.clients, g.seen = append(g.clients, c.GetID()), time.Now()
	c.RegisterUser(&server.User{Username: pass.User, Account: g.account, Permissions: guestPermissions})
	return true
}

func (d *door) receive(token string, pass Pass) (*guest, error) {
	account, err := d.freeAccount(pass)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect("", nats.InProcessServer(d.server), nats.UserInfo(account.Name, d.password),
		nats.NoReconnect(), nats.NoEcho(), noWriteDeadline,
		nats.Timeout(handshakeSeconds*time.Second), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			d.log.Warn().Err(err).Str("user", pass.User).Msg("NATS")
		}))
	if err != nil {
		return nil, err
	}
	stop, err := d.host.Serve(conn, token)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &guest{pass: pass, account: account, leave: func() {
		stop()
		conn.Close()
	}}, nil
}

// freeAccount finds an account for a pass that no other token is using.
func (d *door) freeAccount(pass Pass) (*server.Account, error) {
	taken := map[string]bool{}
	for _, g := range d.guests {
		taken[g.account.Name] = true
	}
	for i := range maxTokens {
		name := fmt.Sprintf("user-%s-%s-%d", pass.User, pass.Role, i)
		if taken[name] {
			continue
		}
		account, isNew := d.server.LookupOrRegisterAccount(name)
		if !isNew {
			return account, nil
		}
		err := errors.Join(d.home.AddStreamExport(pass.Out+">", nil), account.AddMappedStreamImport(d.home, pass.Out+">", task.OutPrefix+">"))
		if err == nil && pass.Reads {
			err = account.AddStreamImport(d.home, ClientInbox+">", "")
		}
		return account, err
	}
	return nil, fmt.Errorf("a user may be connected with at most %d different tokens", maxTokens)
}

// review disconnects those whose token no longer gives the same pass, and lets
// go of accounts that nobody uses. It reports whether the door is still open.
func (d *door) review() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for token, g := range d.guests {
		g.clients = slices.DeleteFunc(g.clients, func(id uint64) bool { return d.server.GetClient(id) == nil })
		if len(g.clients) > 0 {
			g.seen = time.Now()
		}
		if pass, ok := d.host.Admit(token); !ok || pass != g.pass || time.Since(g.seen) > linger {
			d.dismiss(token)
		}
	}
	return d.host != nil
}

func (d *door) dismiss(token string) {
	g := d.guests[token]
	delete(d.guests, token)
	for _, id := range g.clients {
		_ = d.server.DisconnectClientByID(id) // it may have left by itself
	}
	g.leave()
}
