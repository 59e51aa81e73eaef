package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
)

// scheduleFlags spell a schedule.
type scheduleFlags struct {
	Cron        string    `xor:"kind" placeholder:"LINE" help:"By a cron line, such as '0 9 * * MON' or @daily."`
	Every       string    `xor:"kind" placeholder:"TIME" help:"At an interval, such as 5s, 15m, 1d, 1mo or PT10M."`
	At          string    `xor:"kind" placeholder:"WHEN" help:"Once, such as '2031-03-05 09:00' or 'tomorrow 09:00'."`
	In          string    `xor:"kind" placeholder:"TIME" help:"Once, this long from now."`
	AfterFinish string    `xor:"kind" placeholder:"TIME" help:"This long after each run has ended."`
	RRule       string    `xor:"kind" name:"rrule" placeholder:"RULE" help:"By an iCalendar rule, such as 'FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9'."`
	Dialect     string    `placeholder:"SYSTEM" help:"How to read --cron, where they differ: vixie, quartz, spring or aws."`
	Timezone    string    `placeholder:"ZONE" aliases:"tz" help:"Such as Europe/Lisbon. Yours by default."`
	Start       string    `placeholder:"WHEN" help:"Not before this."`
	End         string    `placeholder:"WHEN" help:"Not after this."`
	Only        []dayRule `sep:"none" placeholder:"DAYS" help:"Only on these days: a date, monday, weekday, weekend, or fields such as month=12,day=25. Repeatable."`
	Except      []dayRule `sep:"none" placeholder:"DAYS" help:"Never on these days. Repeatable."`
	Calendar    string    `placeholder:"NAME" help:"A calendar of days off."`
	Roll        string    `placeholder:"WHERE" help:"What becomes of a time on a day off: skip (the default), previous or next."`
}

// given returns what the flags say, with no defaults.
func (f *scheduleFlags) given() (schedule.Spec, error) {
	s := schedule.Spec{
		Cron: f.Cron, Every: f.Every, At: f.At, AfterFinish: f.AfterFinish, RRule: strings.ReplaceAll(f.RRule, `\n`, "\n"),
		Dialect: schedule.Dialect(f.Dialect), Timezone: f.Timezone, Start: f.Start, End: f.End, Calendar: f.Calendar, Roll: f.Roll,
	}
	for _, rule := range f.Only {
		s.Only = append(s.Only, rule.DayRule)
	}
	for _, rule := range f.Except {
		s.Except = append(s.Except, rule.DayRule)
	}
	now := time.Now()
	if loc, err := schedule.ParseZone(f.Timezone); err == nil && f.Timezone != "" {
		now = now.In(loc)
	}
	for _, text := range []*string{&s.At, &s.Start, &s.End} {
		if !clockOnly.MatchString(*text) { // which day that means is not for us to guess
			*text = withDate(*text, now)
		}
	}
	if f.In != "" {
		wait, err := syntax.ParseDuration(f.In)
		if err != nil {
			return s, fmt.Errorf("--in: %w", err)
		}
		s.At = now.Add(wait).Format(time.RFC3339)
	}
	return s, nil
}

// spec returns a whole schedule, in the caller's zone unless it names its own.
func (f *scheduleFlags) spec() (schedule.Spec, error) {
	s, err := f.given()
	if err != nil {
		return s, err
	}
	if cmp.Or(s.Cron, s.Every, s.At, s.AfterFinish, s.RRule) == "" {
		return s, usage("say when, with one of --cron, --every, --at, --in, --after-finish and --rrule")
	}
	if s.Timezone == "" {
		zone, err := callerZone()
		if err != nil {
			return s, err
		}
		s.Timezone = schedule.WithDefaults(s, time.Now(), zone, nil).Timezone
	}
	return s, nil
}

// dayRule is the value of --only or --except.
type dayRule struct{ schedule.DayRule }

func (d *dayRule) UnmarshalText(text []byte) (err error) {
	d.DayRule, err = schedule.ParseDayRule(strings.Split(strings.ToLower(string(text)), ","))
	if errors.Is(err, schedule.ErrRepeatedField) {
		return fmt.Errorf("%w; repeat the flag for another", err)
	}
	return err
}

// policyFlags spell all of a task but its name, its times and its action.
type policyFlags struct {
	Count          int            `placeholder:"N" help:"Stop after this many scheduled runs."`
	Timeout        string         `placeholder:"TIME" help:"End an attempt after this long."`
	Attempts       int            `placeholder:"N" help:"Attempts for each run, the first included."`
	Backoff        string         `placeholder:"TIME" help:"The wait before the second attempt. It doubles each time."`
	MaxBackoff     string         `placeholder:"TIME" help:"The longest wait between attempts. 1h by default."`
	OnlyUnanswered *bool          `help:"Do not retry a request that got any HTTP response."`
	Overlap        string         `placeholder:"POLICY" help:"While a run is unfinished: skip (the default), queue, allow or replace."`
	CatchUp        string         `placeholder:"POLICY" help:"After an outage: latest (the default), all or none."`
	CatchUpWindow  string         `placeholder:"TIME" help:"Due times older than this are missed."`
	OnLost         string         `placeholder:"POLICY" help:"When an attempt's result is unknown: retry (the default) or fail."`
	OnFailure      string         `placeholder:"POLICY" help:"When a run has failed: continue (the default), pause or stop."`
	Jitter         string         `placeholder:"TIME" help:"Delay each run by up to this long."`
	Notify         string         `placeholder:"URL" help:"Call this when runs fail, or are missed, lost or late."`
	NotifyOn       []task.Trouble `placeholder:"TROUBLE" help:"Call it only for these: failed, missed, lost or late. Repeatable."`
	Queue          string         `placeholder:"NAME" help:"The queue."`
	Label          task.Labels    `short:"l" mapsep:"none" placeholder:"NAME=VALUE" help:"A label. Repeatable."`
	Description    string         `placeholder:"TEXT" help:"Free text for people."`
}

func (f *policyFlags) task(name string, times schedule.Spec, action task.Action) task.Spec {
	times.Count = schedule.Positive(f.Count)
	s := task.Spec{
		Name: name, Description: f.Description, Schedule: times, Action: action, Timeout: f.Timeout,
		Overlap: task.Overlap(f.Overlap), CatchUp: task.CatchUp(f.CatchUp), CatchUpWindow: f.CatchUpWindow,
		OnLost: task.OnLost(f.OnLost), OnFailure: task.OnFailure(f.OnFailure), Jitter: f.Jitter, Queue: f.Queue, Labels: f.Label,
	}
	retry := task.Retry{
		MaxAttempts: schedule.Positive(f.Attempts), Backoff: f.Backoff, MaxBackoff: f.MaxBackoff,
		OnlyUnanswered: f.OnlyUnanswered != nil && *f.OnlyUnanswered,
	}
	if retry != (task.Retry{}) {
		s.Retry = &retry
	}
	if f.Notify != "" || len(f.NotifyOn) > 0 {
		s.Notify = &task.Notify{URL: f.Notify, On: f.NotifyOn}
	}
	return s
}
