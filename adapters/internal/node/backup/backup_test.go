package backup_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/node/backup"
	"github.com/belfry/belfry/adapters/internal/node/datadir"
	"github.com/belfry/belfry/adapters/server"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/blobs"
	"github.com/belfry/belfry/streams/broker"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	key = "a secret key of thirty-two characters"
	day = 24 * time.Hour
)

func take(c servertest.Client) []byte {
	c.T.Helper()
	return []byte(c.Must(http.StatusOK, "GET", "/v1/backup", ""))
}

// restored starts a server on a restore of a backup, with its clock at a time.
func restored(t *testing.T, file []byte, now time.Time, flags ...string) *servertest.Server {
	t.Helper()
	s := servertest.New(t, flags...)
	_, err := s.Config.Restore(t.Context(), bytes.NewReader(file), key, "a drill")
	servertest.Check(t, err)
	s.Set(now)
	s.Restart()
	return s
}

// tidy gives each node a round of upkeep, with something new to take a snapshot of.
func tidy(nodes ...*servertest.Server) {
	for _, s := range nodes {
		s.Create(`{` + servertest.Idle + `}`)
		if s.Node.Leading() {
			servertest.Check(s.T, s.Keeper.Tidy(s.T.Context()))
		}
	}
}

// largeJar cannot be compressed, and does not fit in a socket's buffers.
func largeJar(t *testing.T, size int64) string {
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	for name, content := range map[string]io.Reader{
		"META-INF/MANIFEST.MF": strings.NewReader("Main-Class: Main\n"), "Main.class": io.LimitReader(rand.Reader, size),
	} {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name})
		servertest.Check(t, err)
		_, err = io.Copy(entry, content)
		servertest.Check(t, err)
	}
	servertest.Check(t, w.Close())
	return jar.String()
}

func TestWhoChangedThisScheduleInMarch(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--secret-key", key)
	s.Set(time.Date(2100, 2, 10, 12, 0, 0, 0, time.UTC))
	s.Create(`{"name": "billing", "schedule": {"cron": "0 18 L * *"}, ` + servertest.Publishes + `}`)
	ana := s.As("ana@example.com", "admin")
	s.Set(time.Date(2100, 3, 15, 12, 0, 0, 0, time.UTC))
	run := s.AwaitRun("billing", task.Succeeded)
	ana.Must(http.StatusOK, "PATCH", "/v1/tasks/billing?owner=admin", `{"schedule": {"cron": "0 6 1 * *"}}`, "Belfry-Reason", "finance asked")
	ask := func(s *servertest.Server) string {
		return s.Must(http.StatusOK, "GET", "/v1/events?task=billing&since=2100-03-01&until=2100-03-31", "") +
			s.Must(http.StatusOK, "GET", "/v1/tasks/billing?as_of=2100-03-14", "")
	}
	answer, head, march := ask(s), s.Sound("").HeadHash, s.Node.State().Seq
	for _, want := range []string{`"actor":"ana@example.com"`, "finance asked", "0 6 1 * *", "0 18 L * *"} {
		if !strings.Contains(answer, want) {
			t.Fatalf("the answer lacks %s: %s", want, answer)
		}
	}

	s.Must(http.StatusNoContent, "DELETE", "/v1/users/ana@example.com", "")
	s.Advance(90 * day)
	servertest.Await(t, "March has expired", func() bool { tidy(s); return s.Stream(broker.LogStream).FirstSeq > march })
	again := restored(t, take(s.Client), s.Now())
	for _, s := range []*servertest.Server{s, again} {
		if got := ask(s); got != answer {
			t.Errorf("the answer was\n%s\nand is now\n%s", answer, got)
		}
		s.Sound(head)
		s.Must(http.StatusOK, "GET", "/v1/runs/"+run.ID, "") // among the outcomes that are kept
	}
	again.Restart()
	restored(t, take(again.Client), s.Now()).Sound(head)
}

func TestARestoreBringsBackJarsSecretsKeysAndOutput(t *testing.T) {
	t.Parallel()
	servertest.Require(t, "sh", "a POSIX shell")
	s := servertest.Start(t, "--secret-key", key, "--sandbox", "off")
	ana, jar := s.As("ana@example.com", "operator"), largeJar(t, 2<<20)
	digest := servertest.Call[api.Jar](ana, "PUT", "/v1/jars/j", jar).Digest
	ana.Must(http.StatusCreated, "PUT", "/v1/secrets/db", `{"value": "sesame"}`)
	const body = `{"name": "a", "schedule": {"at": "2020-01-01T00:00:00Z"}, "action": {"command": {"shell": "test $X = sesame && echo ` +
		`opened", "env": {"X": "${secret:db}"}}}}`
	created := servertest.Call[api.Task](ana, "POST", "/v1/tasks", body, "Idempotency-Key", "k")
	run := ana.AwaitRun("a", task.Succeeded)

	again := restored(t, take(s.Client), s.Now(), "--sandbox", "off")
	ana.Base = again.Base
	var fetched strings.Builder
	if err := (blobs.Store{Broker: again.Log.Broker}).FetchJar(t.Context(), digest, &fetched); err != nil || fetched.String() != jar {
		t.Errorf("the jar did not come back: %v", err)
	}
	if got := ana.Must(http.StatusOK, "GET", "/v1/runs/"+run.ID+"/output", ""); got != "opened\n" {
		t.Errorf("the output is %q", got)
	}
	if servertest.Call[api.Task](ana, "POST", "/v1/tasks", body, "Idempotency-Key", "k").ID != created.ID {
		t.Error("the idempotency key was forgotten")
	}
	again.Must(http.StatusNoContent, "POST", "/v1/restore/release", `{"missed": "run"}`)
	ana.Must(http.StatusOK, "POST", "/v1/tasks/a/run", "")
	servertest.Await(t, "the secret is used again", func() bool { return ana.Runs("a")[0].Status == task.Succeeded })
}

func TestARestoredServerWaitsForAChoice(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--secret-key", key)
	start := s.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	s.Create(`{"name": "hourly", "schedule": {"every": "1h", "start": "` + start + `"}, "catch_up": "all", ` + servertest.Publishes + `}`)
	s.Create(`{"name": "once", "schedule": {"at": "` + start + `"}, ` + servertest.Publishes + `}`)
	file := take(s.Client)
	for choice, want := range map[string]string{"run": "map[succeeded:4]", "skip": "map[skipped:4]"} {
		again := restored(t, file, s.Now().Add(3*time.Hour+30*time.Minute))
		again.Restart() // which must not lift the hold
		outcomes := func() string {
			counts := map[task.RunStatus]int64{}
			for _, r := range append(again.Runs("hourly"), again.Runs("once")...) {
				counts[r.Status] += max(r.Count, 1)
			}
			return fmt.Sprint(counts)
		}
		again.As("ana@example.com", "operator").Must(http.StatusForbidden, "POST", "/v1/restore/release", `{"missed": "run"}`)
		if got := outcomes(); got != "map[]" {
			t.Fatalf("before the release: %s", got)
		}
		again.Must(http.StatusNoContent, "POST", "/v1/restore/release", `{"missed": "`+choice+`"}`)
		if !servertest.Soon(func() bool { return outcomes() == want }) {
			t.Fatalf("%s gave %s", choice, outcomes())
		}
		again.Advance(time.Hour)
		again.AwaitRun("hourly", task.Succeeded)
		again.Must(http.StatusConflict, "POST", "/v1/restore/release", `{"missed": "run"}`)
	}
}

// failing stops a restore in its second reading of the file.
type failing struct {
	*bytes.Reader
	rewound bool
}

func (f *failing) Seek(offset int64, whence int) (int64, error) {
	f.rewound = true
	return f.Reader.Seek(offset, whence)
}

func (f *failing) Read(p []byte) (int, error) {
	if f.rewound && int64(f.Len()) < f.Size()/2 {
		return 0, errors.New("the disk was pulled")
	}
	return f.Reader.Read(p)
}

func TestWhatARestoreRefuses(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--secret-key", key)
	s.Must(http.StatusCreated, "PUT", "/v1/jars/j", largeJar(t, 1<<20))
	file := take(s.Client)
	s.Stop()
	flipped := bytes.Clone(file)
	flipped[len(file)/2] ^= 1
	target := servertest.New(t, "--data-dir", filepath.Join(t.TempDir(), "new"))
	for _, c := range []struct {
		file      []byte
		key, want string
	}{
		{nil, key, "not a Belfry backup"}, {file[:20], key, "cut off"}, {file[:len(file)/2], key, "cut off"},
		{file[:len(file)-1], key, "cut off"},
		{flipped, key, "damaged"}, {file, key + "x", "not the key"},
	} {
		_, err := target.Config.Restore(t.Context(), bytes.NewReader(c.file), c.key, "")
		if _, statErr := os.Stat(target.Config.DataDir); err == nil || !strings.Contains(err.Error(), c.want) || statErr == nil {
			t.Errorf("%d bytes: got %v, want %s, and no folder", len(c.file), err, c.want)
		}
	}
	if _, err := s.Config.Restore(t.Context(), bytes.NewReader(file), key, ""); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a folder in use gave %v", err)
	}

	if _, err := target.Config.Restore(t.Context(), &failing{Reader: bytes.NewReader(file)}, "", ""); err == nil {
		t.Fatal("the restore did not fail")
	}
	if _, err := server.Start(t.Context(), target.Config); !errors.Is(err, broker.ErrHalfRestored) {
		t.Errorf("half a restore gave %v", err)
	}
	servertest.Check(t, os.Remove(filepath.Join(target.Config.DataDir, datadir.KeyFile))) // that start made it
	if done, err := target.Config.Restore(t.Context(), bytes.NewReader(file), "", ""); err != nil || done.HasKey {
		t.Fatalf("the second try gave %+v, %v", done, err)
	}
	if _, err := server.Start(t.Context(), target.Config); !errors.Is(err, broker.ErrOtherKey) {
		t.Errorf("a start without the key gave %v", err)
	}
	target.Config.ReplaceSecretKey = true
	target.Restart()
	target.Must(http.StatusOK, "GET", "/v1/jars/j", "")
}

func TestKillDuringABackupLosesNothing(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t)
	p.Must(http.StatusCreated, "PUT", "/v1/jars/j", largeJar(t, 24<<20))
	body, err := p.API().Backup(t.Context())
	servertest.Check(t, err)
	defer body.Close()
	var file bytes.Buffer
	_, err = io.CopyN(&file, body, 1000)
	servertest.Check(t, err)
	created := p.Create(`{` + servertest.Idle + `}`)
	p.Kill()
	_, _ = io.Copy(&file, body) // it breaks off
	if _, err := backup.Check(&file); err == nil {
		t.Error("a part of a backup passed for the whole")
	}
	p.Start()
	p.Must(http.StatusOK, "GET", "/v1/tasks/"+created.ID, "")
	p.Sound("")
	if summary, err := backup.Check(bytes.NewReader(take(p.Client))); err != nil || summary.Tasks != 1 {
		t.Errorf("the next backup gave %+v, %v", summary, err)
	}
}
