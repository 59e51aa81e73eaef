package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// idle is a task that does not come due in a test.
func idle(name string) string {
	return `{"name": "` + name + `", "schedule": {"at": "2131-01-01"}, "action": {"http": {"url": "https://example.com/private-path"}}}`
}

// crawl returns every page that links lead to, but for other months.
func crawl(v visitor) map[string]string {
	v.t.Helper()
	pages := map[string]string{}
	for queue := []string{"/ui"}; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; pages[path] == "" && !strings.Contains(path, "month=") && !strings.Contains(path, "/output") {
			pages[path] = v.get(path)
			queue = append(queue, matches(`<a [^>]*href="(/ui[^"#]*)`, pages[path])...)
		}
	}
	return pages
}

func TestEveryRoleGetsWorkingPagesWithOnlyWhatItMaySee(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--sandbox", "off")
	says(t, crawl(enter(s.Client))["/ui"], "Nothing is scheduled yet")

	s.Must(http.StatusCreated, "PUT", "/v1/calendars/days", `{"dates": ["2131-12-25"]}`)
	s.Must(http.StatusCreated, "PUT", "/v1/secrets/db", `{"value": "hunter2"}`)
	s.Must(http.StatusUnprocessableEntity, "POST", "/v1/tasks", idle("<b>"))
	s.Create(`{"name": "admins-task", "description": ` + show(markup) +
		`, "schedule": {"at": "2020-01-01"}, "action": {"command": {"shell": "exit 3 # private-path"}}}`)
	failed := s.AwaitRun("admins-task", task.Failed)
	s.Must(http.StatusOK, "PATCH", "/v1/tasks/admins-task", `{"action": {"command": {"shell": "true"}}}`, "Belfry-Reason", markup)
	member := s.As("member@example.com", "member")
	s.Must(http.StatusCreated, "PUT", "/v1/queues/default", `{"concurrency": 2, "owners": ["member@example.com"]}`)
	member.Create(idle("members-task"))

	inline := regexp.MustCompile(`<style|<[^>]* (style|on\w+)=|<script>|(src|href|action)="(https?:|//)|<b id=planted|ZgotmplZ|hunter2`)
	for role, c := range map[string]struct {
		client       servertest.Client
		sees, misses string
	}{
		"admin":    {s.Client, markup, "No such thing"},
		"auditor":  {s.As("auditor@example.com", "auditor"), "admins-task", "private-path"},
		"operator": {s.As("operator@example.com", "operator"), "No jars yet", "-task "},
		"member":   {member, "members-task", "admins-task"},
	} {
		var whole strings.Builder
		v := enter(c.client)
		for path, page := range crawl(v) {
			if found := inline.FindString(page); found != "" || strings.Contains(textOf(page), c.misses) {
				t.Errorf("%s holds %q or %q for the %s", path, found, c.misses, role)
			}
			whole.WriteString(page)
		}
		says(t, whole.String(), c.sees)
		output := v.do("GET", "/ui/runs/"+failed.ID+"/output", "")
		if (output.Status == http.StatusOK) != (role == "admin") ||
			!strings.Contains(output.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("the %s asked for output and got %d, %v", role, output.Status, output.Header)
		}
	}
}

func TestTheOverviewLeadsWithTrouble(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--sandbox", "off", "--queues", "default")
	v := enter(s.Client)
	s.Create(idle("quiet"))
	says(t, v.get("/ui"), "Nothing needs attention", "1 active task")

	s.Create(`{"name": "broken", "schedule": {"every": "1y"}, "action": {"command": {"shell": "exit 3"}}}`)
	failed := s.AwaitRun("broken", task.Failed)
	s.Create(`{"name": "stranded", "queue": "nobody", "schedule": {"at": "2020-01-01"}, "action": {"command": {"shell": "true"}}}`)
	waiting := s.AwaitRun("stranded", task.Queued)
	servertest.Await(t, "the queue shows", func() bool { return strings.Contains(textOf(v.get("/ui")), "no executor queue nobody") })
	says(t, v.get("/ui"), "Needs attention 3", "late stranded", "failed broken", "0 of 1 succeeded")
	says(t, v.get("/ui/tasks/broken?at="), "Open the run")

	s.Must(http.StatusOK, "PATCH", "/v1/tasks/broken", `{"action": {"command": {"shell": "true"}}}`)
	v.post(http.StatusSeeOther, "/ui/runs/"+failed.ID+"/retry")
	v.post(http.StatusSeeOther, "/ui/runs/"+waiting.ID+"/cancel")
	s.AwaitRun("broken", task.Succeeded)
	s.AwaitRun("stranded", task.Cancelled)
	servertest.Await(t, "all is well", func() bool { return strings.Contains(v.get("/ui"), "Nothing needs attention") })
}

func TestThePreviewMarksDays(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Set(time.Date(2031, 3, 20, 12, 0, 0, 0, time.UTC))
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/days", `{"dates": ["2031-03-25"]}`)
	page := enter(s.Client).post(http.StatusOK, "/ui/preview", "when", "cron", "schedule.cron", "0 9 * * *", "schedule.every", "left over",
		"schedule.timezone", "Europe/Lisbon", "schedule.calendar", "days", "schedule.except", "\r\nThursday day=27\r\n",
		"schedule.count", "4", "action.http.json", "{")
	want := []string{
		"today", "due", "weekend excluded", "weekend excluded", "due", "holiday excluded", "due",
		"excluded", "due", "weekend", "weekend shift", "",
	}
	if got := matches(`<td class="([^"]*)" data-date="2031-03-[23]`, page); !slices.Equal(got, want) {
		t.Errorf("from 20 March on, got %q, want %q", got, want)
	}
	says(t, page, "30 Mar The clocks go forward 1 h")
}

func TestListsPageWithoutGapsNewestFirst(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var names, tasks []string
	for i := range 120 {
		names = append(names, fmt.Sprint("job-", i))
		tasks = append(tasks, idle(names[i]))
	}
	for batch := range slices.Chunk(tasks, 40) {
		s.Must(http.StatusOK, "POST", "/v1/tasks/batch", `{"tasks": [`+strings.Join(batch, ",")+"]}")
	}
	slices.Reverse(names)
	v := enter(s.Client)
	for path, want := range map[string][]string{
		"/ui/tasks": names, "/ui/audit": names, "/ui/tasks?q=JOB-11": append(names[:10:10], "job-11"),
		"/ui/audit?task=job-7": {"job-7"}, "/ui/tasks?status=paused": nil,
	} {
		var got []string
		for next := []string{path}; len(next) > 0; {
			page := v.get(next[0])
			got, next = append(got, matches(`>(job-\d+)</a>`, page)...), matches(`rel="next" href="([^"]+)"`, page)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %v", path, got)
		}
	}
}
