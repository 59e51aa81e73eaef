package service

import (
	"time"

	"github.com/belfry/belfry/adapters/api"
)

// Ahead is what a task has yet to do.
type Ahead struct {
	// Next is its earliest due time that has no run, also during a pause.
	Next time.Time
	// Runs holds its unfinished runs, oldest first.
	Runs []api.Run
}

// Ahead looks at a task that the caller has just been shown. It reads no history.
func (s *Service) Ahead(c *Caller, shown *api.Task) (ahead Ahead) {
	t := c.state.Task(shown.Number)
	if !t.Visible() || !c.sees(t.Owner) {
		return ahead
	}
	if !t.Spent() {
		ahead.Next = t.Next.Time()
	}
	for _, r := range t.Open {
		if r.Status.Unfinished() {
			ahead.Runs = append(ahead.Runs, r.View(t.ID, 0))
		}
	}
	return ahead
}
