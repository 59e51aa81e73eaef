package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// access says how each route answers each caller, for objects that belong to an
// operator. The letters are for: no token, a member, another operator, an
// auditor, the owner, an admin. u is 401, f 403, n 404, and y anything that
// shows the caller was let in.
var access = map[string]string{
	"POST /v1/tasks":                   "unnfyy",
	"POST /v1/tasks/batch":             "uyyfyy", // each item is refused by itself
	"GET /v1/tasks":                    "unnyyy",
	"GET /v1/tasks/{task}":             "unnyyy",
	"PUT /v1/tasks/{task}":             "unnfyy",
	"PATCH /v1/tasks/{task}":           "unnfyy",
	"DELETE /v1/tasks/{task}":          "unnfyy",
	"POST /v1/tasks/{task}/pause":      "unnfyy",
	"POST /v1/tasks/{task}/resume":     "unnfyy",
	"POST /v1/tasks/{task}/run":        "unnfyy",
	"POST /v1/tasks/{task}/backfill":   "unnfyy",
	"GET /v1/tasks/{task}/occurrences": "unnyyy",
	"GET /v1/tasks/{task}/runs":        "unnyyy",
	"GET /v1/tasks/{task}/why":         "unnyyy",
	"POST /v1/schedules/preview":       "uyyyyy",
	"GET /v1/runs":                     "unnyyy",
	"GET /v1/runs/{id}":                "unnyyy",
	"GET /v1/runs/{id}/output":         "unnfyy",
	"POST /v1/runs/{id}/cancel":        "unnfyy",
	"POST /v1/runs/{id}/retry":         "unnfyy",
	"PUT /v1/jars/{name}":              "ufnfyy",
	"GET /v1/jars":                     "unnyyy",
	"GET /v1/jars/{name}":              "unnyyy",
	"DELETE /v1/jars/{name}":           "ufnfyy",
	"PUT /v1/secrets/{name}":           "unnfyy",
	"GET /v1/secrets":                  "unnyyy",
	"DELETE /v1/secrets/{name}":        "unnfyy",
	"PUT /v1/calendars/{name}":         "uffffy",
	"GET /v1/calendars":                "uyyyyy",
	"GET /v1/calendars/{name}":         "uyyyyy",
	"DELETE /v1/calendars/{name}":      "uffffy",
	"PUT /v1/queues/{name}":            "uffffy",
	"GET /v1/queues":                   "uyyyyy",
	"GET /v1/queues/{name}":            "uyyyyy",
	"DELETE /v1/queues/{name}":         "uffffy",
	"POST /v1/users":                   "fffffy",
	"GET /v1/users":                    "uffyfy",
	"GET /v1/users/{user}":             "unnyyy",
	"PATCH /v1/users/{user}":           "unnffy",
	"DELETE /v1/users/{user}":          "uffffy",
	"POST /v1/login":                   "yyyyyy",
	"POST /v1/keys":                    "unnfyy",
	"GET /v1/keys":                     "unnyyy",
	"DELETE /v1/keys/{id}":             "unnfyy",
	"GET /v1/events":                   "unnyyy",
	"GET /v1/events/stream":            "unnyyy",
	"GET /v1/cluster":                  "uffyfy",
	"POST /v1/restore/release":         "uffffy",
	"POST /v1/audit/verify":            "uffffy",
	"POST /v1/audit/rebuild":           "uffffy",
	"GET /v1/backup":                   "uffffy",
	"POST /v1/console/link":            "uyyyyy",
	"GET /metrics":                     "uffyfy",
}

// TestEveryRouteAgainstEveryRole takes the routes under /v1 from the OpenAPI
// document, so that a new one cannot be left out. The compatible routes have
// their own such test.
func TestEveryRouteAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s, r := servertest.Start(t), newReceiver(t)
	nobody := servertest.Client{T: t, Base: s.Base}
	owner := s.As("owner@example.com", "operator")
	callers := []servertest.Client{nobody, s.As("m@example.com", "member"), s.As("o@example.com", "operator"), s.As("a@example.com", "auditor"), owner, s.As("ad@example.com", "admin")}
	routes := []string{"GET /metrics"}
	for path, item := range servertest.Call[struct {
		Paths map[string]map[string]json.RawMessage
	}](nobody, "GET", "/openapi.json", "").Paths {
		for method := range item {
			if strings.HasPrefix(path, "/v1/") {
				routes = append(routes, strings.ToUpper(method)+" "+path)
			}
		}
	}
	if len(routes) != len(access) {
		t.Errorf("there are %d routes, and the table has %d", len(routes), len(access))
	}
	jar, anchor := zipOf(t, "Main-Class: Main\n"), owner.Create(callTask("", `{"every": "1d"}`, r.URL+"/200", ""))
	run := owner.AwaitRun(anchor.ID, task.Succeeded)
	bodies := map[string]string{
		"tasks": callTask("", later, nowhere, ""), "batch": `{"tasks": []}`, "backfill": `{"from": "2020-01-01", "to": "2020-01-02"}`,
		"preview": `{"schedule": ` + later + `}`, "jars": jar, "secrets": `{"value": "v"}`, "calendars": `{"dates": []}`, "release": `{"missed": "run"}`,
		"users": `{"email": "new@example.com", "password": "password"}`, "login": `{"email": "owner@example.com", "password": "password"}`,
	}
	for _, route := range routes {
		if access[route] == "" {
			t.Errorf("%s is not in the table", route)
			continue
		}
		got := ""
		for _, caller := range callers {
			method, path, _ := strings.Cut(route, " ")
			words := strings.Split(strings.TrimPrefix(path, "/v1/"), "/")
			body, id := cmp.Or(bodies[words[len(words)-1]], bodies[words[0]], "{}"), run.ID
			switch words[0] {
			case "tasks":
				id = owner.Create(bodies["tasks"]).ID
			case "keys":
				id = servertest.Call[api.Key](owner, "POST", "/v1/keys", "").ID
			case "jars", "secrets":
				owner.Do("PUT", "/v1/"+words[0]+"/x", body)
			case "calendars", "queues":
				s.Do("PUT", "/v1/"+words[0]+"/x", body)
			}
			if method == "PATCH" {
				body = "{}"
			}
			path = strings.NewReplacer("{task}", id, "{id}", id, "{name}", "x", "{user}", "owner@example.com").Replace(path)
			path += "?owner=owner@example.com"
			if method == "GET" {
				path += "&until=2020-01-01"
			} else if method == "DELETE" || slices.Contains([]string{"run", "pause", "resume"}, words[len(words)-1]) {
				body = ""
			}
			status := caller.Do(method, path, body).Status
			got += cmp.Or(map[int]string{401: "u", 403: "f", 404: "n", 500: "!"}[status], "y")
		}
		if got != access[route] {
			t.Errorf("%s: got %s, want %s", route, got, access[route])
		}
	}
	for _, list := range []string{"tasks", "runs", "jars", "secrets", "keys", "events?runs=true"} {
		if body := callers[2].Must(200, "GET", "/v1/"+list, ""); strings.Contains(body, "owner@example.com") || strings.Contains(body, anchor.ID) {
			t.Errorf("another user's %s show: %.500s", list, body)
		}
	}
}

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
			answers[i] += nobody.Must(map[bool]int{false: 401, true: 429}[try == 5], "POST", "/v1/login", `{"email": "`+email+`", "password": "a wrong guess"}`)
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
		`{"http": {"url": "` + strings.Replace(r.URL, "//", "//u:PRIVATE@", 1) + `/echo?PRIVATE", "headers": {"A": "PRIVATE"}, "json": ["PRIVATE"]}}`,
		`{"http": {"url": "` + nowhere + `PRIVATE", "body": "PRIVATE"}}`,
		`{"command": {"shell": "echo PRIVATE", "env": {"A": "PRIVATE"}, "stdin": "PRIVATE"}}`,
		`{"command": {"argv": ["PRIVATE", "PRIVATE"]}}`,
		`{"jar": {"name": "j", "args": ["PRIVATE"], "jvm_args": ["-DPRIVATE"], "env": {"A": "PRIVATE"}}}`,
		`{"nats": {"subject": "belfry.out.a", "headers": {"A": "PRIVATE"}, "data": "PRIVATE"}}`,
	} {
		id := s.Create(fmt.Sprintf(`{"name": "t%d", "schedule": %s, "action": %s, "retry": {"max_attempts": 1}, "notify": {"url": "%s/PRIVATE"}}`, i, now, action, r.URL)).ID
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
	shown := s.Must(422, "POST", "/v1/users", `{"email": "a@example.com", "password": ["`+password+`"]}`) + s.Must(400, "PUT", "/v1/secrets/s", `{"value": "`+secret)

	s.Create(`{"name": "call", "schedule": ` + now + `, "action": {"http": {"url": "` + r.URL + `/echo?k=${secret:s}", "headers": {"Authorization": "${secret:s}"}, "json": {"k": "${secret:s}"}, "signing_secret": "s"}}}`)
	call := s.AwaitRun("call", task.Succeeded)
	if got := r.seen("/echo")[0]; got.Body != `{"k":"`+secret+`"}` || got.Header.Get("Authorization") != secret || got.Header.Get("Webhook-Signature") == "" {
		t.Errorf("the receiver got %+v", got)
	}
	s.Must(200, "PUT", "/v1/secrets/s", fmt.Sprintf(`{"value": %q}`, rotated))
	s.Create(`{"name": "shell", "schedule": ` + now + `, "action": {"command": {"shell": "echo \"<$A> ${#A}\"; printf %.4s \"$A\"; sleep 0.2; echo \"${A#????}\"", "env": {"A": "${secret:s}"}}}}`)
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
