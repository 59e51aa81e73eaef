package api

import (
	"time"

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

// Change is an event with the fields that it changed.
type Change struct {
	Event
	Fields []Difference
	// Edit is set if Fields compares with the version before. Otherwise it lists all that was saved.
	Edit bool
	// Note tells of a change that no field shows.
	Note string
}
