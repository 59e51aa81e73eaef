// Package crontab converts a crontab, as Vixie cron and cronie read it, into tasks.
package crontab

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

var (
	setting = regexp.MustCompile(`^([A-Za-z_]\w*)\s*=\s*(.*)$`)
	// entry splits a job into its times and the rest. A leading - only quiets cronie's log.
	entry    = regexp.MustCompile(`^-?(@\S+|[\d*~]\S*(?:\s+\S+){4})\s+(\S.*)$`)
	userThen = regexp.MustCompile(`^([A-Za-z_][\w.-]*)\s+(\S.*)$`)
	// heading is the comment that names the columns.
	heading    = regexp.MustCompile(`(?i)^m(in(ute)?)?\s+h(our)?\s`)
	timeField  = regexp.MustCompile(`^(?i:[\d*?][\d*?,/-]*|(sun|mon|tue|wed|thu|fri|sat)([,-]\S+)?)(\s|$)`)
	usualUsers = []string{"root", "www-data", "nobody", "daemon"}
)

// Options says how to read a crontab.
type Options struct {
	// Zone is for the jobs above any CRON_TZ.
	Zone string
	// System says that a user's name stands before each command.
	System bool
	// Prefix starts each task's name.
	Prefix string
	Now    time.Time
}

// Line is what became of one line. Comments, blank lines and variables that
// need no remark have none.
type Line struct {
	Number int
	Text   string
	// Task is nil for a variable, and for a line that was refused.
	Task *task.Spec
	// Jar is the file that a jar task's jar is to be uploaded from.
	Jar string
	// Notes say what will differ from cron.
	Notes []string
	// Refusal says why the line was not converted.
	Refusal error
}

// reader holds what the lines above have set.
type reader struct {
	Options
	zone, jitter, about string
	// badZone is the line of a CRON_TZ that could not be read, while it is in force.
	badZone int
	env     task.Env
	// tasks and jars hold the names that are taken, and jarNames each file's.
	tasks, jars map[string]bool
	jarNames    map[string]string
}

// LooksSystem reports whether some job's command starts with the name of a usual system user.
func LooksSystem(text string) bool {
	for line := range strings.Lines(text) {
		if job := entry.FindStringSubmatch(strings.TrimSpace(line)); job != nil {
			if user := userThen.FindStringSubmatch(job[2]); user != nil && slices.Contains(usualUsers, user[1]) {
				return true
			}
		}
	}
	return false
}

// Convert converts each line of a crontab, or refuses it.
func Convert(text string, o Options) (lines []Line) {
	r := reader{Options: o, zone: o.Zone, env: task.Env{}, tasks: map[string]bool{}, jars: map[string]bool{}, jarNames: map[string]string{}}
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line := Line{Number: i + 1, Text: strings.TrimSpace(text)}
		if remark, ok := strings.CutPrefix(line.Text, "#"); ok {
			r.remember(strings.Trim(remark, "#=-* \t"), strings.TrimSpace(remark))
			continue
		}
		if set := setting.FindStringSubmatch(line.Text); set != nil {
			line.Refusal = r.set(&line, set[1], unquote(set[2]))
		} else if line.Text != "" {
			line.Refusal = r.job(&line)
		}
		if r.about = ""; line.Refusal != nil {
			line.Task, line.Jar, line.Notes = nil, "", nil
		}
		if line.Task != nil || line.Refusal != nil || line.Notes != nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// remember keeps the comment right above a job as its description, unless it is a job that was turned off.
func (r *reader) remember(words, whole string) {
	job := entry.FindStringSubmatch(whole)
	if words == "" || heading.MatchString(words) || job != nil && (job[1][0] == '@' || r.check(schedule.Spec{Cron: job[1]}) == nil) {
		r.about = ""
	} else {
		r.about = strings.TrimSpace(r.about + " " + words)
	}
}

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		return value[1 : n-1]
	}
	return value
}

func (r *reader) set(line *Line, name, value string) error {
	switch name {
	case "CRON_TZ":
		if r.zone, r.badZone = value, 0; value == "" {
			r.zone = r.Zone
		} else if _, err := schedule.ParseZone(value); err != nil {
			r.badZone = line.Number
			return err
		}
	case "RANDOM_DELAY":
		minutes, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			return errors.New("RANDOM_DELAY is a number of minutes")
		}
		if r.jitter = ""; minutes > 0 {
			r.jitter = fmt.Sprint(minutes, "m")
		}
	case "MAILTO", "MAILFROM":
		if value != "" {
			line.Notes = []string{name + " is left out: Belfry sends no mail; it keeps each run's output, and a task's notify calls a URL on trouble"}
		}
	default:
		if r.env[name] = value; name == "TZ" {
			line.Notes = []string{"TZ goes to the jobs but, as in cron, does not move their times; CRON_TZ does"}
		} else if strings.Contains(value, "$") {
			line.Notes = []string{"as in cron, the $ in " + name + " is not expanded"}
		}
	}
	return nil
}

func (r *reader) job(line *Line) error {
	parts := entry.FindStringSubmatch(line.Text)
	switch {
	case parts == nil:
		return errors.New("it is not a job (five time fields or a macro, then a command), a NAME=value or a comment")
	case strings.EqualFold(parts[1], "@reboot"):
		return errors.New("@reboot is not a time; start this with the host's service manager")
	case r.badZone != 0:
		return fmt.Errorf("its zone, from line %d, is not known", r.badZone)
	case timeField.MatchString(parts[2]):
		return errors.New("it has more than five time fields")
	}
	// Cron starts each run on time or never, and never twice.
	spec := task.Spec{
		Description: r.about, Schedule: schedule.Spec{Cron: strings.Join(strings.Fields(parts[1]), " "), Timezone: r.zone},
		Jitter: r.jitter, Overlap: task.OverlapAllow, CatchUp: task.CatchUpNone, OnLost: task.LostFail,
	}
	if err := r.check(spec.Schedule); err != nil {
		return err
	}
	command := parts[2]
	if r.System {
		user := userThen.FindStringSubmatch(command)
		if user == nil {
			return errors.New("in a system crontab a user's name stands between the times and the command")
		}
		command, spec.Labels = user[2], task.Labels{"cron-user": user[1]}
	}
	program, err := r.act(line, &spec.Action, command)
	if err != nil {
		return err
	}
	spec.Name, line.Task = claim(r.tasks, r.Prefix+program), &spec
	_, err = task.Define(&spec)
	return err
}

func (r *reader) check(spec schedule.Spec) error {
	if _, err := schedule.Compile(spec.WithDefaults(r.Now, "", nil), nil); err != nil {
		return problem.From(err).At("")
	}
	return nil
}

// variables returns a job's own copy of the environment.
func (r *reader) variables() task.Env {
	env := maps.Clone(r.env)
	delete(env, "SHELL")
	return env
}

// claim returns name, or name with the first number that makes it new.
func claim(taken map[string]bool, name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, "-", n)
	}
	taken[free] = true
	return free
}
