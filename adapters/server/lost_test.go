package server_test

import (
	"archive/zip"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/broker"
)

func removeMatches(t *testing.T, dir, pattern string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		must(t, os.RemoveAll(path))
	}
}

// refusesAsLost tries twice, because the first try must not leave what would satisfy the second.
func refusesAsLost(t *testing.T, s *servertest.Server) {
	t.Helper()
	for range 2 {
		started, err := server.Start(t.Context(), s.Config)
		if err == nil {
			started.Stop()
		}
		if !errors.Is(err, problem.Damaged) || !strings.Contains(err.Error(), "belfry restore") {
			t.Fatalf("the start gave %v", err)
		}
	}
}

func TestAFolderThatLostItsLogIsRefused(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format-1", "format-2", "this build"} {
		for _, lost := range []string{
			"jetstream", "jetstream/*", "jetstream/BELFRY/streams/BELFRY_LOG", "jetstream/BELFRY/streams/BELFRY_LOG/msgs/*",
			"jetstream/BELFRY/streams/*/msgs/*",
		} {
			t.Run(format+" "+lost, func(t *testing.T) {
				t.Parallel()
				s := sampleServer(t)
				if format == "this build" {
					s.Config.Roles = []string{"api", "scheduler"}
					s.Restart()
					s.Create(`{` + servertest.Idle + `}`)
					s.Stop()
				} else {
					folder, err := zip.OpenReader(filepath.Join("testdata", format, "folder.zip"))
					must(t, err)
					must(t, cmp.Or(os.CopyFS(s.Config.DataDir, folder), folder.Close()))
				}
				removeMatches(t, s.Config.DataDir, lost)
				refusesAsLost(t, s)
				if _, err := os.Stat(filepath.Join(s.Config.DataDir, "jetstream")); lost == "jetstream" && err == nil {
					t.Error("the refusal left a folder where the real one must be put back")
				}
			})
		}
	}
}

func TestALostLogCanBePutBackOrRestoredInPlace(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{"name": "kept", ` + servertest.Idle + `}`)
	backup := s.Must(200, "GET", "/v1/backup", "")
	store, aside := filepath.Join(s.Config.DataDir, "jetstream"), filepath.Join(t.TempDir(), "aside")
	for _, mend := range []func() error{
		func() error { return cmp.Or(os.RemoveAll(store), os.Rename(aside, store)) },
		func() error {
			_, err := s.Config.Restore(t.Context(), strings.NewReader(backup), "", "")
			return err
		},
	} {
		s.Stop()
		must(t, os.Rename(store, aside))
		refusesAsLost(t, s)
		must(t, mend())
		s.Restart()
		s.Must(200, "GET", "/v1/tasks/kept", "")
		s.Sound("")
	}
}

func TestAFirstStartThatWasCutShortIsCarriedOn(t *testing.T) {
	t.Parallel()
	for made := range len(broker.Streams) + 1 {
		s := servertest.New(t)
		dir := s.Config.DataDir
		for _, file := range []string{datadir.KeyFile, datadir.TokenFile} {
			must(t, os.WriteFile(filepath.Join(dir, file), []byte(sampleKey), 0o600))
		}
		b, err := broker.Open(t.Context(), broker.Config{Dir: dir})
		must(t, err)
		for _, name := range broker.Streams[made:] {
			must(t, b.JS.DeleteStream(t.Context(), name))
		}
		b.Close()
		s.Restart()
		s.Sound("")
		s.Stop()
	}
}

func TestALogRemovedUnderARunningServerIsNotSound(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Create(`{` + servertest.Idle + `}`)
	s.Sound("")
	must(t, os.Rename(filepath.Join(s.Config.DataDir, "jetstream"), filepath.Join(t.TempDir(), "aside")))
	if v, err := s.Keeper.Verify(t.Context(), "", func(string, uint64, uint64) {}); err == nil && len(v.Problems) == 0 {
		t.Errorf("verify gave %+v", v)
	}
	servertest.Await(t, "the server gives up", func() bool { return len(s.Failed()) > 0 })
}

func TestAClusterThatLostItsStreamsIsRefused(t *testing.T) {
	t.Parallel()
	flags := externalNATS(t)
	used, fresh := servertest.Start(t, flags...), servertest.New(t, flags...)
	used.Create(`{"name": "kept", ` + servertest.Idle + `}`)
	backup := used.Must(200, "GET", "/v1/backup", "")
	used.Stop()
	conn, err := nats.Connect(used.Config.NATSURL)
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	remove := func(streams []string) {
		for _, name := range streams {
			must(t, js.DeleteStream(t.Context(), name))
		}
	}

	remove(broker.Streams[:1])
	refusesAsLost(t, fresh) // the other streams tell
	remove(broker.Streams[1:])
	refusesAsLost(t, used)
	fresh.Restart() // nothing tells this one
	fresh.Stop()
	refusesAsLost(t, used)

	remove(broker.Streams)
	_, err = servertest.New(t, flags...).Config.Restore(t.Context(), strings.NewReader(backup), sampleKey, "")
	must(t, err)
	used.Restart()
	used.Must(200, "GET", "/v1/tasks/kept", "")
}
