package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestATaskCannotMultiplyASecret(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	put := func(status, size int) {
		s.Must(status, "PUT", "/v1/secrets/s", `{"value": "`+strings.Repeat("x", size)+`"}`)
	}
	body := func(name string) string {
		return fmt.Sprintf(`{"name": %q, "schedule": {"at": "2099-01-01"}, "action": {"http": {"url": %q, "body": %q}}}`,
			name, r.URL+"/200", strings.Repeat("${secret:s}", 23_000))
	}
	put(http.StatusCreated, 1)
	s.Create(body("early"))
	put(http.StatusOK, 64<<10)
	const why = "the task's secrets come to 1507328000 bytes"
	if got := s.Must(http.StatusRequestEntityTooLarge, "POST", "/v1/tasks", body("late")); !strings.Contains(got, why) {
		t.Errorf("the refusal is %s", got)
	}

	s.Restart()
	s.Set(getTask(s.Client, "early").NextRunAt)
	if run := s.AwaitRun("early", task.Failed); !strings.Contains(run.Reason, why) || run.Attempt != 0 || len(r.seen("/200")) > 0 {
		t.Errorf("got %+v", run)
	}
	put(http.StatusOK, 11)
	s.Do("POST", "/v1/tasks/early/run", "")
	s.AwaitRun("early", task.Succeeded)
	if got := len(r.seen("/200")[0].Body); got != 11*23_000 {
		t.Errorf("%d bytes arrived", got)
	}
}

func TestASecretThatIsEchoedIsMaskedAsItWasSent(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	s.Must(http.StatusCreated, "PUT", "/v1/secrets/s", `{"value": "correct horse <battery> é"}`)
	s.Must(http.StatusCreated, "PUT", "/v1/secrets/pw", `{"value": "s3"}`)
	url := strings.Replace(r.URL, "//", "//ann:${secret:pw}@", 1) + "/echo?k=${secret:s}"
	s.Create(`{"name": "echo", "schedule": ` + now + `, "action": {"http": {"url": "` + url + `", "json": {"k": "${secret:s}"}}}}`)
	run := s.AwaitRun("echo", task.Succeeded)
	if got := s.Must(http.StatusOK, "GET", "/v1/runs/"+run.ID+"/output", ""); got != `k=*** Basic *** {"k":"***"}` {
		t.Errorf("got %s", got)
	}
}
