package server_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

var writeFormat = flag.Bool("write-format", false, "write the test data of this build's format")

const sampleKey = "the key of the sample data, which guards nothing"

// sample is what the build that wrote a format's test data said of it.
type sample struct {
	Time    time.Time
	APIKey  string
	Answers map[string]string
}

// echoRunner stands in for a process: it prints its environment.
type echoRunner struct{}

func (echoRunner) Run(_ context.Context, job *action.Job) action.Result {
	fmt.Fprint(job.Output, "secret of ", len(job.Action.Command.Env["A"]), " bytes")
	return action.Result{ExitCode: new(0)}
}

func sampleServer(t *testing.T) *servertest.Server {
	s := servertest.New(t, "--secret-key", sampleKey, "--node-name", "sample", "--queues", "default")
	s.Config.Runners = map[task.Kind]action.Runner{task.KindCommand: echoRunner{}}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestEveryFormatOpensWhole opens the data folder and the backup of each
// format. They are never rewritten: a later build must give the same answers.
func TestEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *writeFormat {
		writeSample(t, filepath.Join("testdata", fmt.Sprint("format-", ledger.Format)))
	}
	for format := 1; format <= ledger.Format; format++ {
		dir := filepath.Join("testdata", fmt.Sprint("format-", format))
		var want sample
		text, err := os.ReadFile(filepath.Join(dir, "answers.json"))
		must(t, cmp.Or(err, json.Unmarshal(text, &want)))

		opened := sampleServer(t)
		folder, err := zip.OpenReader(filepath.Join(dir, "folder.zip"))
		must(t, err)
		must(t, cmp.Or(os.CopyFS(opened.Config.DataDir, folder), folder.Close()))
		checkSample(t, opened, &want)

		restored := sampleServer(t)
		restored.Set(want.Time)
		backup, err := os.ReadFile(filepath.Join(dir, "backup"))
		must(t, err)
		_, err = restored.Config.Restore(t.Context(), bytes.NewReader(backup), sampleKey, "")
		must(t, err)
		checkSample(t, restored, &want)
	}
}

func checkSample(t *testing.T, s *servertest.Server, want *sample) {
	s.Set(want.Time)
	s.Restart()
	for path, answer := range want.Answers {
		var old, now any
		got := s.Must(200, "GET", path, "")
		if json.Unmarshal([]byte(answer), &old) != nil || json.Unmarshal([]byte(got), &now) != nil {
			old, now = answer, got
		}
		if !holds(now, old) {
			t.Errorf("%s:\n got %s\nwant %s", path, got, answer)
		}
	}
	if v := s.Verify(""); len(v.Problems) > 0 {
		t.Errorf("verify found %q", v.Problems)
	}
	// The hashes, the receipts and the sealed secret still work.
	s.Do("POST", "/v1/restore/release", `{"missed": "run"}`)
	s.Must(200, "POST", "/v1/login", `{"email": "op@example.com", "password": "password"}`)
	s.Must(422, "POST", "/v1/tasks", callTask("", later, nowhere, ""), "Idempotency-Key", "sample")
	operator := servertest.Client{T: t, Base: s.Base, Token: want.APIKey}
	run := servertest.Call[api.Run](operator, "POST", "/v1/tasks/shell/run", "")
	if got := operator.Must(200, "GET", "/v1/runs/"+run.ID+"/output?follow=true", ""); got != "secret of 6 bytes" {
		t.Errorf("a new run printed %q", got)
	}
	// An object's first change after an upgrade has a version, and finds what it replaced.
	s.Must(200, "PUT", "/v1/queues/q", `{"concurrency": 3, "rate": 0.5}`, "If-Match", `"1"`)
	state := s.Node.State()
	changes, _, err := audit.Latest(t.Context(), s.Log, state, audit.Filter{Type: "queue"}, 0, 1)
	must(t, err)
	old, err := audit.NewTrail(s.Log).ReplacedObject(t.Context(), state, changes[0])
	if err != nil || changes[0].Event.Version != 2 || old.Event == nil || old.Event.Queue.Concurrency != 2 {
		t.Errorf("%+v replaced %+v: %v", changes[0].Event, old.Event, err)
	}
	s.Sound("")
}

// holds reports whether an answer has all of an older one. It may have more fields.
func holds(now, old any) bool {
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range old {
			if !holds(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := now.([]any)
		return slices.EqualFunc(items, old, holds)
	}
	return reflect.DeepEqual(now, old)
}

func writeSample(t *testing.T, dir string) {
	must(t, os.MkdirAll("testdata", 0o755))
	must(t, os.Mkdir(dir, 0o755)) // fails if that format has its data already
	s, r := sampleServer(t), newReceiver(t)
	s.Restart()
	operator := s.As("op@example.com", "operator")
	operator.Must(201, "PUT", "/v1/jars/j", zipOf(t, "Main-Class: Main\n"))
	operator.Must(201, "PUT", "/v1/secrets/s", `{"value": "sample"}`)
	s.Must(201, "PUT", "/v1/calendars/c", `{"dates": ["2098-12-25", "2099-12-25"]}`)
	s.Must(201, "PUT", "/v1/queues/q", `{"concurrency": 2, "rate": 0.5}`)
	operator.Create(`{"name": "shell", "schedule": ` + now + `, "action": {"command": {"shell": "true", "env": {"A": "${secret:s}"}}}}`)
	operator.Create(`{"name": "jar", "queue": "q", "labels": {"a": "b"}, "action": {"jar": {"name": "j"}},
		"schedule": {"rrule": "FREQ=MONTHLY;COUNT=9", "start": "2099-01-01 09:00",
			"timezone": "Europe/Lisbon", "calendar": "c", "roll": "next"}}`)
	s.Must(201, "POST", "/v1/tasks", callTask("retrying", now, r.URL+"/500", `, "retry": {"backoff": "1d"}`), "Idempotency-Key", "sample")
	gone := s.Create(callTask("gone", later, nowhere, ""))
	shell, retrying := operator.AwaitRun("shell", task.Succeeded), s.AwaitRun("retrying", task.Retrying)
	must(t, s.Log.SaveSnapshot(t.Context(), s.Node.State()))
	s.Must(204, "DELETE", "/v1/tasks/gone", "")
	operator.Must(200, "PATCH", "/v1/tasks/jar", `{"timeout": "2h"}`, "Belfry-Reason", "it needs longer")
	operator.Must(200, "POST", "/v1/tasks/jar/pause", "")

	said := sample{Time: s.Now().Add(time.Minute), APIKey: operator.Token, Answers: map[string]string{}}
	for _, path := range []string{
		"tasks", "runs", "jars", "secrets", "calendars", "users", "keys", "queues/q", "events?type=task",
		"tasks/" + gone.ID + "?as_of=2099-01-01",
		"tasks/jar/occurrences?owner=op@example.com", "runs/" + shell.ID + "/output", "runs/" + retrying.ID + "/output",
	} {
		said.Answers["/v1/"+path] = s.Must(200, "GET", "/v1/"+path, "")
	}
	answers, _ := json.MarshalIndent(said, "", " ")
	must(t, os.WriteFile(filepath.Join(dir, "answers.json"), answers, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "backup"), []byte(s.Must(200, "GET", "/v1/backup", "")), 0o644))
	s.Stop()
	must(t, os.Remove(filepath.Join(s.Config.DataDir, "admin.token")))
	must(t, os.RemoveAll(filepath.Join(s.Config.DataDir, "ballast")))
	var folder bytes.Buffer
	z := zip.NewWriter(&folder)
	must(t, cmp.Or(z.AddFS(os.DirFS(s.Config.DataDir)), z.Close(), os.WriteFile(filepath.Join(dir, "folder.zip"), folder.Bytes(), 0o644)))
}
