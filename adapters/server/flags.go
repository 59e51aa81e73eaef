package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// The roles.
const (
	roleAPI       = "api"
	roleScheduler = "scheduler"
	roleExecutor  = "executor"
)

// Flags is the settings of belfry serve. Each is also an environment variable.
type Flags struct {
	Store
	CompatFlags
	NATSFlags
	Listen  string `placeholder:"HOST:PORT" help:"Where REST, the console and the compatible routes listen. 127.0.0.1:9000 by default, or the port in PORT or SCHEDULER_MSC_PORT."`
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"Serve TLS with this certificate chain (PEM)."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"The key of --tls-cert."`

	AdminToken       string `placeholder:"TEXT" help:"The admin's token, 32 characters or more. By default admin.token in the data folder."`
	SecretKey        string `placeholder:"TEXT" help:"The key that encrypts secrets, 32 characters or more. By default secret.key in the data folder."`
	ReplaceSecretKey bool   `help:"Start with another secret key than the data was written with. Secrets must then be saved again, and users log in again."`
	JWTSecret        string `name:"jwt-secret" env:"BELFRY_JWT_SECRET,JWT_SECRET" placeholder:"TEXT" help:"Signs login tokens. By default derived from the secret key."`
	OpenRegistration bool   `help:"Let anyone register as a member."`

	Roles    []string `default:"api,scheduler,executor" enum:"api,scheduler,executor" help:"What this process does."`
	NodeName string   `placeholder:"NAME" help:"How this node is shown. The host's name by default."`
	Timezone string   `default:"UTC" help:"The zone of schedules that name none."`
	// SettingsRevision orders the values of the flags that a cluster's nodes share.
	SettingsRevision uint `placeholder:"N" help:"Raise it to change the zone, a retention or registration on a running cluster."`

	Queues       []string      `placeholder:"NAME" help:"The queues that this executor serves. All by default."`
	MaxProcesses int           `placeholder:"N" help:"Jars and commands at once. 4 for each core by default."`
	MaxRequests  int           `default:"1024" help:"HTTP and NATS actions at once."`
	Java         string        `placeholder:"PATH" help:"The java program, or a JDK's folder. By default from JAVA_HOME, then PATH."`
	JobPath      []string      `placeholder:"PATH[:rw]" help:"A host path that jobs may read, or with :rw write. With :optional, a bad one is skipped."`
	Sandbox      string        `default:"on" enum:"on,off" help:"off is for hosts whose users are all trusted."`
	AllowTarget  []CIDR        `placeholder:"CIDR" help:"Private addresses that members may call."`
	StopGrace    time.Duration `default:"25s" help:"How long a stop waits for running jobs."`

	RunRetention     Age  `default:"30d" help:"How long run history, output and finished one-shot tasks are kept."`
	RunRetentionSize Size `default:"10GiB" help:"The most disk that run history and output take."`
	AuditRetention   Age  `placeholder:"AGE" help:"How long changes are kept. For ever by default."`
	DiskReserve      Size `default:"256MiB" help:"Free space on the data folder's disk that jobs and new commands are kept out of."`

	LogLevel  string `default:"info" enum:"debug,info,warn,error" help:"The least important messages that are logged."`
	LogFormat string `default:"auto" enum:"auto,text,json" help:"auto is text on a terminal and JSON elsewhere."`
}

// Store says where the data is. Commands that open it without a server share these flags.
type Store struct {
	DataDir       string `type:"path" placeholder:"DIR" help:"The data folder. By default belfry in the user's data folder."`
	NATSURL       string `name:"nats-url" placeholder:"URLS" help:"External NATS servers, with commas. By default one is embedded."`
	NATSCreds     string `name:"nats-creds" placeholder:"FILE" help:"A credentials file for --nats-url."`
	NATSTLSCA     string `name:"nats-tls-ca" placeholder:"FILE" help:"The authority that signed the NATS servers' certificates."`
	NATSTLSCert   string `name:"nats-tls-cert" placeholder:"FILE" help:"A client certificate for --nats-url."`
	NATSTLSKey    string `name:"nats-tls-key" placeholder:"FILE" help:"The key of --nats-tls-cert."`
	NATSTrustSync bool   `name:"nats-trust-sync" help:"Vouch that NATS has sync_interval: always, where Belfry cannot ask it."`
	Replicas      int    `placeholder:"N" help:"Copies of each new stream. 3 on a cluster by default."`
}

func (s *Store) broker() broker.Config {
	return broker.Config{
		Dir: s.DataDir, URL: s.NATSURL, Creds: s.NATSCreds, Replicas: s.Replicas, TrustSync: s.NATSTrustSync,
		TLSCA: s.NATSTLSCA, TLSCert: s.NATSTLSCert, TLSKey: s.NATSTLSKey,
	}
}

// Age is a duration that may be given in days or weeks.
type Age time.Duration

// UnmarshalText reads 90s, 12h or 30d.
func (a *Age) UnmarshalText(text []byte) error {
	d, err := syntax.ParseDuration(string(text))
	*a = Age(d)
	if err != nil || d < time.Second {
		return fmt.Errorf("%q is not a time of a second or more, such as 12h or 30d", text)
	}
	return nil
}

func (a Age) String() string {
	const day = 24 * time.Hour
	switch d := time.Duration(a); {
	case d == 0:
		return "unlimited"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return d.String()
	}
}

// Size is a number of bytes.
type Size uint64

// UnmarshalText reads 500MB or 10GiB.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	*s = Size(n)
	if err != nil {
		return fmt.Errorf("%q is not a size, such as 500MB or 10GiB", text)
	}
	return nil
}

// CIDR is a range of addresses, or one address.
type CIDR struct{ netip.Prefix }

// UnmarshalText reads 10.0.0.0/8 or 10.1.2.3.
func (c *CIDR) UnmarshalText(text []byte) (err error) {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		c.Prefix = netip.PrefixFrom(addr, addr.BitLen())
		return nil
	}
	if c.Prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return fmt.Errorf("%q is not an address or a range, such as 10.0.0.0/8", text)
	}
	return nil
}

func prefixes(ranges []CIDR) (all []netip.Prefix) {
	for _, c := range ranges {
		all = append(all, c.Masked())
	}
	return all
}

func (f *Flags) has(role string) bool { return slices.Contains(f.Roles, role) }

// complete fills in the defaults that depend on the host, and refuses bad values by the flag's name.
func (f *Flags) complete() (err error) {
	host, _ := os.Hostname() // only a label
	f.NodeName, f.MaxProcesses = cmp.Or(f.NodeName, host, "belfry"), cmp.Or(f.MaxProcesses, 4*runtime.GOMAXPROCS(0))
	f.Listen = cmp.Or(f.Listen, net.JoinHostPort("127.0.0.1", cmp.Or(os.Getenv("PORT"), os.Getenv("SCHEDULER_MSC_PORT"), "9000")))
	if f.DataDir, err = datadir.Find(f.DataDir); err != nil {
		return err
	}
	for _, queue := range f.Queues {
		if err := task.CheckName("--queues", queue); err != nil {
			return err
		}
	}
	if _, err := schedule.ParseZone(f.Timezone); err != nil {
		return problem.From(err).At("--timezone")
	}
	switch {
	case f.MaxProcesses < 1 || f.MaxRequests < 1:
		return errors.New("--max-processes and --max-requests must be at least 1")
	case f.Replicas < 0 || f.Replicas > 5 || f.Replicas > 1 && f.NATSURL == "":
		return errors.New("--replicas must be from 1 to 5, and more than 1 needs --nats-url")
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case len(f.Roles) == 0, f.NATSURL == "" && !f.has(roleScheduler):
		return errors.New("--roles: a node without the scheduler role needs --nats-url, to reach one that has it")
	case f.RunRetentionSize < 1<<20:
		return errors.New("--run-retention-size must be at least 1MiB")
	case f.StopGrace < 0:
		return errors.New("--stop-grace cannot be negative")
	}
	return nil
}
