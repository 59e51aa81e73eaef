package natsapi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
)

func TestADialectOverNATS(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := connect(t, s.NATSURL(), s.Token)
	const body = `{"schedule": {"cron": "0 20 16 ? * 6#2", "start": "2131-01-01"}, "action": {"http": {"url": "http://127.0.0.1:9/"}}}`
	if status, answer := c.ask("task.create", body); status != "422" || !strings.Contains(answer, "2nd Saturday") {
		t.Errorf("got %s %s", status, answer)
	}
	created := must[api.Task](c, "task.create", strings.Replace(body, `"start"`, `"dialect": "quartz", "start"`, 1))
	if created.NextRunAt.Weekday() != time.Friday {
		t.Errorf("it runs at %v", created.NextRunAt)
	}
}
