package backup_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/belfry/belfry/adapters/server/clustertest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

// external starts NATS servers, and returns the flags of a node that uses them.
func external(t *testing.T, size int) []string {
	var routes []string
	for range size {
		routes = append(routes, clustertest.FreeAddress(t))
	}
	var urls []string
	for i, route := range routes {
		options := &natsserver.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, NoSigs: true,
		}
		if size > 1 {
			options.Cluster = natsserver.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: int(netip.MustParseAddrPort(route).Port())}
			options.Routes = natsserver.RoutesFromStr("nats://" + strings.Join(routes, ",nats://"))
		}
		s, err := natsserver.NewServer(options)
		servertest.Check(t, err)
		s.Start()
		t.Cleanup(func() {
			s.Shutdown()
			s.WaitForShutdown()
		})
		if !s.ReadyForConnections(servertest.Patience) {
			t.Fatal("NATS did not start")
		}
		urls = append(urls, s.ClientURL())
	}
	return []string{"--nats-url", strings.Join(urls, ","), "--nats-trust-sync", "--secret-key", key, "--admin-token", key}
}

func TestABackupFromOneNodePausesTrimmingOnAnother(t *testing.T) {
	t.Parallel()
	flags := external(t, 1)
	leader, other := servertest.Start(t, flags...), servertest.Start(t, append(flags, "--roles", "api")...)
	leader.Must(http.StatusCreated, "PUT", "/v1/jars/j", largeJar(t, 24<<20))
	created := leader.Create(`{` + servertest.Idle + `}`)
	body, err := other.API().Backup(t.Context())
	servertest.Check(t, err)
	defer body.Close()
	var file bytes.Buffer
	_, err = io.CopyN(&file, body, 1000) // and there it waits
	servertest.Check(t, err)

	leader.Advance(40 * day)
	for range 5 {
		tidy(leader)
	}
	if leader.Stream(broker.LogStream).FirstSeq != 1 {
		t.Error("the log was trimmed during the backup")
	}
	_, err = io.Copy(&file, body)
	servertest.Check(t, err)
	servertest.Await(t, "trimming goes on", func() bool { tidy(leader); return leader.Stream(broker.LogStream).FirstSeq > 1 })
	if rebuilt, err := other.API().Rebuild(t.Context(), func(string, uint64, uint64) {}); err != nil || rebuilt.Tasks == 0 {
		t.Errorf("a rebuild through the other node gave %+v, %v", rebuilt, err)
	}
	other.Sound("")

	again := restored(t, file.Bytes(), other.Now())
	if v := again.Sound(""); v.Keys != 1 {
		t.Errorf("verify gave %+v", v)
	}
	again.Must(http.StatusOK, "GET", "/v1/tasks/"+created.ID, "")
}

func TestASingleNodeRestoresIntoACluster(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--secret-key", key)
	s.Must(http.StatusCreated, "PUT", "/v1/jars/j", largeJar(t, 1<<20))
	s.Create(`{"name": "a", ` + servertest.Idle + `}`)
	head := s.Sound("").HeadHash
	s.Advance(40 * day)
	servertest.Await(t, "the log is trimmed", func() bool { tidy(s); return s.Stream(broker.LogStream).FirstSeq > 3 })

	again := restored(t, take(s.Client), s.Now(), external(t, 3)...)
	servertest.Await(t, "the node leads", again.Node.Leading)
	again.Must(http.StatusNoContent, "POST", "/v1/restore/release", `{"missed": "skip"}`)
	again.Must(http.StatusOK, "POST", "/v1/tasks/a/run", "")
	again.AwaitRun("a", task.Succeeded)
	again.Sound(head)
}
