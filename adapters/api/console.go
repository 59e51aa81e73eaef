package api

import (
	"slices"
	"strings"
	"time"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// ConsoleLink logs its holder in to the console.
type ConsoleLink struct {
	Path      string    `json:"path" doc:"Open it on this server's address. It works once." example:"/ui/enter?ticket=..."`
	ExpiresAt time.Time `json:"expires_at" doc:"When it stops working."`
}

// Overview is how the caller's tasks are doing, from a bounded look at them.
type Overview struct {
	Tasks map[task.Status]int
	// Troubles has one entry for each task with a recent run that failed or was missed, latest first.
	Troubles []Trouble
	// Late holds the runs that have waited too long to start.
	Late []Run
	// Unserved holds the queues whose runs no executor can take.
	Unserved []Queue
	Running  []Run
	// Finished holds the latest runs that ended, newest first.
	Finished []Run
	// Coming holds the tasks that are due soonest, with their times up to Horizon.
	Coming  []Coming
	Horizon time.Time
	// Partial is set when there were more troubled or waiting runs than were looked at,
	// and MoreRunning when more are running.
	Partial, MoreRunning bool
}

// Trouble is a task's latest run that failed or was missed.
type Trouble struct {
	Run Run
	// Times counts the task's troubled due times among those that were looked at.
	Times int64
	// Recovered is set if a run has succeeded since.
	Recovered bool
}

// Coming is a task's next due times, thinned out where they crowd.
type Coming struct {
	Task  Task
	Times []time.Time
}

// Month is a schedule, or a calendar's days off, laid over one month.
type Month struct {
	// First is the month's first day. Like Day.Date, it is a date at midnight in UTC.
	First       time.Time
	Days        []Day
	Zone        string
	Description string
	Warning     string
	// Next holds the next few due times, in whichever month they fall.
	Next []schedule.Occurrence
}

// Day is one date of a Month.
type Day struct {
	Date        time.Time
	Today, Past bool
	// Runs counts its due times that are still to come, and At is the first, in the schedule's zone.
	Runs int64
	At   time.Time
	// Note says how a day off or a clock change affected At.
	Note string
	// Excluded says why a time that the bare rule gives was dropped or moved.
	Excluded         string
	Weekend, Holiday bool
	// Shift is how far the clocks move on this day.
	Shift time.Duration
}

// Change is an event with, for an edit, the task as it was before.
type Change struct {
	Event
	Before *task.Spec
}

// HasWeekend reports whether a weekday is always off.
func (c Calendar) HasWeekend(day time.Weekday) bool {
	if c.Weekend == nil {
		return day == time.Saturday || day == time.Sunday
	}
	return slices.Contains(c.Weekend, strings.ToLower(day.String()))
}
