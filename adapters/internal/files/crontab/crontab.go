// Package crontab converts a crontab, as Vixie cron and cronie read it, into tasks.
package crontab

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// maxDescription is how much of the comment above a job is kept, counted from the job upwards.
const maxDescription = 2000

var (
	// heading is the comment that names the columns.
	heading = regexp.MustCompile(`(?i)^m(in(ute)?)?\s+h(our)?\s`)
	// colour is a code that a line gains when it is captured from a terminal.
	colour     = regexp.MustCompile("\x1b\\[[\\d;]*[mK]")
	errColours = errors.New(`it holds a terminal's colour codes; remove them, or have printf make them from \033`)
	// option is one of those that cronie and the BSDs take before the command.
	option = regexp.MustCompile(`^-([a-z]+)\s+(\S.*)$`)
)

// Options says how to read a crontab.
type Options struct {
	// Zone is for the jobs above any CRON_TZ.
	Zone string
	// System says whether a user's name stands before each command. If it is nil, the lines must show it.
	System *bool
	// Installed reports whether this host has a program of that name, which tells it from a user. It may be nil.
	Installed func(name string) bool
	// Dialect is for the lines of six or seven time fields.
	Dialect schedule.Dialect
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

func (l *Line) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(l.Notes, text) {
		l.Notes = append(l.Notes, text)
	}
}

// reader holds what the lines above have set.
type reader struct {
	Options
	settings
	users userColumn
	// about is the comment since the last line that was none.
	about       []string
	tasks, jars names
	// jarNames holds each jar file's name.
	jarNames map[string]string
	// locks holds the first line to take each lock that other tasks cannot see.
	locks map[string]int
}

// Convert converts each line of a crontab, or refuses it. system says that it was read with a user column.
func Convert(text string, o Options) (lines []Line, system bool) {
	texts := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	r := reader{
		Options: o, settings: newSettings(), users: findUserColumn(texts, o),
		tasks: names{}, jars: names{}, jarNames: map[string]string{}, locks: map[string]int{},
	}
	for i, text := range texts {
		line := Line{Number: i + 1, Text: strings.TrimSpace(text)}
		plain := strings.TrimSpace(colour.ReplaceAllString(text, ""))
		if remark, ok := strings.CutPrefix(plain, "#"); ok {
			r.remember(remark)
			continue
		}
		if set := setting.FindStringSubmatch(plain); set != nil {
			line.Refusal = r.set(&line, set[1], unquote(set[2]))
		} else if plain != "" {
			line.Refusal = r.job(&line)
		}
		r.about = nil
		if line.Refusal != nil {
			line.Task, line.Jar, line.Notes = nil, "", nil
		}
		if line.Task != nil || line.Refusal != nil || line.Notes != nil {
			lines = append(lines, line)
		}
	}
	return lines, r.users.present
}

// remember keeps the comment right above a job as its description, unless it is a job that was turned off.
func (r *reader) remember(remark string) {
	words := strings.Trim(remark, "#=-* \t")
	times, _, isJob := splitTimes(strings.TrimSpace(remark))
	if isJob && times[0][0] != '@' {
		isJob = r.check(schedule.Spec{Cron: strings.Join(times[:5], " ")}) == nil
	}
	if words == "" || heading.MatchString(words) || isJob {
		r.about = nil
	} else {
		r.about = append(r.about, words)
	}
}

func (r *reader) description() string {
	first, size := len(r.about), 0
	for first > 0 && size+len(r.about[first-1]) <= maxDescription {
		first--
		size += len(r.about[first]) + 1
	}
	return strings.Join(r.about[first:], " ")
}

func (r *reader) job(line *Line) error {
	if len(line.Text) > task.MaxSize {
		return errors.New("it is longer than a task may be, 256 KiB")
	}
	if colour.MatchString(line.Text) {
		return errColours
	}
	times, rest, ok := splitTimes(line.Text)
	if !ok {
		return errors.New("it is not a job (five time fields or a macro, then a command), a NAME=value or a comment")
	}
	when, err := r.schedule(line, times)
	if err != nil {
		return err
	}
	if err := r.settingsError(); err != nil {
		return err
	}
	// Cron starts each run on time or never, and never twice.
	spec := task.Spec{
		Description: r.description(), Schedule: when,
		Jitter: r.jitter, Overlap: task.OverlapAllow, CatchUp: task.CatchUpNone, OnLost: task.LostFail,
	}
	user, rest, err := r.users.split(rest)
	if err != nil {
		return err
	}
	if user != "" {
		spec.Labels = task.Labels{"cron-user": user}
	}
	command, err := takeOptions(line, &spec, rest)
	if err != nil {
		return err
	}
	program, err := r.act(line, &spec, user, command)
	if err != nil {
		return err
	}
	spec.Name, line.Task = r.tasks.claim(r.Prefix+program), &spec
	_, err = task.Define(&spec)
	return err
}

// takeOptions returns the command that follows cron's own options.
func takeOptions(line *Line, spec *task.Spec, text string) (string, error) {
	for found := option.FindStringSubmatch(text); found != nil; found = option.FindStringSubmatch(text) {
		for _, letter := range found[1] {
			switch letter {
			case 'n':
				line.note("-n, to send mail only on failure, is left out; a task's notify calls a URL on failure")
			case 'q': // only quiets cron's log
			case 's':
				spec.Overlap = task.OverlapSkip
			default:
				return "", fmt.Errorf("-%c is not an option of cron, which has -n, -q and -s", letter)
			}
		}
		text = found[2]
	}
	return text, nil
}

func (r *reader) check(spec schedule.Spec) error {
	if _, err := schedule.Compile(schedule.WithDefaults(spec, r.Now, "", nil), nil); err != nil {
		return problem.From(err).At("")
	}
	return nil
}
