package jobpath_test

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/domain/task"
)

func TestGrants(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/curl https://example.com/a/b >/dev/null":   "",
		"cd /opt/app && /opt/app/run --config=/etc/app.conf": "/etc/app.conf /opt/app",
		`cat /srv/in/*.csv > "/srv/out/$(date +%F).csv"`:     "/srv/in /srv/out:rw",
		"ls /srv >> /srv/log/ls.log; cat /srv/log/old":       "/srv /srv/log:rw",
		"java -cp /opt/a.jar:/opt/b.jar Main $HOME/x":        "/opt/a.jar /opt/b.jar",

		"cd /opt/app && ./run > log/out":                "/opt/app /opt/app/log:rw",
		"$APP/run":                                      "/srv/app",
		"php /var/www/shop/bin/console cache:clear":     "/var/www/shop",
		"/home/ann/bin/tidy; /home/ann/sweep.sh":        "/home/ann/bin /home/ann/sweep.sh",
		"/opt/zulu/bin/java -version":                   "/opt/zulu",
		"PATH=/opt/jdk-17/bin:/usr/bin java -version":   "/opt/jdk-17",
		"/srv/x/env/bin/python -m report":               "/srv/x/env",
		"flock -n /var/lock/a.lock -c '/opt/a/run'":     "/opt/a /var/lock:rw",
		"nice -n 5 sh -c 'date | tee /srv/log/a'":       "/srv/log:rw",
		"find /srv/old -mtime +7 -delete":               "/srv/old:rw",
		"tar czf /srv/copy/a.tgz /srv/site":             "/srv/copy:rw /srv/site",
		"rsync -a /srv/site/ backup:/srv/copy":          "/srv/site",
		"date > /usr/local/share/a/stamp":               "/usr/local/share/a:rw",
		"date > /etc/motd; date > /stamp":               "/etc/motd:rw /stamp:rw",
		"cat /srv/in/a,b.csv":                           "/srv/in",
		"sed '/^#/d' /srv/list; echo /srv/text":         "/srv/list",
		"ls / /proc/1 /tmp/a /dev/sda /* > /tmp/ls.log": "",
		`X='sh -c "$X"'; sh -c "$X"`:                    "",
	} {
		needs := jobpath.Needs{}
		command := task.CommandAction{Shell: line}
		if strings.Contains(line, "$APP") {
			command.Env = task.Env{"APP": "/srv/app"}
		}
		needs.Add(task.Action{Command: &command})
		got := strings.Join(needs.Grants(), " ")
		if strings.Count(got, ":optional") != len(needs.Grants()) || strings.ReplaceAll(got, ":optional", "") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
