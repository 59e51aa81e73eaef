package crontab_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/internal/files/crontab"
	"github.com/belfry/belfry/adapters/internal/files/textfile"
	"github.com/belfry/belfry/domain/task"
)

func convert(data string, system *bool) []crontab.Line {
	lines, _ := crontab.Convert(textfile.Decode([]byte(data)), crontab.Options{
		Zone: "UTC", System: system, Now: time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC),
		Installed: func(name string) bool { return name == "borg" || name == "deploy" },
	})
	return lines
}

// last returns what became of a crontab's last line.
func last(data string) crontab.Line {
	lines := convert(data, nil)
	return lines[len(lines)-1]
}

// converted is last for a line that must become a task.
func converted(t *testing.T, data string) crontab.Line {
	t.Helper()
	line := last(data)
	if line.Task == nil {
		t.Fatalf("%q was refused: %v", data, line.Refusal)
	}
	return line
}

func hasNote(line crontab.Line, part string) bool {
	return slices.ContainsFunc(line.Notes, func(note string) bool { return strings.Contains(note, part) })
}

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".crontab")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestSampleFiles(t *testing.T) {
	if got := converted(t, sample(t, "flock")).Task.Overlap; got != task.OverlapSkip {
		t.Errorf("flock: overlap is %s", got)
	}
	if got := converted(t, sample(t, "container-stdout")).Task.Action.Command.Shell; got != "/bin/date" {
		t.Errorf("container-stdout: the command is %q", got)
	}
	got := converted(t, sample(t, "seconds-six")).Task
	if got.Schedule.Cron != "30 */5 * * * *" || got.Action.Command.Shell != "/bin/true" {
		t.Errorf("seconds-six: got %+v", got)
	}
	guessed, stated := convert(sample(t, "user-column-deploy"), nil), convert(sample(t, "user-column-deploy"), new(true))
	for i, command := range []string{"/usr/bin/env true", "/bin/true"} {
		if err := guessed[i].Refusal; err == nil || !strings.Contains(err.Error(), "--system") {
			t.Errorf("user-column-deploy: got %+v", guessed[i])
		}
		if got := stated[i].Task; got.Labels["cron-user"] != "deploy" || got.Action.Command.Shell != command {
			t.Errorf("user-column-deploy with --system: got %+v", got)
		}
	}
}

func TestUserColumn(t *testing.T) {
	const refused = "refused"
	for data, want := range map[string]string{
		"@daily root /bin/true":                             "root",
		"@daily root true\n@daily ann report now":           "ann",
		"# m h dom mon dow user command\n@daily ann report": "ann",
		"@daily root true\n@daily docker docker ps":         "docker",
		"@daily root -n /bin/true":                          "root",
		"@daily root true\n@daily cd /srv && make":          refused,
		"@daily ann /srv/report":                            refused,
		"@daily ann report":                                 refused,
		"@daily ann -n /srv/report":                         refused,
		"@daily ann $APP/report":                            refused,
		"@daily /bin/true\n@daily ann php /srv/a.php":       refused,
		"@daily git /srv/gc":                                refused,
		"@daily mysql mysqldump shop":                       refused,
		"@daily node /usr/local/bin/node a.js":              refused,
		"@daily restic /usr/bin/restic backup":              refused,
		"@daily node /srv/a.js":                             "",
		"@daily git pull":                                   "",
		"@daily php8.2 /srv/bin/console":                    "",
		"@daily borg create /srv/repo":                      "",
		"@daily report --all":                               "",
		"@daily report > /dev/null":                         "",
		"@daily /bin/true\n@daily report now":               "",

		"# m h dom mon dow user command\n@daily /bin/true": "",
	} {
		line, got := last(data), refused
		if line.Task != nil {
			got = line.Task.Labels["cron-user"]
		}
		if got != want {
			t.Errorf("%q: got %q (%v), want %q", data, got, line.Refusal, want)
		}
	}
	if got := convert("@daily ann report", new(false))[0].Task; got.Action.Command.Shell != "ann report" {
		t.Errorf("with --no-system: got %+v", got)
	}
}

func TestTimes(t *testing.T) {
	for data, want := range map[string]string{
		"5\u00a04 * * *\u00a0true": "5 4 * * *",
		"-5 4 * * * true":          "5 4 * * *",
		"5 4 * * * 7z --help":      "5 4 * * *",
		"0 5 4 * * MON-FRI true":   "0 5 4 * * MON-FRI",
		"0 5 4 * * 1 * true":       "0 5 4 * * 1",
		"0 0 6 * * ? 2035 true":    "0 0 6 * * ? 2035",
		"7~7 4 * * * true":         "7 4 * * *",
	} {
		if got := converted(t, data).Task.Schedule.Cron; got != want {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
	for n := range 50 {
		var minute, hour int
		cron := converted(t, fmt.Sprint("10~12 ~ * * * echo ", n)).Task.Schedule.Cron
		if _, err := fmt.Sscanf(cron, "%d %d * * *", &minute, &hour); err != nil || minute < 10 || minute > 12 {
			t.Errorf("got %q", cron)
		}
	}
}

func TestCommandsThatAreRewritten(t *testing.T) {
	for command, want := range map[string]string{
		"/a > /proc/1/fd/1 2>&1":                    "/a 2>&1",
		"/a >>/proc/1/fd/1 && /b &>/proc/1/fd/2":    "/a && /b",
		"/a | /b >/proc/$(cat /run/cron.pid)/fd/1":  "/a | /b",
		"/a >/proc/1/fd/1 | /b":                     "/a >/dev/stderr | /b",
		"sh -c '/a >/proc/1/fd/1' >/dev/null":       "sh -c '/a >/dev/stderr' >/dev/null",
		"/a >/proc/1/fd/10":                         "/a >/proc/1/fd/10",
		"/a &>/dev/null":                            "/a >/dev/null 2>&1",
		"/a 5&>>/var/log/a; /b":                     "/a 5 >>/var/log/a 2>&1; /b",
		"nohup /a &>/dev/null & # every night":      "nohup /a >/dev/null 2>&1 # every night",
		"/a >/proc/1/fd/1 &":                        "/a",
		"/a & /b":                                   "trap wait EXIT; /a & /b",
		"-n /a":                                     "/a",
		"-q -n /a -n":                               "/a -n",
		"/a # caf\xe9":                              "/a",
		`echo '&>' "&" \& /proc/12/fd/1 # café  &>`: `echo '&>' "&" \& /proc/12/fd/1 # café  &>`,
	} {
		if got := converted(t, "@daily "+command).Task.Action.Command.Shell; got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestGuardsBecomeOverlap(t *testing.T) {
	for command, want := range map[string]task.Overlap{
		"/usr/bin/flock -xn /tmp/a.lock -c '/a'":  task.OverlapSkip,
		"nice flock --nonblock /var/lock/a /a":    task.OverlapSkip,
		"cd /srv && flock -w 0 a.lock /a":         task.OverlapSkip,
		"(flock -n 9 || exit; /a) 9>/tmp/a.lock":  task.OverlapSkip,
		"bash -c 'flock -n /tmp/a.lock /a'":       task.OverlapSkip,
		"flock /tmp/a.lock /a -n":                 task.OverlapQueue,
		"flock -s /tmp/a.lock /a":                 task.OverlapAllow,
		"lockf -t 0 /tmp/a.lock /a":               task.OverlapSkip,
		"run-one /a":                              task.OverlapSkip,
		"pgrep -f worker >/dev/null || /a/worker": task.OverlapSkip,
		"-s /a":                     task.OverlapSkip,
		"ps aux >> /var/log/ps.log": task.OverlapAllow,
		"echo flock -n a b":         task.OverlapAllow,
	} {
		if got := converted(t, "@daily "+command).Task.Overlap; got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestNotes(t *testing.T) {
	for data, want := range map[string]string{
		"CRON_TZ=Europe/Lisbon":                        "Debian and Ubuntu ignores CRON_TZ",
		"HOME=/":                                       "HOME=/ is left out",
		"PATH=$PATH:/opt/bin":                          "may not be found",
		"0 22-2 * * * true":                            "wraps around",
		"@daily pgrep nginx || /a":                     "pgrep sees only the processes of its own run",
		"@daily nice sudo -u ann /a":                   "sudo will fail",
		"@daily sh -c 'systemctl reload x'":            "systemctl manages the host",
		"@daily /a 2>&1 | /usr/bin/logger":             "logger cannot reach",
		"@daily /a >> /tmp/a.log":                      "/tmp/a.log is not the host's",
		"OUT=/tmp/out\n@daily /a":                      "/tmp/out is not the host's",
		"@daily java -jar /a.jar --to=/tmp/a":          "/tmp/a is not the host's",
		"@daily flock -n /tmp/locks/a /a":              "/tmp/locks/a is not the host's",
		"@daily find /tmp -mtime +1 -delete":           "/tmp is not the host's",
		"@daily cat /dev/ttyUSB0":                      "not among the devices",
		"@daily echo 3 > /proc/sys/vm/x":               "a /proc of its own",
		"@daily du -sh /":                              "the sandbox's",
		"@daily python3 run.py":                        "leans on the user's home",
		"@daily cd app && /usr/bin/make":               "leans on the user's home",
		"@daily /a > a.log":                            "leans on the user's home",
		"@daily rsync -a /srv host:/srv":               "will not find the user's keys",
		"@daily /home/$USER/a":                         "$USER is the sandbox's user",
		"@daily source /srv/env; /a":                   "needs bash",
		"@daily /a\u00a0-v":                            "no-break space",
		"@daily flock $HOME/l /a\n@daily flock ~/l /b": "shares the lock ~/l",
		"@daily (/a &)":                                "is ended when the command ends",
		"@daily cd / && run-parts /etc/cron.d":         "the host's own scripts",

		"@daily flock /tmp/l /a\n@daily flock /tmp/l /b": "shares the lock /tmp/l with line 1",
	} {
		if line := last(data); !hasNote(line, want) {
			t.Errorf("%q: got %q (%v), want %s", data, line.Notes, line.Refusal, want)
		}
	}
	for _, data := range []string{
		"@daily cd /srv && ./a run.py > a.log 2>/dev/null", "HOME=/home/ann\n@daily ssh host ~/a",
		"@daily echo sudo /tmp/a", "@daily python3 -m http",
	} {
		if notes := converted(t, data).Notes; notes != nil {
			t.Errorf("%q: got %q", data, notes)
		}
	}
}

func TestRefusals(t *testing.T) {
	for data, want := range map[string]string{
		"@daily ls caf\xe9":        "not UTF-8",
		"@daily cat%caf\xe9":       "not UTF-8",
		"DIR=caf\xe9\n@daily true": "its variable on line 1",
		"0 45 7 ? * 2-6 true":      "--dialect",
		"@daily true\x1b[0m":       "colour codes",
		"A=\x1b[1mb\n@daily true":  "its variable on line 1",
		"0 6 * * * *":              "it is not a job",
		"@daily -x true":           "not an option of cron",
		"9~3 * * * * true":         "random value",

		"@daily echo " + strings.Repeat("a", task.MaxSize): "longer than a task may be",
	} {
		if err := last(data).Refusal; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", data, err, want)
		}
	}
	converted(t, "\x1b[32m# caf\xe9\x1b[0m\nMAILTO=andr\xe9\nDIR=caf\xe9\nDIR=bar\n# caf\xe9\n@daily true")
}

func TestVariables(t *testing.T) {
	if got := converted(t, "HOME=/\n@daily true").Task.Action.Command; got.Dir != "" || len(got.Env) != 0 {
		t.Errorf("HOME=/: got %+v", got)
	}
	got := converted(t, "HOME=/srv\nSHELL=/bin/bash\n@daily true").Task.Action.Command
	if got.Dir != "/srv" || got.Env["SHELL"] != "/bin/bash" {
		t.Errorf("HOME and SHELL: got %+v", got)
	}
	if got := converted(t, "@daily www-data ls /srv/$LOGNAME").Task.Action.Command; got.Env["LOGNAME"] != "www-data" {
		t.Errorf("LOGNAME: got %+v", got)
	}
}

func TestAJobKeepsTheJavaThatItChooses(t *testing.T) {
	for _, c := range []struct {
		data, note string
		jar        bool
	}{
		{"@daily /opt/jdk8/bin/java -jar /a.jar", "stays a command", false},
		{"PATH=/opt/jdk8/bin:/bin\n@daily java -jar /a.jar", "stays a command", false},
		{"@daily PATH=/opt/jdk8/bin java -jar /a.jar", "stays a command", false},
		{"JAVA_HOME=/opt/jdk8\n@daily java -jar /a.jar", "whatever JAVA_HOME says", true},
		{"PATH=/opt/tools:/bin\n@daily java -jar /a.jar", "not with one that PATH finds", true},
		{"@daily java -jar /a.jar >/proc/1/fd/1 2>&1", "the run's output", true},
	} {
		if line := converted(t, c.data); (line.Task.Action.Jar != nil) != c.jar || !hasNote(line, c.note) {
			t.Errorf("%q: got %+v with %q", c.data, line.Task.Action, line.Notes)
		}
	}
}

func TestNamesAreDistinct(t *testing.T) {
	var names []string
	for _, line := range convert("@daily /a\n@daily /a-2\n@daily nice -n 5 /a\n@daily flock -n /tmp/l sh -c 'cd /; python3 /a.py'", nil) {
		names = append(names, line.Task.Name)
	}
	if got := strings.Join(names, " "); got != "a a-2 a-3 a-4" {
		t.Errorf("got %s", got)
	}
}
