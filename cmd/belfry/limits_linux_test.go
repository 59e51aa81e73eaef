package main

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/sys/unix"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/jartest"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/task"
)

// These tests try the limits through every interface but REST, which adapters/server covers.

const (
	cappedMemory = 512 << 20
	maxRuleText  = 64 << 10
	maxDayRules  = 1000
	// nearlyMaxTask leaves room for the fields that an interface adds to a description.
	nearlyMaxTask = task.MaxSize - 512

	farOff = `{"at": "2099-01-01"}`
)

// serveCapped starts the binary, which dies if it takes more than cappedMemory.
// No run starts, and the task "past" has a time in every second since 2020.
func serveCapped(t *testing.T, flags ...string) *servertest.Process {
	t.Helper()
	p := servertest.Serve(t, flags...)
	if err := unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: cappedMemory, Max: cappedMemory}, nil); err != nil {
		t.Fatal(err)
	}
	p.Do("PUT", "/v1/queues/default", `{"paused": true}`)
	p.Create(`{"name": "past", ` + publishOn(`{"every": "1s", "start": "2020-01-01"}`) + `}`)
	return p
}

func publishOn(schedule string) string {
	return `"schedule": ` + schedule + `, "action": {"nats": {"subject": "belfry.out.x"}}`
}

func filler(size int) string { return strings.Repeat("x", size) }

func listOf(n int, item string) string { return "[" + item + strings.Repeat(","+item, n-1) + "]" }

// ruleOf is a rule of exactly that size. Its blanks are inside, where no interface trims them.
func ruleOf(size int) string {
	const first, last = "RRULE:FREQ=DAILY", "\nEXDATE:20990101T000000Z"
	return first + strings.Repeat(" ", size-len(first)-len(last)) + last
}

const firstSecond = "2021-01-01T00:00:00Z"

// nthSecond counts from firstSecond.
func nthSecond(n int) string {
	return time.Date(2021, 1, 1, 0, 0, n-1, 0, time.UTC).Format(time.RFC3339)
}

// A limit is tried with a size that is within it, and with one that is past it.
type limit struct {
	name         string
	within, past int
	// says is a part of the refusal.
	says string
	try  func(n int) (accepted bool, answer string)
}

func tryLimits(t *testing.T, p *servertest.Process, limits []limit) {
	t.Helper()
	for _, l := range limits {
		if accepted, answer := l.try(l.past); accepted || !strings.Contains(answer, l.says) {
			t.Errorf("%s at %d: want a refusal that says %q, got %.400s", l.name, l.past, l.says, answer)
		}
		if accepted, answer := l.try(l.within); !accepted {
			t.Errorf("%s at %d: %.400s", l.name, l.within, answer)
		}
	}
	p.Must(http.StatusOK, "GET", "/readyz", "")
	if strings.Contains(p.Log(), "panic") {
		t.Error("the server panicked")
	}
}

func TestLimitsOverNATS(t *testing.T) {
	t.Parallel()
	p := serveCapped(t, "--nats-listen", "127.0.0.1:0")
	address := regexp.MustCompile(`nats://[\d.:]+`)
	servertest.Await(t, "the log names the NATS port", func() bool { return address.MatchString(p.Log()) })
	conn, err := nats.Connect(address.FindString(p.Log()), nats.Token(p.Token), nats.Timeout(servertest.Patience))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ask := func(command, body string) (bool, string) {
		reply, err := conn.Request("belfry.cmd."+command, []byte(body), servertest.Patience)
		if err != nil {
			return false, err.Error()
		}
		return reply.Header.Get(micro.ErrorCodeHeader) == "" && !strings.Contains(string(reply.Data), `"error"`), string(reply.Data)
	}
	create := func(schedule string) (bool, string) { return ask("task.create", "{"+publishOn(schedule)+"}") }
	padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }
	one := "{" + publishOn(farOff) + "}"
	tryLimits(t, p, []limit{
		{"task", task.MaxSize, task.MaxSize + 1, "256 KiB", func(n int) (bool, string) { return ask("task.create", padded(one, n)) }},
		{"batch item", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return ask("task.batch", `{"tasks": [{"description": "`+filler(n)+`", `+publishOn(farOff)+`}]}`)
		}},
		{"batch tasks", api.MaxBatchTasks, api.MaxBatchTasks + 1, "10,000", func(n int) (bool, string) {
			return ask("task.batch", `{"tasks": `+listOf(n, one)+`}`)
		}},
		{"message", 1 << 20, 1<<20 + 1, "maximum payload", func(n int) (bool, string) {
			return ask("task.batch", padded(`{"tasks": [`+one+`]}`, n))
		}},
		{"rule text", maxRuleText, maxRuleText + 1, "64 KiB", func(n int) (bool, string) {
			return create(fmt.Sprintf(`{"rrule": %q}`, ruleOf(n)))
		}},
		{"day rules", maxDayRules, maxDayRules + 1, "the limit is 1000", func(n int) (bool, string) {
			return create(`{"cron": "@yearly", "except": ` + listOf(n, `{"day": 9}`) + `}`)
		}},
		{"every", 1000, 999, "1s", func(n int) (bool, string) { return create(fmt.Sprintf(`{"every": "%dms"}`, n)) }},
		{"preview", api.MaxPreview, api.MaxPreview + 1, "10,000", func(n int) (bool, string) {
			return ask("schedule.preview", fmt.Sprintf(`{"schedule": {"cron": "@daily", "timezone": "Europe/Lisbon"}, "count": %d}`, n))
		}},
		{"backfill", api.MaxBackfill, api.MaxBackfill + 1, "100,000", func(n int) (bool, string) {
			return ask("task.backfill", fmt.Sprintf(`{"task": "past", "from": %q, "to": %q}`, firstSecond, nthSecond(n)))
		}},
		{"secret", api.MaxSecretSize, api.MaxSecretSize + 1, "64 KiB", func(n int) (bool, string) {
			return ask("secret.put", `{"name": "s", "value": "`+filler(n)+`"}`)
		}},
	})
}

func TestLimitsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	p := serveCapped(t)
	belfry := func(input string, args ...string) (bool, string) {
		cmd := exec.CommandContext(t.Context(), servertest.Binary(t), args...)
		var notes strings.Builder
		cmd.Env, cmd.Stdin, cmd.Stderr = []string{"BELFRY_DATA_DIR=" + p.Dir, "TZ=UTC"}, strings.NewReader(input), &notes
		return cmd.Run() == nil, notes.String()
	}
	create := func(name string, flags ...string) (bool, string) {
		return belfry("", append([]string{"task", "create", name, "--nats", "belfry.out.x"}, flags...)...)
	}
	tryLimits(t, p, []limit{
		{"task", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return belfry(`{"tasks": [{"name": "large", "description": "`+filler(n)+`", `+publishOn(farOff)+`}]}`, "apply", "-f", "-")
		}},
		{"rule text", maxRuleText, maxRuleText + 1, "64 KiB", func(n int) (bool, string) { return create("rule", "--rrule", ruleOf(n)) }},
		{"day rules", maxDayRules, maxDayRules + 1, "the limit is 1000", func(n int) (bool, string) {
			return create("days", strings.Fields("--cron @yearly"+strings.Repeat(" --except day=9", n))...)
		}},
		{"every", 1000, 999, "1s", func(n int) (bool, string) { return create("often", "--every", fmt.Sprint(n, "ms")) }},
		{"preview", api.MaxPreview, api.MaxPreview + 1, "10,000", func(n int) (bool, string) {
			return belfry("", "preview", "--cron", "@daily", "-n", strconv.Itoa(n))
		}},
		{"next times", api.MaxPreview, api.MaxPreview + 1, "10,000", func(n int) (bool, string) {
			return belfry("", "task", "next", "past", "-n", strconv.Itoa(n))
		}},
		{"backfill", api.MaxBackfill, api.MaxBackfill + 1, "100,000", func(n int) (bool, string) {
			return belfry("", "task", "backfill", "past", "--from", firstSecond, "--to", nthSecond(n))
		}},
		{"secret", api.MaxSecretSize, api.MaxSecretSize + 1, "64 KiB", func(n int) (bool, string) {
			return belfry(filler(n), "secret", "set", "s")
		}},
	})
}

func TestLimitsInTheConsole(t *testing.T) {
	t.Parallel()
	p := serveCapped(t)
	browser := servertest.Client{T: t, Base: p.Base}
	link := servertest.Call[api.ConsoleLink](p.Client, "POST", "/v1/console/link", "").Path
	cookie, _, _ := strings.Cut(browser.Do("GET", link, "").Header.Get("Set-Cookie"), ";")
	post := func(path string, form url.Values) (bool, string) {
		r := browser.Do("POST", path, form.Encode(), "Cookie", cookie, "Content-Type",
			"application/x-www-form-urlencoded", "Accept", "application/json")
		return r.Status == http.StatusOK, html.UnescapeString(r.Body)
	}
	create := func(when, rule, field, value string) (bool, string) {
		return post("/ui/tasks", url.Values{
			"does": {"nats"}, "action.nats.subject": {"belfry.out.x"}, "when": {when}, "schedule." + when: {rule}, field: {value},
		})
	}
	tryLimits(t, p, []limit{
		// Each of these bytes is three in a form.
		{"task", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return create("cron", "@yearly", "description", strings.Repeat("%", n))
		}},
		{"form", 1 << 20, 1<<20 + 1, "1 MiB", func(n int) (bool, string) {
			return post("/ui/queues", url.Values{"name": {"q"}, "x": {filler(n - len("name=q&x="))}})
		}},
		{"rule text", maxRuleText, maxRuleText + 1, "64 KiB", func(n int) (bool, string) { return create("rrule", ruleOf(n), "name", "rule") }},
		{"day rules", maxDayRules, maxDayRules + 1, "the limit is 1000", func(n int) (bool, string) {
			return create("cron", "@yearly", "schedule.except", strings.Repeat("day=9\r\n", n))
		}},
		{"every", 1000, 999, "1s", func(n int) (bool, string) { return create("every", fmt.Sprint(n, "ms"), "name", "often") }},
		{"backfill", api.MaxBackfill, api.MaxBackfill + 1, "100,000", func(n int) (bool, string) {
			return post("/ui/tasks/past/backfill", url.Values{"from": {firstSecond}, "to": {nthSecond(n)}})
		}},
		{"secret", api.MaxSecretSize, api.MaxSecretSize + 1, "64 KiB", func(n int) (bool, string) {
			return post("/ui/secrets", url.Values{"name": {"s"}, "value": {filler(n)}})
		}},
	})
}

func TestLimitsInTheDialects(t *testing.T) {
	t.Parallel()
	jar := jartest.Build(t, "Idle", `public class Idle { public static void main(String[] args) {} }`)
	p := serveCapped(t, "--event-base-url", "http://127.0.0.1:9")
	p.Must(http.StatusCreated, "PUT", "/v1/jars/idle", string(jar))
	post := func(path, format string, args ...any) (bool, string) {
		r := p.Do("POST", path, fmt.Sprintf(format, args...))
		return r.Status < http.StatusMultipleChoices, r.Body
	}
	const (
		tickTock = `{"fileName": "idle", "taskType": "Periodic", "periodType": "Daily", "period": 1, "occurrences": 3, ` +
			`"startDateAndTime": "2099-01-01 00:00:00", %s}`
		chrono = `{"name": "job", "url": "http://127.0.0.1:9/", "method": "POST", "schedule_type": "interval", ` +
			`"schedule_value": %v, "payload": [%q]}`
		event = `{"scheduledDate": "2099-01-01", "type": "eventA", "id": %q}`
	)
	tryLimits(t, p, []limit{
		{"Tick-Tock's task", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return post("/task", tickTock, `"note": "`+filler(n)+`"`)
		}},
		{"Tick-Tock's exclusions", maxDayRules, maxDayRules + 1, "the limit is 1000", func(n int) (bool, string) {
			return post("/task", tickTock, `"exclusions": `+listOf(n, `{"day": 9}`))
		}},
		{"ChronoTask's job", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return post("/api/jobs", chrono, 3600, filler(n))
		}},
		{"ChronoTask's interval", 1000, 999, "whole number of seconds", func(n int) (bool, string) {
			return post("/api/jobs", chrono, float64(n)/1000, "")
		}},
		{"an event", nearlyMaxTask, task.MaxSize, "256 KiB", func(n int) (bool, string) {
			return post("/scheduler/create-event", event, filler(n))
		}},
	})
}
