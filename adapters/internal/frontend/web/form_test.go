package web_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/frontend/web"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

func TestEveryTaskFieldIsInTheForm(t *testing.T) {
	t.Parallel()
	page := enter(servertest.Start(t).Client).get("/ui/new")
	controls := matches(`<(?:input|textarea|select)[^>]* name="([^"]+)"`, page)
	for _, name := range web.TaskFields() {
		if !slices.Contains(controls, name) {
			t.Errorf("form.html has no control for %s", name)
		}
	}
	styles, err := os.ReadFile("static/base.css")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range task.Kinds() {
		if !slices.Contains(matches(`name="does" value="(\w+)"`, page), string(kind)) {
			t.Errorf("form.html does not offer the kind %s", kind)
		}
		if !strings.Contains(string(styles), ".if."+string(kind)) {
			t.Errorf("base.css never shows the fields of the kind %s", kind)
		}
	}
}

func TestTheFormSetsAndClearsChoicesAndGroups(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	v := enter(s.Client)
	const url = "http://127.0.0.1:9/"
	base := []string{"name", "hook", "when", "at", "schedule.at", "2131-01-01", "does", "http", "action.http.url", url}
	says(t, v.post(invalid, "/ui/tasks", append(base, "notify.on", "lost")...), "notify.url")
	v.post(seeOther, "/ui/tasks", append(base, "action.http.follow_redirects", "true", "action.http.success_below", "400",
		"action.http.body", " a\r\nb ", "action.jar.cold_start", "true", "retry.max_backoff", "2m", "retry.only_unanswered", "true",
		"notify.url", url, "notify.on", "lost\r\n late")...)
	holds(t, s, "/v1/tasks/hook", `"action":{"http":{"url":"`+url+`","body":" a\nb ","follow_redirects":true,"success_below":400}}`,
		`"retry":{"max_backoff":"2m","only_unanswered":true}`, `"on":["lost","late"]`)

	v.post(seeOther, "/ui/tasks/hook", "action.http.follow_redirects", "", "action.http.body", " ab ",
		"retry.max_backoff", "", "retry.only_unanswered", "", "notify.url", "", "notify.on", "lost\r\nlate")
	got := servertest.Call[task.View](s.Client, "GET", "/v1/tasks/hook", "")
	if call := got.Action.HTTP; call.FollowRedirects || call.SuccessBelow != 400 || call.Body != " ab " ||
		got.Retry != nil || got.Notify != nil {
		t.Errorf("got %s", show(got.Spec))
	}
}
