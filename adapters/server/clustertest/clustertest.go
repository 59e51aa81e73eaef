// Package clustertest runs a cluster inside a test: three NATS processes from the
// configs in deploy, and Belfry processes whose links to them can be cut.
package clustertest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/broker"
)

// What the cluster's members share.
const (
	AdminToken = "the-admin-token-of-a-test-cluster"
	SecretKey  = "the-secret-key-of-a-test-cluster-"
	// Password is that of every NATS user.
	Password = "natsPassword"
)

// Cluster is three NATS servers, and the nodes that have been added.
type Cluster struct {
	T     testing.TB
	NATS  []*Process
	Nodes []*Node
	// JS is the test's own connection, in Belfry's account.
	JS jetstream.JetStream

	dir string
}

// Deploy returns the path of a file in the deploy folder.
func Deploy(file string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", "deploy", file)
}

var natsBuild sync.Mutex

// NATSBinary builds the NATS server of go.mod beside the belfry binary, and returns its path.
func NATSBinary(t testing.TB) string {
	t.Helper()
	natsBuild.Lock()
	defer natsBuild.Unlock()
	path := filepath.Join(filepath.Dir(servertest.Binary(t)), "nats-server")
	if _, err := os.Stat(path); err != nil {
		build := exec.Command("go", "build", "-o", path, "github.com/nats-io/nats-server/v2")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build nats-server: %v\n%s", err, output)
		}
	}
	return path
}

// Start runs the NATS servers until the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{T: t, dir: t.TempDir()}
	routes := []string{FreeAddress(t), FreeAddress(t), FreeAddress(t)}
	list := `["nats://route:` + Password + "@" + strings.Join(routes, `", "nats://route:`+Password+"@") + `"]`
	for i, route := range routes {
		name, monitor := fmt.Sprint("nats-", i+1), FreeAddress(t)
		p := c.process(name, NATSBinary(t), "-c", Deploy("nats/nats.conf"))
		p.ready = "http://" + monitor + "/healthz"
		p.env = []string{
			"NATS_NAME=" + name, "NATS_LISTEN=" + p.Address, "NATS_MONITOR=" + monitor, "NATS_CLUSTER_LISTEN=" + route,
			"NATS_STORE=" + filepath.Join(c.dir, name), "NATS_ROUTES=" + list,
			"NATS_ROUTE_PASSWORD=" + Password, "NATS_BELFRY_PASSWORD=" + Password, "NATS_USER_1_PASSWORD=" + Password,
		}
		c.NATS = append(c.NATS, p)
		p.Start()
	}
	c.AwaitReady()
	var err error
	if c.JS, err = jetstream.New(c.Connect("belfry")); err != nil {
		t.Fatal(err)
	}
	return c
}

// URL names the servers, with the login of a NATS user.
func (c *Cluster) URL(user string) string {
	var urls []string
	for _, p := range c.NATS {
		urls = append(urls, natsURL(user, p.Address))
	}
	return strings.Join(urls, ",")
}

func natsURL(user, address string) string { return "nats://" + user + ":" + Password + "@" + address }

// Connect logs in to NATS, until the test ends.
func (c *Cluster) Connect(user string) *nats.Conn {
	c.T.Helper()
	conn, err := nats.Connect(c.URL(user), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(servertest.Patience))
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(conn.Close)
	return conn
}

// Flags are those with which a server joins the cluster.
func (c *Cluster) Flags(roles string) []string { return flags(c.URL("belfry"), roles) }

func flags(url, roles string) []string {
	return []string{"--nats-url", url, "--admin-token", AdminToken, "--secret-key", SecretKey, "--roles", roles}
}

// Node is a Belfry process, and a client of it with the admin's token. It keeps its address over restarts.
type Node struct {
	*Process
	servertest.Client
	Roles string
	Link  *Link
}

// On returns the node's client for a subtest.
func (n *Node) On(t testing.TB) servertest.Client {
	return servertest.Client{T: t, Base: n.Base, Token: n.Token}
}

// Add starts a node, and does not wait for it.
func (c *Cluster) Add(name, roles string, more ...string) *Node {
	c.T.Helper()
	n := &Node{Roles: roles, Link: newLink()}
	var urls []string
	for _, server := range c.NATS {
		urls = append(urls, natsURL("belfry", n.Link.to(c.T, server.Address)))
	}
	n.Process = c.process(name, servertest.Binary(c.T), "serve", "--node-name", name, "--data-dir", filepath.Join(c.dir, name))
	n.args = append(append(append(n.args, "--listen", n.Address), flags(strings.Join(urls, ","), roles)...), more...)
	n.Client = servertest.Client{T: c.T, Base: "http://" + n.Address, Token: AdminToken}
	n.ready = n.Base + "/readyz"
	c.Nodes = append(c.Nodes, n)
	n.Start()
	return n
}

// All lists every process.
func (c *Cluster) All() []*Process {
	all := append([]*Process(nil), c.NATS...)
	for _, n := range c.Nodes {
		all = append(all, n.Process)
	}
	return all
}

// AwaitReady waits until every process says that it is ready.
func (c *Cluster) AwaitReady() {
	c.T.Helper()
	for _, p := range c.All() {
		p.AwaitReady()
	}
}

// Scheduler waits until just one of the running nodes says that it leads, and returns it.
func (c *Cluster) Scheduler() (leader *Node) {
	c.T.Helper()
	servertest.Await(c.T, "one node leads", func() bool {
		leaders := 0
		for _, n := range c.Nodes {
			if strings.Contains(n.Roles, "scheduler") && strings.Contains(get(n.Base+"/metrics"), "\nbelfry_leader 1\n") {
				leader, leaders = n, leaders+1
			}
		}
		return leaders == 1
	})
	return leader
}

// LogLeader waits until the log has a leader and every replica is current, and returns that server.
func (c *Cluster) LogLeader() (leader *Process) {
	c.T.Helper()
	servertest.Await(c.T, "the log's replicas are current", func() bool {
		ctx, cancel := context.WithTimeout(c.T.Context(), time.Second)
		defer cancel()
		stream, err := c.JS.Stream(ctx, broker.LogStream)
		if err != nil {
			return false
		}
		group := stream.CachedInfo().Cluster
		leader = nil
		for _, p := range c.NATS {
			if p.Name == group.Leader {
				leader = p
			}
		}
		for _, replica := range group.Replicas {
			if !replica.Current {
				return false
			}
		}
		return leader != nil
	})
	return leader
}

var handedOut sync.Map

// FreeAddress returns a loopback address that a process can take, and take again
// after a restart: it lies below the ports that the kernel hands out by itself.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.N(20000))
		if _, used := handedOut.LoadOrStore(address, true); used {
			continue
		}
		if l, err := net.Listen("tcp", address); err == nil {
			_ = l.Close()
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}

var prober = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
