package ticktock_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

const (
	nobody = "6f1e1b0c-58a4-4c58-9d0e-0a8c7a3f1b22"
	daily  = `{"fileName": "f", "taskType": "Periodic", "startDateAndTime": "2029-01-02 09:00:00", ` +
		`"periodType": "Daily", "period": 1, "occurrences": 3}`
)

// runsAt steps the clock to a due time, waits for the jar to succeed, and returns its digest.
func (c client) runsAt(id string, at time.Time) string {
	c.T.Helper()
	if at.After(c.Admin.Now()) {
		c.Admin.Set(at)
	}
	var runs []api.Run
	if !servertest.Soon(func() bool {
		runs = c.Admin.Runs(id)
		return len(runs) > 0 && runs[0].Status == task.Succeeded && runs[0].ScheduledAt.Sub(at).Abs() < time.Minute
	}) {
		c.T.Fatalf("no run succeeded at %s: %+v", at, runs)
	}
	return runs[0].JarDigest
}

func digestOf(jar string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(jar))) }

func TestReadmeExamples(t *testing.T) {
	t.Parallel()
	c := start(t)
	if got := c.Must(http.StatusOK, "GET", "/", ""); got != "It works!" {
		t.Errorf("GET / says %q", got)
	}
	c.uploadAs("EmailSender")

	periodic := c.save("POST", "/task", `{"fileName": "EmailSender", "taskType": "Periodic", "periodType": "Daily", "period": 3,
		"occurrences": 10, "exclusions": [{"dayType": "Weekend"}]}`)
	for _, day := range []int{0, 3, 9, 15, 18, 21, 24, 30, 36, 39} {
		at := c.Admin.Now()
		if day > 0 {
			at = servertest.Call[api.Task](c.Admin.Client, "GET", "/v1/tasks/"+periodic, "").NextRunAt
		}
		if at.YearDay() != day+1 || c.runsAt(periodic, at) != digestOf(jarSaying(t, "sent")) {
			t.Fatalf("the run of day %d came at %s, or ran another jar", day, at)
		}
	}
	if got := c.Must(http.StatusOK, "GET", "/task", ""); !strings.Contains(got, `"totalOccurrences":10,"currentOccurrences":0`) ||
		len(c.times(periodic, 1)) > 0 {
		t.Errorf("after ten runs the list is %s", got)
	}

	r := c.Do("POST", "/task", `{"fileName": "EmailSender", "taskType": "Personalized", "startDateAndTime": "01/09/2030 10:00:00",
		"periodType": "Hourly", "period": 2, "endDateAndTime": "24/12/2030 00:00:00", "timezone": "PST",
		"exclusions": [{"day": 15, "month": 9}, {"dayOfWeek": 2, "criteria": "Last"}], "schedulings": [{"dayType": "Weekday"}]}`)
	personalized := c.idIn(r, "Task received", "/task/")
	if words := r.Header.Get("Belfry-Schedule"); !strings.Contains(words, "October") {
		t.Errorf("the schedule is read back as %q", words)
	}
	c.shows(personalized, `{"fileName": "EmailSender", "taskType": "Personalized", "startDateAndTime": "Sun Sep 01 17:00:00 UTC 2030",
		"periodType": "Hourly", "period": 2, "endDateAndTime": "Tue Dec 24 08:00:00 UTC 2030", "timezone": "PST",
		"exclusions": [{"day": 15, "month": 9}, {"dayOfWeek": 2, "criteria": "Last"}], "schedulings": [{"dayType": "Weekday"}]}`)
	c.runsAt(personalized, time.Date(2030, 9, 2, 7, 0, 0, 0, time.UTC))
	c.Must(http.StatusNoContent, "DELETE", "/task/"+personalized, "")
	c.refuses("error-15", "GET", "/task/"+personalized, "")
	c.refuses("error-15", "DELETE", "/task/"+personalized, "")

	once := c.save("POST", "/task", `{"fileName": "EmailSender", "taskType": "RunOnce", "startDateAndTime": "16/06/2035 15:00:00"}`)
	c.shows(once, `{"fileName": "EmailSender", "taskType": "RunOnce", "startDateAndTime": "Sat Jun 16 15:00:00 UTC 2035"}`)
	c.runsAt(once, time.Date(2035, 6, 16, 15, 0, 0, 0, time.UTC))
}

func TestBrowserGoesToTheConsole(t *testing.T) {
	t.Parallel()
	r := start(t).Do("GET", "/", "", "Accept", "text/html,*/*")
	if to := r.Header.Get("Location"); to != "/ui" {
		t.Errorf("got %d to %q", r.Status, to)
	}
}

func TestFiles(t *testing.T) {
	t.Parallel()
	c, jar := start(t), jarSaying(t, "sent")
	names := []string{"z named", "first/text: é", "Own.Name", "_:x:41", "..", "a:41"}
	ids := []string{
		c.upload(part{"note", "", "other"}, part{"file", "x.jar", jar}, part{"name", "", names[0]}),
		c.upload(part{"fileName", "", names[1]}, part{"file", "x.jar", jar}, part{"note", "", "other"}),
		c.upload(part{"file", names[2] + ".JAR", jar}),
	}
	for _, name := range names[len(ids):] {
		ids = append(ids, c.upload(part{"name", "", name}, part{"file", "x.jar", jar}))
	}
	type file struct{ FileID, FileName, UploadDate string }
	all := servertest.Call[[]file](c.Client, "GET", "/file", "")
	for i, name := range names {
		got := servertest.Call[file](c.Client, "GET", "/file/"+ids[i], "")
		if got != all[i] || got.FileName != name || !strings.HasPrefix(got.UploadDate, "Mon Jan 01 12:") {
			t.Errorf("%q: got %+v, and %+v in the list", name, got, all[i])
		}
		id := c.save("POST", "/task", `{"fileName": "`+name+`", "taskType": "RunOnce", "startDateAndTime": "2035-06-16 15:00:00"}`)
		c.shows(id, `{"fileName": "`+name+`", "taskType": "RunOnce", "startDateAndTime": "Sat Jun 16 15:00:00 UTC 2035"}`)
	}
	for query, want := range map[string][]file{"offset=1&limit=2": all[1:3], "offset=5": all[5:], "limit=0": {}, "offset=9": {}} {
		if got := servertest.Call[[]file](c.Client, "GET", "/file?"+query, ""); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", query, got)
		}
		if got := servertest.Call[[]file](c.Client, "GET", "/task?"+query, ""); !slices.EqualFunc(got, want,
			func(a, b file) bool { return a.FileName == b.FileName }) {
			t.Errorf("%s: got the tasks of %v", query, got)
		}
	}
	for _, row := range []struct {
		want  string
		parts []part
	}{
		{"error-36", []part{{"jar", "x.jar", jar}}},
		{"error-37", []part{{"file", "Own.Name.jar", jar}}},
		{"error-37", []part{{"file", strings.Repeat("x", 129), jar}}},
		{"error-38", []part{{"file", "x.jar", "plain text"}}},
	} {
		if r := c.post(row.parts...); codes(t, r) != row.want {
			t.Errorf("got %s, want %s", r.Body, row.want)
		}
	}
	c.refuses("error-36", "POST", "/file", "{}")
	c.refuses("error-06", "GET", "/file/"+nobody, "")
	c.refuses("error-15", "DELETE", "/file/"+nobody, "")
	c.refuses("Error:", "GET", "/file?limit=-1", "")
}

func TestTasksOutliveTheirFile(t *testing.T) {
	t.Parallel()
	c := start(t)
	file, id := c.uploadAs("f"), c.save("POST", "/task", daily)
	c.Must(http.StatusNoContent, "DELETE", "/file/"+file, "")
	c.refuses("error-06", "GET", "/file/"+file, "")
	c.refuses("[error-06]", "POST", "/task", daily)
	c.save("PATCH", "/task/"+id, `{"occurrences": 4}`)
	c.upload(part{"file", "f.jar", jarSaying(t, "newer")})
	if got := c.runsAt(id, monday.Add(21*time.Hour)); got != digestOf(jarSaying(t, "sent")) {
		t.Errorf("the task ran other bytes: %q", got)
	}
	c.save("PATCH", "/task/"+id, `{"fileName": "f"}`)
	if got := c.runsAt(id, monday.Add(45*time.Hour)); got != digestOf(jarSaying(t, "newer")) {
		t.Errorf("after naming the file again it ran %s", got)
	}
}

func TestPatch(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.uploadAs("f")
	id := c.save("POST", "/task", daily)
	path, head := "/task/"+id, `{"fileName": "f", "startDateAndTime": "Tue Jan 02 09:00:00 UTC 2029", `
	c.runsAt(id, monday.Add(21*time.Hour))

	c.save("PATCH", path, `{"period": 2, "startDateAndTime": "2/1/2029 9:00:00", "timezone": "UTC", "unknown": [1]}`)
	c.shows(id, head+`"taskType": "Periodic", "periodType": "Daily", "period": 2, "totalOccurrences": 3, `+
		`"currentOccurrences": 2, "timezone": "UTC"}`)
	c.save("PATCH", path, `{"occurrences": 3, "toDelete": ["timezone"], "exclusions": [{"month": 12}, {"month": "March"}, {"month": 11}]}`)
	c.shows(id, head+`"taskType": "Periodic", "periodType": "Daily", "period": 2, "totalOccurrences": 3, "currentOccurrences": 3,
		"exclusions": [{"month": 12}, {"month": 2}, {"month": 11}]}`)
	c.save("PATCH", path, `{"taskType": "Personalized", "toDelete": ["occurrences", "exclusions"], "endDateAndTime": "2029-02-01 00:00:00",
		"schedulings": [{"schedulingDate": "06/01/2029"}]}`)
	want := head + `"taskType": "Personalized", "periodType": "Daily", "period": 2, "endDateAndTime": "Thu Feb 01 00:00:00 UTC 2029",
		"schedulings": [{"schedulingDate": "2029-01-06"}]}`
	for body, refusal := range map[string]string{
		`{"occurrences": 2}`:                                "[error-02]",
		`{"toDelete": ["schedulings"]}`:                     "[error-02]",
		`{"schedulings": [{"schedulingDate": "5/1/2029"}]}`: "[error-02]",
		`{"taskId": "7"}`:                                   "[error-03]",
		`{"startDateAndTime": "2029-01-02 08:00:00"}`:       "[error-05]",
		`{"fileName": "g", "period": 0}`:                    "[error-06 error-09]",
		`{"period": 1000000}`:                               "[error-09]",
		`{"endDateAndTime": "soon"}`:                        "[error-10]",
		`{"toDelete": ["fileName"]}`:                        "[error-14]",
		`{"toDelete": ["period"], "period": 3}`:             "[error-14]",
		`{"period": "3"}`:                                   "Error:",
		`{"period": `:                                       "Error:",
	} {
		c.refuses(refusal, "PATCH", path, body)
	}
	c.shows(id, want)
	c.refuses("[error-15]", "PATCH", "/task/"+nobody, "{}")
	c.refuses("[error-15]", "PATCH", "/task/name", "{}")
}

func TestPut(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.uploadAs("f")
	if id := c.save("PUT", "/task/"+nobody, daily); id != nobody {
		t.Fatalf("the task was made as %s", id)
	}
	c.runsAt(nobody, monday.Add(21*time.Hour))
	c.Admin.Advance(time.Hour)
	c.refuses("[error-05]", "PUT", "/task/"+nobody, daily)
	c.refuses("[error-03]", "PUT", "/task/name", daily)

	// With no start it starts again now, and with its whole count.
	c.save("PUT", "/task/"+nobody, `{"fileName": "f", "taskType": "Periodic", "periodType": "Weekly", "period": 1, "occurrences": 2}`)
	c.runsAt(nobody, c.Admin.Now())
	if left := c.times(nobody, 5); len(left) != 1 || !strings.HasPrefix(left[0], "2029-01-09T10:0") {
		t.Errorf("the runs left are %v", left)
	}
}

func TestEditedThroughV1(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.uploadAs("f")
	c.uploadAs("g")
	id := c.save("POST", "/task", strings.Replace(daily, "{", `{"timezone": "WET", `, 1))
	c.Admin.Must(http.StatusOK, "PATCH", "/v1/tasks/"+id, `{"timeout": "1h", "schedule": {"every": "PT1H30M", "timezone": "Asia/Tokyo",
		"end": "2029-03-01", "except": [{"weekday": "Sat", "month": 2, "nth": 1}]}}`)
	c.shows(id, `{"fileName": "f", "taskType": "Periodic", "startDateAndTime": "Tue Jan 02 09:00:00 UTC 2029",
		"periodType": "Minutely", "period": 90,
		"endDateAndTime": "Thu Mar 01 14:59:59 UTC 2029", "totalOccurrences": 3, "currentOccurrences": 3, "timezone": "Asia/Tokyo",
		"exclusions": [{"dayOfWeek": 7, "month": 1, "criteria": "First"}]}`)

	c.Admin.Must(http.StatusOK, "PATCH", "/v1/tasks/"+id, `{"schedule": {"cron": "0 9 * * *", "end": null, "count": null, "except": null}}`)
	c.Admin.Must(http.StatusOK, "PATCH", "/task/"+id, `{"fileName": "g"}`) // an admin means the owner's file
	c.shows(id, `{"fileName": "g", "taskType": "Personalized", "startDateAndTime": "Tue Jan 02 09:00:00 UTC 2029", "timezone": "Asia/Tokyo"}`)
	if v := servertest.Call[api.Task](c.Admin.Client, "GET", "/v1/tasks/"+id, ""); v.Timeout != "1h" ||
		v.Schedule.Cron == "" || v.Owner != "anonymous" {
		t.Errorf("a PATCH lost what /v1 had set: %+v", v)
	}
	if events := c.Admin.Must(http.StatusOK, "GET", "/v1/events?task="+id, ""); !strings.Contains(events, `"via":"ticktock"`) {
		t.Errorf("the audit does not name the dialect: %s", events)
	}
}
