package server_test

import (
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/servertest"
)

// externalNATS starts one NATS server, and returns the flags of a node that uses it.
func externalNATS(t *testing.T) []string {
	options := &natsserver.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, NoSigs: true}
	s, err := natsserver.NewServer(options)
	must(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(servertest.Patience) {
		t.Fatal("NATS did not start")
	}
	return []string{"--nats-url", s.ClientURL(), "--nats-trust-sync", "--secret-key", sampleKey, "--admin-token", sampleKey}
}

// objection starts a node that must be refused. On a slow machine that comes after the start.
func objection(t *testing.T, flags ...string) string {
	t.Helper()
	s, err := server.Start(t.Context(), servertest.New(t, flags...).Config)
	if err == nil {
		defer s.Stop()
		servertest.Await(t, "the node is refused", func() bool { return len(s.Failed()) > 0 })
		err = <-s.Failed()
	}
	return err.Error()
}

func TestNodesMustAgreeOnSettings(t *testing.T) {
	t.Parallel()
	flags := externalNATS(t)
	servertest.Start(t, append(flags, "--timezone", "Europe/Lisbon")...)
	for flag, want := range map[string]string{
		"--timezone=Asia/Tokyo":     "--timezone is Asia/Tokyo here and Europe/Lisbon there",
		"--open-registration":       "--open-registration is true here and false there",
		"--run-retention=12h":       "--run-retention is 12h0m0s here and 30d there",
		"--run-retention-size=20GB": "--run-retention-size is 20,000,000,000 bytes here",
		"--audit-retention=365d":    "--audit-retention is 365d here and unlimited there",
	} {
		got := objection(t, append(flags, "--timezone", "Europe/Lisbon", flag)...)
		if !strings.Contains(got, want) || !strings.Contains(got, "--settings-revision 1") {
			t.Errorf("%s: got %s", flag, got)
		}
	}
	// Spellings do not count, nor do flags that a node's roles have no use for.
	for _, more := range [][]string{
		{"--timezone", "europe/lisbon", "--run-retention", "720h"},
		{"--roles", "executor", "--run-retention", "1d"},
		{"--roles", "scheduler", "--open-registration"},
	} {
		if s := servertest.Start(t, append(flags, more...)...); len(s.Failed()) > 0 {
			t.Errorf("%v: got %v", more, <-s.Failed())
		}
	}
}

func TestASettingIsChangedOnARunningCluster(t *testing.T) {
	t.Parallel()
	flags := externalNATS(t)
	nodes := []*servertest.Server{servertest.Start(t, flags...), servertest.Start(t, flags...), servertest.Start(t, flags...)}
	for _, n := range nodes {
		n.Config.OpenRegistration, n.Config.SettingsRevision = true, 1
		n.Restart()
	}
	for _, n := range nodes {
		if len(n.Failed()) > 0 {
			t.Errorf("a node of the new revision failed: %v", <-n.Failed())
		}
	}
	for _, revision := range []string{"0", "1"} {
		if got := objection(t, append(flags, "--settings-revision", revision)...); !strings.Contains(got, "--settings-revision 2") {
			t.Errorf("a node with the old setting got %s", got)
		}
	}
}
