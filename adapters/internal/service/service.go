// Package service is the one door into Belfry. Every front end calls it, so who
// may do what, and what is valid, is decided here and nowhere else.
package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"runtime"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/belfry/belfry/adapters/internal/node/upkeep"
	"github.com/belfry/belfry/adapters/internal/node/vault"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/eventlog"
	"github.com/belfry/belfry/streams/writer"
)

// Config sets up the service.
type Config struct {
	Node   *writer.Node
	Log    eventlog.Log
	Vault  *vault.Vault
	Keeper *upkeep.Keeper
	Now    func() time.Time

	AdminToken string
	// JWTSecret signs login tokens. Without it a key is derived from the secret key.
	JWTSecret        string
	OpenRegistration bool
	// HashCost is bcrypt's cost for new passwords, or zero for its default.
	HashCost int
	// Zone is for schedules that name none.
	Zone string
	// TempDir takes uploads while they are checked.
	TempDir string
	// Space refuses when the disk is too full for new work.
	Space func() error
	// Problems says what is wrong with this node.
	Problems func() []string
}

// Service is safe for concurrent use.
type Service struct {
	cfg     Config
	jwtKey  []byte
	logins  *throttle
	hashing chan struct{}
	uploads chan struct{}
	gates   gates
	// decoyHash is compared with when there is no real hash. It has the same cost.
	decoyHash func() []byte
}

// New makes the service.
func New(cfg Config) *Service {
	cfg.HashCost = cmp.Or(cfg.HashCost, bcrypt.DefaultCost)
	s := &Service{
		cfg: cfg, jwtKey: []byte(cfg.JWTSecret), logins: newThrottle(),
		hashing: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)), uploads: make(chan struct{}, maxUploads),
		decoyHash: sync.OnceValue(func() []byte {
			hash, _ := bcrypt.GenerateFromPassword([]byte(rand.Text()), cfg.HashCost) // fails only on a long password
			return hash
		}),
	}
	if cfg.JWTSecret == "" {
		s.jwtKey = cfg.Vault.Sum("login tokens")
	}
	return s
}

// Now is the server's clock.
func (s *Service) Now() time.Time { return s.cfg.Now() }

// Zone is the zone of schedules that name none.
func (s *Service) Zone() *time.Location { return s.location() }

// Ready reports whether the server can take commands.
func (s *Service) Ready() bool { return s.cfg.Node.Ready() }

func (s *Service) now() task.Instant { return task.At(s.cfg.Now()) }

// Refusal is an error as a front end shows it: one that an election or a
// reconnect caused is no fault of ours, and is worth trying again.
func Refusal(err error) error {
	if broker.Transient(err) {
		return problem.New(problem.Unavailable, "NATS did not answer in time").Try("try again in a moment")
	}
	return err
}

// apply has a command decided that is ready as it stands. invalid is what is wrong with
// the input, which only those who may give the command are told.
func (s *Service) apply(ctx context.Context, c *Caller, what string, cmd ledger.Command, invalid error) (ledger.Outcome, error) {
	target := cmd.Target()
	if err := cmp.Or(c.User.Authorize(what, target.Needs, target.Owner), invalid); err != nil {
		return ledger.Outcome{}, err
	}
	return s.write(ctx, c, receipt(s, c, what, cmd), func() (ledger.Command, error) { return cmd, nil })
}
