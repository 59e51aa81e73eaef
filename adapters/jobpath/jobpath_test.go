package jobpath_test

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/jobpath"
	"github.com/belfry/belfry/domain/task"
)

func TestGrants(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/curl https://example.com/a/b >/dev/null":   "",
		"cd /opt/app && /opt/app/run --config=/etc/app.conf": "/etc/app.conf /opt/app",
		`cat /srv/in/*.csv > "/srv/out/$(date +%F).csv"`:     "/srv/in /srv/out:rw",
		"ls /srv >> /srv/log/ls.log; cat /srv/log/old":       "/srv /srv/log:rw",
		"java -cp /opt/a.jar:/opt/b.jar Main $HOME/x":        "/opt/a.jar /opt/b.jar",
	} {
		needs := jobpath.Needs{}
		needs.Add(task.Action{Command: &task.CommandAction{Shell: line}})
		if got := strings.Join(needs.Grants(), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
