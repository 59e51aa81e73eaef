package server_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestMembersAreHeldIn(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	member := s.As("m@example.com", "member")
	member.Must(403, "POST", "/v1/tasks", shellTask("", now, "true", ""))
	member.Must(403, "POST", "/v1/tasks", callTask("", now, r.URL, `, "owner": "admin"`))
	member.Must(403, "PATCH", "/v1/users/me", `{"role": "admin"}`)
	member.Create(callTask("a", now, r.URL+"/200", `, "retry": {"max_attempts": 1}, "notify": {"url": "`+r.URL+`/pager"}`))
	if run := member.AwaitRun("a", task.Failed); !strings.Contains(run.Reason, "--allow-target") {
		t.Errorf("the refusal is %q", run.Reason)
	}
	servertest.Await(t, "the notice is refused too", func() bool {
		return strings.Count(s.Must(200, "GET", "/v1/events?type=run.retrying", ""), "--allow-target") > 0
	})
	if len(r.seen("/200"))+len(r.seen("/pager")) > 0 {
		t.Error("a member reached a private address")
	}

	s.Must(200, "PATCH", "/v1/users/m@example.com", `{"max_tasks": 1}`)
	member.Create(callTask("b", later, nowhere, ""))
	member.Must(429, "POST", "/v1/tasks", callTask("c", later, nowhere, ""))
	member.Must(429, "PUT", "/v1/tasks/a", callTask("a", later, nowhere, ""))

	allowed := servertest.Start(t, "--allow-target", "127.0.0.1").As("m@example.com", "member")
	allowed.Create(callTask("a", now, r.URL+"/200", ""))
	allowed.AwaitRun("a", task.Succeeded)
}

func TestChangesToAUserTakeEffectAtOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	user := s.As("op@example.com", "operator")
	login := func(password string) servertest.Client {
		body := `{"email": " OP@example.com ", "password": "` + password + `"}`
		return servertest.Client{T: t, Base: s.Base, Token: servertest.Call[api.Login](s.Client, "POST", "/v1/login", body).Token}
	}
	session := login("password")
	user.Create(shellTask("shell", later, "true", ""))
	user.Create(callTask("call", later, nowhere, ""))

	s.Must(200, "PATCH", "/v1/users/op@example.com", `{"role": "member"}`)
	if shell, call := getTask(session, "shell"), getTask(session, "call"); shell.Status != task.Paused || call.Status != task.Active {
		t.Errorf("after the demotion the tasks are %s and %s", shell.Status, call.Status)
	}
	session.Must(403, "POST", "/v1/tasks/shell/resume", "")
	session.Must(403, "POST", "/v1/tasks/shell/run", "")

	session.Must(403, "PATCH", "/v1/users/me", `{"password": "new password"}`)
	session.Must(200, "PATCH", "/v1/users/me", `{"password": "new password", "current_password": "password"}`)
	session.Must(401, "GET", "/v1/tasks", "")
	session = login("new password")

	s.Must(200, "PATCH", "/v1/users/op@example.com", `{"disabled": true}`)
	session.Must(401, "GET", "/v1/tasks", "")
	user.Must(401, "GET", "/v1/tasks", "")
	if got := getTask(s.Client, "call?owner=op@example.com"); got.Status != task.Paused {
		t.Errorf("a disabled user's task is %s", got.Status)
	}
	s.Must(200, "PATCH", "/v1/tasks/call?owner=op@example.com", `{"owner": "admin"}`)
	s.Must(200, "POST", "/v1/tasks/call/resume", "")

	s.Must(200, "PATCH", "/v1/users/op@example.com", `{"disabled": false}`)
	session = login("new password")
	user.Must(204, "DELETE", "/v1/keys/"+all[api.Key](user, "/v1/keys?")[0].ID, "")
	user.Must(401, "GET", "/v1/tasks", "")
	s.Advance(25 * time.Hour)
	session.Must(401, "GET", "/v1/tasks", "")
}

func TestLoginTellsNothingAndIsThrottled(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, "--open-registration")
	s.Config.Now = func() time.Time { return monday }
	s.Restart()
	nobody := servertest.Client{T: t, Base: s.Base}
	nobody.Must(403, "POST", "/v1/users", `{"email": "a@example.com", "password": "password", "role": "admin"}`)
	nobody.Must(201, "POST", "/v1/users", `{"email": "a@example.com", "password": "password"}`)
	var answers [2]string
	for i, email := range []string{"a@example.com", "absent@example.com"} {
		for try := range 6 {
			answers[i] += nobody.Must(map[bool]int{false: 401, true: 429}[try == 5], "POST", "/v1/login",
				`{"email": "`+email+`", "password": "a wrong guess"}`)
		}
	}
	if answers[0] != answers[1] {
		t.Errorf("the answers tell the accounts apart:\n%s\n%s", answers[0], answers[1])
	}
}

func TestAuditorSeesNoContent(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	auditor := s.As("a@example.com", "auditor")
	s.Must(201, "PUT", "/v1/jars/j", zipOf(t, "Main-Class: Main\n"))
	paths := []string{"tasks", "runs", "events?runs=true"}
	for i, action := range []string{
		`{"http": {"url": "` + strings.Replace(r.URL, "//", "//u:PRIVATE@", 1) +
			`/echo?PRIVATE", "headers": {"A": "PRIVATE"}, "json": ["PRIVATE"]}}`,
		`{"http": {"url": "` + nowhere + `PRIVATE", "body": "PRIVATE"}}`,
		`{"command": {"shell": "echo PRIVATE", "env": {"A": "PRIVATE"}, "stdin": "PRIVATE"}}`,
		`{"command": {"argv": ["PRIVATE", "PRIVATE"]}}`,
		`{"jar": {"name": "j", "args": ["PRIVATE"], "jvm_args": ["-DPRIVATE"], "env": {"A": "PRIVATE"}}}`,
		`{"nats": {"subject": "belfry.out.a", "headers": {"A": "PRIVATE"}, "data": "PRIVATE"}}`,
	} {
		id := s.Create(fmt.Sprintf(`{"name": "t%d", "schedule": %s, "action": %s, "retry": {"max_attempts": 1}, `+
			`"notify": {"url": "%s/PRIVATE"}}`, i, now, action, r.URL)).ID
		paths = append(paths, "tasks/"+id, "tasks/"+id+"/why", "tasks/"+id+"?as_of=2999-01-01")
	}
	servertest.Await(t, "the runs have started", func() bool { return len(all[api.Run](s.Client, "/v1/runs?status=succeeded,failed")) >= 5 })
	for _, path := range paths {
		if body := auditor.Must(200, "GET", "/v1/"+path, ""); strings.Contains(body, "PRIVATE") {
			i := strings.Index(body, "PRIVATE")
			t.Errorf("%s shows %s", path, body[max(i-150, 0):i+10])
		}
	}
}

func TestNothingSecretIsStoredOrShown(t *testing.T) {
	t.Parallel()
	s, r := servertest.New(t), newReceiver(t)
	logFile, _ := os.Create(filepath.Join(t.TempDir(), "log"))
	s.Config.Logger = zerolog.New(logFile)
	s.Restart()
	const secret, rotated, password = "s3cr3t-value-one", `s3cr3t "two"`, "p4ssw0rd-of-ana"
	s.Must(201, "PUT", "/v1/secrets/s", `{"value": "`+secret+`"}`, "Idempotency-Key", "a")
	s.Must(201, "POST", "/v1/users", `{"email": "a@example.com", "password": "`+password+`"}`, "Idempotency-Key", "b")
	key := servertest.Call[api.Key](s.Client, "POST", "/v1/keys", "", "Idempotency-Key", "c").Token
	shown := s.Must(422, "POST", "/v1/users", `{"email": "a@example.com", "password": ["`+password+`"]}`) +
		s.Must(400, "PUT", "/v1/secrets/s", `{"value": "`+secret)

	s.Create(`{"name": "call", "schedule": ` + now + `, "action": {"http": {"url": "` + r.URL +
		`/echo?k=${secret:s}", "headers": {"Authorization": "${secret:s}"}, "json": {"k": "${secret:s}"}, "signing_secret": "s"}}}`)
	call := s.AwaitRun("call", task.Succeeded)
	if got := r.seen("/echo")[0]; got.Body != `{"k":"`+secret+`"}` || got.Header.Get("Authorization") != secret ||
		got.Header.Get("Webhook-Signature") == "" {
		t.Errorf("the receiver got %+v", got)
	}
	s.Must(200, "PUT", "/v1/secrets/s", fmt.Sprintf(`{"value": %q}`, rotated))
	s.Create(`{"name": "shell", "schedule": ` + now +
		`, "action": {"command": {"shell": "echo \"<$A> ${#A}\"; printf %.4s \"$A\"; sleep 0.2; ` +
		`echo \"${A#????}\"", "env": {"A": "${secret:s}"}}}}`)
	shell := s.AwaitRun("shell", task.Succeeded)
	for id, want := range map[string]string{call.ID: `k=*** *** {"k":"***"}`, shell.ID: "<***> 12\n***\n"} {
		if got := s.Must(200, "GET", "/v1/runs/"+id+"/output", ""); got != want {
			t.Errorf("the output is %q, want %q", got, want)
		}
	}
	for _, path := range []string{"tasks", "runs", "secrets", "users", "keys", "events?runs=true"} {
		shown += s.Must(200, "GET", "/v1/"+path, "")
	}
	token := s.Token
	s.Stop()
	for _, dir := range []string{filepath.Join(s.Config.DataDir, "jetstream"), filepath.Dir(logFile.Name())} {
		if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			shown += string(data)
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(shown, `"type":"secret.saved"`) {
		t.Fatal("the log's files were not read")
	}
	for _, hidden := range []string{"s3cr3t", password, key[len(key)-20:], token} {
		if strings.Contains(shown, hidden) {
			t.Errorf("%s is in clear", hidden)
		}
	}
}
