package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

const markup = `<img src=x onerror="document.title='run'"><b id=planted>`

// reporter prints, and then goes on only once a file says so.
const reporter = `public class Report {
	public static void main(String[] args) throws Exception {
		System.out.println("opening " + args[1]);
		while (!new java.io.File(args[0]).exists()) Thread.sleep(20);
		System.out.println("\033[32mclosed\033[0m the books");
	}
}`

func TestScheduleAJarAndWatchIt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	jar, gate := filepath.Join(folder, "report.jar"), filepath.Join(folder, "go-on")
	if err := os.WriteFile(jar, jartest.Build(t, "Report", reporter), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.New(t, "--sandbox", "off")
	s.Set(time.Date(2025, 3, 3, 12, 0, 0, 0, time.UTC))
	s.Restart()
	operator := s.As("ops@example.com", "operator")
	b := newBrowser(t, s.Base)

	b.open("/ui/tasks")
	b.fill("email", "ops@example.com")
	b.fill("password", "not the password\n")
	b.sees(".problem", "password is wrong")
	b.fill("password", "password\n")
	b.sees(".empty", "No tasks yet")

	b.click(".empty .button")
	b.sees("h1", "New task")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[data-upload]"), []string{jar}))
	b.await(`document.querySelector("[name='action.jar.name']").value === "report"`)
	b.fill("description", markup)
	b.fill("action.jar.args", gate+"\n"+markup)
	b.fill("schedule.timezone", "Europe/Lisbon")
	b.fill("schedule.cron", "0 61 * * *")
	b.sees("#preview .problem", "schedule.cron")
	b.click("#save")
	b.await(`document.activeElement.name === "schedule.cron" && document.activeElement.ariaInvalid`)
	b.fill("schedule.cron", "0 18 * * *")
	b.sees("#preview .due.shift[data-date='2025-03-30']", "18:00")
	b.click("#preview [rel=next]")
	b.sees("#preview h3", "April 2025")
	b.click("#save")
	b.sees(".toast", "Scheduled report")
	b.sees(".facts", "Tomorrow 03:00") // 18:00 in Lisbon, seen from Tokyo
	b.sees(".heading", markup)

	s.Set(time.Date(2025, 3, 3, 18, 0, 0, 0, time.UTC))
	b.sees(".output", "opening "+markup)
	b.sees("#runs", "running")
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.sees(".output", "closed the books")
	b.sees("#runs", "succeeded")
	b.await(`!document.querySelector("#planted, main img") && document.title === "report · Belfry"`)

	b.click("#ask-pause")
	b.fill("reason", "month end\n")
	b.sees(".banner", "Paused by ops@example.com: month end")
	events := servertest.Call[api.Page[api.Event]](operator, "GET", "/v1/events?type=task.paused", "").Items
	if len(events) != 1 || events[0].Via != "console" || events[0].Reason != "month end" {
		t.Errorf("the pause was logged as %+v", events)
	}

	b.open("/ui/keys")
	b.fill("name", "deploy\n")
	b.await(`document.querySelector("[data-reveal]").value.startsWith("bfy_")`)
	b.sees("#keys", "deploy")
	b.click("[action='/ui/logout'] button")
	b.sees("h1", "Log in")
}

// Only a real browser shows what a form does to the values that pass through it.
func TestAnEditChangesOnlyWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/days", `{"dates": ["2131-12-25"]}`)
	b := newBrowser(t, s.Base)
	b.open("/ui/login") // where the script says which zone it is in
	b.open(link(s.Client))
	b.sees("h1", "Overview")
	for i, body := range []string{
		`"schedule": {"cron": "0 9 * * *", "start": "2131-01-01", "calendar": "days", "roll": "skip", "count": 3,
			"except": [{"date": "2131-03-05"}, {"day": 13, "weekday": "friday", "month": 6}], "only": [{"day_type": "weekday"}]},
		 "action": {"command": {"argv": ["printf", "", " a ", "two\r\nlines", "\"q\""], "env": {"A": "x=1\ny", "B": ""},
			"stdin": "\n\nfirst\r\n\u0000",
			"dir": "/srv/two\nlines"}},
		 "retry": {"max_attempts": 3, "max_backoff": "2m"}, "on_lost": "retry", "overlap": "queue", "labels": {"team": "a b"},
		 "notify": {"url": "http://127.0.0.1:9/alerts", "on": ["late", "Failed"]}, "description": "\n</textarea> & more\n"`,
		`"schedule": {"rrule": "DTSTART:21310101T090000Z\r\nRRULE:FREQ=DAILY"}, "retry": {"only_unanswered": true},
		 "action": {"http": {"url": "http://127.0.0.1:9/x?a=1&b=2", "method": "OPTIONS", "headers": {"X-A": "b: c"},
			"json": {"n": 12345678901234567890, "s": "<&>"}, "follow_redirects": true, "success_below": 500}}`,
	} {
		want := s.Create(fmt.Sprintf(`{"name": "edit-%d", %s}`, i, body))
		b.open("/ui/tasks/" + want.ID + "/edit")
		b.fill("queue", "finance\n")
		b.sees(".toast", "Saved "+want.Name)
		want.Queue = "finance"
		if got := servertest.Call[task.View](s.Client, "GET", "/v1/tasks/"+want.ID, ""); !reflect.DeepEqual(got.Spec, want.Spec) {
			t.Errorf("got  %s\nwant %s", show(got.Spec), show(want.Spec))
		}
		b.click(".tabs a:last-child")
		b.await(`[...document.querySelectorAll(".changes li:first-child .diff :is(th, ins, ` +
			`del)")].map((e) => e.textContent).join() === "queue,finance"`)
	}
}
